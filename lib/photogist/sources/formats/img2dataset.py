"""Reader for img2dataset output.

Each shard has a Parquet file with one row per URL. The images are in that file, in a tar file or in a directory.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import msgspec

from photogist.errors import UsageError
from photogist.images.formats import IMAGE_SUFFIXES
from photogist.images.loader import format_resized_path
from photogist.settings.source import SourceFormat
from photogist.sources import parsers
from photogist.sources.columns import ColumnMapping
from photogist.sources.file_patterns import PARQUET_SUFFIXES
from photogist.sources.formats.parquet import ParquetPart, read_parquet_records
from photogist.sources.formats.webdataset import fill_default_cells, list_tar_shards, read_samples
from photogist.sources.location import SourceLocation
from photogist.sources.row_mapper import Record
from photogist.sources.rows import ScanPlan
from photogist.sources.table_plan import plan_table_scan
from photogist.storage import filesystem
from photogist.storage.filesystem import get_suffix
from photogist.storage.row_groups import RowGroupReader

_SIGNATURE_HEADERS = {"key", "status", "original_width", "original_height"}
_DOWNLOAD_HEADERS = (*_SIGNATURE_HEADERS, "url", "caption", "error_message", "exif")
# EXIF orientations 1 to 8, as ExifRead prints them.
_ORIENTATION_NAMES = (
    "Horizontal (normal)",
    "Mirrored horizontal",
    "Rotated 180",
    "Mirrored vertical",
    "Mirrored horizontal then rotated 90 CCW",
    "Rotated 90 CW",
    "Mirrored horizontal then rotated 90 CW",
    "Rotated 90 CCW",
)


def is_img2dataset(source: SourceLocation, container_format: SourceFormat) -> bool:
    """Return whether the first shard of `source`, a `webdataset` or `parquet` source, has img2dataset's columns."""
    is_tar = container_format == "webdataset"
    first_part = (list_tar_shards(source) if is_tar else source.list_parts(*PARQUET_SUFFIXES))[0]
    return source.plan_cache.run_task(source.create_task(partial(_has_signature, first_part, is_tar), first_part), bool)


def plan_scan(source: SourceLocation) -> ScanPlan:
    parts_by_stem = {
        part.rpartition(".")[0]: part for part in [*list_tar_shards(source), *source.list_parts("parquet")]
    }
    # A shard depends on its tar file, its Parquet file and its directory of images.
    files_by_stem = defaultdict(list)
    if source.is_directory:
        for location in (filesystem.join_location(source.directory, name) for name in source.file_names):
            files_by_stem[location.rpartition(".")[0]].append(location)
            files_by_stem[filesystem.get_parent(location)].append(location)
    readers = [
        source.create_task(
            partial(_read_records, stem, source.columns),
            *files_by_stem.get(stem, (stem, f"{stem}.tar", f"{stem}.parquet")),
        )
        for stem in sorted(parts_by_stem)
    ]
    return plan_table_scan(source, list(parts_by_stem.values()), lambda _: readers)


def _has_signature(part: str, is_tar: bool) -> bool:
    if is_tar:
        samples = read_samples(part, read_ahead_bytes=1 << 14)
        return any(record.cells.keys() >= _SIGNATURE_HEADERS for _, record in islice(samples, 1))
    with filesystem.translate_read_errors(part):
        return set(RowGroupReader(part).file.schema_arrow.names) >= _SIGNATURE_HEADERS


def _read_records(shard_stem: str, columns: ColumnMapping) -> Iterator[Record]:
    tar_location = f"{shard_stem}.tar"
    samples = dict(read_samples(tar_location)) if filesystem.file_exists(tar_location) else None
    try:
        part = ParquetPart(f"{shard_stem}.parquet")
        records = list(read_parquet_records(part, columns, extra_headers=_DOWNLOAD_HEADERS))
    except UsageError:
        if samples is None:
            raise
        records = list(samples.values())  # After an interrupted download, the Parquet file is missing or has no footer.
    if samples is None:
        image_paths = _list_images_by_key(shard_stem)
    else:
        image_paths = {key: sample.image_path for key, sample in samples.items()}
    for record in records:
        image_path = record.image_path or image_paths.get(parsers.parse_text(record.cells.get("key")))
        yield _convert_download_record(record, image_path, columns) if record.cells else record


def _list_images_by_key(directory: str) -> dict[str | None, str | None]:
    with suppress(OSError):
        image_names = (name for name in filesystem.list_names(directory) if get_suffix(name) in IMAGE_SUFFIXES)
        return {name.partition(".")[0]: filesystem.join_location(directory, name) for name in image_names}
    return {}


def _convert_download_record(record: Record, image_path: str | None, columns: ColumnMapping) -> Record:
    """Return `record` with the resized `image_path`, or with a rejection if the download failed."""
    get_cell = record.cells.get
    # The default id is the URL, because `key` is only an index into one list of URLs.
    fill_default_cells(record, columns, parsers.parse_text(get_cell("url")), get_cell("caption"))
    record = record._replace(is_archived=True)
    if get_cell("status") != "success":
        detail = f"{get_cell('status')}: {get_cell('error_message')}"
        return record._replace(image_path=None, rejection=("download_failed", detail))
    if image_path is None:
        return record._replace(rejection=("missing", "It was downloaded, but is not in its shard"))
    width, height = (parsers.parse_count(get_cell(header)) or 0 for header in ("original_width", "original_height"))
    resized_path = format_resized_path(image_path, width, height, _parse_orientation(get_cell("exif")))
    return record._replace(image_path=resized_path)


def _parse_orientation(exif_json: Any) -> int:
    with suppress(*parsers.JSON_ERRORS, TypeError, KeyError, ValueError):
        return _ORIENTATION_NAMES.index(msgspec.json.decode(exif_json)["Image Orientation"]) + 1
    return 1
