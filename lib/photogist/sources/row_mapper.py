"""Mapping of table records to photo rows, shared by all table formats."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from photogist.settings.source import SourceSettings
from photogist.sources import parsers
from photogist.sources.attributes import encode_attributes
from photogist.sources.columns import ATTRIBUTE_PREFIX, FLAG_FIELDS, VISIBILITY_FLAGS, ColumnMapping
from photogist.sources.inference import WINDOWS_PATH_PATTERN, ParseOptions
from photogist.sources.parsers import parse_text
from photogist.sources.row_limits import MAX_CELL_LENGTH
from photogist.sources.rows import UNREAD_FLAGS, PhotoRow
from photogist.sources.tasks import Task
from photogist.storage import filesystem

SAMPLE_ROW_COUNT = 2000
# A relative path with a suffix, which neither parsing nor normalization changes.
_PLAIN_PATH_PATTERN = re.compile(r"(?:\w[\w.@ -]*+/)*+\w[\w@ -]*+\.\w++")
_MEASURED_FIELDS = ("faves", "views", "rating", "date_taken", "latitude", "longitude")
_UNIT_PATTERN = re.compile(
    r"[(\[]?(count|number|integer|int|n|#|stars|[01]-5|°[ne]?|(decimal.)?deg(rees?)?(.north|.east)?|date(time)?|utc"
    r"|iso.?8601|[dmy]{2,4}[-/.][dmy]{2,3}[-/.][dmy]{2,4}.*?)[)\]]?",
    re.IGNORECASE,
)
_TYPE_PATTERN = re.compile(r"[(\[]?(-+|units?|text|string|id|path|url|number|integer|int)[)\]]?", re.IGNORECASE)
_UNITS_DETAIL = "A row of units"
_TOTALS_LABELS = frozenset({"total", "total:", "totals", "grand total", "sum"})


class Record(NamedTuple):
    location: str
    cells: dict[str, Any]  # Keyed by header.
    image_path: str | None = None  # The path of an image that is stored in the source's own files.
    rejection: tuple[str, str] | None = None  # The reason and the detail.
    is_archived: bool = False  # If true, path cells are not followed, because they can lead outside the archive.
    unread_headers: Sequence[str] = ()  # The headers of a rejected record whose cells could not be read.


type RecordReader = Task[Iterable[Record]]


@dataclass(frozen=True)
class RowMapper:
    columns: ColumnMapping
    options: ParseOptions
    settings: SourceSettings
    directory: str
    path_prefix: str  # What `resolve_location` prepends to a plain relative path.
    permission_headers: Mapping[str, str]  # By field, the sampled columns for which a blank cell withholds a photo.

    def map_records(self, reader: Callable[[], Iterable[Record]]) -> Iterator[PhotoRow]:
        headers: tuple[str, ...] | None = None
        for record in reader():
            if not (cells := record.cells):
                yield self._create_unread_row(record)
                continue
            if tuple(cells) != headers:  # JSON records can have different keys.
                headers = tuple(cells)
                matches = self.columns.match_headers(headers)
                fields = [(field, header) for field, header in matches if field not in VISIBILITY_FLAGS]
                flags = [(field, header) for field, header in matches if field in VISIBILITY_FLAGS]
                yield from self._reject_late_permissions(record.location, flags)
                present_fields = dict(flags)
                flags += [match for match in self.permission_headers.items() if match[0] not in present_fields]
            row = self._create_row(record, {field: cells[header] for field, header in fields})
            for field, header in flags if row.detail != _UNITS_DETAIL else ():
                cell, flag = cells.get(header), VISIBILITY_FLAGS[field]
                text = str(cell) if isinstance(cell, (list, dict)) else parse_text(cell)
                if text is None:
                    if field in self.permission_headers and row.reason != "not_a_photo":
                        row.visibility_flags += ((flag.reason, f"{header[:100]} is blank"),)
                elif flag.is_triggered_by(text):
                    row.visibility_flags += ((flag.reason, f"{header[:100]} is {text[:100]}"),)
            yield row

    def _reject_late_permissions(self, location: str, flags: Sequence[tuple[str, str]]) -> Iterator[PhotoRow]:
        """Yield an `UNREAD_FLAGS` row if `flags` has a permission that the sampled rows were published without."""
        for field, header in flags:
            if field not in self.permission_headers and is_permission(field, self.settings):
                detail = (
                    f"{location} has the visibility flag {header[:100]}, which the first {SAMPLE_ROW_COUNT:,} rows "
                    "lack. Add it to them, or set source.admit_blank_flags=true to publish the rows without it."
                )
                yield PhotoRow(location, reason=UNREAD_FLAGS, detail=detail)

    def _create_unread_row(self, record: Record) -> PhotoRow:
        """Create the row of a record without cells. It has no id, and is flagged if it can have had a flag."""
        row = PhotoRow(record.location)
        row.reason, row.detail = record.rejection or (None, None)
        if not FLAG_FIELDS.isdisjoint(dict(self.columns.match_headers(record.unread_headers))):
            row.visibility_flags = (("private", "Its visibility flags were not read"),)
        return row

    def _create_row(self, record: Record, cells: dict[str, Any]) -> PhotoRow:
        """Create the row of `record` from `cells`, which is keyed by field."""
        row = PhotoRow(record.location)
        if record.rejection:
            row.reason, row.detail = record.rejection
        get_cell, options = cells.get, self.options
        row.path, path_id = record.image_path, get_cell("path")
        if "url" in cells:
            row.image_url = parse_text(cells["url"])
        if "image" not in cells and type(path_id) is str and _PLAIN_PATH_PATTERN.fullmatch(path_id):
            row.path = row.path or (None if record.is_archived else self.path_prefix + path_id)
        else:
            path_id = self._apply_path_cells(row, cells, record.is_archived)
        row.photo_id = (
            parse_text(get_cell("id")) or path_id or row.image_url or record.location.removeprefix(f"{self.directory}/")
        )
        if "rating" in cells and options.has_star_ratings:
            apply_rating(row, cells["rating"])
        if is_too_long(get_cell("tags")) or ("embedding" in cells and is_too_long(cells["embedding"])):
            row.path, row.owner, row.reason = None, parse_text(get_cell("owner")), "too_large"
            row.detail = f"The tags or the embedding exceed the limit of {MAX_CELL_LENGTH:,} characters or items"
            return row
        row.tags = parsers.parse_tags(get_cell("tags"), self.settings.tag_separator, options.has_multiword_tags)
        # These tests are faster than calls with None.
        if "owner" in cells:
            row.owner = parse_text(cells["owner"])
        if "license" in cells:
            row.license = parse_text(cells["license"])
        if "source_url" in cells:
            row.source_url = parse_text(cells["source_url"])
        if "context" in cells:
            row.context = parse_text(cells["context"])
        if names := self.columns.attribute_names:
            row.attributes = encode_attributes({name: get_cell(ATTRIBUTE_PREFIX + name) for name in names})
        if "faves" in cells:
            row.faves = parsers.parse_count(cells["faves"], options.has_decimal_counts)
        if "views" in cells:
            row.views = parsers.parse_count(cells["views"], options.has_decimal_counts)
        if "date_taken" in cells:
            row.date_taken = parsers.parse_timestamp(cells["date_taken"], options.is_day_first)
        if "latitude" in cells:
            row.latitude, row.longitude = parsers.parse_coordinates(get_cell("latitude"), get_cell("longitude"))
        if "embedding" in cells:
            row.embedding = parsers.parse_embedding(cells["embedding"])
        if ("etag" in cells or "modified" in cells) and row.path and not record.image_path:
            row.fingerprint = self._parse_fingerprint(cells)
        if row.photo_id.lower() in _TOTALS_LABELS and not record.image_path and is_totals_row(cells):
            row.path, row.reason, row.detail = None, "not_a_photo", "A spreadsheet's row of totals"
        elif not (row.faves or row.date_taken or record.image_path) and _is_units_row(cells):
            return PhotoRow(record.location, reason="not_a_photo", detail=_UNITS_DETAIL)
        return row

    def _apply_path_cells(self, row: PhotoRow, cells: Mapping[str, Any], is_archived: bool) -> str | None:
        """Set the path or URL of `row` from `cells`, and return the path that can be its id."""
        listed_path, image_cell_path = _parse_path_cell(cells.get("path")), _parse_path_cell(cells.get("image"))
        for path in filter(None, (listed_path, image_cell_path)):
            if path.lower().startswith(("http://", "https://")):
                row.image_url = path
            elif not row.path and not is_archived:
                row.path = self._resolve_path(path)
        # Hugging Face's `image.path` is not unique, so it cannot be the id.
        return listed_path or (None if isinstance(cells.get("image"), dict) else image_cell_path)

    def _parse_fingerprint(self, cells: Mapping[str, Any]) -> str | None:
        """Return the fingerprint in `cells`. A size and a time in UTC give the one that a request to S3 would."""
        if etag := parse_text(cells.get("etag")):
            return etag
        size = parsers.parse_count(cells.get("size"))
        modified = parsers.parse_timestamp(cells.get("modified"), self.options.is_day_first)
        if size is None or modified is None:
            return None
        seconds = int(datetime.fromisoformat(modified).replace(tzinfo=UTC).timestamp())
        return filesystem.FileStatus(False, size, seconds * 10**9).fingerprint

    def _resolve_path(self, path: str) -> str:
        if self.options.windows_prefix:
            path = path.removeprefix(self.options.windows_prefix)
        if WINDOWS_PATH_PATTERN.match(path):
            return path
        return filesystem.resolve_location(path, self.options.base_directory)


def apply_rating(row: PhotoRow, value: Any) -> None:
    """Set `row.rating` from `value` on the XMP scale: 1 to 5 stars, 0 for unrated, and -1 for rejected."""
    rating = parsers.parse_number(value)
    row.rating = round(rating) if rating is not None and 1 <= rating <= 5 else None
    if rating == -1:
        row.visibility_flags += (("rejected", "Its rating is -1"),)


def is_totals_row(cells: Mapping[str, Any]) -> bool:
    """Return whether `cells`, keyed by field, has no tags and a label such as `Total` as its only id or path."""
    labels = [text.lower() for field in ("id", "path", "image") if (text := parse_text(cells.get(field)))]
    return len(labels) == 1 and labels[0] in _TOTALS_LABELS and not parsers.parse_tags(cells.get("tags"))


def _is_units_row(cells: Mapping[str, Any]) -> bool:
    """Return whether `cells`, keyed by field, names a unit for each number and date, and identifies no photo."""
    units = [text for field in _MEASURED_FIELDS if field in cells and (text := parse_text(cells[field]))]
    if not units or not all(map(_UNIT_PATTERN.fullmatch, units)):
        return False
    labels = (parse_text(cells.get(field)) for field in ("id", "path", "image", "url"))
    return all(_TYPE_PATTERN.fullmatch(label) for label in labels if label)


def is_permission(field: str, settings: SourceSettings) -> bool:
    """Return whether a photo is withheld unless it has a value for `field`."""
    flag = VISIBILITY_FLAGS.get(field)
    return bool(flag and flag.is_required and flag.reason not in settings.admit and not settings.admit_blank_flags)


def is_too_long(cell: Any) -> bool:
    return isinstance(cell, (str, list)) and len(cell) > MAX_CELL_LENGTH


def _parse_path_cell(cell: Any) -> str | None:
    if cell is None:
        return None
    path = cell.get("path") if isinstance(cell, dict) else cell
    if not isinstance(path, str) or not (path := parse_text(path)):
        return None
    return path.replace("\\", "/").removeprefix("./")
