"""Groups of similar photos in a sample."""

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from photogist.array_types import FloatArray, IntArray
from photogist.numerics.vectors import normalize_rows
from photogist.topics.assignment import build_incidence_matrix
from photogist.topics.cooccurrence import iter_row_blocks

NEIGHBOR_COUNT = 6  # Including the photo itself.
MIN_LINKAGE_COSINE = 0.55  # The mean cosine between the smoothed points of two groups that are merged.
MIN_CLUSTER_SIZE = 5
MIN_GROUP_SIZE = 3


def find_groups(points: FloatArray, words: IntArray) -> IntArray:
    """Return a group index, or -1, for each of the unit vectors `points` (n, d). Larger groups come first.

    Photos outside every cluster are grouped by `words` (n,), the index of each one's evident subject or -1. This finds
    the subjects of which a corpus has only a few unlike photos.
    """
    labels = _find_clusters(points)
    labels = np.where((labels < 0) & (words >= 0), len(points) + 1 + words, labels)
    return _rank_by_size(labels, MIN_GROUP_SIZE)


def _find_clusters(points: FloatArray) -> IntArray:
    """Return a cluster index, or -1, for each of `points`. This takes about 12·n² bytes.

    This is average linkage, cut at a fixed cosine. Unlike k-means, it needs no k and no seed, it leaves outliers
    alone, and new photos change only the clusters near them.
    """
    if len(points) < MIN_CLUSTER_SIZE:
        return np.full(len(points), -1)
    smoothed_points = _smooth_points(points)
    distances = (1 - squareform(smoothed_points @ smoothed_points.T, checks=False)).clip(min=0)
    labels = hierarchy.fcluster(hierarchy.average(distances), 1 - MIN_LINKAGE_COSINE, "distance")
    return _rank_by_size(labels, MIN_CLUSTER_SIZE)


def _rank_by_size(labels: IntArray, min_size: int) -> IntArray:
    """Renumber `labels` by descending frequency. A negative label, or one rarer than `min_size`, becomes -1."""
    values, inverse, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    sizes[values < 0] = 0
    return np.where(sizes >= min_size, np.argsort(np.argsort(-sizes, kind="stable")), -1)[inverse]


def build_member_matrix(labels: IntArray, label_count: int) -> sparse.csr_array:
    """Return the Boolean matrix (len(labels), label_count) of `labels`, with an empty row for -1."""
    return build_incidence_matrix(np.arange(len(labels)), labels, (len(labels), label_count))


def _smooth_points(points: FloatArray) -> FloatArray:
    """Average each point with its nearest neighbors, which removes much of what is particular to one photo."""
    smoothed_points, count = np.empty_like(points), min(NEIGHBOR_COUNT, len(points))
    for block in iter_row_blocks(len(points)):
        cosines = points[block] @ points.T
        indices = np.argpartition(cosines, -count)[:, -count:]
        # A square root, because the weights should exclude unrelated neighbors, not favor the photo itself.
        weights = np.sqrt(np.take_along_axis(cosines, indices, axis=1).clip(min=0))
        smoothed_points[block] = np.einsum("nk,nkd->nd", weights, points[indices])
    return normalize_rows(smoothed_points)
