"""A learned convex combination of kernels, approximated by an explicit Nyström feature map."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from photogist.array_types import FloatArray
from photogist.clustering.kernels import EMBEDDING_KERNEL, KEYPOINT_KERNEL, DistanceFunction
from photogist.features.feature_set import FeatureSet

MAX_LANDMARKS = 256
MAX_LANDMARKS_WITH_KEYPOINTS = 96  # Each landmark costs 32 × 32 descriptor distances per photo.
MIN_EIGENVALUE = 1e-3  # Smaller eigenvalues of the kernel are rounding error.

# Alignment alone would weight the embedding like color, which separates subjects far worse. The default is 1.
PRIOR_WEIGHTS = {EMBEDDING_KERNEL: 16.0}


class MultiKernelNystroem:
    """A feature map that approximates the centered, combined kernel. The landmarks are a prefix of `sample`."""

    def __init__(self, sample: FeatureSet, distance_functions: Mapping[str, DistanceFunction]) -> None:
        self._distance_functions = distance_functions
        landmarks = sample[: MAX_LANDMARKS_WITH_KEYPOINTS if KEYPOINT_KERNEL in distance_functions else MAX_LANDMARKS]
        self._landmarks, self._remainder = landmarks, sample[len(landmarks) :]
        distances = {name: function(landmarks, landmarks) for name, function in distance_functions.items()}
        pair_count = max(len(landmarks) * (len(landmarks) - 1), 1)
        self._bandwidths = {name: max(float(matrix.sum()) / pair_count, 1e-3) for name, matrix in distances.items()}
        kernels = {name: np.exp(-matrix / self._bandwidths[name]) for name, matrix in distances.items()}
        self.weights = fit_kernel_weights(kernels)
        combined_kernel = np.asarray(sum(weight * kernels[name] for name, weight in self.weights.items()))
        self._kernel_mean = combined_kernel.mean(axis=0)
        # The landmarks' uncentered features: factor · factorᵀ approximates their kernel.
        if KEYPOINT_KERNEL in distance_functions:  # That kernel need not be positive definite.
            eigenvalues, eigenvectors = np.linalg.eigh(combined_kernel)
            is_significant = eigenvalues > MIN_EIGENVALUE
            self._factor = eigenvectors[:, is_significant] * np.sqrt(eigenvalues[is_significant])
        else:
            self._factor = np.linalg.cholesky(
                combined_kernel + MIN_EIGENVALUE * np.eye(len(landmarks), dtype=np.float32)
            )
        self._feature_mean = self._factor.mean(axis=0)

    @cached_property
    def _whitening(self) -> FloatArray:
        """The transposed pseudo-inverse of `_factor`. A sample that consists of landmarks never needs it."""
        if KEYPOINT_KERNEL in self._distance_functions:
            return self._factor / np.square(self._factor).sum(axis=0)
        return np.linalg.inv(self._factor).T

    def transform(self, photos: FeatureSet) -> FloatArray:
        """Return the kernel features of `photos`, shape (n, components)."""
        combined_kernel = sum(
            weight * np.exp(self._distance_functions[name](photos, self._landmarks) / -self._bandwidths[name])
            for name, weight in self.weights.items()
            if weight
        )
        return (combined_kernel - self._kernel_mean) @ self._whitening

    def transform_sample(self) -> FloatArray:
        """Return `transform` of the constructor's `sample`, without computing the landmarks' kernel again."""
        features = self._factor - self._feature_mean
        return np.vstack([features, self.transform(self._remainder)]) if len(self._remainder) else features

    def compute_residuals(self, kernel_features: FloatArray) -> FloatArray:
        """Return each row's squared norm outside the landmarks' span. Exact squared distances are larger by this."""
        return (1 - np.square(kernel_features + self._feature_mean).sum(axis=1)).clip(min=0)


def fit_kernel_weights(kernels: Mapping[str, FloatArray]) -> dict[str, float]:
    """Return weights that sum to 1, by how far each of `kernels` (n, n) aligns with the others beyond chance.

    Real structure appears in several kernels, and noise in only one. Alignment is the correlation of two centered
    kernels over all pairs; for independent kernels its standard error is √2 / n.
    """
    sample_count = len(next(iter(kernels.values())))
    centered_kernels = []
    for kernel in kernels.values():
        row_means = (kernel.sum(axis=0) - kernel.diagonal()) / max(sample_count - 1, 1)
        centered = kernel - row_means - (row_means[:, None] - row_means.mean())
        np.fill_diagonal(centered, 0)
        centered_kernels.append(centered.ravel() / (np.linalg.norm(centered) + 1e-6))
    alignment = np.array([[left @ right for right in centered_kernels] for left in centered_kernels])
    np.fill_diagonal(alignment, 0)
    evidence = np.sqrt((alignment - 4 * np.sqrt(2) / sample_count).clip(min=0).sum(axis=1))
    prior_weights = np.array([PRIOR_WEIGHTS.get(name, 1.0) for name in kernels])
    weights = prior_weights * evidence if evidence.any() else prior_weights  # A small sample gives no evidence.
    return dict(zip(kernels, (weights / weights.sum()).tolist(), strict=True))
