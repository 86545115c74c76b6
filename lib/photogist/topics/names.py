"""Looking up the topics that a name in an edit or a setting refers to."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from photogist.tags import wordnet
from photogist.tags.normalization import compute_tag_key, normalize_tag
from photogist.topic_constants import COLUMN_KIND, CORPUS_TOPIC, REST_TOPIC, TAGS_KIND, VISUAL_KIND


class TopicFinder:
    """Finds a topic by id, or else by tag, so that an edit outlasts a change of id to a synonym."""

    def __init__(self, kinds: Mapping[str, str], tag_rows: Iterable[Mapping[str, Any]]) -> None:
        """`kinds` has each topic's kind by id. A tag refers to the topic of its first row in `tag_rows`."""
        self._kinds = kinds
        self._ids_by_key = defaultdict[str, list[str]](list)
        self._tagged_ids = set[str]()
        for row in tag_rows:
            topic_id, key = row["topic_id"], compute_tag_key(row["tag"])
            self._tagged_ids.add(topic_id)
            is_name = kinds[topic_id] != VISUAL_KIND or row["weight"] == 1  # Other weights mark related words.
            if key and is_name and (kinds[topic_id] == COLUMN_KIND or key not in self._ids_by_key):
                self._ids_by_key[key].append(topic_id)

    @cached_property
    def _ids_by_singular(self) -> dict[str | None, list[str]]:
        return {wordnet.find_singular(key): topic_ids for key, topic_ids in self._ids_by_key.items()}

    def find_ids(self, name: str) -> list[str]:
        """Return the id of the topic `name`, followed by those of the column values that differ only in spelling."""
        if name in (CORPUS_TOPIC, REST_TOPIC):  # Not the tags `all` and `rest`.
            return []
        key, kind = compute_tag_key(name), self._kinds.get(name)
        topic_ids = self._ids_by_key.get(key, [])
        if kind == COLUMN_KIND:
            return [name, *(other for other in topic_ids if other != name and _is_respelling(other, name))]
        if kind and (kind != TAGS_KIND or name in self._tagged_ids):  # A twin has an id, but its tags have moved.
            return [name]
        singular = wordnet.find_singular(key) or key
        return topic_ids or self._ids_by_singular.get(key) or self._ids_by_key.get(singular, [])


def _is_respelling(first_value: str, second_value: str) -> bool:
    return normalize_tag(first_value) == normalize_tag(second_value)
