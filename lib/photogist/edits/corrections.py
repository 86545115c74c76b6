"""What a sequence of edits amounts to. `photogist show` imports this, so it must not import NumPy or PyArrow."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from photogist.edits.records import Edit
from photogist.topic_constants import CORPUS_TOPIC

if TYPE_CHECKING:
    from photogist.settings import Settings
    from photogist.settings.topics import TopicSettings

type Copies = Mapping[str, Collection[str]]  # The ids of a photo's near-duplicates, by its id.


class PhotoEdit(NamedTuple):
    action: str
    topic_id: str | None
    photo_id: str


@dataclass(frozen=True)
class PhotoCorrections:
    """The corrections of one topic's photos, as ids. `pins` and `bans` can name photos outside the topic."""

    pins: tuple[str, ...] = ()  # In rank order.
    bans: frozenset[str] = frozenset()
    cover: str | None = None
    added: frozenset[str] = frozenset()  # Includes `cover`, and the pins that name this topic.
    removed: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Corrections:
    """The result of `fold_edits`. Topics are named by id, and in the settings also by any of their tags."""

    photo_edits: tuple[PhotoEdit, ...] = ()  # Oldest first.
    labels: Mapping[str, str] = field(default_factory=dict)
    merges: Mapping[str, str] = field(default_factory=dict)  # The final target of each merged topic.
    hidden: frozenset[str] = frozenset()
    promoted: tuple[str, ...] = ()  # In the order in which they are listed.
    approved: frozenset[str] = frozenset()

    def resolve_topic(self, topic_id: str) -> str:
        """Return the id of the topic that `topic_id` was merged into, or else `topic_id`."""
        return self.merges.get(topic_id, topic_id)

    def apply_topic_edits(self, settings: TopicSettings) -> TopicSettings:
        """Return `settings` with these corrections as its `merge`, `rename`, `ban` and `promote`."""
        merge: dict[str, tuple[str, ...]] = {}
        for source, target in self.merges.items():
            merge[target] = (*merge.get(target, ()), source)
        return msgspec.structs.replace(
            settings, merge=merge, rename=dict(self.labels), ban=tuple(sorted(self.hidden)), promote=self.promoted
        )

    def add_aliases(self, topic_ids_by_name: Mapping[str, str]) -> Corrections:
        """Return a copy in which the photo edits of each name apply to its topic, as when a synonym became the id."""
        merges = {source: topic_ids_by_name.get(target, target) for source, target in self.merges.items()}
        return replace(self, merges=merges | dict(topic_ids_by_name))

    def replace_photo_ids(self, new_ids: Mapping[str, str]) -> Corrections:
        """Return a copy with only the photo edits whose ids are keys of `new_ids`, and with its values as their ids."""
        edits = (
            edit._replace(photo_id=new_ids[edit.photo_id]) for edit in self.photo_edits if edit.photo_id in new_ids
        )
        return replace(self, photo_edits=tuple(edits))

    def get_photo_corrections(self, topic_id: str | None, copies: Copies | None = None) -> PhotoCorrections:
        """Return the corrections for `topic_id`, or with None those that apply to every topic.

        A ban extends to the photo's `copies`, except for one that was pinned or made the cover later.
        """
        indices = self._edit_indices.get(None, [])
        if topic_id is not None:
            indices = sorted(indices + self._edit_indices.get(topic_id, []))
        return _fold_photo_edits([self.photo_edits[index] for index in indices], topic_id, copies or {})

    def list_photo_ids(self, *actions: str) -> list[str]:
        """Return the distinct ids that the edits with one of `actions` name, or by default that any edit names."""
        return list(dict.fromkeys(edit.photo_id for edit in self.photo_edits if edit.action in actions or not actions))

    @property
    def edited_topic_ids(self) -> set[str]:
        """The topics whose photo corrections can differ from those that apply to every topic."""
        return {topic_id for topic_id in self._edit_indices if topic_id is not None}

    @cached_property
    def _edit_indices(self) -> dict[str | None, list[int]]:
        indices: dict[str | None, list[int]] = {}
        for index, edit in enumerate(self.photo_edits):
            indices.setdefault(edit.topic_id and self.resolve_topic(edit.topic_id), []).append(index)
        return indices


