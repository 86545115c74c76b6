"""The vocabulary of a corpus. A term is a tag key together with all its spellings and its regular plural."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from photogist.array_types import FloatArray, IntArray
from photogist.settings.topics import TopicSettings
from photogist.tags import wordnet
from photogist.tags.normalization import compute_tag_key, compute_tag_keys, normalize_tag
from photogist.tags.senses import compute_sense_priors
from photogist.tags.stop_tags import get_stop_tag_reason, load_stop_tag_rules
from photogist.tags.word_segmentation import WordSegmenter
from photogist.topics.assignment import TopicAssigner
from photogist.topics.tag_counts import TagCounter

MAX_SPELLING_COUNT = 100_000  # Bounds the rows that the driver collects.
MIN_TERM_LIMIT = 2000  # The limit is otherwise 1.5 × `topics.max_topics`, because synonyms merge into one topic.
MIN_VOTE_COUNT = 2

# No list has every award group or photo filter, so unlisted stop tags of these kinds are detected by their
# co-occurrence with listed ones.
COOCCURRENCE_STOP_KINDS = ("award", "app", "camera", "lens")


@dataclass(frozen=True)
class DroppedTag:
    tag: str
    reason: str
    vote_count: int


@dataclass(frozen=True)
class Vocabulary:
    keys: list[str]  # Per term, by descending vote count.
    spelling_counts: list[Counter[str]]  # Per term, the vote count of each spelling.
    pair_counts: IntArray  # (terms, terms), from `TagCounter.count_pairs`.
    dropped_tags: list[DroppedTag]
    promoted_keys: frozenset[str] = frozenset()  # Of the terms in `topics.promote`.
    promoted_stop_keys: frozenset[str] = frozenset()  # Those of them that would otherwise be dropped.

    @cached_property
    def vote_counts(self) -> IntArray:
        return self.pair_counts.diagonal().copy()

    @cached_property
    def key_to_term(self) -> dict[str, int]:
        """The term index of each key, including plurals."""
        spelling_key_to_term = {
            compute_tag_key(spelling): term_index
            for term_index, spellings in enumerate(self.spelling_counts)
            for spelling in spellings
        }
        return {key: term_index for term_index, key in enumerate(self.keys)} | spelling_key_to_term

    def find_term_indices(self, tags: tuple[str, ...]) -> list[int]:
        """Return the term indices of `tags`, skipping tags that are not in the vocabulary."""
        return [self.key_to_term[key] for key in map(compute_tag_key, tags) if key in self.key_to_term]


def build_vocabulary(counter: TagCounter, settings: TopicSettings) -> Vocabulary:
    """Select the most frequent terms and count their pairs, in two passes of `counter`. Drop stop tags."""
    # A promoted tag can be too rare for the first pass. The second counts it by its key.
    spelling_votes = dict.fromkeys(settings.promote, 0) | counter.count_spellings(MAX_SPELLING_COUNT)
    spelling_counts, stop_tags = _group_spellings(spelling_votes, settings)
    promoted_keys = {
        _get_term_key(key, settings) for key in compute_tag_keys(settings.promote)
    } & spelling_counts.keys()
    # A term below `min_votes` can still merge into a synonym's topic.
    min_vote_count = min(settings.min_votes or MIN_VOTE_COUNT, MIN_VOTE_COUNT)
    # A contributor can use both a singular and its plural, so these totals are upper bounds. The second pass is exact.
    frequent_keys = (key for key, counts in spelling_counts.items() if counts.total() >= min_vote_count)
    max_term_count = max(MIN_TERM_LIMIT, settings.max_topics * 3 // 2)
    keys = sorted(frequent_keys, key=lambda key: (-spelling_counts[key].total(), key))[:max_term_count]
    keys += sorted(promoted_keys.difference(keys))
    # There is one column per term, then one per kind of stop tag.
    term_count, column_count = len(keys), len(keys) + len(COOCCURRENCE_STOP_KINDS)
    key_to_column = {
        compute_tag_key(spelling): index for index, key in enumerate(keys) for spelling in spelling_counts[key]
    } | {
        key: term_count + COOCCURRENCE_STOP_KINDS.index(stop_tag.reason)
        for key, stop_tag in stop_tags.items()
        if stop_tag.reason in COOCCURRENCE_STOP_KINDS
    }
    pair_counts = counter.count_pairs(TopicAssigner(key_to_column, np.arange(column_count), column_count))

    vote_counts, dropped_tags, retained_indices = pair_counts.diagonal(), list(stop_tags.values()), []
    promoted_stop_keys = set()
    for index, key in enumerate(keys):
        base_rates = vote_counts[term_count:] / max(counter.contributor_count, 1)
        reason = _detect_stop_tag_by_cooccurrence(key, pair_counts[index, term_count:], vote_counts[index], base_rates)
        if not reason and _is_phrase_fragment(index, keys, key_to_column, pair_counts):
            reason = "fragment"
        if reason in settings.keep_kinds or key in compute_tag_keys(settings.keep_tags):
            reason = None
        if key in promoted_keys:
            if reason or get_stop_tag_reason(get_top_spelling(spelling_counts[key]), settings):
                promoted_stop_keys.add(key)
            retained_indices += [index] if vote_counts[index] else []
        elif reason:
            tag = normalize_tag(get_top_spelling(spelling_counts[key]))
            dropped_tags.append(DroppedTag(tag, reason, int(vote_counts[index])))
        else:
            retained_indices.append(index)
    retained_indices.sort(key=lambda index: (-vote_counts[index], keys[index]))
    keys = [keys[index] for index in retained_indices]
    pair_counts = pair_counts[np.ix_(retained_indices, retained_indices)]
    # `+` removes the promoted spellings that no photo has, unless the term has no other.
    term_spellings = [+spelling_counts[key] or spelling_counts[key] for key in keys]
    return Vocabulary(
        keys, term_spellings, pair_counts, dropped_tags, frozenset(promoted_keys), frozenset(promoted_stop_keys)
    )


def get_top_spelling(spelling_counts: Counter[str]) -> str:
    """Return the most frequent spelling in `spelling_counts`, with single spaces. Break ties by sort order."""
    return " ".join(min(spelling_counts, key=lambda spelling: (-spelling_counts[spelling], spelling)).split())


def _group_spellings(
    vote_counts: dict[str, int], settings: TopicSettings
) -> tuple[dict[str, Counter[str]], dict[str, DroppedTag]]:
    """Return the spellings in `vote_counts` grouped by term key, and the stop tags by tag key."""
    counts_by_key: dict[str, Counter[str]] = defaultdict(Counter)
    for spelling, vote_count in vote_counts.items():
        counts_by_key[compute_tag_key(spelling)][spelling] = vote_count
    counts_by_term: dict[str, Counter[str]] = defaultdict(Counter)
    stop_tags = {}
    for key, spelling_counts in counts_by_key.items():
        if not key:
            continue
        top_spelling = get_top_spelling(spelling_counts)
        if key not in compute_tag_keys(settings.promote) and (reason := get_stop_tag_reason(top_spelling, settings)):
            stop_tags[key] = DroppedTag(normalize_tag(top_spelling), reason, spelling_counts.total())
        else:
            counts_by_term[_get_term_key(key, settings)].update(spelling_counts)
    return counts_by_term, stop_tags


def _get_term_key(key: str, settings: TopicSettings) -> str:
    """Return the singular of `key`. A plural with its own senses, such as `falls`, is left to synonym detection."""
    singular = wordnet.find_singular(key)
    if (
        not singular
        or wordnet.get_noun_sense_ids(key)
        or key in compute_tag_keys(settings.split)
        or get_stop_tag_reason(singular, settings)
    ):
        return key
    return singular


def _detect_stop_tag_by_cooccurrence(
    key: str, pair_counts: IntArray, vote_count: int, base_rates: FloatArray
) -> str | None:
    """Return the kind of stop tag that an ambiguous or unknown `key` mostly co-occurs with, by a binomial test.

    `pair_counts` and `base_rates` have one entry for each of `COOCCURRENCE_STOP_KINDS`.
    """
    for kind, pair_count, base_rate in zip(COOCCURRENCE_STOP_KINDS, pair_counts, base_rates, strict=True):
        if key in load_stop_tag_rules()[kind].ambiguous_keys:
            is_candidate = pair_count >= 0.6 * vote_count
        else:
            is_candidate = (
                kind == "award" and pair_count >= 0.8 * vote_count and not wordnet.get_word(key) and _is_phrase(key)
            )
        if is_candidate and pair_count > 0 and special.bdtrc(pair_count - 1, vote_count, base_rate) < 0.01:
            return kind
    return None


def _is_phrase(key: str) -> bool:
    return len(WordSegmenter().split_key(key.rstrip("0123456789"))) > 1


def _is_phrase_fragment(term_index: int, keys: list[str], key_to_column: dict[str, int], pair_counts: IntArray) -> bool:
    """Return whether `keys[term_index]` is the start of a phrase split at spaces, like `san` from `san diego`."""
    key = keys[term_index]
    if compute_sense_priors(key) or not (wordnet.get_word(key) or (len(key) <= 3 and key.isascii())):
        return False
    min_count = 0.5 * pair_counts[term_index, term_index]
    for neighbor_index in np.flatnonzero(pair_counts[term_index, : len(keys)] >= min_count):
        phrases = (key + keys[neighbor_index], key + keys[neighbor_index] + "s")
        phrase_indices = [key_to_column[phrase] for phrase in phrases if phrase in key_to_column]
        if any(pair_counts[index, index] >= min_count for index in phrase_indices):
            return True
    return False
