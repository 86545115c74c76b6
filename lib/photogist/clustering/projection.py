"""Projection of a topic's picks onto the Poincaré disk."""

import numpy as np

from photogist.array_types import FloatArray

RMS_HYPERBOLIC_RADIUS = 1.3  # Maps to a Euclidean radius of 0.57 on the unit disk.
_SUBSPACE_DIMENSION, _ITERATION_COUNT = 12, 5


def project_to_disk(kernel_features: FloatArray) -> FloatArray:
    """Return disk coordinates (n, 2): PCA of `kernel_features`, which is kernel PCA, read as hyperbolic offsets."""
    centered = kernel_features - kernel_features.mean(axis=0)
    coordinates = np.zeros((len(kernel_features), 2))
    components = _compute_principal_components(centered)[:, :2]
    coordinates[:, : components.shape[1]] = components
    # The sign of a principal axis is arbitrary. Fix it by putting row 0 in the first quadrant.
    coordinates *= np.where(coordinates[0] < 0, -1, 1)
    radii = np.linalg.norm(coordinates, axis=1, keepdims=True).clip(min=1e-6)
    rms_radius = max(float(np.sqrt(np.mean(radii**2))), 1e-3)
    return coordinates / radii * np.tanh(RMS_HYPERBOLIC_RADIUS * radii / rms_radius / 2)


def _compute_principal_components(centered: FloatArray) -> FloatArray:
    """Return the leading principal components of the rows of `centered`, by subspace iteration from the first rows."""
    centered = centered.astype(float)  # In float64, these few iterations need no orthogonalization between them.
    basis = centered[:_SUBSPACE_DIMENSION].T
    for _ in range(_ITERATION_COUNT):
        basis = centered.T @ (centered @ basis)
    projected = centered @ np.linalg.qr(basis).Q
    return projected @ np.linalg.eigh(projected.T @ projected).eigenvectors[:, ::-1]
