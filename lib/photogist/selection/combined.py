"""The `combined` strategy (docs/method.md, "Strategies")."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from photogist.array_types import FloatArray
from photogist.selection.analysis import TopicAnalysis
from photogist.selection.coverage import Coverage, compute_name_cosines, compute_subject_kernel, estimate_subject_count
from photogist.selection.occasions import OccasionPenalties, is_single_trip

# The coverage weight rises from 0 to 1, on a logarithmic scale, over each of these ranges.
THEMED_PHOTO_COUNT_RANGE, PHOTO_COUNT_RANGE = (150, 400), (100, 150)
SUBJECT_COUNT_RANGE = (12, 18)
MIN_PHOTOS_FOR_SUBJECT_COUNT = 30
MAX_COVERED_PHOTOS = 1024  # Coverage is estimated on this prefix of the sample.
MAX_PHOTOS_WITH_NAMES = 512  # Names cost 0.1 ms a photo, and with more photos the embedding alone finds the subjects.
MAX_APPEAL_DISCOUNT = 0.7  # Applies in full at a coverage weight of 1.
NO_CONCEPT_PENALTY = 2.0  # For a photo that matches no concept of a user's ontology.


@dataclass(frozen=True)
class CombinedWeights:
    """The weights of the score's terms, in standard deviations of appeal. The benchmarks vary them."""

    similarity: float = 2.0  # Times the highest similarity to a pick.
    album_similarity: float = 1.0  # Replaces `similarity` in an unnamed collection, at a coverage weight of 0.
    concept: float = 0.5  # Times the highest concept cosine to a pick.
    day: float = 0.007  # Times the squared number of picks, if the photo's day has one.
    location: float = 0.05  # Per pick at the photo's location.
    burst: float = 4.0  # If a pick is from the same burst.
    names: float = 0.35  # The share of `compute_name_cosines` in the cosines of a small collection without a theme.
    coverage: float | None = None  # From 0 to 1. None derives it from the collection.


DEFAULT_WEIGHTS = CombinedWeights()


def generate_combined_scores(
    analysis: TopicAnalysis, weights: CombinedWeights = DEFAULT_WEIGHTS
) -> Generator[FloatArray, int]:
    """Yield appeal, relevance and marginal coverage, minus penalties for repeating the previous picks.

    People summarize an album by its highlights and skip whole subjects, but expect every main subject of a large or
    varied collection. As the coverage weight rises, appeal only chooses among the photos of one subject.
    """
    shortlist, concepts = analysis.shortlist, analysis.shortlist.concepts
    sample_size = min(shortlist.sample_size, MAX_COVERED_PHOTOS)
    sample_weights = shortlist.duplicates.sample_weights * analysis.relevance.tier_masks[0]
    # A named topic or a trip has a common theme, however varied its photos are.
    is_named = bool(analysis.context.is_tag_topic or analysis.context.label)
    has_theme = is_named or is_single_trip(shortlist.photos)
    coverage_weight = weights.coverage
    if coverage_weight is None:
        coverage_weight = compute_coverage_weight(shortlist.similarity, sample_weights, has_theme)
    quality, similarity, coverage = shortlist.appeal, shortlist.similarity, None
    if coverage_weight:
        cosines = shortlist.cosines
        if analysis.text_space and not has_theme and len(cosines) <= MAX_PHOTOS_WITH_NAMES:
            name_cosines = compute_name_cosines(shortlist.photos, analysis.text_space)
            similarity = cosines = cosines + weights.names * (name_cosines - cosines)
        coverage = Coverage(compute_subject_kernel(cosines, sample_size), sample_weights[:sample_size])
        quality = quality - coverage_weight * coverage.compute_subject_means(quality)
        quality = quality * (1 - MAX_APPEAL_DISCOUNT * coverage_weight)
    quality = quality - analysis.relevance.penalties
    if concepts.has_classifier:  # Otherwise the concepts are the clusters, which coverage accounts for.
        quality = quality - NO_CONCEPT_PENALTY * (1 - np.linalg.norm(concepts.vectors, axis=1))
    album_share = 0 if is_named else 1 - coverage_weight
    similarity_weight = album_share * weights.album_similarity + (1 - album_share) * weights.similarity
    occasions = OccasionPenalties(shortlist.photos, weights.day, weights.location, weights.burst)
    quality, repetition = quality.astype(np.float32), np.zeros(len(quality), np.float32)
    weighted_concepts = weights.concept * concepts.vectors
    while True:
        scores = quality - repetition - occasions.penalties
        if coverage:
            scores += coverage_weight * np.log(coverage.gains + 0.1)
        selected_index = yield scores
        penalties = similarity_weight * similarity[selected_index]
        if concepts.has_classifier:
            penalties += weighted_concepts @ concepts.vectors[selected_index]
        np.maximum(repetition, penalties, out=repetition)
        occasions.add_pick(selected_index)
        if coverage:
            coverage.add_pick(selected_index)


def compute_coverage_weight(similarity: FloatArray, sample_weights: FloatArray, has_theme: bool) -> float:
    """Return a weight from 0 to 1 that rises with the number of distinct photos and, without a theme, of subjects."""
    photo_count = float(sample_weights.sum())
    if has_theme:
        return _interpolate_weight(photo_count, THEMED_PHOTO_COUNT_RANGE)
    weight = _interpolate_weight(photo_count, PHOTO_COUNT_RANGE)
    if weight == 1 or photo_count < MIN_PHOTOS_FOR_SUBJECT_COUNT:
        return weight
    subject_count = estimate_subject_count(similarity, sample_weights)
    return max(weight, _interpolate_weight(subject_count, SUBJECT_COUNT_RANGE))


def _interpolate_weight(count: float, count_range: tuple[int, int]) -> float:
    return float(np.interp(np.log(max(count, 1)), np.log(count_range), (0, 1)))
