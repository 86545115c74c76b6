"""Merging of rows that share an id, followed by the visibility and license filters."""

from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter

import msgspec

from photogist.settings.source import SourceSettings
from photogist.sources.attributes import merge_attributes
from photogist.sources.joins import reject_unmatched_flags
from photogist.sources.licenses import is_license_allowed
from photogist.sources.names import normalize_name
from photogist.sources.row_limits import limit_row_size
from photogist.sources.rows import PhotoRow, Redaction


def get_dedup_key(row: PhotoRow) -> str:
    """Return the key that groups `row` with its duplicates. A malformed row has no id, so its location is the key."""
    if (photo_id := row.photo_id) is None:
        return f"at {row.location}"
    if photo_id.endswith(".0") and photo_id[:-2].isdecimal():  # pandas writes integers so if their column has a null.
        photo_id = photo_id[:-2]
    return f"id {photo_id if photo_id.isascii() else normalize_name(photo_id)}"


def deduplicate_rows(groups: Iterable[Iterable[PhotoRow]], settings: SourceSettings) -> Iterator[PhotoRow]:
    """Yield one row per input row that is not joined. Reject all but at most one per group, regardless of order.

    Also yield an `UNMATCHED_FLAGS` row for each flagged joined row whose group has no photo.
    """
    for group in groups:
        yield from deduplicate_group(list(group), settings)


def deduplicate_group(rows: list[PhotoRow], settings: SourceSettings) -> list[PhotoRow]:
    """Return the result of `deduplicate_rows` for one group. It modifies `rows`."""
    if len(rows) > 1:
        # The values of a withheld photo are not cached, so they cannot decide which of its rows is the duplicate.
        rows.sort(key=attrgetter("location"))
        if not get_redaction(rows, settings):
            rows.sort(key=_get_precedence, reverse=True)
        rows = _merge_rows(rows)
    if rows[0].is_joined:
        return list(reject_unmatched_flags(rows, settings))
    _apply_publication_filters(rows[0], settings)
    return rows


def get_redaction(rows: Sequence[PhotoRow], settings: SourceSettings) -> Redaction:
    """Return why the photo of the group `rows` is withheld, if that holds for any order of precedence."""
    primary_rows, joined_rows = [row for row in rows if not row.is_joined], [row for row in rows if row.is_joined]
    if not primary_rows:
        return Redaction.WITHHELD
    if primary_rows[0].photo_id is None:
        return Redaction.NONE
    flags = [flag for row in rows for flag in row.visibility_flags + (() if joined_rows else row.unlisted_flags)]
    if any(reason not in settings.admit for reason, _ in flags):
        return Redaction.WITHHELD
    if settings.licenses:
        licenses = {row.license for row in joined_rows} - {None} or {row.license for row in primary_rows} - {None}
        if len(licenses) <= 1 and not is_license_allowed(next(iter(licenses), None), settings.licenses):
            return Redaction.LICENSE
    return Redaction.NONE


def _merge_rows(rows: list[PhotoRow]) -> list[PhotoRow]:
    """Return the merged photo, followed by a `duplicate` row for each other row of the primary source.

    `rows` are in order of precedence. Return them if all of them are joined.
    """
    primary_rows, joined_rows = [row for row in rows if not row.is_joined], [row for row in rows if row.is_joined]
    if not primary_rows:
        return rows
    photo = primary_rows[0]
    _merge_fields(photo, joined_rows + primary_rows)
    # The union supports tables with one row per tag. Older rows are excluded, because they can contain removed tags.
    latest_rows = [row for row in primary_rows if row.updated_at == photo.updated_at]
    photo.tags = list(dict.fromkeys(tag for row in latest_rows + joined_rows for tag in row.tags))
    photo.visibility_flags = tuple(sorted({flag for row in rows for flag in row.visibility_flags}))
    if joined_rows:
        photo.unlisted_flags = ()
    photo = limit_row_size(photo)
    detail = f"Merged into {photo.location}"
    duplicate = PhotoRow("", photo.photo_id, owner=photo.owner, reason="duplicate", detail=detail)
    return [photo, *(msgspec.structs.replace(duplicate, location=row.location) for row in primary_rows[1:])]


def _merge_fields(photo: PhotoRow, rows: list[PhotoRow]) -> None:
    """Set each field of `photo` to its first non-null value in `rows`. Take paired fields from the same row."""
    if image_row := next((row for row in rows if row.path is not None and not row.reason), None):
        photo.path, photo.fingerprint = image_row.path, image_row.fingerprint
    if geotagged_row := next((row for row in rows if row.location_key is not None), None):
        photo.location_key = geotagged_row.location_key
        photo.latitude, photo.longitude = geotagged_row.latitude, geotagged_row.longitude
    photo.owner = _get_first_non_null([row.owner for row in rows])
    photo.license = _get_first_non_null([row.license for row in rows])
    photo.source_url = _get_first_non_null([row.source_url for row in rows])
    photo.faves = _get_first_non_null([row.faves for row in rows])
    photo.views = _get_first_non_null([row.views for row in rows])
    photo.rating = _get_first_non_null([row.rating for row in rows])
    photo.date_taken = _get_first_non_null([row.date_taken for row in rows])
    photo.context = _get_first_non_null([row.context for row in rows])
    photo.embedding = _get_first_non_null([row.embedding for row in rows])
    photo.image_url = _get_first_non_null([row.image_url for row in rows])
    if any(row.attributes for row in rows):
        photo.attributes = merge_attributes([row.attributes for row in rows])


def _get_first_non_null[Value](values: list[Value | None]) -> Value | None:
    return next((value for value in values if value is not None), None)


def _get_precedence(row: PhotoRow) -> tuple[bool, float, bool, int, bytes, str]:
    """Return the sort key of `row`: not rejected, last updated, has an image, faves.

    The encoded content breaks ties, so that the order of the rows never does. `attributes` come last, so that a
    changed title changes no other value.
    """
    content = msgspec.msgpack.encode(msgspec.structs.replace(row, location="", fingerprint=None, attributes=None))
    return row.reason is None, row.updated_at, row.path is not None, row.faves or 0, content, row.attributes or ""


def _apply_publication_filters(photo: PhotoRow, settings: SourceSettings) -> None:
    """Apply `settings.admit` and `settings.licenses` to `photo`.

    A filter's reason replaces an image error, because a photo that must not be published is not a failure.
    """
    for reason, detail in (photo.visibility_flags + photo.unlisted_flags) if photo.photo_id is not None else ():
        if reason not in settings.admit:
            photo.reason, photo.detail = reason, detail
            break
    else:
        if settings.licenses and photo.photo_id and not is_license_allowed(photo.license, settings.licenses):
            photo.reason, photo.detail = "license", f"{photo.license or 'An unknown licence'} is not in source.licenses"
