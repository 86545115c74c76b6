"""Resolving the photos and topics that an edit names. A failure is a message, so that a command can report them all."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from photogist.lake.pending_topics import list_pending_topics
from photogist.lake.reader import Lake
from photogist.lake.topic_search import explain_unknown_topic, list_hidden_topics
from photogist.photo_ids import expand_id_forms
from photogist.search.keys import compute_search_key, list_inflections
from photogist.search.topic_names import TopicNames
from photogist.tags.normalization import compute_tag_key, normalize_tag

PHOTO_COLUMNS = ("photo_id", "path", "digest", "owner")
MAX_SPELLING_SAMPLE = 500  # Photos whose tags are searched for the spelling of a promoted tag.

type Row = dict[str, Any]


class TargetResolver:
    """Looks names up in `lake`, and collects in `problems` a sentence for each that fails."""

    def __init__(self, lake: Lake) -> None:
        self._lake = lake
        self.problems: list[str] = []

    def find_photos(self, names: Sequence[str]) -> list[Row]:
        """Return `PHOTO_COLUMNS` of the distinct photos whose id, or else whose path, is in `names`.

        A withdrawn photo gets the same message as an unknown one.
        """
        valid_names = [name for name in names if name and not re.search("[\0\ud800-\udfff]", name)]
        matches = self._match_column("photo_id", {name: expand_id_forms([name]) for name in valid_names})
        paths = {name: expand_id_forms([name, str(Path(name).absolute())]) for name in valid_names if not matches[name]}
        matches |= self._match_column("path", paths)
        photos = {}
        for name in dict.fromkeys(names):
            match matches.get(name, []):
                case []:
                    self.problems.append(f"No photo has the id or path {name!r}.")
                case [photo]:
                    photos[photo["photo_id"]] = photo
                case rows:
                    photo_ids = ", ".join(sorted(repr(row["photo_id"]) for row in rows))
                    self.problems.append(f"Several photos have the path {name!r}. Pass their ids: {photo_ids}.")
        return list(photos.values())

    def find_topic(self, name: str) -> Row | None:
        """Return the topic that `photogist show` finds for `name`. A hidden or pending topic is found too."""
        if not (topic := self._topic_names.find_topic(name)):
            self.problems.append(explain_unknown_topic(self._lake, name, self._topic_names))
        return topic

    def find_topic_or_tag(self, name: str) -> Row | None:
        """Return the topic of `name`, or else a row whose `topic_id` is the tag `name` as some photo spells it."""
        if name in self._lake.get_corrections().hidden:
            return {"topic_id": name, "kind": None}
        if topic := self._topic_names.find_topic(name):
            return topic
        tagged_ids = self._lake.create_search_engine(is_reused=False).find_tagged_ids(name, MAX_SPELLING_SAMPLE)
        keys = list_inflections(compute_search_key(name))
        photos = self._lake.rows("photos", ["tags"], photo_id=tagged_ids)
        tags = {normalize_tag(tag) for row in photos for tag in row["tags"] if tag and compute_search_key(tag) in keys}
        if not tags:
            self.problems.append(f"No topic has the name {name!r}, and no photo has that tag.")
            return None
        return {
            "topic_id": min(tags, key=lambda tag: (compute_tag_key(tag) != compute_tag_key(name), tag)),
            "kind": None,
        }

    @cached_property
    def _topic_names(self) -> TopicNames:
        topics = [*self._lake.topics(), *list_hidden_topics(self._lake), *list_pending_topics(self._lake)]
        return TopicNames(topics, self._lake.rows("topic_tags"))

    def _match_column(self, column: str, forms_by_name: dict[str, list[str]]) -> dict[str, list[Row]]:
        """Return, by name, the photos whose `column` is the first of the name's forms that any photo has."""
        values: Collection[str] = {form for forms in forms_by_name.values() for form in forms}
        rows_by_value = defaultdict(list)
        for row in self._lake.rows("photos", PHOTO_COLUMNS, **{column: values}) if values else ():
            rows_by_value[row[column]].append(row)
        return {name: next(filter(None, map(rows_by_value.get, forms)), []) for name, forms in forms_by_name.items()}
