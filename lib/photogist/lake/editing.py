"""The API that makes, lists and undoes edits, for `photogist edit` and the explorer. It needs no JVM.

`lake` is a directory, a URI or an open `Lake`. A call stores all of its edits in one commit, or raises UsageError with
every invalid argument and stores none.
"""

import secrets
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec

from photogist.edits.corrections import fold_edits
from photogist.edits.records import PHOTO_ACTIONS, TOPIC_ACTIONS, Edit, PhotoAction, TopicAction
from photogist.errors import UsageError
from photogist.lake.derived_bans import delete_rows, list_direct_edits
from photogist.lake.directory import LakeDirectory
from photogist.lake.edit_log import EditRow, convert_to_edits, read_edit_rows, read_edits
from photogist.lake.edit_targets import TargetResolver
from photogist.lake.edit_writer import lock_edits, write_edit_rows
from photogist.lake.erasure import compute_digest, compute_unkeyed_digest, read_keys
from photogist.lake.pending_topics import list_pending_topics
from photogist.lake.reader import Lake, open_lake
from photogist.photo_ids import expand_id_forms
from photogist.settings import Settings
from photogist.storage.object_store import StoreError
from photogist.topic_constants import COMPUTED_KINDS

MAX_EDIT_COUNT = 20_000  # Every reader loads them all.
MAX_RECORDED_GROUP_SIZE = 200  # Of a banned photo and its copies, so that one ban cannot reach `MAX_EDIT_COUNT`.
MAX_LABEL_LENGTH = 100
_SUBJECT_COLUMNS = ("action", "topic_id", "photo_id", "value")

type LakeArgument = str | Path | Lake
type Names = str | int | Path | Iterable[str | int | Path]


def edit_photos(
    lake: LakeArgument, action: PhotoAction, photos: Names, topic: str | None = None, *, all_topics: bool = False
) -> list[Edit]:
    """Store `action` for each of `photos`, which are ids or paths, and return the new edits.

    It applies to `topic`, or with `all_topics` to every topic that holds the photo. Only `ban` has a default: all.
    """
    names = _list_names(photos, "photo")
    _check_photo_arguments(action, len(names), topic, all_topics)
    lake = _open_lake(lake)
    resolver = TargetResolver(lake)
    photo_rows, topic_row = resolver.find_photos(names), None if topic is None else resolver.find_topic(topic)
    if topic_row and topic_row["kind"] in COMPUTED_KINDS and action in ("add", "remove"):
        resolver.problems.append(f"`{action}` does not apply to {topic_row['topic_id']}. Use `pin` or `ban`.")
    if action in ("pin", "cover"):
        resolver.problems += _check_pickable(lake, photo_rows)
    _raise_problems(resolver.problems)
    topic_id, key = topic_row and topic_row["topic_id"], _find_key(lake)
    drafts = [
        {"action": action, "topic_id": topic_id, "photo_id": row["photo_id"], "owner_digest": _hash_owner(key, row)}
        for row in photo_rows
    ]
    return _append_edits(lake.uri, drafts, key)


def edit_topics(lake: LakeArgument, action: TopicAction, topics: Names, value: str | None = None) -> list[Edit]:
    """Store `action` for each of `topics`, and return the new edits.

    `value` is the label of `rename`, or the topic that `merge` adds `topics` to. `promote` also takes any tag.
    """
    names = _list_names(topics, "topic")
    _check_topic_arguments(action, len(names), value)
    lake = _open_lake(lake)
    resolver = TargetResolver(lake)
    topic_rows = list(
        filter(None, map(resolver.find_topic_or_tag if action == "promote" else resolver.find_topic, names))
    )
    topic_ids = list(dict.fromkeys(row["topic_id"] for row in topic_rows))
    if action == "merge" and (target := resolver.find_topic(value or "")):
        topic_rows.append(target)
        if (value := target["topic_id"]) in topic_ids:
            resolver.problems.append(f"The topic {value!r} cannot be merged into itself.")
    if action != "rename":
        computed_ids = (row["topic_id"] for row in topic_rows if row["kind"] in COMPUTED_KINDS)
        resolver.problems += [f"`{action}` does not apply to {topic_id}." for topic_id in computed_ids]
    _raise_problems(resolver.problems)
    value = value.strip() if value and action == "rename" else value
    return _append_edits(lake.uri, [{"action": action, "topic_id": key, "value": value} for key in topic_ids])


