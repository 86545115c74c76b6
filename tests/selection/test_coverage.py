import numpy as np
import pytest

from photogist.numerics.vectors import normalize_rows
from photogist.selection.coverage import MIN_SUBJECT_COSINE, Coverage, compute_subject_kernel, estimate_subject_count
from tests.synthetic import make_photos

SAMPLE_SIZE = 60


@pytest.fixture
def unit_vectors():
    return normalize_rows(make_photos(40, 30, 20).embedding)


def test_subject_kernel_matches_cosines_of_centered_vectors(unit_vectors):
    centered = normalize_rows(unit_vectors - unit_vectors[:SAMPLE_SIZE].mean(axis=0))
    expected = (centered[:SAMPLE_SIZE] @ centered.T - MIN_SUBJECT_COSINE).clip(min=0)
    np.testing.assert_allclose(compute_subject_kernel(unit_vectors @ unit_vectors.T, SAMPLE_SIZE), expected, atol=1e-5)


def test_incremental_gains_match_full_recomputation(unit_vectors):
    kernel, selected_indices = compute_subject_kernel(unit_vectors @ unit_vectors.T, SAMPLE_SIZE), [3, 77, 15, 4]
    sample_weights = np.random.default_rng(0).random(SAMPLE_SIZE, np.float32)
    coverage = Coverage(kernel, sample_weights)
    for selected_index in selected_indices:
        coverage.add_pick(selected_index)
    expected = sample_weights @ (kernel - kernel[:, selected_indices].max(axis=1, keepdims=True)).clip(min=0)
    np.testing.assert_allclose(coverage.gains, expected, atol=1e-4)


def test_estimate_subject_count_approximates_number_of_equal_classes():
    unit_vectors = normalize_rows(make_photos(*[30] * 6, noise_scale=0.4).embedding)
    assert estimate_subject_count(unit_vectors @ unit_vectors.T, np.ones(180)) == pytest.approx(6, abs=0.3)
