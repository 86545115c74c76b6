"""Twins: two topics for one subject in two languages, such as `window` and `ventana`, that the pixels reveal."""

from dataclasses import replace

import numpy as np

from photogist.array_types import FloatArray, IntArray
from photogist.settings.topics import TopicSettings
from photogist.tags import wordnet
from photogist.tags.normalization import compute_tag_key, compute_tag_keys
from photogist.topics.assignment import TopicAssigner
from photogist.topics.network import TopicNetwork
from photogist.topics.synonym_groups import Topic

MIN_PHOTO_COUNT = 5  # In the sample, for a reliable center.
MIN_CENTER_COSINE = 0.8
MIN_OVERLAP = 0.75  # The fraction of the foreign word's voters who use both words on one photo.


def find_twins(
    network: TopicNetwork, centers: FloatArray, photo_counts: IntArray, settings: TopicSettings
) -> dict[int, int]:
    """Map the topic index of each foreign word to that of its English twin.

    `centers` (topics, d) and `photo_counts` describe each topic's photos. The twin is the topic that looks most alike,
    and it accompanies the word on most photos. That also holds for a pet's name and `dog`, so the word must co-occur
    with another such word: people who translate one tag translate others.
    """
    if settings.translations is False:
        return {}
    topics, is_reliable, twins = network.topics, photo_counts >= MIN_PHOTO_COUNT, {}
    edited_keys = compute_tag_keys((*settings.split, *settings.merge, *settings.rename))
    for index in np.flatnonzero(is_reliable).tolist():
        if not _is_foreign_word(topics[index]) or topics[index].topic_id in edited_keys:
            continue
        cosines = centers @ centers[index] * is_reliable
        cosines[index] = 0
        twin_index = int(cosines.argmax())
        twin = topics[twin_index]
        is_english = twin.sense_id is not None and not twin.is_hyponym
        is_overlapping = count_shared_votes(network, index, twin_index) >= MIN_OVERLAP * network.vote_counts[index]
        if is_english and is_overlapping and cosines[twin_index] >= MIN_CENTER_COSINE:
            twins[index] = twin_index
    return {
        index: twin_index
        for index, twin_index in twins.items()
        if any(network.gamma[index, other] > 0 for other in twins if twins[other] != twin_index)
    }


def merge_twins(
    network: TopicNetwork, assigner: TopicAssigner, twins: dict[int, int]
) -> tuple[TopicNetwork, TopicAssigner]:
    """Move the tags of each key of `twins` to its value. The emptied topic stays, so that indices do not change."""
    if not twins:
        return network, assigner
    gamma, vote_counts, term_to_topic = network.gamma.copy(), network.vote_counts.copy(), assigner.term_to_topic.copy()
    for index, twin_index in twins.items():
        vote_counts[twin_index] += network.vote_counts[index] - count_shared_votes(network, index, twin_index)
        gamma[twin_index] = gamma[:, twin_index] = np.maximum(gamma[twin_index], gamma[index])
        gamma[twin_index, twin_index] = 0
        term_to_topic[assigner.term_to_topic == index] = twin_index
    topic_ids = network.topic_ids
    new_ids = {topic_ids[index]: topic_ids[twin_index] for index, twin_index in twins.items()}
    tag_rows = [row | {"topic_id": new_ids.get(row["topic_id"], row["topic_id"])} for row in network.tag_rows]
    return (
        replace(network, vote_counts=vote_counts, gamma=gamma, tag_rows=tag_rows),
        replace(assigner, term_to_topic=term_to_topic),
    )


def _is_foreign_word(topic: Topic) -> bool:
    """Return whether the label is one word that WordNet lacks. A person's name has a prefix, so it is not."""
    is_one_word = topic.label.isalpha() and compute_tag_key(topic.label) == topic.topic_id
    return is_one_word and topic.sense_id is None and not wordnet.get_word(topic.topic_id)


def count_shared_votes(network: TopicNetwork, first_index: int, second_index: int) -> int:
    """Invert `compute_cooccurrence`. A single shared vote, which it discounts, gives 0."""
    gamma = float(network.gamma[first_index, second_index])
    vote_product = float(network.vote_counts[first_index]) * network.vote_counts[second_index]
    return round(gamma**2 * vote_product**0.5) + 1 if gamma else 0
