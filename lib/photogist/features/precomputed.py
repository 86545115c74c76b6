"""Precomputed embeddings, which a source supplies instead of the model."""

from collections.abc import Mapping

from photogist.features.feature_set import PRECOMPUTED_SPACE

NO_EMBEDDING_REASON = "no_embedding"
NO_EMBEDDING_DETAIL = "The embedding is missing, or its dimension differs from that of the other rows."


def choose_embedding_dimension(image_counts: Mapping[int, int]) -> int | None:
    """Return the most frequent dimension in `image_counts`, the larger on a tie, or None if there is none."""
    return max(image_counts, key=lambda dimension: (image_counts[dimension], dimension), default=None)


def get_required_dimension(space: str) -> int | None:
    """Return the dimension that every image's embedding must have in `space`, or None if `space` uses none."""
    prefix, _, dimension = space.partition("-")
    return int(dimension) if prefix == PRECOMPUTED_SPACE else None
