"""Groups terms into topics: merges synonyms, limits the count and splits homonyms."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from photogist.array_types import IntArray
from photogist.settings.topics import TopicSettings
from photogist.tags import wordnet
from photogist.tags.generic_tags import is_generic_tag
from photogist.tags.labels import format_label
from photogist.tags.normalization import compute_tag_key, compute_tag_keys
from photogist.tags.senses import compute_sense_priors
from photogist.topic_constants import TAGS_KIND
from photogist.topics.assignment import Homonym, TopicAssigner
from photogist.topics.disambiguation import TermSemantics, is_unrelated, list_plausible_senses
from photogist.topics.synonyms import find_synonyms, get_direct_sense_id, select_translations
from photogist.topics.vocabulary import MIN_VOTE_COUNT, Vocabulary, get_top_spelling

# For n tagged photos, the top RANK_CUTOFF_FACTOR · √n topics need MIN_VOTE_COUNT votes, and the rest need more.
RANK_CUTOFF_FACTOR = 4
MIN_TAIL_VOTE_COUNT = 10

SynonymGroup = list[int]  # Term indices, with the canonical term first.


@dataclass(frozen=True)
class Topic:
    topic_id: str
    label: str
    sense_id: int | None
    is_hyponym: bool = False  # The sense is that of its head noun, as `fountain` is for `oldfountain`.
    kind: str = TAGS_KIND  # The value of `topics.kind`.
    is_generic: bool = False  # See `tags.generic_tags`.


@dataclass(frozen=True)
class TermGrouping:
    topics: list[Topic]
    assigner: TopicAssigner


def group_terms(
    vocabulary: Vocabulary, semantics: TermSemantics, tagged_photo_count: int, settings: TopicSettings
) -> TermGrouping:
    """Return the topics of `vocabulary` by descending vote count, followed by the topics added for homonyms."""
    groups = _build_synonym_groups(vocabulary, semantics, settings)
    groups = _select_frequent_groups(groups, vocabulary, tagged_photo_count, settings)
    term_to_topic = np.full(len(vocabulary.keys), -1)
    for topic_index, group in enumerate(groups):
        term_to_topic[group] = topic_index
    topics = [_create_topic(group, vocabulary, semantics, settings) for group in groups]
    homonyms = _add_homonym_topics(topics, groups, vocabulary, semantics, settings)
    assigner = TopicAssigner(vocabulary.key_to_term, term_to_topic, len(topics), homonyms)
    return TermGrouping(topics, assigner)


def _build_synonym_groups(
    vocabulary: Vocabulary, semantics: TermSemantics, settings: TopicSettings
) -> list[SynonymGroup]:
    """Merge synonyms by union-find. The canonical term is a `settings.merge` target, or else the most frequent term."""
    disjoint_set = DisjointSet(range(len(vocabulary.keys)))
    split_indices = set(vocabulary.find_term_indices(settings.split))
    translations = select_translations(vocabulary, semantics, settings.translations)
    for term_pair in (*find_synonyms(vocabulary, semantics), *translations):
        if split_indices.isdisjoint(term_pair):
            disjoint_set.merge(*term_pair)
    target_indices = set(vocabulary.find_term_indices(tuple(settings.merge)))
    return [sorted(group, key=lambda index: (index not in target_indices, index)) for group in disjoint_set.subsets()]


def _select_frequent_groups(
    groups: list[SynonymGroup], vocabulary: Vocabulary, tagged_photo_count: int, settings: TopicSettings
) -> list[SynonymGroup]:
    """Return the `groups` that become topics, by descending vote count.

    The cutoff is a rank, so it moves by one topic at a time as the corpus grows. Raising a vote threshold by 1 would
    drop hundreds of topics in a single build. A promoted group, or one that is merged with a topic, needs no votes.
    """
    # Use the maximum over a group's terms. A sum would count a contributor twice for using two of them.
    vote_counts = {group[0]: int(vocabulary.vote_counts[group].max()) for group in groups}
    groups = sorted(groups, key=lambda group: (-vote_counts[group[0]], vocabulary.keys[group[0]]))
    rank_cutoff = RANK_CUTOFF_FACTOR * math.sqrt(tagged_photo_count)
    ranked_groups = [group for group in groups if vocabulary.keys[group[0]] not in vocabulary.promoted_stop_keys]
    selected_indices = {
        term_index
        for rank, group in enumerate(ranked_groups[: settings.max_topics])
        if vote_counts[group[0]]
        >= (settings.min_votes or (MIN_VOTE_COUNT if rank < rank_cutoff else MIN_TAIL_VOTE_COUNT))
        for term_index in group
    }
    selected_indices.update(vocabulary.find_term_indices(tuple(vocabulary.promoted_keys)))
    for target_tag, source_tags in settings.merge.items():
        if selected_indices.intersection(term_indices := vocabulary.find_term_indices((target_tag, *source_tags))):
            selected_indices.update(term_indices)
    return [group for group in groups if selected_indices.intersection(group)]


def _create_topic(
    group: SynonymGroup, vocabulary: Vocabulary, semantics: TermSemantics, settings: TopicSettings
) -> Topic:
    """Return the topic for `group`. Its id is the key of the canonical term, and changes only with that term."""
    canonical_index = group[0]
    direct_sense_ids = [
        sense_id for index in group if (sense_id := get_direct_sense_id(index, vocabulary, semantics)) is not None
    ]
    key = vocabulary.keys[canonical_index]
    sense_id = direct_sense_ids[0] if direct_sense_ids else semantics.sense_ids[canonical_index]
    spelling = _choose_label(vocabulary.spelling_counts[canonical_index])

    def is_neighbor(other_key: str) -> bool:
        return any(vocabulary.pair_counts[canonical_index, vocabulary.find_term_indices((other_key,))])

    return Topic(
        topic_id=key,
        label=format_label(spelling, sense_id, semantics.segmenter, is_neighbor),
        sense_id=sense_id,
        is_hyponym=not direct_sense_ids,
        is_generic=is_generic_tag(key) and key not in compute_tag_keys(settings.keep_tags),
    )


def _choose_label(spelling_counts: Counter[str]) -> str:
    """Return the most frequent spelling of the more frequent form, singular or plural, in `spelling_counts`."""
    counts_by_key: dict[str, Counter[str]] = defaultdict(Counter)
    for spelling, vote_count in spelling_counts.items():
        counts_by_key[compute_tag_key(spelling)][spelling] = vote_count
    return get_top_spelling(counts_by_key[min(counts_by_key, key=lambda key: (-counts_by_key[key].total(), key))])


def _add_homonym_topics(
    topics: list[Topic],
    groups: list[SynonymGroup],
    vocabulary: Vocabulary,
    semantics: TermSemantics,
    settings: TopicSettings,
) -> list[Homonym]:
    """Return the homonyms in `groups`, and append to `topics` each secondary topic that does not exist yet."""
    sense_to_topic = {
        topic.sense_id: index for index, topic in reversed(list(enumerate(topics))) if not topic.is_hyponym
    }
    configured_cues = {
        index: cue_tags for tag, cue_tags in settings.homonyms.items() for index in vocabulary.find_term_indices((tag,))
    }
    homonyms = []
    for topic_index, group in enumerate(groups):
        for term_index in group:
            key, label = vocabulary.keys[term_index], _choose_label(vocabulary.spelling_counts[term_index])
            if cue_tags := configured_cues.get(term_index):
                cue_weights: IntArray = np.zeros(len(vocabulary.keys), np.int8)
                cue_weights[vocabulary.find_term_indices(cue_tags)] = 1
                topics.append(Topic(f"{key}.{compute_tag_key(cue_tags[0])}", f"{label} ({cue_tags[0]})", None))
                homonyms.append(Homonym(term_index, len(topics) - 1, cue_weights))
            elif secondary := semantics.secondary_senses.get(term_index):
                if secondary.sense_id not in sense_to_topic:
                    sense_to_topic[secondary.sense_id] = len(topics)
                    topics.append(_create_secondary_topic(key, label, secondary.sense_id))
                homonyms.append(Homonym(term_index, sense_to_topic[secondary.sense_id], secondary.cue_weights))
            else:
                secondary_index = _find_secondary_topic(key, topics[topic_index].sense_id, sense_to_topic)
                if secondary_index is not None and secondary_index < len(groups):
                    cue_weights = _compute_group_cue_weights(group, groups[secondary_index], term_index, vocabulary)
                    homonyms.append(Homonym(term_index, secondary_index, cue_weights))
    return homonyms


def _create_secondary_topic(key: str, label: str, sense_id: int) -> Topic:
    """Return a topic whose id appends the category of `sense_id` to `key`, and whose label names its hypernym."""
    hypernym = wordnet.get_hypernym_path(sense_id)[-2].split(".")[0].replace("_", " ")
    return Topic(f"{key}.{wordnet.get_sense(sense_id).category}", f"{label} ({hypernym})", sense_id)


def _find_secondary_topic(key: str, primary_id: int | None, sense_to_topic: dict[int | None, int]) -> int | None:
    """Return the index of a topic for a sense of `key` unrelated to `primary_id`, such as waterfall for `fall`."""
    if primary_id is None or not compute_sense_priors(key):
        return None
    sense_ids = (sense_id for sense_id in list_plausible_senses(key) if sense_id in sense_to_topic)
    return next((sense_to_topic[sense_id] for sense_id in sense_ids if is_unrelated(primary_id, sense_id)), None)


def _compute_group_cue_weights(
    primary_group: SynonymGroup, secondary_group: SynonymGroup, term_index: int, vocabulary: Vocabulary
) -> IntArray:
    """Return `Homonym.cue_weights`, from the fraction of each term's votes that co-occur with each group.

    The threshold is higher for `secondary_group`, because the primary topic is the more probable one.
    """
    primary_rates, secondary_rates = (
        vocabulary.pair_counts[group].max(axis=0) / (vocabulary.vote_counts + 1)
        for group in (primary_group, secondary_group)
    )
    is_primary_cue = (primary_rates >= 0.3) & (primary_rates > 2 * secondary_rates)
    is_secondary_cue = (secondary_rates >= 0.5) & (secondary_rates > 2 * primary_rates)
    cue_weights = is_secondary_cue.astype(np.int8) - is_primary_cue
    cue_weights[secondary_group], cue_weights[primary_group], cue_weights[term_index] = 1, -1, 0
    return cue_weights
