"""The choice of evidence for a query: tags and topics, appearance, or the one followed by the other."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from photogist.array_types import BoolArray, IntArray
from photogist.search.indexes import BuildIndexes
from photogist.search.keys import FUNCTION_WORDS, compute_search_key
from photogist.search.matches import Matches, MatchLevels, concatenate_matches, rank_by_level
from photogist.search.spelling import correct_words, is_dictionary_word
from photogist.search.tag_matching import TagMatches, list_named_topics, match_tags
from photogist.search.visual_query import encode_query, look_up_query
from photogist.settings import Settings
from photogist.text.space import get_unavailable_reason

MIN_TAGGED_FRACTION = 0.25  # In a lake with fewer tagged photos, the absence of a tag says little.
NO_ENCODER_REASON = (
    "Text beyond the built-in vocabulary needs the text encoder, which is not downloaded. "
    "Start the explorer with --download-text-encoder."
)


@dataclass(frozen=True)
class QueryMatches:
    matches: Matches
    levels: MatchLevels
    uncertain_rows: IntArray = field(default_factory=lambda: np.empty(0, int))
    corrected_query: str | None = None
    unavailable_reason: str | None = None  # Why appearance could not be matched.


def match_query(
    indexes: BuildIndexes, words: list[str], count: int, settings: Settings, may_download: bool
) -> QueryMatches:
    """Return enough matches of `words` for `count` results. The spelling is corrected only if no tags match."""
    is_visible = indexes.compute_visible_mask(settings.selection.ban, list_named_topics(indexes, words))
    tag_matches, corrected_query = match_tags(indexes, words, is_visible), None
    if not tag_matches.levels.any() and (corrected_words := correct_words(indexes, words, is_visible)) != words:
        words, corrected_query = corrected_words, " ".join(corrected_words)
        is_visible = indexes.compute_visible_mask(settings.selection.ban, list_named_topics(indexes, words))
        tag_matches = match_tags(indexes, words, is_visible)
    if tag_matches.levels.any():
        result = _refine_tag_matches(indexes, words, count, tag_matches, is_visible)
    else:
        result = _match_appearance(indexes, words, count, is_visible, settings, may_download)
    return replace(result, corrected_query=corrected_query)


def _refine_tag_matches(
    indexes: BuildIndexes, words: Sequence[str], count: int, tag_matches: TagMatches, is_visible: BoolArray
) -> QueryMatches:
    """Order `tag_matches` by appearance if `words` are in the vocabulary, and add the photos that tags would miss."""
    levels, matches = tag_matches.levels, rank_by_level(tag_matches.levels)
    if not (indexes.text_space and (query := look_up_query(words))):
        return QueryMatches(matches, levels)
    is_matched = levels.astype(bool)
    if tag_matches.is_inferred:  # The members have no other evidence than their appearance.
        visual_matches, uncertain_rows = indexes.visual_matcher.find_matches(query, is_visible, is_matched, count)
        return QueryMatches(concatenate_matches(visual_matches, matches), levels, uncertain_rows)
    matches = indexes.visual_matcher.reorder_matches(query, matches)
    is_free_text = not FUNCTION_WORDS.isdisjoint(map(compute_search_key, words))
    if len(matches.rows) >= count or not (is_free_text or indexes.tags.tagged_fraction < MIN_TAGGED_FRACTION):
        return QueryMatches(matches, levels)
    visual_matches, uncertain_rows = indexes.visual_matcher.find_matches(query, is_visible, is_matched, count)
    return QueryMatches(concatenate_matches(matches, visual_matches), levels, uncertain_rows)


def _match_appearance(
    indexes: BuildIndexes,
    words: Sequence[str],
    count: int,
    is_visible: BoolArray,
    settings: Settings,
    may_download: bool,
) -> QueryMatches:
    levels = np.zeros(len(is_visible), np.int8)
    no_matches = QueryMatches(rank_by_level(levels), levels)
    if not indexes.text_space:
        reason = get_unavailable_reason(indexes.space) if indexes.space else "The lake has no images, only tags."
        return replace(no_matches, unavailable_reason=reason)
    if not (query := look_up_query(words)):
        # The encoder returns a vector for any string, and gibberish is not worth its download.
        if not any(is_dictionary_word(word) for word in words if compute_search_key(word) not in FUNCTION_WORDS):
            return no_matches
        if not (query := encode_query(words, settings.text, may_download)):
            return replace(no_matches, unavailable_reason=NO_ENCODER_REASON)
    matches, uncertain_rows = indexes.visual_matcher.find_matches(query, is_visible, levels.astype(bool), count)
    return QueryMatches(matches, levels, uncertain_rows)
