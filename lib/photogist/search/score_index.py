"""Retrieval of the photos that lie farthest in a direction of the text space.

The scores here omit the normalization of each mapped vector, which makes them affine in the stored vectors. They select
candidates, which the caller then scores exactly.
"""

import numpy as np

from photogist.array_types import BoolArray, FloatArray, IntArray
from photogist.numerics.vectors import normalize_rows
from photogist.search.feature_store import FeatureStore
from photogist.text.space import TextSpace, apply_linear_model, build_inputs
from photogist.text.vocabulary import load_vocabulary

MAX_EXACT_PHOTO_COUNT = 50_000  # Up to this size, a pass over all stored vectors is fast enough.
CODE_SIZE = 128  # Bytes per photo.
SAMPLE_SIZE = 4096
CODE_UNITS_PER_DEVIATION = 16  # An int8 code then covers eight standard deviations on either side.
_BLOCK_SIZE = 1024  # Codes converted to float32 at a time. A block of this size fits in the CPU cache.


class ExactScorer:
    def __init__(self, features: FeatureStore, text_space: TextSpace) -> None:
        self._features, self._text_space = features, text_space

    def compute_scores(self, direction: FloatArray) -> FloatArray:
        """Return each row's score for `direction` (c,), up to a constant. A row without features has any score."""
        weights, bias = self._text_space.weights @ direction[:, None], np.zeros(1, np.float32)
        scores = np.zeros(len(self._features.has_features), np.float32)
        for rows, records in self._features.iter_blocks():
            scores[rows] = apply_linear_model(records["embedding"], records["look"], weights, bias)[:, 0]
        return scores


class ApproximateScorer:
    """Stores each photo's scores for `CODE_SIZE` basis directions, and predicts its score for any other from those.

    The prediction is linear, and fitted by least squares on a sample of the photos.
    """

    def __init__(self, features: FeatureStore, text_space: TextSpace) -> None:
        sample_rows = features.sample_rows(SAMPLE_SIZE)
        sample = features.read_records(sample_rows)
        inputs = build_inputs(sample["embedding"], sample["look"])
        mean_input = inputs.mean(axis=0)
        sample_vectors = (inputs - mean_input) @ text_space.weights
        basis = _fit_basis(sample_vectors)
        basis *= CODE_UNITS_PER_DEVIATION / (sample_vectors @ basis).std(axis=0).clip(min=1e-6)
        weights = text_space.weights @ basis
        bias = -mean_input @ weights
        self._codes = np.zeros((len(features.has_features), CODE_SIZE), np.int8)
        for rows, records in features.iter_blocks():
            scores = apply_linear_model(records["embedding"], records["look"], weights, bias)
            self._codes[rows] = np.rint(scores).clip(-127, 127)
        self._decoder = np.linalg.lstsq(self._codes[sample_rows].astype(np.float32), sample_vectors)[0]

    def compute_scores(self, direction: FloatArray) -> FloatArray:
        """Return an estimate of `ExactScorer.compute_scores`."""
        coefficients, scores = self._decoder @ direction, np.empty(len(self._codes), np.float32)
        for start in range(0, len(scores), _BLOCK_SIZE):
            block = slice(start, start + _BLOCK_SIZE)
            scores[block] = self._codes[block].astype(np.float32) @ coefficients
        return scores


def create_scorer(features: FeatureStore, text_space: TextSpace, is_reused: bool) -> ExactScorer | ApproximateScorer:
    """Return the faster scorer. Building the approximate one costs as much as several exact queries."""
    is_small = np.count_nonzero(features.has_features) <= MAX_EXACT_PHOTO_COUNT
    return ExactScorer(features, text_space) if is_small or not is_reused else ApproximateScorer(features, text_space)


def find_top_rows(scores: FloatArray, is_eligible: BoolArray, count: int) -> IntArray:
    """Return the `count` eligible rows with the highest `scores`, in ascending order of row."""
    rows = np.flatnonzero(is_eligible)
    return np.sort(rows[np.argpartition(scores[rows], -count)[-count:]]) if len(rows) > count else rows


def _fit_basis(centered_vectors: FloatArray) -> FloatArray:
    """Return the unit directions (c, `CODE_SIZE`) that best preserve the scores of `centered_vectors` for all words.

    They are the leading right singular vectors of the photo-by-word matrix of scores, as combinations of the words.
    """
    word_vectors = load_vocabulary().vectors
    word_factor = np.linalg.qr(word_vectors - word_vectors.mean(axis=0), mode="r")  # The same Gram matrix in c rows.
    scores = centered_vectors @ word_factor.T
    return normalize_rows(np.linalg.eigh(scores.T @ scores).eigenvectors[:, -CODE_SIZE:].T @ word_factor).T
