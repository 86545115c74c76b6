"""Detection of a source's format from its file names and leading bytes."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable
from functools import partial

from photogist.errors import UsageError
from photogist.images.formats import IMAGE_SUFFIXES
from photogist.settings.source import SourceFormat
from photogist.sources.file_patterns import (
    CSV_SUFFIXES,
    FLICKR_RECORD_PATTERN,
    FLICKR_RESPONSE_SUFFIXES,
    JSON_SUFFIXES,
    PARQUET_SUFFIXES,
    WORKBOOK_SUFFIXES,
    YFCC_FILE_PATTERN,
    get_format_suffix,
)
from photogist.sources.location import SourceLocation, get_content_status
from photogist.storage import filesystem
from photogist.storage.filesystem import get_suffix

_FLICKR_ZIP_PATTERN = re.compile(r"(.*/)?(data-download-\d+|\d+_[0-9a-f]+_part\d+)\.zip")
_FLICKR_RESPONSE_PATTERN = re.compile(
    rb'[\s\[]*(jsonFlickrApi\(|\{\s*"(photos?|photoset)"\s*:\s*\{|\{\s*"stat"\s*:\s*"(ok|fail)")'
)
_YFCC_LINE_PATTERN = re.compile(rb"\d+(\t[^\t\n]*){21}((\t[^\t\n]*){2})?\t[01]\r?(\n|$)")
# As in `a.jpg.json`. If it is unreadable, the directory reader withholds that one photo.
_IMAGE_SIDECAR_PATTERN = re.compile(rf"\.({'|'.join(sorted(IMAGE_SUFFIXES))})[.(][^/]*$", re.IGNORECASE)
_SHARD_PATTERN = re.compile(r".*(\d{3}\.tar|\d{5}-of-\d{5}.*\.parquet)")
_WORKBOOK_MEMBER_PATTERN = re.compile(rb"xl/workbook\.|xl/worksheets/|opendocument\.spreadsheet")
_UNSUPPORTED_SIGNATURES = {
    b"PK\x03\x04": "a zip file. Unzip it",
    b"SQLite format 3": "an SQLite database. Export the table as CSV",
}
_MAX_README_IMAGE_COUNT = 10  # A sharded dataset can include a few images for its README.


def detect_format(source: SourceLocation) -> SourceFormat:
    source_format = (
        _detect_directory_format(source) if source.is_directory else _get_file_format(source, source.location)
    )
    if source_format in ("parquet", "webdataset"):
        from photogist.sources.formats.img2dataset import is_img2dataset

        return "img2dataset" if is_img2dataset(source, source_format) else source_format
    return source_format


def _get_file_format(source: SourceLocation, location: str) -> SourceFormat:
    task = source.create_task(partial(_detect_file_format, location), location)
    return source.plan_cache.run_task(task, SourceFormat)


def _detect_file_format(location: str) -> SourceFormat:
    head = filesystem.read_head(location).removeprefix(BOM_UTF8)
    if head.startswith(b"PAR1"):
        return "parquet"
    if head[257:262] == b"ustar":
        return "webdataset"
    if _FLICKR_ZIP_PATTERN.fullmatch(location) or FLICKR_RECORD_PATTERN.fullmatch(location):
        return "flickr-export"
    is_zipped_workbook = get_suffix(location) in WORKBOOK_SUFFIXES or _WORKBOOK_MEMBER_PATTERN.search(head)
    if head.startswith(b"\xd0\xcf\x11\xe0") or (head.startswith(b"PK\x03\x04") and is_zipped_workbook):
        return "xlsx"
    for signature, explanation in _UNSUPPORTED_SIGNATURES.items():
        if head.startswith(signature):
            raise UsageError(f"{location} is {explanation}.")
    if get_suffix(location) in IMAGE_SUFFIXES:
        raise UsageError(f"{location} is a single image. Pass a directory of images, or a table that lists them.")
    if _FLICKR_RESPONSE_PATTERN.match(head):
        return "flickr-api"
    has_yfcc_name = YFCC_FILE_PATTERN.fullmatch(filesystem.get_base_name(location))
    if has_yfcc_name or (_YFCC_LINE_PATTERN.match(head) and b"flickr.com/" in head):
        return "yfcc100m"
    if get_format_suffix(location) in JSON_SUFFIXES or re.match(rb'[\s\[]*\{\s*"', head):
        return "jsonl"
    return "csv"


def _detect_directory_format(source: SourceLocation) -> SourceFormat:
    # The top level identifies the first three formats, which avoids listing millions of files.
    with filesystem.translate_read_errors(source.location):
        top_level_names = filesystem.list_names(source.location)
    if "_delta_log" in top_level_names:
        return "delta"
    if any(map(YFCC_FILE_PATTERN.fullmatch, top_level_names)):
        return "yfcc100m"
    stats_names = (name for name in top_level_names if re.fullmatch(r"\d+_stats\.json", name))
    if any(name.replace("_stats.json", ".parquet") in top_level_names for name in stats_names):
        return "img2dataset"
    non_image_names = [name for name in source.file_names if get_suffix(name) not in IMAGE_SUFFIXES]
    # Flickr metadata takes precedence over the images next to it, because it identifies the private ones.
    if _is_flickr_export(source, non_image_names):
        return "flickr-export"
    if _has_flickr_responses(source, non_image_names):
        return "flickr-api"
    image_count = len(source.file_names) - len(non_image_names)
    if image_count > (_MAX_README_IMAGE_COUNT if any(map(_SHARD_PATTERN.fullmatch, non_image_names)) else 0):
        return "folder"
    if source.list_parts("tar"):
        return "webdataset"
    for suffixes in (PARQUET_SUFFIXES, JSON_SUFFIXES, CSV_SUFFIXES, WORKBOOK_SUFFIXES):
        if parts := source.list_parts(*suffixes):
            return _get_file_format(source, parts[0])
    return "folder"


def _is_flickr_export(source: SourceLocation, file_names: list[str]) -> bool:
    record_names = [name for name in file_names if FLICKR_RECORD_PATTERN.fullmatch(name)]
    has_zip_files = any(map(_FLICKR_ZIP_PATTERN.fullmatch, file_names))
    return has_zip_files or _has_matching_file(source, record_names[:5], _is_export_record)


def _has_flickr_responses(source: SourceLocation, file_names: list[str]) -> bool:
    json_names = [
        name
        for name in file_names
        if get_format_suffix(name) in FLICKR_RESPONSE_SUFFIXES and not _IMAGE_SIDECAR_PATTERN.search(name)
    ]
    return _has_matching_file(source, json_names[:20], _is_flickr_response)


def _has_matching_file(source: SourceLocation, file_names: list[str], predicate: Callable[[str], bool]) -> bool:
    locations = (filesystem.join_location(source.directory, name) for name in file_names)
    tasks = (source.create_task(partial(predicate, location), location) for location in locations)
    return any(source.plan_cache.run_task(task, bool) for task in tasks)


def _is_export_record(location: str) -> bool:
    return b'"photopage"' in _read_head(location, 1 << 16)


def _is_flickr_response(location: str) -> bool:
    return bool(_FLICKR_RESPONSE_PATTERN.match(_read_head(location, 256).removeprefix(BOM_UTF8)))


def _read_head(location: str, byte_count: int) -> bytes:
    return filesystem.read_head(location, byte_count) if get_content_status(location) else b""
