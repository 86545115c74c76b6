"""Facility-location coverage: how much of a collection each photo would represent beyond the previous picks."""

import numpy as np

from photogist.array_types import FloatArray
from photogist.features.feature_set import FeatureSet
from photogist.numerics.vectors import normalize_rows
from photogist.text.naming import compute_name_confidences
from photogist.text.space import TextSpace

MIN_SUBJECT_COSINE = 0.25  # Two photos share a subject if their cosine is higher.


def compute_name_cosines(photos: FeatureSet, text_space: TextSpace) -> FloatArray:
    """Return the cosines (n, n) of the photos' root confidences by name, which join dissimilar views of a subject."""
    confidences = compute_name_confidences(text_space, text_space.project(photos.embedding, photos.appearance))
    profiles = normalize_rows(np.sqrt(confidences))
    return profiles @ profiles.T


def compute_subject_kernel(cosines: FloatArray, sample_size: int) -> FloatArray:
    """Return how much each photo covers each of the first `sample_size`, shape (sample_size, n), from `cosines` (n, n).

    That is the excess over `MIN_SUBJECT_COSINE` of their cosine after subtracting the sample's mean vector, which
    removes what all the photos have in common.
    """
    mean_cosines = cosines[:sample_size].mean(axis=0)
    offsets = mean_cosines - mean_cosines[:sample_size].mean() / 2
    inverse_norms = 1 / np.sqrt(np.maximum(cosines.diagonal() - 2 * offsets, 1e-4))
    kernel = cosines[:sample_size] - offsets
    kernel -= offsets[:sample_size, None]
    kernel *= inverse_norms
    kernel *= inverse_norms[:sample_size, None]
    kernel -= MIN_SUBJECT_COSINE
    return np.maximum(kernel, 0, out=kernel)


def estimate_subject_count(similarity: FloatArray, sample_weights: FloatArray) -> float:
    """Return the inverse Simpson index of the subjects: 1 / the probability that two distinct photos share one."""
    total_weight = sample_weights.sum()
    # A group of duplicates has a total weight of 1, so the pairs within groups add up to `total_weight`.
    shared_weight = sample_weights @ (similarity > MIN_SUBJECT_COSINE) @ sample_weights - total_weight
    return float(total_weight * (total_weight - 1) / max(shared_weight, 1))


class Coverage:
    """Maintains `gains`, the weighted coverage of the sample that each photo would add as the next pick."""

    def __init__(self, kernel: FloatArray, sample_weights: FloatArray) -> None:
        self._kernel, self._sample_weights = kernel, sample_weights
        self._covered = np.zeros(len(kernel), np.float32)
        self.gains = sample_weights @ kernel

    def compute_subject_means(self, values: FloatArray) -> FloatArray:
        """Return the mean of `values` (n,) over the other photos that each one covers, or 0 if it covers none."""
        weighted_values = (self._sample_weights * values[: len(self._kernel)]).astype(np.float32)
        weights = np.stack([weighted_values, self._sample_weights])
        sums = weights @ self._kernel
        sums[:, : len(self._kernel)] -= weights * self._kernel.diagonal()
        return sums[0] / (sums[1] + 1e-3)

    def add_pick(self, selected_index: int) -> None:
        """Update `gains` from only those sample rows whose coverage the pick increases."""
        coverage = self._kernel[:, selected_index]
        row_indices = (coverage > self._covered).nonzero()[0]
        old_coverage, new_coverage = self._covered[row_indices], coverage[row_indices]
        self._covered[row_indices] = new_coverage
        rows = self._kernel.take(row_indices, axis=0)
        decrements = np.minimum(rows, new_coverage[:, None]) - np.minimum(rows, old_coverage[:, None])
        self.gains -= self._sample_weights[row_indices] @ decrements
