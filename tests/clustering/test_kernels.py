"""Each approximate kernel against its exact form, on the sample dataset."""

import cv2
import numpy as np
import pytest

from photogist import load_settings
from photogist.clustering.kernels import (
    compute_color_distances,
    compute_keypoint_distances,
    compute_texture_distances,
    get_distance_functions,
)
from photogist.clustering.nystroem import MultiKernelNystroem, fit_kernel_weights
from photogist.local.loader import load_dataset
from photogist.numerics.vectors import compute_squared_distances
from tests.synthetic import make_photos


@pytest.fixture(scope="module")
def classic_photos(demo_source):
    return load_dataset(str(demo_source), load_settings(None, ["features.set=classic"])).photos


def compute_chi_squared(histograms):
    left, right = histograms.astype(float)[:, None], histograms.astype(float)[None]
    return ((left - right) ** 2 / (left + right + 1e-12)).sum(axis=-1) / 2


def compute_exact_emd(photos):
    signatures = [
        np.column_stack([np.ones(len(descriptors)), descriptors]).astype(np.float32)
        for descriptors in photos.handcrafted["keypoints"]
    ]
    return np.array([[cv2.EMD(left, right, cv2.DIST_L2)[0] for right in signatures] for left in signatures])


def get_off_diagonal(matrix):
    return matrix[~np.eye(len(matrix), dtype=bool)]


def compute_kernel(distances):
    return np.exp(-distances / get_off_diagonal(distances).mean())


def compute_base_kernels(photos):
    distance_functions = get_distance_functions(photos.space)
    return {name: compute_kernel(function(photos, photos)) for name, function in distance_functions.items()}


def test_color_kernel_approximates_chi_squared_kernel(classic_photos):
    actual = compute_kernel(compute_color_distances(classic_photos, classic_photos))
    expected = compute_kernel(compute_chi_squared(classic_photos.handcrafted["color"]))
    assert np.abs(actual - expected).mean() < 0.03


def test_texture_kernel_approximates_geometric_mean_of_chi_squared_kernels(classic_photos):
    channels = classic_photos.handcrafted["texture"].swapaxes(0, 1)
    channel_kernels = [compute_kernel(compute_chi_squared(channel)) for channel in channels]
    expected = np.prod(channel_kernels, axis=0) ** (1 / len(channels))
    assert np.abs(compute_kernel(compute_texture_distances(classic_photos, classic_photos)) - expected).mean() < 0.03


def test_keypoint_distance_is_tight_lower_bound_on_emd(classic_photos):
    photos = classic_photos[:40]
    bounds, exact_distances = compute_keypoint_distances(photos, photos), compute_exact_emd(photos)
    assert np.all(bounds <= exact_distances + 0.5)
    assert np.corrcoef(get_off_diagonal(bounds), get_off_diagonal(exact_distances))[0, 1] > 0.95
    assert np.abs(compute_kernel(bounds) - compute_kernel(exact_distances)).mean() < 0.02


@pytest.mark.parametrize(("photo_count", "tolerance"), [(60, 0.01), (300, 0.05)])
def test_nystroem_distances_approximate_exact_kernel_distances(classic_photos, photo_count, tolerance):
    photos = classic_photos[:photo_count]
    kernel_map = MultiKernelNystroem(photos, get_distance_functions(photos.space))
    exact_kernel = sum(kernel_map.weights[name] * kernel for name, kernel in compute_base_kernels(photos).items())
    features = kernel_map.transform(photos)
    residuals = kernel_map.compute_residuals(features)
    actual = get_off_diagonal(np.square(features[:, None] - features).sum(axis=2) + residuals[:, None] + residuals)
    expected = get_off_diagonal(2 - 2 * exact_kernel)
    assert np.abs(actual - expected).mean() < tolerance * expected.mean()
    assert np.corrcoef(actual, expected)[0, 1] > 0.95


@pytest.mark.parametrize("kernel_name", ["color", "texture", "embedding"])
@pytest.mark.parametrize("dimension", [2, 64])
def test_fit_kernel_weights_gives_noise_kernel_zero_weight(demo_dataset, kernel_name, dimension):
    photos = demo_dataset.photos[:200]
    noise = np.random.default_rng(0).normal(size=(len(photos), dimension))
    noise_kernel = compute_kernel(compute_squared_distances(noise, noise))
    weights = fit_kernel_weights(compute_base_kernels(photos) | {kernel_name: noise_kernel})
    assert len(weights) == 3 and weights[kernel_name] == 0
    assert sum(weights.values()) == pytest.approx(1)


@pytest.mark.parametrize("row_indices", [[0], [0, 0, 0], [0, 1]])
def test_nystroem_features_are_finite_for_degenerate_sample(row_indices):
    photos = make_photos(2)[row_indices]
    assert np.isfinite(MultiKernelNystroem(photos, get_distance_functions(photos.space)).transform(photos)).all()
