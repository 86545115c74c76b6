"""The summary of one topic. Builds, `summarize` and `evaluate` all call this module."""

import itertools
from dataclasses import dataclass

import numpy as np

from photogist.array_types import BoolArray, IntArray
from photogist.clustering.projection import project_to_disk
from photogist.features.feature_set import FeatureSet
from photogist.numerics.vectors import scale_to_unit_range
from photogist.photo_ids import expand_id_forms
from photogist.selection.analysis import TopicAnalysis, TopicContext, analyze_topic
from photogist.selection.assignment import assign_to_representatives, swap_best_duplicates
from photogist.selection.explanations import OUTLIER_REASON, format_reasons
from photogist.selection.filters import compute_outlier_tiers
from photogist.selection.greedy import select_greedily
from photogist.selection.strategies import OUTLIER_INTERVAL, STRATEGIES, ScoreGenerator
from photogist.selection.subjects import describe_subjects
from photogist.settings import Settings
from photogist.settings.selection import SelectionSettings, Strategy


@dataclass(frozen=True)
class Pick:
    """The columns of `representatives` that selection computes. Field names are the documented column names."""

    rank: int
    photo_id: str
    cluster_id: int
    score: float
    representativeness: float
    attractiveness: float
    semantic_score: float
    stands_for: int
    reason: str
    x: float
    y: float


@dataclass(frozen=True)
class Selection:
    analysis: TopicAnalysis
    picks: list[Pick]
    cluster_ids: IntArray  # The cluster id of each of `analysis.photos`.
    representative_ranks: IntArray  # The rank of the pick that represents each of `analysis.photos`.
    pick_indices: IntArray  # The row of each pick in `analysis.photos`.
    strategy: Strategy


def summarize_collection(
    photos: FeatureSet, context: TopicContext, settings: Settings, budget: int
) -> Selection | None:
    """Select up to `budget` of `photos`, in rank order. Return None if no photo is eligible."""
    analysis = analyze_topic(photos, context, settings, budget)
    return select_representatives(analysis, settings.selection, budget) if analysis else None


def select_representatives(
    analysis: TopicAnalysis, settings: SelectionSettings, budget: int, score_generator: ScoreGenerator | None = None
) -> Selection:
    """Select up to `budget` picks from `analysis.shortlist`, and assign every candidate.

    `score_generator` defaults to that of `settings.strategy`.
    """
    photos, shortlist = analysis.photos, analysis.shortlist
    shortlist_indices, scores = _rank_shortlist(analysis, settings, budget, score_generator)
    assignment = assign_to_representatives(analysis, shortlist_indices)
    # A better near-duplicate shows the same image, so it inherits the rank and scores of the pick that it replaces.
    pick_indices = swap_best_duplicates(analysis, shortlist_indices, assignment)

    attractiveness = shortlist.attractiveness[shortlist_indices]
    quantiles = np.searchsorted(np.sort(analysis.attractiveness), attractiveness, side="right") / len(photos)
    subjects = describe_subjects(analysis, shortlist_indices)
    typical_mask = analysis.relevance.support[shortlist_indices] > 1
    reasons = format_reasons(analysis, pick_indices, assignment.cluster_ids, quantiles, typical_mask, subjects)
    if settings.strategy == "sampling":
        for index in range(OUTLIER_INTERVAL - 1, len(reasons), OUTLIER_INTERVAL):
            reasons[index] = reasons[index] if analysis.is_pinned[pick_indices[index]] else OUTLIER_REASON
    columns = (  # In the order of the fields of `Pick`.
        range(1, len(pick_indices) + 1),
        photos.photo_ids[pick_indices],
        assignment.cluster_ids[pick_indices].tolist(),
        scores,
        shortlist.clusters.representativeness[shortlist_indices].tolist(),
        quantiles.tolist(),
        scale_to_unit_range(shortlist.concepts.semantic_scores)[shortlist_indices].tolist(),
        np.bincount(assignment.pick_indices).tolist(),
        reasons,
        *project_to_disk(shortlist.kernel_features[shortlist_indices]).T.tolist(),
    )
    picks = list(itertools.starmap(Pick, zip(*columns, strict=True)))
    representative_ranks = assignment.pick_indices + 1
    return Selection(analysis, picks, assignment.cluster_ids, representative_ranks, pick_indices, settings.strategy)


def get_tier_masks(analysis: TopicAnalysis, strategy: Strategy) -> list[BoolArray]:
    """Return masks of the shortlist rows that `strategy` may pick, in priority order."""
    if strategy == "combined":
        return analysis.relevance.tier_masks
    return compute_outlier_tiers(analysis.relevance.support, analysis.context.is_tag_topic)


def _rank_shortlist(
    analysis: TopicAnalysis, settings: SelectionSettings, budget: int, score_generator: ScoreGenerator | None
) -> tuple[list[int], list[float]]:
    """Return the shortlist indices and marginal scores of up to `budget` picks, in rank order."""
    shortlist = analysis.shortlist
    pinned_indices = np.flatnonzero(analysis.is_pinned[shortlist.candidate_indices]).tolist()
    pinned_ids = expand_id_forms(settings.pin)
    pinned_indices.sort(key=lambda index: pinned_ids.index(shortlist.photos.photo_ids[index]))
    score_generator = score_generator or STRATEGIES[settings.strategy](analysis)
    tier_masks = get_tier_masks(analysis, settings.strategy)
    ranking = select_greedily(shortlist, score_generator, pinned_indices, tier_masks, settings.owner_share)
    shortlist_indices, scores = zip(*itertools.islice(ranking, budget), strict=True)
    return list(shortlist_indices), list(scores)
