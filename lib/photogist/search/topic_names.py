"""Lookup of a topic by its id, its label or one of its tags. Like `keys`, it imports neither NumPy nor PyArrow."""

from collections.abc import Iterable
from typing import Any

from photogist.search.keys import compute_search_key, list_inflections
from photogist.tags.normalization import compute_tag_key

type TopicRow = dict[str, Any]


class TopicNames:
    """An index of `topics`, most interesting first, and of those rows of `topic_tags` that belong to them.

    Where several topics share a name, a label precedes a tag, and a tag selects the topic in which it weighs most.
    """

    def __init__(self, topics: Iterable[TopicRow], topic_tags: Iterable[dict[str, Any]]) -> None:
        self._topics_by_id = {topic["topic_id"]: topic for topic in topics}
        topic_ids = self._topics_by_id.keys()
        tags = sorted(topic_tags, key=lambda row: (-row["weight"], row["topic_id"], row["tag"]))
        names = [(topic["label"], topic) for topic in self._topics_by_id.values()]
        names += [(row["tag"], self._topics_by_id[row["topic_id"]]) for row in tags if row["topic_id"] in topic_ids]
        self._topics_by_tag_key = {compute_tag_key(name): topic for name, topic in reversed(names)}
        self._topics_by_search_key = {compute_search_key(name): topic for name, topic in reversed(names)}
        self.names_by_key = {compute_search_key(name): name for name, _ in reversed(names)}

    def find_topic(self, name: str) -> TopicRow | None:
        """Return the topic of `name`. An exact match precedes one that differs in accents, and that one a plural."""
        if not (key := compute_search_key(name)):
            return self._topics_by_id.get(name)
        matches = (
            self._topics_by_id.get(name),
            self._topics_by_tag_key.get(compute_tag_key(name)),
            *map(self._topics_by_search_key.get, list_inflections(key)),
        )
        return next(filter(None, matches), None)