def list_edits(lake: LakeArgument) -> list[Edit]:
    """Return the edits, oldest first. `photo_id` is None if the build lacks that photo, as after a withdrawal."""
    lake = _open_lake(lake)
    return _redact_edits(lake, list_direct_edits(read_edit_rows(LakeDirectory(lake.uri))))


def list_unreviewed_topics(lake: LakeArgument) -> list[dict[str, Any]]:
    """Return the topics that `topics.require_approval` withholds and that no edit has decided on, largest first."""
    lake = _open_lake(lake)
    corrections = fold_edits(read_edits(LakeDirectory(lake.uri)))
    reviewed_ids = corrections.approved.union(corrections.hidden, corrections.merges, corrections.promoted)
    return [topic for topic in list_pending_topics(lake) if topic["topic_id"] not in reviewed_ids]


def undo_edits(lake: LakeArgument, edit_ids: Names | None = None) -> list[Edit]:
    """Delete the edits `edit_ids`, by default those of the latest command, and return them as `list_edits` would."""
    lake = _open_lake(lake)
    requested_ids = None if edit_ids is None else _list_names(edit_ids, "edit")
    _select_edits(read_edit_rows(LakeDirectory(lake.uri)), requested_ids)  # Raises before the lock file is created.
    with lock_edits(lake.uri) as directory:
        rows = read_edit_rows(directory)
        undone_rows = _select_edits(rows, requested_ids)
        undone_ids = {row["edit_id"] for row in undone_rows}
        undone_edits = _redact_edits(open_lake(lake.uri), list_direct_edits(undone_rows))
        write_edit_rows(directory, delete_rows(rows, undone_ids))
    return undone_edits


def _append_edits(lake_uri: str, drafts: Sequence[EditRow], key: str | None = None) -> list[Edit]:
    """Commit `drafts`, which are rows without an id and a time. Each replaces any earlier edit that equals it.

    `key` is for the owner digests of derived bans.
    """
    with lock_edits(lake_uri) as directory:
        # A `forget` that began after the arguments were resolved may already have erased its photos' edits.
        photo_ids = [draft["photo_id"] for draft in drafts if "photo_id" in draft]
        lake = open_lake(lake_uri) if photo_ids else None
        visible_ids = _filter_visible_ids(lake, photo_ids) if lake else set()
        _raise_problems([f"No photo has the id or path {name!r}." for name in photo_ids if name not in visible_ids])

        rows, created_at = read_edit_rows(directory), datetime.now(UTC)
        if rows:  # The previous writer's clock may be ahead.
            created_at = max(created_at, rows[-1]["created_at"].astimezone(UTC) + timedelta(microseconds=1))
        edit_ids = sorted(_create_edit_id() for _ in drafts)  # Sorted, since they order the edits of one command.
        new_rows = [
            dict.fromkeys(_SUBJECT_COLUMNS) | draft | {"edit_id": edit_id, "created_at": created_at}
            for edit_id, draft in zip(edit_ids, drafts, strict=True)
        ]
        get_subject = itemgetter(*_SUBJECT_COLUMNS)
        new_subjects = set(map(get_subject, new_rows))
        rows = delete_rows(rows, {row["edit_id"] for row in rows if get_subject(row) in new_subjects})
        rows += new_rows
        if lake and (bans := [row for row in new_rows if row["action"] == "ban"]):
            rows += _derive_bans(lake, bans, key)
        if len(rows) > MAX_EDIT_COUNT:
            _raise_problems([f"A lake holds at most {MAX_EDIT_COUNT:,} edits, not {len(rows):,}. Undo some first."])
        write_edit_rows(directory, rows)
    return convert_to_edits(new_rows)


def _derive_bans(lake: Lake, bans: Sequence[EditRow], key: str | None) -> Iterator[EditRow]:
    """Yield one row for each near-duplicate of the photos of `bans` that is not among them; see `derived_bans`."""
    groups, banned_ids = lake.get_duplicate_groups(), {ban["photo_id"] for ban in bans}
    parents = {copy_id: ban for ban in bans for copy_id in groups.get(ban["photo_id"], [])[:MAX_RECORDED_GROUP_SIZE]}
    copy_ids = parents.keys() - banned_ids
    for copy in lake.rows("photos", ["photo_id", "owner"], photo_id=copy_ids) if copy_ids else ():
        parent = parents[copy["photo_id"]]
        identity = {"edit_id": _create_edit_id(), "photo_id": copy["photo_id"], "owner_digest": _hash_owner(key, copy)}
        yield parent | identity | {"value": parent["edit_id"]}


def _create_edit_id() -> str:
    return secrets.token_hex(6)


