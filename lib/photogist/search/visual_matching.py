"""Matching of photos to a query by their appearance, in the text space (docs/search.md, "Ranking").

Scores are in the text space's unit: 0 ± 1 for an unrelated photo, and `MATCH_SCORE` or more for a probable match.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from photogist.array_types import BoolArray, FloatArray, IntArray
from photogist.numerics.vectors import normalize_rows
from photogist.search.feature_store import FeatureStore
from photogist.search.matches import Matches
from photogist.search.score_index import ApproximateScorer, ExactScorer, create_scorer, find_top_rows
from photogist.search.visual_query import VisualQuery, is_thing_entry
from photogist.text.space import MATCH_SCORE, TextSpace
from photogist.text.vocabulary import load_vocabulary

MIN_CANDIDATE_COUNT, MAX_CANDIDATE_COUNT = 768, 8192  # The photos that are scored exactly.
# A lake shows a subject if one photo reaches the first score, or if the given number of photos reach `MATCH_SCORE`.
CERTAIN_SCORE, MIN_MATCH_COUNT = MATCH_SCORE + 0.75, 3
PLAUSIBLE_SCORE = MATCH_SCORE / 2
TYPICAL_BEST_SCORE = 4.9  # The median score of an everyday photo's best word, with the default encoder.
MAX_GAIN, GAIN_SAMPLE_SIZE = 1.25, 512
FEEDBACK_PHOTO_COUNT, FEEDBACK_WEIGHT = 16, 4.0
TOP_TIER_RATIO = 0.85  # Of the mean relevance of the feedback photos.
MIN_RELEVANCE = -1.0  # Low, so that a long list is nearly complete. Its tail is marked as uncertain.
NEIGHBOR_COUNT = 10
MIN_AGREEING_FRACTION = 0.25  # If fewer photos look like their tag, it does not describe their appearance.
_BATCH_SIZE = 512


@dataclass(frozen=True)
class PhotoScores:
    embedding: IntArray
    vectors: FloatArray  # The projections, shape (n, c).
    subject: FloatArray  # (n,)
    total: FloatArray  # (n,), for the whole query.


class VisualMatcher:
    def __init__(self, features: FeatureStore, text_space: TextSpace, is_reused: bool) -> None:
        self._features, self._text_space, self._is_reused = features, text_space, is_reused
        vocabulary = load_vocabulary()
        self._word_directions = text_space.calibrate_texts(vocabulary.vectors)
        self._lineages = [set(vocabulary.get_lineage(index)) for index in range(len(vocabulary.entries))]
        self._is_thing = list(map(is_thing_entry, vocabulary.entries))

    @cached_property
    def _scorer(self) -> ExactScorer | ApproximateScorer:
        return create_scorer(self._features, self._text_space, self._is_reused)

    @cached_property
    def _gain(self) -> float:
        """The factor of all scores. It exceeds 1 if even the photos' best words score low, as with a weak encoder."""
        records = self._features.read_records(self._features.sample_rows(GAIN_SAMPLE_SIZE))
        word_scores = self._text_space.project(records["embedding"], records["look"]) @ self._word_directions.T
        return float(np.clip(TYPICAL_BEST_SCORE / np.median(word_scores.max(axis=1)), 1, MAX_GAIN))

    def find_matches(
        self, query: VisualQuery, is_eligible: BoolArray, is_member: BoolArray, count: int
    ) -> tuple[Matches, IntArray]:
        """Return enough matches for `count` results, and the rows of those that are uncertain.

        There are none unless the lake shows its subject. `is_member` marks the photos of the query's visual topics.
        """
        terms = [query.subject, *query.modifiers]
        direction = np.sum([self._text_space.calibrate_texts(term).mean(axis=0) for term in terms], axis=0)
        coarse_scores = self._scorer.compute_scores(direction)
        candidate_count = min(max(MIN_CANDIDATE_COUNT, 2 * count), MAX_CANDIDATE_COUNT)
        rows = find_top_rows(coarse_scores, is_eligible & self._features.has_features, candidate_count)
        if not len(rows):
            return Matches(rows, rows), rows
        scores = self._score_rows(query, rows)
        is_shown = scores.subject.max() >= CERTAIN_SCORE or (scores.subject >= MATCH_SCORE).sum() >= MIN_MATCH_COUNT
        if not (is_shown or is_member[rows].any()):
            return Matches(rows[:0], rows[:0]), rows[:0]
        # Pseudo-relevance feedback (Rocchio): a photo also gains by its similarity to the best ones.
        is_probable = scores.total >= MATCH_SCORE
        feedback_count = np.clip(np.count_nonzero(is_probable), 1, FEEDBACK_PHOTO_COUNT)
        best_indices = np.argsort(-scores.total, kind="stable")[:feedback_count]
        centroid = normalize_rows(scores.vectors[best_indices].mean(axis=0, keepdims=True))[0]
        relevance = _smooth_scores(scores.total + FEEDBACK_WEIGHT * (scores.vectors @ centroid), scores.embedding)
        is_top = is_probable & (relevance >= TOP_TIER_RATIO * relevance[best_indices].mean())
        order = np.lexsort((-relevance, ~is_top))
        order = order[(relevance[order] >= MIN_RELEVANCE) | is_member[rows[order]]]
        tiers = np.cumsum(~is_top[order])  # Below the top tier, each photo is its own.
        return Matches(rows[order], tiers), rows[~is_probable]

    def reorder_matches(self, query: VisualQuery, matches: Matches) -> Matches:
        """Split each tier of `matches`, which come from tags, so that photos that look like `query` come first."""
        indices = np.flatnonzero(self._features.has_features[matches.rows])[:MIN_CANDIDATE_COUNT]
        if not len(indices):
            return matches
        scores = self._score_rows(query, matches.rows[indices]).total
        if np.mean(scores >= PLAUSIBLE_SCORE) < MIN_AGREEING_FRACTION:
            return matches
        # Each tier splits into probable, plausible and not scored. Implausible photos follow all of those.
        subtiers, implausible_offset = np.full(len(matches.rows), 2), 3 * (int(matches.tiers[-1]) + 1)
        subtiers[indices] = np.select([scores >= MATCH_SCORE, scores >= PLAUSIBLE_SCORE], [0, 1], implausible_offset)
        tiers = (3 * matches.tiers + subtiers).astype(np.int8)
        order = np.argsort(tiers, kind="stable")
        return Matches(matches.rows[order], tiers[order])

    def _score_rows(self, query: VisualQuery, rows: IntArray) -> PhotoScores:
        """Score `rows` for the subject, averaged with their worst modifier if there is one.

        The subject's score is reduced by the lead of the photo's best rival word: a tiger is a poor match for
        `zebra`, however high its stripes score.
        """
        records = self._features.read_records(rows)
        vectors = self._text_space.project(records["embedding"], records["look"])

        def score_term(term: FloatArray) -> FloatArray:
            return self._gain * self._text_space.score_vectors(vectors, term).max(axis=1)

        subject_scores = score_term(query.subject)
        rival_scores = self._gain * (vectors @ self._word_directions[self._find_rival_entries(query)].T).max(axis=1)
        total = subject_scores = subject_scores - (rival_scores - subject_scores).clip(min=0)
        if query.modifiers:  # With the cap, a close-up of the subject cannot make up for a missing modifier.
            total = (total.clip(max=CERTAIN_SCORE) + np.min(list(map(score_term, query.modifiers)), axis=0)) / 2
        return PhotoScores(records["embedding"], vectors, subject_scores, total)

    def _find_rival_entries(self, query: VisualQuery) -> list[int]:
        """Return the entries that count against `query`.

        A broader or narrower entry does not, as `beagle` for `dog`. Nor does one scene against another, since they
        overlap: a photo of a canyon also shows rocks.
        """
        broader_indices = set[int]().union(*(self._lineages[index] for index in query.entry_indices))
        return [
            index
            for index, lineage in enumerate(self._lineages)
            if index not in broader_indices
            and lineage.isdisjoint(query.entry_indices)
            and (self._is_thing[index] or not query.is_scene)
        ]


def _smooth_scores(scores: FloatArray, embedding: IntArray) -> FloatArray:
    """Average each of `scores` with those of its nearest neighbors by `embedding`, weighted by the cubed cosine."""
    unit_vectors = normalize_rows(embedding)
    points = normalize_rows(unit_vectors - unit_vectors.mean(axis=0))
    neighborhood_size, smoothed_scores = min(NEIGHBOR_COUNT + 1, len(scores)), np.empty_like(scores)
    for start in range(0, len(scores), _BATCH_SIZE):
        batch = slice(start, start + _BATCH_SIZE)
        cosines = points[batch] @ points.T
        neighbors = np.argpartition(cosines, -neighborhood_size)[:, -neighborhood_size:]
        weights = np.take_along_axis(cosines, neighbors, axis=1).clip(min=1e-3) ** 3
        smoothed_scores[batch] = np.average(scores[neighbors], axis=1, weights=weights)
    return smoothed_scores
