import numpy as np
import pytest
from sklearn.decomposition import KernelPCA

from photogist.clustering.projection import project_to_disk
from photogist.numerics.vectors import normalize_rows


@pytest.fixture
def kernel_features():
    return np.random.default_rng(0).normal(size=(30, 8)) * np.arange(8, 0, -1)


@pytest.fixture
def kernel_pca_coordinates(kernel_features):
    return KernelPCA(2, kernel="precomputed").fit_transform(kernel_features @ kernel_features.T)


def test_project_to_disk_stays_inside_unit_circle(kernel_features):
    assert np.linalg.norm(project_to_disk(kernel_features), axis=1).max() < 1


def test_project_to_disk_preserves_kernel_pca_radius_order(kernel_features, kernel_pca_coordinates):
    radii = np.linalg.norm(project_to_disk(kernel_features), axis=1)
    assert radii.argsort().tolist() == np.linalg.norm(kernel_pca_coordinates, axis=1).argsort().tolist()


def test_project_to_disk_preserves_kernel_pca_directions(kernel_features, kernel_pca_coordinates):
    actual, expected = normalize_rows(project_to_disk(kernel_features)), normalize_rows(kernel_pca_coordinates)
    np.testing.assert_allclose(np.abs(actual), np.abs(expected), atol=1e-6)


def test_project_to_disk_maps_single_row_to_origin():
    assert project_to_disk(np.ones((1, 1))).tolist() == [[0, 0]]
