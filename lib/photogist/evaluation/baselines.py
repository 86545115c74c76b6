"""Baseline methods. Each ranks the shortlist, best first."""

import numpy as np

from photogist.array_types import FloatArray, IntArray
from photogist.selection.shortlist import Shortlist

DAMPING_FACTOR = 0.85
ITERATION_COUNT = 50


def compute_baseline_rankings(shortlist: Shortlist, size: int) -> dict[str, IntArray]:
    """Return indices into `shortlist` by method name. Only the first `size` of each ranking are needed."""
    similarity = shortlist.similarity.clip(min=0)
    return {
        "greedy k-means": select_by_greedy_kmeans(similarity, size),
        "VisualRank": argsort_descending(compute_visual_rank(similarity)),
        "attractiveness only": argsort_descending(shortlist.attractiveness),
        "semantics only": argsort_descending(shortlist.concepts.semantic_scores),
    }


def select_by_greedy_kmeans(similarity: FloatArray, size: int) -> IntArray:
    """Return up to `size` row indices of `similarity`, shape (n, n), after Simon, Snavely and Seitz (2007).

    Each step adds the row that maximizes the sum of every photo's similarity to its nearest selected row.
    """
    max_similarity = np.zeros(len(similarity), np.float32)
    selected_indices: list[int] = []
    for _ in range(min(size, len(similarity))):
        objective = np.maximum(similarity, max_similarity).sum(axis=1)
        objective[selected_indices] = -1
        selected_indices.append(int(objective.argmax()))
        max_similarity = np.maximum(max_similarity, similarity[selected_indices[-1]])
    return np.array(selected_indices)


def compute_visual_rank(similarity: FloatArray) -> FloatArray:
    """Return the PageRank of each node of the graph `similarity`, shape (n, n), after Jing and Baluja (2008)."""
    transitions = similarity - np.diag(similarity.diagonal()) + 1e-9
    transitions /= transitions.sum(axis=0)
    ranks = np.full(len(transitions), 1 / len(transitions), np.float32)
    for _ in range(ITERATION_COUNT):
        ranks = DAMPING_FACTOR * transitions @ ranks + (1 - DAMPING_FACTOR) / len(transitions)
    return ranks


def argsort_descending(scores: FloatArray) -> IntArray:
    """Return the indices that sort `scores` in descending order, with ties in index order and NaN last."""
    return np.argsort(-scores, kind="stable")
