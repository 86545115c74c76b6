import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from photogist.numerics.kmeans import find_nearest_centers, fit_kmeans


@pytest.mark.parametrize("seed", range(4))
def test_fit_kmeans_inertia_is_close_to_scikit_learn(seed):
    points = make_blobs(600, 16, centers=20, cluster_std=3, random_state=seed)[0].astype(np.float32)
    _, distances = find_nearest_centers(points, fit_kmeans(points, 12, np.random.default_rng(seed)))
    assert distances.sum() < 1.1 * KMeans(12, n_init=3, random_state=0).fit(points).inertia_


def test_fit_kmeans_returns_one_center_per_distinct_point_by_descending_size():
    points = np.array([[0, 1], [5, 5], [5, 5], [5, 5]], np.float32)
    assert fit_kmeans(points, 4, np.random.default_rng(0)).tolist() == [[5, 5], [0, 1]]