def fold_edits(edits: Iterable[Edit], settings: Settings | None = None) -> Corrections:
    """Return the corrections that `settings` and then `edits`, oldest first, amount to.

    Of two contradictory edits the later one applies, but no edit overrides `selection.ban` or `topics.ban`.
    """
    banned_ids = dict.fromkeys(settings.selection.ban if settings else ())
    photo_edits = [PhotoEdit("ban", None, photo_id) for photo_id in banned_ids]
    topic_edits: list[tuple[str, str, str]] = []
    if settings:
        topics = settings.topics
        photo_edits += [PhotoEdit("pin", None, photo_id) for photo_id in settings.selection.pin]
        topic_edits += [("merge", source, target) for target, sources in topics.merge.items() for source in sources]
        topic_edits += [("rename", name, label) for name, label in topics.rename.items()]
        topic_edits += [("promote", name, "") for name in topics.promote]
    for edit in edits:
        if edit.photo_id is None:
            topic_edits.append((edit.action, edit.topic_id or "", edit.value or ""))
        elif edit.action not in ("pin", "cover") or edit.photo_id not in banned_ids:
            topic_id = edit.topic_id or (CORPUS_TOPIC if edit.action == "cover" else None)
            photo_edits.append(PhotoEdit(edit.action, topic_id, edit.photo_id))
    topic_edits += [("hide", name, "") for name in (settings.topics.ban if settings else ())]
    return replace(_fold_topic_edits(topic_edits), photo_edits=tuple(photo_edits))


def _fold_topic_edits(edits: Iterable[tuple[str, str, str]]) -> Corrections:
    """Fold (action, topic id, value) triples. The target of a merge keeps its own label and visibility."""
    parents: dict[str, str] = {}
    labels: dict[str, str] = {}
    hidden, approved = set[str](), set[str]()
    promoted: list[str] = []

    def list_ancestors(topic_id: str) -> list[str]:
        return [topic_id, *list_ancestors(parents[topic_id])] if topic_id in parents else [topic_id]

    for action, topic_id, value in edits:
        root_id = list_ancestors(topic_id)[-1]
        if action == "merge" and topic_id != value:
            if topic_id in list_ancestors(value):  # This reverses an earlier merge.
                del parents[value]
            parents[topic_id] = value
            labels.pop(topic_id, None)
            hidden.discard(topic_id)
        elif action == "rename":
            labels[root_id] = value
        elif action == "hide":
            hidden.add(root_id)
        elif action == "promote":
            promoted.append(topic_id)
            hidden.discard(root_id)
        elif action == "approve":
            approved.add(topic_id)
    merges = {topic_id: list_ancestors(topic_id)[-1] for topic_id in parents}
    promoted_ids = dict.fromkeys(merges.get(topic_id, topic_id) for topic_id in promoted)
    return Corrections(
        labels=labels,
        merges=merges,
        hidden=frozenset(hidden),
        promoted=tuple(topic_id for topic_id in promoted_ids if topic_id not in hidden),
        approved=frozenset(merges.get(topic_id, topic_id) for topic_id in approved),
    )


def _fold_photo_edits(edits: Iterable[PhotoEdit], topic_id: str | None, copies: Copies) -> PhotoCorrections:
    """Fold `edits`, each of which names `topic_id` or applies to every topic."""
    pins: dict[str, bool] = {}  # Whether a pin names the topic, which adds the photo to it.
    ban_indices: dict[str, int] = {}
    choice_indices: dict[str, int] = {}  # Of the last pin or cover edit.
    added, removed, cover = set[str](), set[str](), None
    for index, (action, edit_topic_id, photo_id) in enumerate(edits):
        if action == "remove" and topic_id == CORPUS_TOPIC:  # It holds every photo.
            continue
        if action in ("ban", "remove"):
            pins.pop(photo_id, None)
            cover = None if cover == photo_id else cover
        if action == "ban":
            ban_indices[photo_id] = index
        elif action == "remove":
            added.discard(photo_id)
            removed.add(photo_id)
        elif action == "add":  # Without a topic, it only cancels the removals.
            removed.discard(photo_id)
            added.update([photo_id] if edit_topic_id else [])
        elif edit_topic_id or photo_id not in removed:
            removed.discard(photo_id)
            ban_indices.pop(photo_id, None)
            choice_indices[photo_id] = index
            if action == "cover":
                cover = photo_id
            else:
                pins[photo_id] = pins.get(photo_id, False) or edit_topic_id is not None
    bans = set(ban_indices)
    for photo_id, index in ban_indices.items():
        bans.update(copy_id for copy_id in copies.get(photo_id, ()) if choice_indices.get(copy_id, -1) < index)
    pins = {photo_id: is_added for photo_id, is_added in pins.items() if photo_id not in bans}
    cover = None if cover in bans else cover
    added.update(filter(pins.get, pins), [cover] if cover else [])
    return PhotoCorrections(tuple(pins), frozenset(bans), cover, frozenset(added), frozenset(removed))
