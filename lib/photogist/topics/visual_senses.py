"""What the pixels say about tags: which sense of a word a topic's photos show."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy import sparse

from photogist.array_types import FloatArray
from photogist.tags.markers import PERSON_PREFIX
from photogist.tags.normalization import compute_tag_key
from photogist.text.space import MATCH_SCORE, TextSpace
from photogist.text.vocabulary import Entry, Vocabulary
from photogist.topics.network import TopicNetwork
from photogist.topics.synonym_groups import Topic

MIN_PHOTO_COUNT = 3  # In the sample, for the pixels to overrule the tags.
MIN_SENSE_SCORE = MATCH_SCORE / 2  # The mean over a topic's photos, of which some show something else.
MIN_TAG_WEIGHT = 0.5  # A lower weight marks a homonym's secondary topic.


def choose_senses(
    network: TopicNetwork,
    members: sparse.csr_array,
    vectors: FloatArray,
    text_space: TextSpace,
    vocabulary: Vocabulary,
) -> tuple[TopicNetwork, dict[int, int]]:
    """Return `network` with the senses that its photos show, and the topic index of each vocabulary entry with one.

    `members` (n, topics) has the topics of the sampled photos, and `vectors` (n, 512) their text-space vectors.
    """
    tags_by_topic = defaultdict(list)
    for row in network.tag_rows:
        if row["weight"] >= MIN_TAG_WEIGHT:
            tags_by_topic[row["topic_id"]].append(row["tag"])
    topics, photos_by_topic = list(network.topics), members.T.tocsr()
    exact_matches: dict[int, int] = {}
    synonym_matches: dict[int, int] = {}
    for topic_index, topic in enumerate(network.topics):
        photo_vectors = vectors[photos_by_topic.indices[slice(*photos_by_topic.indptr[topic_index : topic_index + 2])]]
        for tag in tags_by_topic[topic.topic_id]:
            if tag.startswith(PERSON_PREFIX) or not (entry_indices := vocabulary.find_indices(tag)):
                continue
            scores: FloatArray = np.zeros(len(entry_indices))
            if len(photo_vectors) >= MIN_PHOTO_COUNT:
                scores = text_space.score_vectors(photo_vectors, vocabulary.vectors[entry_indices]).mean(axis=0)
            is_shown = scores.max() >= MIN_SENSE_SCORE
            if not is_shown:  # Keep the sense that the tags suggest, or else take the first entry.
                scores = np.array(
                    [vocabulary.entries[index].sense_id == topic.sense_id for index in entry_indices], float
                )
            entry_index = entry_indices[scores.argmax()]
            entry = vocabulary.entries[entry_index]
            if entry.key != topic.topic_id:
                synonym_matches.setdefault(entry_index, topic_index)
                continue
            exact_matches[entry_index] = topic_index
            if is_shown:
                topics[topic_index] = _adopt_entry(topic, entry, len(entry_indices) > 1)
    return replace(network, topics=topics), synonym_matches | exact_matches


def _adopt_entry(topic: Topic, entry: Entry, is_homonym: bool) -> Topic:
    """Give `topic` the sense of `entry`, and its capitals if the users typed none: `Apple`, `Taj Mahal`."""
    if is_homonym or (topic.sense_id is None and entry.sense_id is not None):
        topic = replace(topic, sense_id=entry.sense_id, is_hyponym=False)
    if topic.label.islower() and not entry.label.islower() and compute_tag_key(topic.label) == entry.key:
        return replace(topic, label=entry.label)
    return topic
