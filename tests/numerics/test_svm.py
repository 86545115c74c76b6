import numpy as np
import pytest
from sklearn.svm import LinearSVC

from photogist.numerics.svm import fit_offset_svm, fit_one_vs_rest


def make_problem(sample_count, thresholds):
    """Return inputs (n, 30), and one column of noisy labels for each of `thresholds`."""
    rng = np.random.default_rng(0)
    inputs = rng.normal(0.1, 0.2, (sample_count, 30))
    return inputs, inputs[:, : len(thresholds)] + rng.normal(0, 0.1, (sample_count, len(thresholds))) > thresholds


def compute_oracle_margins(inputs, labels, cost, sample_weights=None):
    oracle = LinearSVC(C=cost, dual=False, intercept_scaling=100, tol=1e-8).fit(inputs, labels, sample_weights)
    return oracle.decision_function(inputs)


@pytest.mark.parametrize(("sample_count", "cost"), [(20, 0.05), (400, 0.05), (400, 1.0)])
def test_fit_offset_svm_margins_match_linear_svc(sample_count, cost):
    inputs, is_positive = make_problem(sample_count, [0.2])
    sample_weights = np.random.default_rng(1).uniform(0.5, 2, sample_count)
    coefficients, intercept = fit_offset_svm(inputs, is_positive[:, 0], cost * sample_weights, np.zeros(sample_count))
    expected = compute_oracle_margins(inputs, is_positive[:, 0], cost, sample_weights)
    np.testing.assert_allclose(inputs @ coefficients + intercept, expected, atol=0.03)


def test_fit_offset_svm_returns_zero_model_when_offsets_separate_classes():
    inputs = np.random.default_rng(0).normal(size=(50, 5))
    is_positive = inputs[:, 0] > 0
    coefficients, intercept = fit_offset_svm(inputs, is_positive, np.ones(50), np.where(is_positive, 2.0, -2.0))
    assert not coefficients.any() and not intercept


@pytest.mark.parametrize("sample_count", [25, 400])
def test_fit_one_vs_rest_margins_match_linear_svc(sample_count):
    inputs, is_positive = make_problem(sample_count, [0.1, 0.2, 0.4])
    coefficients, intercepts = fit_one_vs_rest(inputs, is_positive, 1.0)
    expected = np.column_stack([compute_oracle_margins(inputs, labels, 1.0) for labels in is_positive.T])
    np.testing.assert_allclose(inputs @ coefficients + intercepts, expected, atol=0.05)
