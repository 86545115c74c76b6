"""The topics with the edits applied. Edits that the build has applied change nothing."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from operator import itemgetter
from typing import Any

from photogist.lake.edit_overlay import EditOverlay, get_excluded_ids
from photogist.lake.scan import ColumnFilter

REPLACEMENT_RANKS = range(1, 25)  # The cover candidates, and then the picks, from which a cover is replaced.

type Row = dict[str, Any]


def correct_topics(overlay: EditOverlay, topics: list[Row]) -> list[Row]:
    """Return `topics`, most interesting first, without the hidden ones and with their current labels and covers."""
    corrections = overlay.corrections
    topics = [topic for topic in topics if topic["topic_id"] not in corrections.hidden]
    cover_ids = _assign_covers(overlay, topics) if corrections.photo_edits else {}
    return [
        topic
        | {
            "label": corrections.labels.get(topic["topic_id"], topic["label"]),
            "cover_photo_id": cover_ids.get(topic["topic_id"], topic["cover_photo_id"]),
        }
        for topic in topics
    ]


def _assign_covers(overlay: EditOverlay, topics: Sequence[Row]) -> dict[str, str | None]:
    """Return the covers that edits set, and a replacement for each that is banned, removed or taken by such an edit."""
    chosen_ids = _find_chosen_covers(overlay, {topic["topic_id"] for topic in topics})
    cover_ids: dict[str, str | None] = dict(chosen_ids)
    used_ids, uncovered_topic_ids = set(chosen_ids.values()), []
    for topic in topics:
        topic_id, cover_id = topic["topic_id"], topic["cover_photo_id"]
        if cover_id and topic_id not in cover_ids:
            if cover_id in used_ids or not _filter_allowed_ids(overlay, topic_id, [cover_id]):
                uncovered_topic_ids.append(topic_id)
            else:
                used_ids.add(cover_id)
    replacement_ids = _read_replacements(overlay, uncovered_topic_ids) if uncovered_topic_ids else {}
    for topic_id in uncovered_topic_ids:
        allowed_ids = _filter_allowed_ids(overlay, topic_id, replacement_ids.get(topic_id, []))
        unused_ids = (
            photo_id for photo_id in allowed_ids if used_ids.isdisjoint(overlay.copies.get(photo_id, [photo_id]))
        )
        if cover_id := cover_ids.setdefault(topic_id, next(unused_ids, None)):
            used_ids.add(cover_id)
    return cover_ids


def _find_chosen_covers(overlay: EditOverlay, topic_ids: Collection[str]) -> dict[str, str]:
    """Return the cover that an edit sets for each of `topic_ids`, unless the build lacks it or it is withdrawn."""
    ids_by_topic = defaultdict(set)
    for edit in overlay.corrections.photo_edits:
        if edit.action == "cover" and edit.topic_id:
            ids_by_topic[overlay.corrections.resolve_topic(edit.topic_id)].add(edit.photo_id)
    cover_ids = {
        topic_id: cover_id
        for topic_id, photo_ids in ids_by_topic.items()
        if topic_id in topic_ids and (cover_id := overlay.get_photo_corrections(topic_id, photo_ids).cover)
    }
    rows = overlay.tables.read_rows("photos", ["photo_id"], photo_id={*cover_ids.values()}) if cover_ids else []
    visible_ids = {row["photo_id"] for row in rows}
    return {topic_id: cover_id for topic_id, cover_id in cover_ids.items() if cover_id in visible_ids}


def _read_replacements(overlay: EditOverlay, topic_ids: Sequence[str]) -> dict[str, list[str]]:
    """Return the ids of the possible covers of each of `topic_ids`, best first."""
    photo_ids = defaultdict(list)
    for table_name, rank_column in (("candidates", "cover_rank"), ("representatives", "rank")):
        where: dict[str, ColumnFilter] = {"topic_id": topic_ids, rank_column: REPLACEMENT_RANKS}
        rows = overlay.tables.read_rows(table_name, ["topic_id", "photo_id", rank_column], **where)
        for row in sorted(rows, key=itemgetter(rank_column)):
            photo_ids[row["topic_id"]].append(row["photo_id"])
    return photo_ids


def _filter_allowed_ids(overlay: EditOverlay, topic_id: str, photo_ids: Sequence[str]) -> list[str]:
    excluded_ids = get_excluded_ids(topic_id, overlay.get_photo_corrections(topic_id, photo_ids))
    return [photo_id for photo_id in photo_ids if photo_id not in excluded_ids]
