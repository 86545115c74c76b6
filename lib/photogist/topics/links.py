"""Topic association, links and interestingness: equations 1 and 10 of Fan et al."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from photogist.array_types import FloatArray, IntArray
from photogist.settings.topics import TopicSettings
from photogist.tags import wordnet
from photogist.topics.cooccurrence import find_top_k_indices
from photogist.topics.synonym_groups import Topic

SIZE_WEIGHT = 0.6  # ε in Fan et al.
GENERIC_TOPIC_WEIGHT = 0.25  # Multiplies the interestingness of a topic such as `hdr` or `love`.
MAX_ISOLATED_PATH_LENGTH = 6  # Topics without any co-occurrence are linked within this many WordNet edges.


@dataclass(frozen=True)
class Links:
    """Undirected links, each stored once with the lower topic index first."""

    endpoints: IntArray  # Topic indices, shape (2, link_count).
    association: FloatArray
    semantic_similarity: FloatArray  # NaN if either topic has no sense.
    cooccurrence: FloatArray


def compute_topic_path_lengths(topics: Sequence[Topic]) -> NDArray[np.uint8]:
    """Return the WordNet path length between each pair of `topics`: `MAX_PATH_LENGTH` or more if one has no sense."""
    lengths = wordnet.compute_path_lengths([[] if topic.sense_id is None else [topic.sense_id] for topic in topics])
    hyponym_offsets = np.array([topic.is_hyponym for topic in topics], np.uint8)
    lengths += hyponym_offsets
    lengths += hyponym_offsets[:, None]
    return lengths


def compute_semantic_similarity(path_lengths: IntArray) -> FloatArray:
    """Return −log(l / 2D) divided by its maximum. l = `path_lengths` + 1 counts nodes, so that it is never 0."""
    similarity = 1 - np.log1p(path_lengths, dtype=float) / np.log(wordnet.MAX_PATH_LENGTH)
    return np.where(path_lengths < wordnet.MAX_PATH_LENGTH, similarity, np.nan)


def compute_association(similarity: FloatArray, gamma: FloatArray, semantic_weight: float) -> FloatArray:
    """Return φ = ν·s + (1 − ν)·γ for s = `similarity` and ν = `semantic_weight`, or γ where s is NaN."""
    return np.where(np.isnan(similarity), gamma, semantic_weight * similarity + (1 - semantic_weight) * gamma)


def find_top_neighbors(path_lengths: IntArray, gamma: FloatArray, settings: TopicSettings) -> Iterator[IntArray]:
    """Yield, for each topic, the indices of the `settings.links` co-occurring topics with the highest association.

    An isolated topic, which co-occurs with none, is linked to other isolated topics by WordNet alone.
    """
    is_isolated = gamma.sum(axis=1) == 0
    for topic_index, (length_row, gamma_row) in enumerate(zip(path_lengths, gamma, strict=True)):
        if is_isolated[topic_index]:
            is_candidate = is_isolated & (length_row <= MAX_ISOLATED_PATH_LENGTH)
        else:
            is_candidate = gamma_row > 0
        is_candidate[topic_index] = False
        candidate_indices = np.flatnonzero(is_candidate)
        similarity = compute_semantic_similarity(length_row[candidate_indices])
        association = compute_association(similarity, gamma_row[candidate_indices], settings.semantic_weight)
        yield candidate_indices[find_top_k_indices(association, settings.links)]


def link_topics(topics: Sequence[Topic], gamma: FloatArray, settings: TopicSettings) -> Links:
    """Link each pair of `topics` in which either one is a top neighbor of the other."""
    path_lengths = compute_topic_path_lengths(topics)
    index_pairs = [
        sorted((topic_index, neighbor_index))
        for topic_index, neighbor_indices in enumerate(find_top_neighbors(path_lengths, gamma, settings))
        for neighbor_index in neighbor_indices
    ]
    endpoints = np.unique(np.array(index_pairs, int).reshape(-1, 2), axis=0).T
    similarity, cooccurrence = compute_semantic_similarity(path_lengths[*endpoints]), gamma[*endpoints].astype(float)
    association = compute_association(similarity, cooccurrence, settings.semantic_weight)
    return Links(endpoints, association, similarity, cooccurrence)


def compute_interestingness(vote_counts: IntArray | FloatArray, links: Links) -> FloatArray:
    """Return 0.6·tanh(size) + 0.4·tanh(degree) per topic. Both are scaled first, as tanh saturates on raw counts."""
    if not len(vote_counts):
        return np.zeros(0)
    shifted_roots = np.sqrt(np.maximum(vote_counts, 1)) - 0.9 * np.sqrt(vote_counts.min())
    sizes = 2 * shifted_roots / shifted_roots.max()
    # Weight links by γ, not φ. Otherwise a few rare topics that are close in WordNet, such as countries, score high.
    degrees = np.bincount(links.endpoints.ravel(), np.tile(links.cooccurrence, 2), len(vote_counts))
    return SIZE_WEIGHT * np.tanh(sizes) + (1 - SIZE_WEIGHT) * np.tanh(degrees / max(1.5 * degrees.mean(), 1))