def _select_edits(rows: list[EditRow], edit_ids: Sequence[str] | None) -> list[EditRow]:
    if edit_ids is None:
        _raise_problems([] if rows else ["The lake has no edit to undo."])
        return [row for row in rows if row["created_at"] == rows[-1]["created_at"]]
    stored_ids, requested_ids = {row["edit_id"] for row in rows}, set(edit_ids)
    _raise_problems([f"No edit has the id {edit_id!r}." for edit_id in edit_ids if edit_id not in stored_ids])
    return [row for row in rows if row["edit_id"] in requested_ids]


def _redact_edits(lake: Lake, edits: Sequence[Edit]) -> list[Edit]:
    visible_ids = _filter_visible_ids(lake, {edit.photo_id for edit in edits if edit.photo_id})
    return [edit if edit.photo_id in visible_ids else msgspec.structs.replace(edit, photo_id=None) for edit in edits]


def _filter_visible_ids(lake: Lake, photo_ids: Iterable[str]) -> set[str]:
    return {row["photo_id"] for row in lake.rows("photos", ["photo_id"], photo_id=set(photo_ids))}


def _check_photo_arguments(action: str, photo_count: int, topic: str | None, all_topics: bool) -> None:
    _check_action(action, PHOTO_ACTIONS)
    allows_all_topics = action in ("pin", "ban", "remove")
    if all_topics and topic is not None:
        raise UsageError("Pass either --topic or --all-topics.")
    if topic is None and action != "ban" and not (all_topics and allows_all_topics):
        alternative = ", or --all-topics for every topic that holds the photo" * allows_all_topics
        raise UsageError(f"`{action}` needs --topic TOPIC{alternative}.")
    if action == "cover" and photo_count > 1:
        raise UsageError(f"`cover` takes one photo, not {photo_count}.")


def _check_topic_arguments(action: str, topic_count: int, value: str | None) -> None:
    _check_action(action, TOPIC_ACTIONS)
    if (value is None) == (action in ("rename", "merge")):
        raise UsageError(f"`{action}` {'needs a' if value is None else 'takes no'} value.")
    if action == "rename" and value is not None:
        if topic_count > 1:
            raise UsageError(f"`rename` takes one topic, not {topic_count}.")
        has_control_characters = any(unicodedata.category(character) in ("Cc", "Cs") for character in value)
        if has_control_characters or not 0 < len(value.strip()) <= MAX_LABEL_LENGTH:
            raise UsageError(f"A label has 1 to {MAX_LABEL_LENGTH} characters and no control character: {value!r}.")


def _check_action(action: str, valid_actions: Sequence[str]) -> None:
    if action not in valid_actions:
        raise UsageError(f"There is no action {action!r} here. Choose from {', '.join(valid_actions)}.")


def _check_pickable(lake: Lake, photos: Sequence[dict[str, Any]]) -> Iterator[str]:
    """Yield a sentence for each of `photos` that no build would pick."""
    banned_ids = set(expand_id_forms(msgspec.json.decode(lake.build.settings, type=Settings).selection.ban))
    for photo in photos:
        if photo["photo_id"] in banned_ids:
            yield f"The photo {photo['photo_id']!r} is in selection.ban, which no edit overrides."
        elif not (photo["path"] or photo["digest"]):
            yield f"The photo {photo['photo_id']!r} has no image."


def _find_key(lake: Lake) -> str | None:
    """Return the lake's key. A lake of format 1 has none, and an editor may lack the permission to read it."""
    try:
        return next(iter(read_keys(LakeDirectory(lake.uri))), None)
    except PermissionError, StoreError:
        return None


def _hash_owner(key: str | None, photo: dict[str, Any]) -> str | None:
    if photo["owner"] is None:
        return None
    return compute_digest(key, "owner", photo["owner"]) if key else compute_unkeyed_digest("owner", photo["owner"])


def _list_names(names: Names, noun: str) -> list[str]:
    name_list = list(map(str, [names] if isinstance(names, str | int | Path) else names))
    if not 0 < len(name_list) <= MAX_EDIT_COUNT:
        raise UsageError(f"Name from 1 to {MAX_EDIT_COUNT:,} {noun}s, not {len(name_list):,}.")
    return name_list


def _open_lake(lake: LakeArgument) -> Lake:
    return lake if isinstance(lake, Lake) else open_lake(lake)


def _raise_problems(problems: Sequence[str]) -> None:
    if problems:
        raise UsageError("\n".join([*problems, "Nothing was changed."]))
