"""Builds the topic network from tag counts, and converts it to tables."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from photogist.array_types import FloatArray, IntArray
from photogist.settings import Settings
from photogist.settings.topics import TopicSettings
from photogist.tables.network import DROPPED_TAGS, TOPIC_LINKS, TOPIC_TAGS, TOPICS
from photogist.tags import wordnet
from photogist.tags.normalization import normalize_tag
from photogist.topic_constants import CORPUS_KIND, CORPUS_TOPIC, REST_KIND, REST_TOPIC, VISUAL_KIND
from photogist.topics.assignment import TopicAssigner
from photogist.topics.cooccurrence import compute_cooccurrence
from photogist.topics.disambiguation import infer_term_semantics
from photogist.topics.layout import compute_layout
from photogist.topics.links import GENERIC_TOPIC_WEIGHT, Links, compute_interestingness, link_topics
from photogist.topics.synonym_groups import Topic, group_terms
from photogist.topics.tag_counts import TagCounter
from photogist.topics.vocabulary import DroppedTag, Vocabulary, build_vocabulary

logger = logging.getLogger(__name__)

TableRow = dict[str, Any]

MIN_PROMOTED_INTERESTINGNESS = 0.99  # Above what size and links can give.
# The label and kind of each reserved topic.
SPECIAL_TOPICS = {CORPUS_TOPIC: ("All photos", CORPUS_KIND), REST_TOPIC: ("Other photos", REST_KIND)}


@dataclass(frozen=True)
class TopicNetwork:
    topics: Sequence[Topic]
    vote_counts: IntArray  # Per topic.
    gamma: FloatArray  # Co-occurrence, (topics, topics).
    tag_rows: Sequence[TableRow]  # Rows of `topic_tags`.
    dropped_tags: Sequence[DroppedTag] = ()
    unknown_tags: Mapping[str, Sequence[str]] = field(
        default_factory=dict
    )  # By setting. They are not in the vocabulary.
    promoted_ids: Sequence[str] = ()

    @property
    def topic_ids(self) -> list[str]:
        return [topic.topic_id for topic in self.topics]


def build_tag_network(counter: TagCounter, settings: Settings) -> tuple[TopicNetwork, TopicAssigner]:
    """Return the network and its assigner, from three passes of `counter`: spellings, term pairs and topic pairs."""
    vocabulary = build_vocabulary(counter, settings.topics)
    semantics = infer_term_semantics(vocabulary, settings.seed)
    grouping = group_terms(vocabulary, semantics, counter.tagged_photo_count, settings.topics)
    topics, assigner = grouping.topics, grouping.assigner
    pair_counts = counter.count_pairs(assigner)
    vote_counts, topic_count = pair_counts.diagonal().copy(), len(topics)
    tag_rows = list(_iter_tag_rows(vocabulary, topics, assigner, vote_counts[topic_count:]))
    gamma = compute_cooccurrence(pair_counts[:topic_count, :topic_count])
    dropped_tags, unknown_tags = vocabulary.dropped_tags, _find_unknown_tags(vocabulary, settings.topics)
    return TopicNetwork(topics, vote_counts[:topic_count], gamma, tag_rows, dropped_tags, unknown_tags), assigner


def _find_unknown_tags(vocabulary: Vocabulary, settings: TopicSettings) -> dict[str, list[str]]:
    tags_by_setting = {"split": settings.split, "homonyms": settings.homonyms}
    return {
        setting_name: [tag for tag in tags if not vocabulary.find_term_indices((tag,))]
        for setting_name, tags in tags_by_setting.items()
    }


def warn_about_unknown_tags(network: TopicNetwork) -> None:
    """Log `network.unknown_tags`. A tag can disappear between builds, so do not raise."""
    for setting_name, tags in network.unknown_tags.items():
        if tags:
            logger.warning(
                "topics.%s has tags that are not in the vocabulary: %s. Correct their spelling or remove them.",
                setting_name,
                ", ".join(tags),
            )


def _iter_tag_rows(
    vocabulary: Vocabulary, topics: Sequence[Topic], assigner: TopicAssigner, secondary_vote_counts: IntArray
) -> Iterator[TableRow]:
    """Yield the rows of `topic_tags`.

    `secondary_vote_counts` has, per homonym, the number of contributors with a photo assigned to the secondary topic.
    Their fraction of the homonym's contributors is its weight in that topic.
    """
    weights_by_term = {
        term_index: {topic_index: 1.0}
        for term_index, topic_index in enumerate(assigner.term_to_topic)
        if topic_index >= 0
    }
    for homonym, vote_count in zip(assigner.homonyms, secondary_vote_counts, strict=True):
        # A contributor can have photos in both topics, so the + 1 keeps the primary topic's weight positive.
        if fraction := round(vote_count / (vocabulary.vote_counts[homonym.term_index] + 1), 4):
            primary_index = assigner.term_to_topic[homonym.term_index]
            weights_by_term[homonym.term_index] = {primary_index: 1 - fraction, homonym.secondary_topic_index: fraction}
    for term_index, weights in weights_by_term.items():
        for tag in sorted(set(map(normalize_tag, vocabulary.spelling_counts[term_index]))):
            for topic_index, weight in weights.items():
                yield {"topic_id": topics[topic_index].topic_id, "tag": tag, "weight": weight}


def build_network_tables(
    network: TopicNetwork, photo_counts: Mapping[str, int], settings: Settings
) -> dict[str, pa.Table]:
    """Return each network table except `memberships`, by name. `photo_counts` has the size of each nonempty topic."""
    # A secondary topic is empty if no photo has the cue tags from `topics.homonyms`.
    nonempty_indices = [index for index, topic_id in enumerate(network.topic_ids) if topic_id in photo_counts]
    topics, vote_counts = [network.topics[index] for index in nonempty_indices], network.vote_counts[nonempty_indices]
    links = link_topics(topics, network.gamma[np.ix_(nonempty_indices, nonempty_indices)], settings.topics)
    interestingness = compute_interestingness(_estimate_vote_counts(topics, vote_counts, photo_counts), links)
    interestingness[[topic.is_generic for topic in topics]] *= GENERIC_TOPIC_WEIGHT
    promoted_scores = np.linspace(1, MIN_PROMOTED_INTERESTINGNESS, len(network.promoted_ids), endpoint=False)
    scores_by_id = dict(zip(network.promoted_ids, promoted_scores, strict=True))
    interestingness[:] = [
        scores_by_id.get(topic.topic_id, interestingness[index]) for index, topic in enumerate(topics)
    ]
    positions = compute_layout(links, interestingness, settings.seed)
    topic_rows = [
        create_special_row(topic_id, settings.topics.rename)
        for topic_id in SPECIAL_TOPICS
        if topic_id in photo_counts or topic_id == CORPUS_TOPIC
    ]
    for topic, vote_count, score, position in zip(topics, vote_counts, interestingness, positions, strict=True):
        hypernyms = () if topic.sense_id is None else wordnet.get_hypernym_path(topic.sense_id)
        topic_rows.append(
            {"topic_id": topic.topic_id, "label": topic.label, "kind": topic.kind}
            | {"votes": None if topic.kind == VISUAL_KIND else vote_count}
            | {"sense": hypernyms[-1] if hypernyms else None, "hypernyms": hypernyms}
            | {"interestingness": score, "x": position.real, "y": position.imag}
        )
    rows_by_table = {
        TOPICS: [row | {"photo_count": photo_counts.get(str(row["topic_id"]), 0)} for row in topic_rows],
        TOPIC_TAGS: [row for row in network.tag_rows if row["topic_id"] in photo_counts],
        TOPIC_LINKS: list(_iter_link_rows(links, topics)),
        DROPPED_TAGS: [
            {"tag": dropped_tag.tag, "reason": dropped_tag.reason, "votes": dropped_tag.vote_count}
            for dropped_tag in network.dropped_tags
        ],
    }
    return {table.name: pa.Table.from_pylist(rows, table.schema) for table, rows in rows_by_table.items()}


def create_special_row(topic_id: str, labels: Mapping[str, str]) -> TableRow:
    """Return the row of `topics` for one of `SPECIAL_TOPICS`, without `photo_count`. `labels` can rename it."""
    default_label, kind = SPECIAL_TOPICS[topic_id]
    label = labels.get(topic_id, default_label)
    return {"topic_id": topic_id, "label": label, "kind": kind, "hypernyms": [], "interestingness": 0.0}


def _estimate_vote_counts(
    topics: Sequence[Topic], vote_counts: IntArray, photo_counts: Mapping[str, int]
) -> FloatArray:
    """Return `vote_counts`, with the photo count of each visual topic times the others' votes per photo."""
    is_visual = np.array([topic.kind == VISUAL_KIND for topic in topics], bool)
    sizes = np.array([photo_counts[topic.topic_id] for topic in topics])
    votes_per_photo = 1 if is_visual.all() else np.median(vote_counts[~is_visual] / sizes[~is_visual])
    return np.where(is_visual, np.maximum(votes_per_photo * sizes, 1), vote_counts)


def _iter_link_rows(links: Links, topics: Sequence[Topic]) -> Iterator[TableRow]:
    """Yield the rows of `topic_links`: one for each direction of each link."""
    for endpoints, association, similarity, cooccurrence in zip(
        links.endpoints.T, links.association, links.semantic_similarity, links.cooccurrence, strict=True
    ):
        for source_index, target_index in (endpoints, endpoints[::-1]):
            yield {
                "topic_id": topics[source_index].topic_id,
                "linked_topic_id": topics[target_index].topic_id,
                "association": association,
                "semantic_similarity": None if np.isnan(similarity) else similarity,
                "cooccurrence": cooccurrence,
            }
