"""The sample of photos from which the driver infers topics."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from photogist.array_types import FloatArray, IntArray
from photogist.features.feature_set import compute_sample_hash
from photogist.numerics.columns import read_vectors
from photogist.numerics.vectors import normalize_rows
from photogist.text.space import TextSpace
from photogist.topics.assignment import TopicAssigner

MAX_SAMPLE_SIZE = 6000  # Grouping takes time and memory in proportion to its square.


@dataclass(frozen=True)
class PhotoSample:
    tags: pa.Array  # Joined by `TAG_SEPARATOR`.
    embedding: IntArray
    mean: FloatArray  # Of the unit embeddings, (d,).
    points: FloatArray  # From `center_embeddings`, (n, d). They tell subjects apart better than `vectors` do.
    vectors: FloatArray  # In the text space, (n, 512).
    corpus_fraction: float

    @classmethod
    def from_arrow(cls, photos: pa.Table, text_space: TextSpace, seed: int) -> PhotoSample:
        """Convert `photos`: the 1 to `MAX_SAMPLE_SIZE` photos with the lowest `compute_sample_hash`, in any order.

        The columns are `photo_id`, joined `tags`, `embedding` and `look`.
        """
        (batch,) = photos.sort_by("photo_id").combine_chunks().to_batches()
        embedding = read_vectors(batch["embedding"])
        mean, corpus_fraction = normalize_rows(embedding).mean(axis=0), 1.0
        if len(batch) == MAX_SAMPLE_SIZE:
            hashes = (compute_sample_hash(photo_id, seed) for photo_id in batch["photo_id"].to_pylist())
            corpus_fraction = max(hashes) / 2**32
        vectors = text_space.project(embedding, read_vectors(batch["look"]))
        return cls(batch["tags"], embedding, mean, center_embeddings(embedding, mean), vectors, corpus_fraction)

    def assign_tag_topics(self, assigner: TopicAssigner) -> sparse.csr_array:
        """Return a Boolean matrix (n, assigner.topic_count)."""
        return assigner.assign_topics(self.tags)[:, : assigner.topic_count]

    def compute_centers(self, members: sparse.csr_array) -> FloatArray:
        """Return the unit mean of the `points` in each column of the Boolean matrix `members` (n, k)."""
        return normalize_rows(members.T.astype(np.float32) @ self.points)


def center_embeddings(embedding: IntArray, mean: FloatArray) -> FloatArray:
    """Return each photo's direction from `mean`, which removes what all photos of the corpus have in common."""
    return normalize_rows(normalize_rows(embedding) - mean)
