"""Ridge regression, for the built-in maps, their refinement and the appeal prior."""

import numpy as np

from photogist.array_types import FloatArray


def fit_ridge(
    inputs: FloatArray, targets: FloatArray, alpha: float, sample_weights: FloatArray | None = None
) -> tuple[FloatArray, FloatArray]:
    """Return the weights (d, k) and the unpenalized bias (k,) that predict `targets` (n, k) from `inputs` (n, d)."""
    input_mean, target_mean = (np.average(rows, axis=0, weights=sample_weights) for rows in (inputs, targets))
    centered = inputs - input_mean
    weighted = centered.T if sample_weights is None else centered.T * sample_weights
    weights = np.linalg.solve(weighted @ centered + alpha * np.eye(len(weighted)), weighted @ (targets - target_mean))
    return weights, target_mean - input_mean @ weights
