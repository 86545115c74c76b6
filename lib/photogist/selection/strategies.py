"""The three strategies that rank a shortlist (docs/method.md, "Strategies").

A strategy yields the marginal score of each shortlist row, shape (n,), and receives the selected index through
`send()`. The constraints in `select_greedily` can make that index differ from the argmax.
"""

import itertools
from collections.abc import Callable, Generator

import numpy as np

from photogist.array_types import FloatArray
from photogist.numerics.vectors import scale_to_unit_range
from photogist.selection.analysis import TopicAnalysis
from photogist.selection.combined import generate_combined_scores

ScoreGenerator = Generator[FloatArray, int]

# sampling
OUTLIER_INTERVAL = 10

# multi_criteria
SEMANTIC_WEIGHT, ATTRACTIVENESS_WEIGHT, GAMMA = 0.53, 0.47, 0.8


def generate_sampling_scores(analysis: TopicAnalysis) -> ScoreGenerator:
    """Apportion picks to clusters by size, most central photo first, with an outlier every `OUTLIER_INTERVAL` picks.

    The Sainte-Laguë method assigns one pick at a time, so every prefix is proportional.
    """
    shortlist = analysis.shortlist
    labels, representativeness = shortlist.clusters.labels, shortlist.clusters.representativeness
    sample_weights = shortlist.duplicates.sample_weights
    cluster_fractions = np.bincount(labels, sample_weights) / sample_weights.sum()
    pick_counts = np.zeros(len(cluster_fractions))
    for rank in itertools.count(1):
        if rank % OUTLIER_INTERVAL == 0:
            yield 1 - representativeness
        else:
            quotients = cluster_fractions / (2 * pick_counts + 1)
            selected_index = yield quotients[labels] + 1e-6 * representativeness
            pick_counts[labels[selected_index]] += 1


def generate_multi_criteria_scores(analysis: TopicAnalysis) -> ScoreGenerator:
    """Yield a weighted sum of attractiveness and the semantic score, the latter with maximal marginal relevance."""
    shortlist, concept_vectors = analysis.shortlist, analysis.shortlist.concepts.vectors
    semantic_scores = scale_to_unit_range(shortlist.concepts.semantic_scores)
    attractiveness = scale_to_unit_range(shortlist.attractiveness)
    max_concept_cosines = np.zeros(len(semantic_scores))
    while True:
        relevance = GAMMA * semantic_scores - (1 - GAMMA) * max_concept_cosines
        selected_index = yield SEMANTIC_WEIGHT * relevance + ATTRACTIVENESS_WEIGHT * attractiveness
        max_concept_cosines = np.maximum(max_concept_cosines, concept_vectors @ concept_vectors[selected_index])


# Keyed by the values of `selection.strategy`.
STRATEGIES: dict[str, Callable[[TopicAnalysis], ScoreGenerator]] = {
    "combined": generate_combined_scores,
    "sampling": generate_sampling_scores,
    "multi_criteria": generate_multi_criteria_scores,
}
