"""The WordNet sense and LSA vector of each term, and detection of homonyms."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from photogist.array_types import FloatArray, IntArray
from photogist.tags import wordnet
from photogist.tags.senses import (
    Neighbors,
    compute_sense_priors,
    compute_sense_support,
    disambiguate_key,
    is_concrete,
    select_best_sense,
)
from photogist.tags.word_segmentation import WordSegmenter
from photogist.topics.cooccurrence import compute_cooccurrence, compute_lsa_vectors, find_top_k_indices
from photogist.topics.vocabulary import Vocabulary

NEIGHBOR_COUNT = 20
MIN_CUE_VOTE_COUNT = 3
MIN_CLUSTER_VOTE_COUNT = 5
MIN_CLUSTER_VOTE_FRACTION = 0.1  # Of the homonym's votes.
MAX_CROSS_AFFINITY_RATIO = 0.2  # Mean γ² between two neighbor clusters, divided by the mean within a cluster.
MIN_SUPPORT_FRACTION = 0.15  # Of a neighbor cluster's total weight.
MIN_PLAUSIBLE_PRIOR = 0.15  # For a sense that no neighbor supports.
MIN_UNRELATED_PATH_LENGTH = 7  # Edges in WordNet.


@dataclass(frozen=True)
class SecondarySense:
    sense_id: int
    cue_weights: IntArray  # See `Homonym.cue_weights`.


@dataclass(frozen=True)
class TermSemantics:
    sense_ids: list[int | None]  # Per term.
    vectors: FloatArray  # LSA vectors, (terms, rank).
    secondary_senses: dict[int, SecondarySense]  # By term index.
    segmenter: WordSegmenter


def infer_term_semantics(vocabulary: Vocabulary, seed: int) -> TermSemantics:
    """Return a sense and an LSA vector for each term of `vocabulary`, and a secondary sense for each homonym."""
    pair_counts = vocabulary.pair_counts
    gamma, vectors = compute_cooccurrence(pair_counts), compute_lsa_vectors(pair_counts, seed)
    semantics = TermSemantics([], vectors.copy(), {}, WordSegmenter(vocabulary.key_to_term))

    def get_neighbors(term_index: int, neighbor_indices: IntArray) -> Neighbors:
        return [(vocabulary.keys[index], float(gamma[term_index, index])) for index in neighbor_indices]

    for term_index, key in enumerate(vocabulary.keys):
        neighbor_indices = find_top_k_indices(gamma[term_index], NEIGHBOR_COUNT)
        sense_id = disambiguate_key(key, get_neighbors(term_index, neighbor_indices), semantics.segmenter)
        is_polysemous = len(_compute_extended_priors(key)) > 1
        if is_polysemous and (clusters := _bisect_neighbors(term_index, neighbor_indices, pair_counts, gamma)):
            primary_id, secondary_id = (
                _select_cluster_sense(key, get_neighbors(term_index, cluster)) for cluster in clusters
            )
            if primary_id is not None and secondary_id is not None and is_unrelated(primary_id, secondary_id):
                sense_id, centroid = primary_id, vectors[clusters[0]].sum(axis=0)
                semantics.vectors[term_index] = centroid / np.linalg.norm(centroid)
                cue_weights = _compute_cue_weights(term_index, clusters, gamma)
                semantics.secondary_senses[term_index] = SecondarySense(secondary_id, cue_weights)
        semantics.sense_ids.append(sense_id)
    return semantics


def _compute_extended_priors(key: str) -> dict[int, float]:
    """Return the sense priors of `key`, plus the senses of its plural, because users write `fall` for `falls`."""
    return dict.fromkeys(wordnet.get_noun_sense_ids(key + "s"), MIN_PLAUSIBLE_PRIOR) | compute_sense_priors(key)


def list_plausible_senses(key: str) -> list[int]:
    """Return the ids of the concrete senses of `key` or its plural with a prior of at least `MIN_PLAUSIBLE_PRIOR`."""
    priors = _compute_extended_priors(key)
    return [sense_id for sense_id, prior in priors.items() if prior >= MIN_PLAUSIBLE_PRIOR and is_concrete(sense_id)]


def is_unrelated(first_sense_id: int, second_sense_id: int) -> bool:
    """Return whether two senses are distant enough in WordNet to be separate topics."""
    senses = wordnet.get_sense(first_sense_id), wordnet.get_sense(second_sense_id)
    # Do not split senses that share a category or are both proper nouns. Disjoint neighbor clusters then indicate
    # different locations, such as the parks of Colorado, not homonymy between the state and the river.
    if senses[0].category == senses[1].category or all(sense.is_proper_noun for sense in senses):
        return False
    return wordnet.compute_path_lengths([[first_sense_id], [second_sense_id]])[0, 1] >= MIN_UNRELATED_PATH_LENGTH


def _bisect_neighbors(
    term_index: int, neighbor_indices: IntArray, pair_counts: IntArray, gamma: FloatArray
) -> tuple[IntArray, IntArray] | None:
    """Split `neighbor_indices` into two clusters by a normalized cut, and return the more frequent cluster first.

    Return None if the clusters co-occur often or if the second one is too rare.
    """
    term_counts = pair_counts[term_index]
    neighbor_indices = neighbor_indices[term_counts[neighbor_indices] >= MIN_CUE_VOTE_COUNT]
    affinity = gamma[np.ix_(neighbor_indices, neighbor_indices)].astype(float) ** 2
    is_connected = affinity.any(axis=0)
    neighbor_indices, affinity = neighbor_indices[is_connected], affinity[np.ix_(is_connected, is_connected)]
    if len(neighbor_indices) < 4:
        return None
    affinity += affinity.mean() / 100  # Weakly connects all components, which makes the second eigenvector unique.
    scales = affinity.sum(axis=0) ** -0.5
    cut_mask = np.linalg.eigh(affinity * np.outer(scales, scales))[1][:, -2] > 0
    if min(cut_mask.sum(), (~cut_mask).sum()) < 2:
        return None
    within_affinity = min(affinity[np.ix_(cut_mask, cut_mask)].mean(), affinity[np.ix_(~cut_mask, ~cut_mask)].mean())
    primary_indices, secondary_indices = sorted(
        (neighbor_indices[cut_mask], neighbor_indices[~cut_mask]),
        key=lambda cluster: (-term_counts[cluster].max(), cluster.min()),
    )
    is_separated = affinity[np.ix_(cut_mask, ~cut_mask)].mean() < MAX_CROSS_AFFINITY_RATIO * within_affinity
    min_vote_count = max(MIN_CLUSTER_VOTE_COUNT, MIN_CLUSTER_VOTE_FRACTION * term_counts[term_index])
    is_frequent = term_counts[secondary_indices].max() >= min_vote_count
    return (primary_indices, secondary_indices) if is_separated and is_frequent else None


def _select_cluster_sense(key: str, cluster: Neighbors) -> int | None:
    """Return the id of the sense of `key` that `cluster` supports, or None.

    Many tags, such as `red`, occur in unrelated contexts. Only a homonym has a supported sense for each cluster.
    """
    best_id = select_best_sense(_compute_extended_priors(key), cluster)
    min_support = MIN_SUPPORT_FRACTION * sum(weight for _, weight in cluster)
    if best_id is None or compute_sense_support(best_id, cluster) >= min_support:
        return best_id
    # Fall back to categories: WordNet does not relate `crane` to `scaffolding`, but both are artifacts.
    category_counts = Counter(category for neighbor, _ in cluster for category in _get_probable_categories(neighbor))
    matching_ids = (
        sense_id
        for sense_id in list_plausible_senses(key)
        if category_counts[wordnet.get_sense(sense_id).category] >= max(3, len(cluster) / 2)
    )
    return next(matching_ids, None)


def _get_probable_categories(key: str) -> set[str]:
    priors = compute_sense_priors(key)
    return {wordnet.get_sense(sense_id).category for sense_id, prior in priors.items() if prior >= 0.2}


def _compute_cue_weights(term_index: int, clusters: tuple[IntArray, IntArray], gamma: FloatArray) -> IntArray:
    """Return `Homonym.cue_weights`. A term is a cue for a cluster that contains it or has over twice the mean γ."""
    primary_gamma, secondary_gamma = (gamma[cluster].mean(axis=0) for cluster in clusters)
    cue_weights = (secondary_gamma > 2 * primary_gamma).astype(np.int8) - (primary_gamma > 2 * secondary_gamma)
    cue_weights[clusters[0]], cue_weights[clusters[1]], cue_weights[term_index] = -1, 1, 0
    return cue_weights
