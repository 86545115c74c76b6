"""Assignment of every candidate to a pick and a cluster, and replacement of picks by better near-duplicates."""

import itertools
from dataclasses import dataclass

import numpy as np

from photogist.array_types import FloatArray, IntArray
from photogist.numerics.kmeans import compute_cluster_means
from photogist.numerics.vectors import normalize_rows
from photogist.selection.analysis import TopicAnalysis
from photogist.selection.near_duplicates import compare_pairs, detect_duplicates, prefilter_duplicates, rank_duplicates

_BATCH_SIZE = 2048
_MAX_REPLACEMENT_ATTEMPTS = 8


@dataclass(frozen=True)
class Assignment:
    """Each array has one row per candidate."""

    pick_indices: IntArray  # The zero-based rank of the nearest pick.
    pick_cosines: FloatArray  # The cosine to that pick.
    cluster_ids: IntArray  # Numbered in descending order of cluster size.


def assign_to_representatives(analysis: TopicAnalysis, shortlist_indices: list[int]) -> Assignment:
    """Assign each candidate to the nearest of the picks at `shortlist_indices`, in one pass over the candidates.

    A candidate outside the shortlist joins the cluster with the nearest mean vector.
    """
    shortlist, pick_count = analysis.shortlist, len(shortlist_indices)
    pick_indices: IntArray = np.empty(len(analysis.vectors), int)
    pick_cosines: FloatArray = np.empty(len(analysis.vectors), np.float32)
    labels = np.empty_like(pick_indices)
    if len(shortlist.photos) < len(analysis.vectors):
        pick_indices, pick_cosines, labels = _assign_by_vectors(analysis, shortlist_indices)
    cosines = shortlist.cosines[shortlist_indices]
    pick_indices[shortlist.candidate_indices] = cosines.argmax(axis=0)
    pick_cosines[shortlist.candidate_indices] = cosines.max(axis=0)
    pick_indices[shortlist.candidate_indices[shortlist_indices]] = np.arange(pick_count)
    labels[shortlist.candidate_indices] = shortlist.clusters.labels
    size_order = np.argsort(-np.bincount(labels), kind="stable")
    return Assignment(pick_indices, pick_cosines, np.argsort(size_order)[labels])


def _assign_by_vectors(analysis: TopicAnalysis, shortlist_indices: list[int]) -> tuple[IntArray, FloatArray, IntArray]:
    """Return each candidate's nearest pick, its cosine to that pick, and the label of the nearest cluster mean."""
    vectors, shortlist, pick_count = analysis.vectors, analysis.shortlist, len(shortlist_indices)
    unit_vectors = normalize_rows(vectors[shortlist.candidate_indices])
    unique_labels = np.unique(shortlist.clusters.labels)
    cluster_means = normalize_rows(compute_cluster_means(unit_vectors, shortlist.clusters.labels, unique_labels))
    targets = np.vstack([unit_vectors[shortlist_indices], cluster_means]).T.copy()
    pick_indices, labels = np.empty((2, len(vectors)), int)
    pick_cosines = np.empty(len(vectors), np.float32)
    for start in range(0, len(vectors), _BATCH_SIZE):
        batch = slice(start, start + _BATCH_SIZE)
        cosines = normalize_rows(vectors[batch]) @ targets
        pick_indices[batch] = cosines[:, :pick_count].argmax(axis=1)
        pick_cosines[batch] = cosines[np.arange(len(cosines)), pick_indices[batch]]
        labels[batch] = unique_labels[cosines[:, pick_count:].argmax(axis=1)]
    return pick_indices, pick_cosines, labels


def swap_best_duplicates(analysis: TopicAnalysis, shortlist_indices: list[int], assignment: Assignment) -> IntArray:
    """Return the candidate index of each pick, after replacing unpinned picks by their best near-duplicates.

    A replacement must not duplicate another pick, or add a pick for an owner who already has another.
    """
    photos, vectors, shortlist = analysis.photos, analysis.vectors, analysis.shortlist
    pick_rows = shortlist.candidate_indices[shortlist_indices]
    is_near = prefilter_duplicates(photos.space, assignment.pick_cosines)
    is_near[shortlist.candidate_indices] = False
    near_rows = np.flatnonzero(is_near)
    for start in range(0, len(near_rows), _BATCH_SIZE):
        rows = near_rows[start : start + _BATCH_SIZE]
        is_near[rows] = compare_pairs(photos[rows], photos[pick_rows[assignment.pick_indices[rows]]])[0]
    # Within the shortlist, the duplicates are already known.
    nearest_picks = np.array(shortlist_indices)[assignment.pick_indices[shortlist.candidate_indices]]
    is_near[shortlist.candidate_indices] = shortlist.duplicates.is_duplicate[
        np.arange(len(nearest_picks)), nearest_picks
    ]
    near_rows = np.flatnonzero(is_near)
    near_pick_indices = assignment.pick_indices[near_rows]
    has_duplicates = np.bincount(near_pick_indices, minlength=len(pick_rows)) > 1
    if not has_duplicates.any():
        return pick_rows
    pick_vectors = normalize_rows(vectors[pick_rows])

    def duplicates_other_pick(row: int, pick_index: int) -> bool:
        cosines = normalize_rows(vectors[[row]]) @ pick_vectors.T
        is_close = prefilter_duplicates(photos.space, cosines[0])
        is_close[pick_index] = False
        return bool(
            is_close.any() and detect_duplicates(photos[[row]], photos[pick_rows[is_close]], cosines[:, is_close]).any()
        )

    ranked_rows = near_rows[rank_duplicates(photos[near_rows], near_pick_indices)]
    ranked_pick_indices = assignment.pick_indices[ranked_rows]
    for pick_index in np.flatnonzero(has_duplicates & ~analysis.is_pinned[pick_rows]).tolist():
        pick_row, pick_owners = pick_rows[pick_index], set(photos.owners[pick_rows].tolist())
        pick_owners.remove(photos.owners[pick_row])
        better_rows = itertools.takewhile(pick_row.__ne__, ranked_rows[ranked_pick_indices == pick_index])
        allowed_rows = (row for row in better_rows if photos.owners[row] not in pick_owners)
        for row in itertools.islice(allowed_rows, _MAX_REPLACEMENT_ATTEMPTS):
            if not duplicates_other_pick(row, pick_index):
                pick_rows[pick_index], pick_vectors[pick_index] = row, normalize_rows(vectors[[row]])[0]
                break
    return pick_rows
