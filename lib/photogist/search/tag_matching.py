"""Matching of a query's words against the photos' tags and the topics' names."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from photogist.array_types import BoolArray
from photogist.search.indexes import BuildIndexes
from photogist.search.keys import FUNCTION_WORDS, compute_search_key
from photogist.search.matches import EXACT_MATCH, TOPIC_MATCH, MatchLevels
from photogist.topic_constants import VISUAL_KIND


@dataclass(frozen=True)
class TagMatches:
    levels: MatchLevels
    is_inferred: bool  # No photo matches by its tags alone, and a visual topic is involved.


def list_named_topics(indexes: BuildIndexes, words: Sequence[str]) -> set[str]:
    """Return the id of each topic that some adjacent `words` name."""
    terms = (" ".join(words[start:end]) for start, end in combinations(range(len(words) + 1), 2))
    return {topic["topic_id"] for topic in map(indexes.topic_names.find_topic, terms) if topic}


def match_tags(indexes: BuildIndexes, words: Sequence[str], is_visible: BoolArray) -> TagMatches:
    """Match the photos that have all of `words`, under any grouping of adjacent words into terms.

    "polar bear" matches the tag `polarbear`, and also the two tags `polar` and `bear`. Function words may be skipped.
    A photo's level is that of its worst term, in the best grouping.
    """
    is_optional = [compute_search_key(word) in FUNCTION_WORDS for word in words]
    can_skip, kinds = not all(is_optional), set[str]()
    # Entry i has the levels for the first i words, or None if they match no photo.
    prefix_levels: list[MatchLevels | None] = [is_visible * EXACT_MATCH]
    for end in range(1, len(words) + 1):
        levels = prefix_levels[-1] if can_skip and is_optional[end - 1] else None
        for start, previous_levels in enumerate(prefix_levels):
            if previous_levels is None or (can_skip and all(is_optional[start:end])):
                continue
            term = " ".join(words[start:end])
            topic = indexes.topic_names.find_topic(term)
            if not (topic or indexes.tags.has_tag(term)):
                continue
            term_levels = indexes.tags.match_photos(term)
            if topic:
                kinds.add(topic["kind"])
                term_levels = np.maximum(term_levels, TOPIC_MATCH * indexes.read_member_mask(topic["topic_id"]))
            term_levels = np.minimum(term_levels, previous_levels)
            levels = term_levels if levels is None else np.maximum(levels, term_levels)
        prefix_levels.append(levels if levels is not None and levels.any() else None)
    final_levels = np.zeros(len(is_visible), np.int8) if prefix_levels[-1] is None or not words else prefix_levels[-1]
    return TagMatches(final_levels, VISUAL_KIND in kinds and not (final_levels > TOPIC_MATCH).any())
