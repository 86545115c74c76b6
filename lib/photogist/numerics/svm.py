"""Linear support vector machines with the squared hinge loss.

scikit-learn's `LinearSVC` solves the same problems and is the oracle in the tests. It does not accept offsets, and
importing it takes longer than training these models.
"""

import math

import numpy as np

from photogist.array_types import BoolArray, FloatArray

MAX_ITERATIONS = 300
MAX_MOMENTUM = 0.7
TOLERANCE = 0.015  # `fit_one_vs_rest` stops when no sample's decision value changes by more.


def fit_offset_svm(
    inputs: FloatArray, is_positive: BoolArray, sample_costs: FloatArray, offsets: FloatArray
) -> tuple[FloatArray, float]:
    """Fit one SVM that corrects the scores `offsets` (n,) from `inputs` (n, d). Return coefficients (d,) and intercept.

    It minimizes |w|² / 2 + Σ sample_cost · max(0, 1 − y · (x·w + b + offset))² by Nesterov's method. The iteration
    count assumes that `sample_costs` balance the classes.
    """
    signs, costs = np.where(is_positive, np.float32(1), np.float32(-1)), 2 * sample_costs.astype(np.float32)
    target_margins, signed_costs, total_cost = 1 - signs * offsets.astype(np.float32), signs * costs, costs.sum()
    input_mean = costs @ inputs / total_cost
    # Centering decouples the coefficients from the intercept, so each has its own stable step size.
    centered = (inputs - input_mean).astype(np.float32, copy=False)
    curvature = 1 + 1.2 * _estimate_largest_eigenvalue(centered, costs)
    momentum = (math.sqrt(curvature) - 1) / (math.sqrt(curvature) + 1)
    coefficients = lookahead_coefficients = np.zeros(inputs.shape[1], np.float32)
    intercept = lookahead_intercept = 0.0
    for _ in range(min(10 + round(6 * math.sqrt(curvature)), MAX_ITERATIONS)):
        margins = signs * (centered @ lookahead_coefficients + lookahead_intercept)
        residuals = signed_costs * np.maximum(target_margins - margins, 0)
        next_coefficients = lookahead_coefficients + (residuals @ centered - lookahead_coefficients) / curvature
        next_intercept = lookahead_intercept + float(residuals.sum() / total_cost)
        lookahead_coefficients = next_coefficients + momentum * (next_coefficients - coefficients)
        lookahead_intercept = next_intercept + momentum * (next_intercept - intercept)
        coefficients, intercept = next_coefficients, next_intercept
    return coefficients, intercept - float(input_mean @ coefficients)


def fit_one_vs_rest(inputs: FloatArray, is_positive: BoolArray, cost: float) -> tuple[FloatArray, FloatArray]:
    """Fit one SVM per column of `is_positive` (n, c) to `inputs` (n, d). Return coefficients (d, c), intercepts (c,).

    Each minimizes |w|² / 2 + cost · Σ max(0, 1 − y · (x·w + b))² by majorization-minimization with momentum. Every step
    is a ridge regression on the same inputs, so one matrix inverse serves all steps and all columns.
    """
    signs, input_mean = np.where(is_positive, np.float32(1), np.float32(-1)), inputs.mean(axis=0)
    centered = (inputs - input_mean).astype(np.float32, copy=False)
    # By the push-through identity, only the smaller of the two Gram matrices needs inverting.
    is_dual = len(inputs) < inputs.shape[1]
    gram = centered @ centered.T if is_dual else centered.T @ centered
    inverse = np.linalg.inv(gram + np.eye(len(gram), dtype=np.float32) / (2 * cost))
    decisions = lookahead = np.zeros_like(signs)
    for iteration in range(MAX_ITERATIONS):
        # A sample beyond its margin has its own decision value as the target, so it does not move the solution.
        targets = signs * np.maximum(signs * lookahead, 1)
        intercepts = targets.sum(axis=0) / len(targets)
        solution = inverse @ (targets - intercepts if is_dual else centered.T @ targets)
        step = (targets - solution / (2 * cost) if is_dual else centered @ solution + intercepts) - decisions
        if np.abs(step).max() < TOLERANCE:
            break
        decisions = decisions + step
        lookahead = decisions + min(iteration / (iteration + 3), MAX_MOMENTUM) * step
    coefficients = centered.T @ solution if is_dual else solution
    return coefficients, intercepts - input_mean @ coefficients


def _estimate_largest_eigenvalue(matrix: FloatArray, row_weights: FloatArray) -> float:
    """Estimate the largest eigenvalue of matrixᵀ·diag(row_weights)·matrix by power iteration from the longest row."""
    vector = matrix[(row_weights * np.vecdot(matrix, matrix)).argmax()]
    for _ in range(12):
        vector = (row_weights * (matrix @ vector)) @ matrix / (math.sqrt(vector @ vector) + 1e-12)
    return math.sqrt(vector @ vector)
