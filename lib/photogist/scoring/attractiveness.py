"""The attractiveness model (docs/method.md, "Attractiveness").

Models form a chain: prior, corpus, topic. Each is an SVM that takes its parent's scores as offsets, so it stays near
the parent with few rated photos and can override the parent with many.
"""

import msgspec
import numpy as np

from photogist.array_types import BoolArray, FloatArray
from photogist.features.encoding import TRAITS
from photogist.features.feature_set import FeatureSet
from photogist.numerics.svm import fit_offset_svm
from photogist.numerics.vectors import normalize_rows, standardize_scores

SVM_COST = 0.05
TRAIT_SCALE = 0.5  # Applied when there is an appearance vector, which is more informative and overfits less.
# The parent's score is scaled by (minority class size / EXAMPLES_PER_PARENT_SCALE). A larger scale regularizes less.
EXAMPLES_PER_PARENT_SCALE, MAX_PARENT_SCALE = 35, 3
CORPUS_EXAMPLE_FACTOR = 10  # The corpus model trains on this multiple of `attractiveness.examples`.
_BATCH_SIZE = 1024  # A batch's float32 design matrix fits in the CPU cache.


class AttractivenessModel(msgspec.Struct, frozen=True):
    """A linear model over `build_design_matrix`. Positive scores are attractive. Stored as JSON in `models`."""

    coefficients: list[float] = msgspec.field(name="coefficients")
    intercept: float = msgspec.field(default=0.0, name="intercept")
    example_count: int = msgspec.field(default=0, name="examples")

    def predict_scores(self, photos: FeatureSet) -> FloatArray:
        coefficients = np.array(self.coefficients, np.float32)
        batches = (photos[start : start + _BATCH_SIZE] for start in range(0, len(photos), _BATCH_SIZE))
        return np.concatenate([build_design_matrix(batch) @ coefficients for batch in batches]) + self.intercept


def build_design_matrix(photos: FeatureSet) -> FloatArray:
    """Concatenate the unit embedding, the unit appearance vector and the traits. Either vector may have no columns."""
    traits = photos.handcrafted["traits"] * np.float32(TRAIT_SCALE if photos.appearance.size else 1)
    return np.hstack([normalize_rows(photos.embedding), normalize_rows(photos.appearance), traits])


def fit_attractiveness(
    photos: FeatureSet, threshold: float | None, parent: AttractivenessModel, max_class_size: int
) -> AttractivenessModel:
    """Fit a model to up to `max_class_size` photos per class. A photo is positive if its signal exceeds `threshold`.

    Return `parent` if `threshold` is None or either class is empty.
    """
    if threshold is None:
        return parent
    positive_indices = np.flatnonzero(photos.signal > threshold)[:max_class_size]
    negative_indices = np.flatnonzero(photos.signal <= threshold)[:max_class_size]
    class_sizes = [len(positive_indices), len(negative_indices)]
    if not all(class_sizes):
        return parent
    design_matrix = build_design_matrix(photos[np.concatenate([positive_indices, negative_indices])])
    is_positive = np.repeat([True, False], class_sizes)
    parent_coefficients = np.array(parent.coefficients, np.float32)
    parent_scores = design_matrix @ parent_coefficients
    # The parent's score is also an input, so that one coefficient can amplify, attenuate or invert the parent.
    inputs = np.column_stack([design_matrix, parent_scores])
    input_scales = np.ones(inputs.shape[1], np.float32)
    input_scales[-1 - len(TRAITS) : -1] = _compute_trait_scales(design_matrix[:, -len(TRAITS) :], is_positive)
    input_scales[-1] = min(min(class_sizes) / EXAMPLES_PER_PARENT_SCALE, MAX_PARENT_SCALE)
    balanced_weights = np.repeat(np.sqrt(np.divide(class_sizes[::-1], class_sizes)), class_sizes)
    scaled_coefficients, intercept = fit_offset_svm(
        inputs * input_scales, is_positive, SVM_COST * balanced_weights, parent_scores
    )
    correction = scaled_coefficients * input_scales
    coefficients = correction[:-1] + (1 + correction[-1]) * parent_coefficients
    return AttractivenessModel(coefficients.astype(float).round(5).tolist(), intercept, sum(class_sizes))


def _compute_trait_scales(traits: FloatArray, is_positive: BoolArray) -> FloatArray:
    """Return a scale per column of `traits`. A large z-score between the class means weakens its regularization."""
    standard_errors = np.sqrt(traits.var(axis=0) * (1 / is_positive.sum() + 1 / (~is_positive).sum())) + 1e-6
    z_scores = np.abs(traits[is_positive].mean(axis=0) - traits[~is_positive].mean(axis=0)) / standard_errors
    return np.clip(z_scores - 2, 0.5, 6)


def compute_appeal(attractiveness: FloatArray, signal: FloatArray) -> FloatArray:
    """Return standardized `attractiveness`, combined equally with standardized log `signal` where that is not NaN."""
    scores, is_rated = standardize_scores(attractiveness), ~np.isnan(signal)
    if is_rated.any() and (signal_scores := standardize_scores(np.log1p(signal[is_rated].clip(min=0)))).any():
        scores[is_rated] = (scores[is_rated] + signal_scores) / np.sqrt(2)
    return scores
