"""A topic's picks with the edits applied. Edits that the build has applied change nothing."""

import cmath
from collections.abc import Sequence
from typing import Any

from photogist.edits.corrections import PhotoCorrections
from photogist.edits.records import PINNED_REASON
from photogist.lake.build_tables import BuildTables
from photogist.lake.edit_overlay import EditOverlay, get_excluded_ids

# A pin that was no pick lies on a spiral around the pick that represents it, or else around the disk's center.
PIN_OFFSET_RADIUS, GOLDEN_ANGLE = 0.12, 2.39996

type Row = dict[str, Any]


def correct_picks(overlay: EditOverlay, topic_id: str, picks: list[Row]) -> list[Row]:
    """Return `picks`, which are in rank order, with the pins first and without banned and removed photos.

    A pin that was no pick replaces its near-duplicates. If any pick moves, all are ranked again from 1.
    """
    if topic_id in overlay.corrections.hidden:
        return []
    corrections, picks_by_id = overlay.get_photo_corrections(topic_id), {pick["photo_id"]: pick for pick in picks}
    new_picks = _create_picks(overlay.tables, topic_id, corrections, picks)
    picks_by_id |= new_picks
    pin_ids = dict.fromkeys(filter(picks_by_id.__contains__, corrections.pins))
    built_pin_ids = [pick["photo_id"] for pick in picks if pick["reason"] == PINNED_REASON]
    if list(pin_ids) == list(filter(pin_ids.__contains__, built_pin_ids)):
        pin_ids = {}  # The build has ranked them, possibly after pins that name the topic by a former id.
    replaced_ids = (copy_id for photo_id in new_picks for copy_id in overlay.copies.get(photo_id, ()))
    excluded_ids = get_excluded_ids(topic_id, corrections).union(pin_ids, replaced_ids)
    result = [picks_by_id[photo_id] | {"reason": PINNED_REASON} for photo_id in pin_ids]
    result += [pick for pick in picks if pick["photo_id"] not in excluded_ids]
    if [pick["photo_id"] for pick in result] != [pick["photo_id"] for pick in picks]:
        result = [pick | {"rank": rank} for rank, pick in enumerate(result, 1)]
    if label := overlay.corrections.labels.get(topic_id):
        result = [pick | {"label": label} for pick in result]
    return result


def _create_picks(
    tables: BuildTables, topic_id: str, corrections: PhotoCorrections, picks: Sequence[Row]
) -> dict[str, Row]:
    """Return a row of `representatives`, by photo id, for each pin of the topic that is not in `picks`.

    Its scores are null, because only a build computes them.
    """
    photo_ids = set(corrections.pins).difference(pick["photo_id"] for pick in picks)
    if unconfirmed_ids := photo_ids - corrections.added:  # A pin for every topic applies to those that hold the photo.
        members = tables.read_rows("memberships", ["photo_id"], topic_id=topic_id, photo_id=unconfirmed_ids)
        photo_ids -= unconfirmed_ids.difference(row["photo_id"] for row in members)
    if not photo_ids or not (topics := tables.read_rows("topics", ["topic_id", "label"], topic_id=topic_id)):
        return {}
    column_names, picks_by_rank = tables.list_column_names("representatives"), {pick["rank"]: pick for pick in picks}
    candidate_columns = ["photo_id", "cluster_id", "shown_by"]
    candidate_rows = tables.read_rows("candidates", candidate_columns, topic_id=topic_id, photo_id=photo_ids)
    candidates = {row["photo_id"]: row for row in candidate_rows}
    new_picks = {}
    for index, photo in enumerate(_read_photos(tables, photo_ids)):
        candidate = candidates.get(photo["photo_id"], {})
        x, y = _compute_position(picks_by_rank.get(candidate.get("shown_by"), {}), index)
        values = photo | candidate | topics[0] | {"stands_for": 1, "x": x, "y": y}
        new_picks[photo["photo_id"]] = {name: values.get(name) for name in column_names}
    return new_picks


def _read_photos(tables: BuildTables, photo_ids: set[str]) -> list[Row]:
    """Return the rows of those `photo_ids` that have an image, in order of id, each with its `width` and `height`."""
    photos = [row for row in tables.read_rows("photos", None, photo_id=photo_ids) if row["path"] or row["digest"]]
    feature_rows = tables.read_rows("features", ["photo_id", "digest", "width", "height"], photo_id=photo_ids)
    sizes = {(row["photo_id"], row["digest"]): row for row in feature_rows}
    photos.sort(key=lambda photo: photo["photo_id"])
    return [photo | sizes.get((photo["photo_id"], photo["digest"]), {}) for photo in photos]


def _compute_position(nearest_pick: Row, index: int) -> tuple[float, float]:
    """Return the point `index` of a spiral around `nearest_pick`. A Möbius translation keeps it inside the disk."""
    center = complex(nearest_pick.get("x") or 0, nearest_pick.get("y") or 0)
    offset = cmath.tanh(PIN_OFFSET_RADIUS * (index + 1) ** 0.5) * cmath.exp(1j * GOLDEN_ANGLE * index)
    point = (center + offset) / (1 + center.conjugate() * offset)
    return point.real, point.imag
