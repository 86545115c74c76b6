"""Row-wise operations on vectors, and scaling of scores."""

import numpy as np

from photogist.array_types import FloatArray, IntArray


def quantize_rows(vectors: FloatArray) -> IntArray:
    """Scale each row of `vectors` to the full int8 range. The scale is discarded, since only directions are used."""
    max_magnitudes = np.abs(vectors).max(axis=-1, keepdims=True)
    return np.rint(vectors * (127 / max_magnitudes.clip(min=1e-30))).astype(np.int8)


def normalize_rows(vectors: FloatArray | IntArray) -> FloatArray:
    """Return `vectors` (n, d) as float32 rows of unit L2 norm. A zero row stays zero."""
    rows = vectors.astype(np.float32)
    rows /= np.maximum(np.sqrt(np.vecdot(rows, rows)), 1e-12)[:, None]
    return rows


def compute_squared_distances(left: FloatArray, right: FloatArray) -> FloatArray:
    """Return the squared Euclidean distances between the rows of `left` (n, d) and `right` (m, d), shape (n, m)."""
    distances = left @ (-2 * right.T)
    distances += np.vecdot(left, left)[:, None]
    distances += np.vecdot(right, right)
    return np.maximum(distances, 0, out=distances)


def compute_softmax(logits: FloatArray) -> FloatArray:
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


def standardize_scores(scores: FloatArray) -> FloatArray:
    """Scale `scores` to mean 0 and standard deviation 1. Return zeros if they are constant."""
    return (scores - scores.mean()) / std if (std := scores.std()) > 1e-6 else np.zeros_like(scores)


def scale_to_unit_range(scores: FloatArray) -> FloatArray:
    """Min-max scale `scores` to [0, 1]. Return ones if they are constant."""
    return (scores - scores.min()) / span if (span := np.ptp(scores)) > 1e-6 else np.ones_like(scores)
