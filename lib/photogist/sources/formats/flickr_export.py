"""Reader for a Flickr account export, zipped or extracted: one JSON record and one media file per photo."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from photogist.errors import UsageError
from photogist.images.formats import IMAGE_SUFFIXES, VIDEO_SUFFIXES, ImageError, translate_decoder_errors
from photogist.images.loader import format_resized_path, format_zip_path, read_image_bytes
from photogist.settings.source import SourceSettings
from photogist.sources import listing, parsers
from photogist.sources.attributes import extract_attributes, list_scalar_headers
from photogist.sources.file_patterns import FLICKR_RECORD_PATTERN
from photogist.sources.flickr import extract_photo_ids, get_list_items, get_nested_value
from photogist.sources.formats.jsonl import parse_json_record
from photogist.sources.location import SourceLocation
from photogist.sources.parsers import parse_text
from photogist.sources.row_mapper import Record
from photogist.sources.rows import FILE_COST_BYTES, PhotoRow, ScanPlan, Split, group_entries
from photogist.sources.tasks import Task
from photogist.storage import filesystem
from photogist.storage.filesystem import get_suffix

_GEO_UNITS_PER_DEGREE = 1e6
_SAMPLE_RECORD_COUNT = 20  # Every record of an export has the same keys.
_ORIENTATIONS_BY_ROTATION = {"90": 6, "180": 3, "270": 8}  # EXIF orientations, by clockwise degrees.


class ExportEntry(NamedTuple):
    photo_id: str | None
    record_path: str | None
    media_path: str | None


def plan_scan(source: SourceLocation) -> ScanPlan:
    """Plan a scan of the `photo_ID.json` files. Other JSON files contain personal data and are never opened."""
    record_paths_by_id, media_paths = defaultdict(list), list[str]()
    listings = [(source.directory, source.file_names)]
    if source.settings.root and source.image_root != source.directory:
        listings.append((source.image_root, list(listing.walk_files(source.image_root))))
    for directory, file_names in listings:
        for name, path in _iter_files(directory, file_names):
            if record_match := FLICKR_RECORD_PATTERN.fullmatch(name):
                record_paths_by_id[record_match[1]].append(path)
            elif get_suffix(name) in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
                media_paths.append(path)
    if not record_paths_by_id:
        raise UsageError(
            f"{source.location} has no photo_ID.json files, which specify which photos are private. "
            "Pass the directory that contains every zip file of the export."
        )
    entries = _match_media_to_records(record_paths_by_id, media_paths)
    read_entries = partial(_read_rows, source.settings, bool(media_paths))
    groups = [group for _, group in group_entries(entries, str, source.settings)]
    sample_paths = islice(filter(None, (entry.record_path for entry in entries)), _SAMPLE_RECORD_COUNT)
    sample_records = (_read_record(path, source.settings).cells for path in sample_paths)
    return ScanPlan(
        iter_splits=lambda _: (Split([Task(partial(read_entries, group))]) for group in groups),
        estimated_bytes=len(entries) * FILE_COST_BYTES,
        attribute_headers=list_scalar_headers(sample_records) if source.settings.attributes else (),
        notes=[f"{len(record_paths_by_id):,} records and {len(media_paths):,} media files."],
    )


def _match_media_to_records(
    record_paths_by_id: Mapping[str, list[str]], media_paths: Sequence[str]
) -> list[ExportEntry]:
    """Match by the id in each file name, never by title. An export extracted next to its zip files has two of each."""
    media_paths_by_id = defaultdict(list)
    for path in sorted(set(media_paths)):
        candidate_ids = extract_photo_ids(path)
        known_ids = [photo_id for photo_id in candidate_ids if photo_id in record_paths_by_id]
        media_paths_by_id[next(iter(known_ids or candidate_ids), None)].append(path)
    unknown_ids = media_paths_by_id.keys() - record_paths_by_id.keys()
    entries = [ExportEntry(photo_id, None, path) for photo_id in unknown_ids for path in media_paths_by_id[photo_id]]
    entries += [
        ExportEntry(photo_id, record_path or record_paths[0], media_path)
        for photo_id, record_paths in record_paths_by_id.items()
        for record_path, media_path in zip_longest(record_paths, media_paths_by_id[photo_id])
    ]
    return sorted(entries, key=lambda entry: entry.record_path or entry.media_path or "")


def _iter_files(directory: str, file_names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield the name and path of each of `file_names`, replacing each zip file with its members."""
    for name in file_names:
        location = filesystem.join_location(directory, name)
        if get_suffix(name) != "zip":
            yield name, location
            continue
        try:
            with translate_decoder_errors(), filesystem.open_file(location) as file:
                member_names = zipfile.ZipFile(file).namelist()
        except ImageError as error:
            raise UsageError(f"Cannot read {location}: {error}. Download it again.") from None
        for member_name in member_names:
            if not listing.is_ignored_file(member_name):
                yield member_name, format_zip_path(location, member_name)


def _read_record(path: str, settings: SourceSettings) -> Record:
    try:
        return parse_json_record(path, read_image_bytes(path, settings))
    except ImageError as error:
        return Record(path, {}, rejection=("malformed", error.detail))


def _read_rows(settings: SourceSettings, has_media: bool, entries: Sequence[ExportEntry]) -> Iterator[PhotoRow]:
    for photo_id, record_path, media_path in entries:
        if record_path is None:
            yield PhotoRow(media_path or "", photo_id, reason="no_record", detail="It is not known to be public")
            continue
        record = _read_record(record_path, settings)
        if record.rejection:
            yield PhotoRow(record_path, photo_id, reason="malformed", detail=record.rejection[1])
            continue
        row = PhotoRow(record_path, photo_id, media_path)
        _fill_row(row, record.cells)
        row.attributes = extract_attributes(settings.attributes, record.cells) if settings.attributes else None
        if media_path is None and has_media:
            row.reason, row.detail = "missing", "The export has no file with its id"
        elif media_path and get_suffix(media_path) in VIDEO_SUFFIXES:
            row.path, row.reason = None, "video"
        elif media_path and (
            orientation := _ORIENTATIONS_BY_ROTATION.get(str(parse_text(record.cells.get("rotation"))))
        ):
            # Originals are exported as uploaded. The loader applies `orientation` only if the file has none in EXIF.
            row.path = format_resized_path(media_path, 0, 0, orientation)
        yield row


def _fill_row(row: PhotoRow, cells: dict[str, Any]) -> None:
    row.source_url, row.image_url = parse_text(cells.get("photopage")), parse_text(cells.get("original"))
    owner_match = re.search("/photos/([^/]+)", row.source_url or "")
    row.owner, row.license = owner_match[1] if owner_match else None, parse_text(cells.get("license"))
    row.tags = parsers.clean_tags(get_nested_value(tag, "tag") for tag in get_list_items(cells.get("tags")))
    row.faves, row.views = parsers.parse_count(cells.get("count_faves")), parsers.parse_count(cells.get("count_views"))
    row.date_taken = parsers.parse_timestamp(cells.get("date_taken"))
    latitude, longitude = (get_nested_value(cells, "geo", key) for key in ("latitude", "longitude"))
    row.latitude, row.longitude = parsers.parse_coordinates(latitude, longitude, _GEO_UNITS_PER_DEGREE)
    for key, allowed_value, reason in (("privacy", "public", "private"), ("safety", "safe", "unsafe")):
        if cells.get(key) != allowed_value:
            row.visibility_flags += ((reason, f"{key} is {parse_text(cells.get(key)) or 'not given'}"),)
