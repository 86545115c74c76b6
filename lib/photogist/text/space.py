"""A linear map from stored vectors to CLIP's space, and calibrated scores against text (docs/text-space.md).

The method is from Moayeri et al., "Text-To-Concept (and Back) via Cross-Model Alignment", ICML 2023.
`tools/fit_text_space.py` writes one map per feature space.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path

import msgspec
import numpy as np

from photogist.array_types import FloatArray, IntArray
from photogist.features.feature_set import CLASSIC_SPACE, PRECOMPUTED_SPACE
from photogist.numerics.vectors import normalize_rows
from photogist.text.vocabulary import DATA_DIRECTORY

REFINEMENT_KIND = "text_space"  # `models.kind` of the row that holds a lake's refinement.
MATCH_SCORE = 3.5  # About 1% of pairs of a photo and a word score higher, and two thirds of the photos that show it.
_BATCH_SIZE = 1024


class Refinement(msgspec.Struct, frozen=True):
    """A correction of a map's `weights`, as JSON. The arrays are little-endian float16."""

    weights: bytes
    bias: bytes
    median_norm: float


@dataclass(frozen=True, eq=False, repr=False)
class TextSpace:
    """`embedding` (n, e) and `look` (n, l) are the stored int8 columns. CLIP's space has c = 512 dimensions."""

    weights: FloatArray  # (e + l, c). With `bias`, it predicts CLIP's unit image vector minus `image_mean`.
    bias: FloatArray  # (c,)
    image_mean: FloatArray  # (c,)
    text_mean: FloatArray  # (c,), over the vocabulary.
    median_norm: FloatArray  # (), of the predictions for the training photos.
    covariance_factor: FloatArray  # (c, rank). F Fᵀ is the covariance of the training photos' projections.
    median_deviation: FloatArray  # (), over the vocabulary, of `compute_deviations`.
    appeal_weights: FloatArray  # (e + l,). From unappealing to appealing prompts; unit deviation in training.
    document_weights: FloatArray  # (e + l,). With `document_bias`, the logit that the image is a document.
    document_bias: FloatArray  # ()

    def project(self, embedding: IntArray, look: IntArray) -> FloatArray:
        """Return a unit vector per photo, shape (n, c): its direction from the mean photo in CLIP's space."""
        vectors = np.empty((len(embedding), len(self.bias)), np.float32)
        for rows in _iterate_batches(len(embedding)):
            vectors[rows] = normalize_rows(build_inputs(embedding[rows], look[rows]) @ self.weights + self.bias)
        return vectors

    def score_vectors(self, vectors: FloatArray, text_vectors: FloatArray) -> FloatArray:
        """Return the calibrated scores (n, k) of the projected `vectors` (n, c) for the unit `text_vectors` (k, c)."""
        return vectors @ self.calibrate_texts(text_vectors).T

    def estimate_scores(self, embedding: IntArray, look: IntArray, text_vectors: FloatArray) -> FloatArray:
        """Approximate `score_vectors` with one dot product per photo and text. It is affine in the photo's inputs.

        It assumes that each prediction has the median norm, so it is typically within 15% of the exact score.
        """
        directions = self.calibrate_texts(text_vectors).T / self.median_norm
        return apply_linear_model(embedding, look, self.weights @ directions, self.bias @ directions)

    def calibrate_texts(self, text_vectors: FloatArray) -> FloatArray:
        """Return the directions (k, c) whose dot product with a projected photo is its score for each text.

        An unrelated photo scores 0 ± about 1. Dividing by a text's own deviation would favor the texts that the map
        cannot express, and dividing by a constant those that it has seen most, so the divisor is their geometric mean.
        """
        deviations = np.sqrt(self.compute_deviations(text_vectors) * self.median_deviation)
        return normalize_rows(text_vectors - self.text_mean) / deviations.clip(min=1e-12)[:, None]

    def compute_deviations(self, text_vectors: FloatArray) -> FloatArray:
        """Return the standard deviation (k,) of each centered text's cosine to the training photos' projections."""
        return np.linalg.norm(normalize_rows(text_vectors - self.text_mean) @ self.covariance_factor, axis=1)

    def refine(self, parameters: str | bytes) -> TextSpace:
        """Return this space corrected by `parameters`, which `refinement.refine_on_images` returned for it."""
        refinement = msgspec.json.decode(parameters, type=Refinement)
        weights = self.weights + np.frombuffer(refinement.weights, "<f2").reshape(self.weights.shape)
        bias = self.bias + np.frombuffer(refinement.bias, "<f2")
        return replace(self, weights=weights, bias=bias, median_norm=np.array(refinement.median_norm, np.float32))


@functools.cache
def load_text_space(space: str) -> TextSpace | None:
    """Return the built-in map for the feature space `space`, or None. `get_unavailable_reason` explains None."""
    if get_unavailable_reason(space):
        return None
    with np.load(get_map_path(space)) as arrays:
        return TextSpace(**{field.name: arrays[field.name].astype(np.float32) for field in fields(TextSpace)})


def get_unavailable_reason(space: str) -> str | None:
    """Return a sentence that says why the feature space `space` has no text space, or None if it has one."""
    if get_map_path(space) in DATA_DIRECTORY.iterdir():
        return None
    if space == CLASSIC_SPACE:
        cause = "features.set = classic computes no embedding"
    elif space.startswith(PRECOMPUTED_SPACE):
        cause = "the embeddings come from the source's `embedding` column"
    else:
        cause = f"features.model has other weights than the published ones (feature space {space})"
    return f"Photos cannot be matched to words by their pixels, because {cause}."


def get_map_path(space: str) -> Path:
    return DATA_DIRECTORY / f"map-{space}.npz"


def build_inputs(embedding: IntArray, look: IntArray) -> FloatArray:
    """Return the inputs of a map, shape (n, e + l): the unit `embedding` and the unit `look`."""
    return np.hstack([normalize_rows(embedding), normalize_rows(look)])


def apply_linear_model(embedding: IntArray, look: IntArray, weights: FloatArray, bias: FloatArray) -> FloatArray:
    """Return `build_inputs(embedding, look) @ weights + bias`, shape (n, k), without building the inputs."""
    outputs = np.tile(bias, (len(embedding), 1))
    for vectors, block_weights in zip((embedding, look), np.split(weights, [embedding.shape[1]]), strict=True):
        for rows in _iterate_batches(len(vectors)):
            batch = vectors[rows].astype(np.float32)
            outputs[rows] += batch @ block_weights / np.sqrt(np.vecdot(batch, batch)).clip(min=1e-12)[:, None]
    return outputs


def _iterate_batches(row_count: int) -> Iterator[slice]:
    return (slice(start, start + _BATCH_SIZE) for start in range(0, row_count, _BATCH_SIZE))
