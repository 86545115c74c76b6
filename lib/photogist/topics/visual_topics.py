"""Decides the topic of each named group of photos: an existing topic, a new visual topic, or none."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from photogist.array_types import IntArray
from photogist.settings.topics import TopicSettings
from photogist.tags import wordnet
from photogist.tags.markers import PERSON_PREFIX
from photogist.tags.normalization import compute_tag_key
from photogist.tags.stop_tags import BANNED_REASON, get_stop_tag_reason
from photogist.text.vocabulary import Vocabulary
from photogist.topic_constants import VISUAL_KIND
from photogist.topics.network import TopicNetwork
from photogist.topics.synonym_groups import Topic
from photogist.topics.visual_names import UNNAMED_PREFIX, GroupName, list_names
from photogist.topics.vocabulary import DroppedTag

# A group joins a tag topic that has this fraction of its tagged photos, and of all its photos, and at least 4.
MIN_TAGGED_SHARE, MIN_GROUP_SHARE, MIN_SHARED_PHOTO_COUNT = 0.8, 0.25, 4
MIN_TOPIC_SHARE = 0.5  # The fraction of that topic's sampled photos that must be in the group.
INVISIBLE_CATEGORIES = frozenset({"location", "person", "time"})


@dataclass
class VisualTopic:
    topic: Topic
    entry_index: int | None
    tags: list[str]  # Its names, normalized.
    ordinal: int = 1
    group_indices: list[int] = field(default_factory=list)

    def has_name(self, tag: str, vocabulary: Vocabulary) -> bool:
        """Return whether `tag` is the id or a name of this topic, also in the plural."""
        return tag == self.topic.topic_id or self.entry_index in vocabulary.find_indices(tag)


def match_tag_topics(network: TopicNetwork, members: sparse.csr_array, groups: sparse.csr_array) -> IntArray:
    """Return, for each column of `groups` (n, groups), the column of `members` (n, topics) that coincides, or -1.

    This finds subjects that the vocabulary lacks, such as a local church. It infers no person, location or time.
    """
    if not network.topics:
        return np.full(groups.shape[1], -1)
    photos_by_group = groups.T.astype(np.int32)
    shared_counts = (photos_by_group @ members.astype(np.int32)).toarray()
    tagged_counts = photos_by_group @ (np.diff(members.indptr) > 0)
    min_counts = np.maximum(MIN_TAGGED_SHARE * tagged_counts, MIN_GROUP_SHARE * groups.sum(axis=0))
    person_ids = {row["topic_id"] for row in network.tag_rows if row["tag"].startswith(PERSON_PREFIX)}
    is_visible = np.array([_is_visible(topic) and topic.topic_id not in person_ids for topic in network.topics])
    is_candidate = is_visible & (shared_counts >= min_counts.clip(min=MIN_SHARED_PHOTO_COUNT)[:, None])
    topic_shares = is_candidate * shared_counts / np.maximum(members.sum(axis=0), 1)
    return np.where(topic_shares.max(axis=1) >= MIN_TOPIC_SHARE, topic_shares.argmax(axis=1), -1)


def _is_visible(topic: Topic) -> bool:
    category = None if topic.sense_id is None else wordnet.get_sense(topic.sense_id).category
    return not topic.is_generic and category not in INVISIBLE_CATEGORIES


class TopicResolver:
    """Applies the tag topics and the settings `split`, `drop_tags` and `drop_patterns` to the names of groups."""

    def __init__(
        self, network: TopicNetwork, entry_to_topic: Mapping[int, int], vocabulary: Vocabulary, settings: TopicSettings
    ) -> None:
        """`entry_to_topic` has the index in `network` of each vocabulary entry that is a tag topic."""
        self._entry_to_topic, self._vocabulary, self._settings = entry_to_topic, vocabulary, settings
        id_to_index = {topic_id: index for index, topic_id in enumerate(network.topic_ids)}
        rows = sorted(network.tag_rows, key=lambda row: row["weight"])
        self._key_to_topic = {compute_tag_key(row["tag"]): id_to_index[row["topic_id"]] for row in rows} | id_to_index
        self._banned_tags = [tag.tag for tag in network.dropped_tags if tag.reason == BANNED_REASON]
        self._visual_topics: dict[str, VisualTopic] = {}
        self._matched_tags: set[str] = set()  # The tags in the settings that refer to a group.
        self._banned_names: set[str] = set()

    @property
    def visual_topics(self) -> Sequence[VisualTopic]:
        return list(self._visual_topics.values())

    def resolve_group(self, group_index: int, name: GroupName, matching_index: int) -> int:
        """Return the index of the tag topic that the group joins, or -1 if it is banned or added to a visual topic.

        `matching_index` is the group's result of `match_tag_topics`.
        """
        visual = self._create_topic(name)
        if self._is_banned(visual):
            self._banned_names.update(visual.tags[:1] if visual.ordinal == 1 else ())
            return -1
        # A tag topic of the same name comes first, then one of the same photos, and then one of a broader name.
        topic_indices = [self._entry_to_topic.get(index, -1) for index in self._list_chain(name)]
        topic_indices.insert(1, -1 if name.shows_people else matching_index)
        if self._find_matches(self._settings.split, visual):
            topic_indices = [self._key_to_topic.get(name.key, -1)]
        topic_indices.append(self._key_to_topic.get(visual.topic.topic_id, -1))  # A homonym's secondary topic.
        topic_index = next((index for index in topic_indices if index >= 0), -1)
        if topic_index < 0:
            self._add_group(group_index, visual)
        return topic_index

    def record_edits(self, network: TopicNetwork) -> TopicNetwork:
        """Add the banned names to `network.dropped_tags`, and remove what matched a group from `unknown_tags`."""
        dropped_tags = {tag: DroppedTag(tag, BANNED_REASON, 0) for tag in sorted(self._banned_names)}
        dropped_tags |= {dropped_tag.tag: dropped_tag for dropped_tag in network.dropped_tags}
        unknown_tags = {
            setting_name: [tag for tag in tags if tag not in self._matched_tags]
            for setting_name, tags in network.unknown_tags.items()
        }
        return replace(network, dropped_tags=list(dropped_tags.values()), unknown_tags=unknown_tags)

    def _list_chain(self, name: GroupName) -> list[int]:
        return [] if name.entry_index is None else self._vocabulary.get_lineage(name.entry_index)

    def _create_topic(self, name: GroupName) -> VisualTopic:
        if name.entry_index is None:
            label = f"unnamed group {name.key.removeprefix(UNNAMED_PREFIX)}"
            return VisualTopic(Topic(name.key, label, None, kind=VISUAL_KIND, is_generic=True), None, [])
        entry = self._vocabulary.entries[name.entry_index]
        chain = [self._vocabulary.entries[index] for index in self._list_chain(name)]
        sense_id = next((link.sense_id for link in chain if link.sense_id is not None), None)
        topic = Topic(entry.key, entry.label, sense_id, is_hyponym=entry.sense_id is None, kind=VISUAL_KIND)
        holder = self._visual_topics.get(entry.key)
        if entry.key in self._key_to_topic or (holder and holder.entry_index != name.entry_index):
            # The group joins that topic if it has this sense. Otherwise it needs another id.
            category = VISUAL_KIND if sense_id is None else wordnet.get_sense(sense_id).category.lower()
            qualifier = chain[1].label if len(chain) > 1 else category
            topic = replace(topic, topic_id=f"{entry.key}.{category}", label=f"{entry.label} ({qualifier})")
        if name.ordinal > 1:
            topic = replace(topic, topic_id=f"{topic.topic_id}.{name.ordinal}", label=f"{topic.label} {name.ordinal}")
        return VisualTopic(topic, name.entry_index, list_names(name.entry_index, self._vocabulary), name.ordinal)

    def _is_banned(self, visual: VisualTopic) -> bool:
        # The built-in stop tags do not apply: `camera` in a photo's tags is equipment, but in its pixels a subject.
        is_dropped = any(get_stop_tag_reason(tag, self._settings) == BANNED_REASON for tag in visual.tags[:1])
        return bool(self._find_matches(self._banned_tags, visual)) or is_dropped

    def _find_matches(self, tags: Collection[str], visual: VisualTopic) -> list[str]:
        """Return those of `tags` that name `visual`, and record them as matched."""
        matches = [tag for tag in tags if visual.has_name(tag, self._vocabulary)]
        self._matched_tags.update(matches)
        return matches

    def _add_group(self, group_index: int, visual: VisualTopic) -> None:
        stored = self._visual_topics.setdefault(visual.topic.topic_id, visual)
        stored.tags = list(dict.fromkeys(stored.tags + visual.tags))
        stored.group_indices.append(group_index)
