"""The search for near-duplicates among all photos of a collection, through an inverted file index.

k-means divides n photos into about √n cells, and each photo is compared with the members of its nearest cells.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from photogist.array_types import BoolArray, FloatArray, IntArray
from photogist.features.feature_set import FeatureSet
from photogist.numerics.kmeans import compute_cluster_means, find_nearest_centers
from photogist.numerics.vectors import compute_squared_distances, normalize_rows
from photogist.selection.copy_descriptors import CopyDescriptors
from photogist.selection.near_duplicates import compare_pairs, detect_duplicates, rank_duplicates

MAX_EXHAUSTIVE_COUNT = 2048  # Up to this many photos, all pairs are compared.
PROBE_COUNT = 3
TRAINING_ROWS_PER_CELL, TRAINING_ITERATION_COUNT = 24, 3
TEXTURE_SCALE = 4.0  # In an index vector, where the embedding and the layout have unit norm.
_NO_ORIGINAL = -1
_BATCH_SIZE = 4096
_MAX_BLOCK_PAIRS = 1 << 19


@dataclass(frozen=True)
class DuplicatePairs:
    """One row per copy, with row indices of the searched photos. An original is never itself a copy."""

    indices: IntArray
    original_indices: IntArray
    similarities: FloatArray  # The correlation of the two layouts under the best crop: 1 for an uncropped copy.


def find_duplicates(photos: FeatureSet) -> DuplicatePairs:
    """Return each photo that is a near-duplicate of a better one by `rank_duplicates`, with that original."""
    all_rows = np.arange(len(photos))
    indices, original_indices = _match_in_order(photos, rank_duplicates(photos, group_ids=all_rows))
    # Focus can be judged only within a group, so the grouped photos are ranked and matched again.
    group_ids = all_rows.copy()
    group_ids[indices] = original_indices
    grouped_rows = np.union1d(indices, original_indices)
    grouped_order = grouped_rows[rank_duplicates(photos[grouped_rows], group_ids[grouped_rows])]
    indices, original_indices = _match_in_order(photos, grouped_order)
    return DuplicatePairs(indices, original_indices, _compare_rows(photos, indices, original_indices)[1].clip(0, 1))


def find_copies(originals: FeatureSet, photos: FeatureSet) -> tuple[IntArray, IntArray]:
    """Return the rows in `originals` and in `photos` of every pair of near-duplicates, comparing all pairs."""
    original_vectors, pairs = normalize_rows(originals.embedding), [np.empty((2, 0), int)]
    for start in range(0, len(photos) if len(originals) else 0, _BATCH_SIZE):
        batch = photos[start : start + _BATCH_SIZE]
        is_duplicate = detect_duplicates(originals, batch, original_vectors @ normalize_rows(batch.embedding).T)
        pairs.append(np.array(np.nonzero(is_duplicate)) + np.array([[0], [start]]))
    original_rows, copy_rows = np.hstack(pairs)
    return original_rows, copy_rows


def _match_in_order(photos: FeatureSet, row_order: IntArray) -> tuple[IntArray, IntArray]:
    """Match each of the rows `row_order` with an earlier one. Return the rows of the copies and of their originals."""
    originals = np.full(len(row_order), len(row_order))  # Positions in `row_order`. This value means none.
    for members, queries in _iter_cells(photos, row_order):
        while len(members):
            # A photo that has a match is dropped, which keeps the cost linear if thousands of photos are identical.
            block, members = np.split(members, [max(_MAX_BLOCK_PAIRS // len(queries), 1)])
            queries = np.setdiff1d(queries, block, assume_unique=True)
            left = photos[row_order[block]]
            for others, right in ((block, left), (queries, photos[row_order[queries]])):
                cosines = normalize_rows(left.embedding) @ normalize_rows(right.embedding).T
                rows, columns = np.divmod(np.flatnonzero(detect_duplicates(left, right, cosines)), len(others))
                earlier, later = np.minimum(block[rows], others[columns]), np.maximum(block[rows], others[columns])
                np.minimum.at(originals, later[earlier < later], earlier[earlier < later])
            members, queries = (indices[originals[indices] == len(row_order)] for indices in (members, queries))
    originals[originals == len(row_order)] = _NO_ORIGINAL
    _resolve_chains(photos, row_order, originals)
    is_copy = originals != _NO_ORIGINAL
    return row_order[is_copy], row_order[originals[is_copy]]


def _resolve_chains(photos: FeatureSet, row_order: IntArray, originals: IntArray) -> None:
    """Update `originals`, so that the copy of a copy has the first original if it matches that, and otherwise none."""
    while True:
        copies = np.flatnonzero(originals != _NO_ORIGINAL)
        copies = copies[originals[originals[copies]] != _NO_ORIGINAL]
        copies = copies[originals[originals[originals[copies]]] == _NO_ORIGINAL]  # Deeper ones wait for their turn.
        if not len(copies):
            return
        roots = originals[originals[copies]]
        is_duplicate = _compare_rows(photos, row_order[copies], row_order[roots])[0]
        originals[copies] = np.where(is_duplicate, roots, _NO_ORIGINAL)


def _compare_rows(photos: FeatureSet, left_rows: IntArray, right_rows: IntArray) -> tuple[BoolArray, FloatArray]:
    """Return `compare_pairs` for each pair of `left_rows` and `right_rows`."""
    is_duplicate, correlations = np.empty(len(left_rows), bool), np.empty(len(left_rows), np.float32)
    for start in range(0, len(left_rows), _BATCH_SIZE):
        batch = slice(start, start + _BATCH_SIZE)
        is_duplicate[batch], correlations[batch] = compare_pairs(photos[left_rows[batch]], photos[right_rows[batch]])
    return is_duplicate, correlations


def _iter_cells(photos: FeatureSet, row_order: IntArray) -> Iterator[tuple[IntArray, IntArray]]:
    """Yield each cell's members, and the photos that probe it, which include them, as positions in `row_order`."""
    if len(row_order) <= MAX_EXHAUSTIVE_COUNT:
        yield np.arange(len(row_order)), np.arange(len(row_order))
        return
    centers = _fit_centers(photos, row_order)
    batches = (photos[row_order[start : start + _BATCH_SIZE]] for start in range(0, len(row_order), _BATCH_SIZE))
    probes = np.vstack([_find_probes(_compute_index_vectors(batch), centers) for batch in batches])
    probe_order = np.argsort(probes, axis=None, kind="stable")
    for cell_probes in np.split(probe_order, np.flatnonzero(np.diff(probes.ravel()[probe_order])) + 1):
        queries, probe_ranks = np.divmod(cell_probes, probes.shape[1])
        yield queries[probe_ranks == 0], queries


