"""k-means clustering. Applied to an explicit kernel feature map, it is kernel k-means."""

import numpy as np

from photogist.array_types import FloatArray, IntArray
from photogist.numerics.vectors import compute_squared_distances

MAX_ITERATIONS = 12
SEEDING_TRIAL_COUNT = 4


def fit_kmeans(points: FloatArray, cluster_count: int, rng: np.random.Generator) -> FloatArray:
    """Return up to `cluster_count` centers for `points` (n, d), in descending order of cluster size.

    Empty clusters are dropped, so there are never more centers than distinct points. The tests use scikit-learn's
    `KMeans` as the oracle; importing it here would take longer than summarizing 200 photos.
    """
    centers = _initialize_centers(points, cluster_count, rng)
    for _ in range(MAX_ITERATIONS):
        labels = (points @ centers.T - np.vecdot(centers, centers) / 2).argmax(axis=1)
        cluster_sizes = np.bincount(labels)
        size_order = np.argsort(-cluster_sizes, kind="stable")[: np.count_nonzero(cluster_sizes)]
        previous_centers, centers = centers, compute_cluster_means(points, labels, size_order)
        if np.array_equal(previous_centers, centers):
            break
    return centers


def find_nearest_centers(points: FloatArray, centers: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return the index of each point's nearest center and the squared distance to it, both of shape (n,)."""
    distances = compute_squared_distances(points, centers)
    labels = distances.argmin(axis=1)
    return labels, distances[np.arange(len(points)), labels]


def compute_cluster_means(points: FloatArray, labels: IntArray, cluster_ids: IntArray) -> FloatArray:
    """Return the mean of the `points` with each label in `cluster_ids`, shape (len(cluster_ids), d)."""
    membership = (labels == cluster_ids[:, None]).astype(np.float32)
    return membership @ points / membership.sum(axis=1, keepdims=True)


def _initialize_centers(points: FloatArray, cluster_count: int, rng: np.random.Generator) -> FloatArray:
    """Run greedy k-means++: sample trial points by squared distance, and add the one that minimizes the inertia."""
    center_indices = [0]
    squared_norms, transposed_points = np.vecdot(points, points), points.T.copy()
    min_distances = compute_squared_distances(points[:1], points)[0]
    tolerance = 1e-5 * squared_norms.max()
    while len(center_indices) < cluster_count and min_distances.max() > tolerance:
        cumulative_distances = min_distances.cumsum(dtype=float)
        draws = rng.random(SEEDING_TRIAL_COUNT) * cumulative_distances[-1]
        trial_indices = np.minimum(cumulative_distances.searchsorted(draws), len(points) - 1)
        distances = squared_norms + squared_norms[trial_indices, None] - 2 * points[trial_indices] @ transposed_points
        trial_distances = np.minimum(min_distances, np.maximum(distances, 0))
        best_trial = trial_distances.sum(axis=1).argmin()
        center_indices.append(trial_indices[best_trial])
        min_distances = trial_distances[best_trial]
    return points[center_indices]