def _fit_centers(photos: FeatureSet, row_indices: IntArray) -> FloatArray:
    """Run a few k-means iterations on a sample. k-means++ would take longer than the search."""
    cell_count = math.isqrt(len(row_indices))
    # The row order of a feature set is random.
    vectors = _compute_index_vectors(photos[np.sort(row_indices)[: cell_count * TRAINING_ROWS_PER_CELL]])
    centers = vectors[:cell_count]
    for _ in range(TRAINING_ITERATION_COUNT):
        labels = find_nearest_centers(vectors, centers)[0]
        centers = compute_cluster_means(vectors, labels, np.unique(labels))
    return normalize_rows(centers)  # Otherwise a diffuse cell, whose mean is short, would attract most photos.


def _find_probes(vectors: FloatArray, centers: FloatArray) -> IntArray:
    """Return the indices of the `centers` nearest to each of `vectors`, nearest first, shape (n, probe count)."""
    distances, probes = compute_squared_distances(vectors, centers), []
    for _ in range(min(PROBE_COUNT, len(centers))):
        probes.append(distances.argmin(axis=1))
        distances[np.arange(len(vectors)), probes[-1]] = np.inf
    return np.column_stack(probes)


def _compute_index_vectors(photos: FeatureSet) -> FloatArray:
    """Color is omitted, because a grayscale copy must be in the cell of its original."""
    descriptors = CopyDescriptors(photos.handcrafted)
    return np.hstack([normalize_rows(photos.embedding), descriptors.layout, TEXTURE_SCALE * descriptors.texture])
