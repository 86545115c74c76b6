"""Reader for YFCC100M: tab-separated lines of 23 or 25 fields, with no header and no quoting."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial
from urllib.parse import unquote_plus

from photogist.errors import UsageError
from photogist.sources import parsers
from photogist.sources.attributes import extract_attributes
from photogist.sources.file_patterns import YFCC_FILE_PATTERN
from photogist.sources.licenses import normalize_license
from photogist.sources.location import SourceLocation
from photogist.sources.rows import PhotoRow, ScanPlan, Split
from photogist.sources.text_splits import FileSplit
from photogist.sources.text_splitter import TextFile, create_text_readers
from photogist.storage import filesystem

# Indices in the 23-field format. The 25-field format has a line number before the id and a hash after it.
_ID_INDEX, _OWNER_INDEX, _DATE_INDEX, _TAGS_INDEX, _LONGITUDE_INDEX, _LATITUDE_INDEX = 0, 1, 3, 8, 10, 11
_PAGE_URL_INDEX, _IMAGE_URL_INDEX, _LICENSE_NAME_INDEX, _LICENSE_URL_INDEX, _IS_VIDEO_INDEX = 13, 14, 15, 16, 22
# The fields that `source.attributes` can name. Users' text is URL-encoded. Machine tags can hold a position.
_TEXT_INDICES = {"nickname": 2, "device": 5, "title": 6, "description": 7}
_PLAIN_INDICES = {"date_uploaded": 4, "page_url": 13, "download_url": 14, "license_url": 16}


def plan_scan(source: SourceLocation) -> ScanPlan:
    top_level_names = filesystem.list_names(source.directory) if source.is_directory else []
    part_names = filter(YFCC_FILE_PATTERN.fullmatch, top_level_names)
    parts = [filesystem.join_location(source.directory, name) for name in part_names] or source.list_parts("tsv")
    # Skip a compressed file whose decompressed copy is also present.
    parts = [part for part in parts if part.rpartition(".")[0] not in parts]
    first_tasks = (source.create_task(partial(_count_fields, part), part) for part in parts[:1])
    if not any(source.plan_cache.run_task(task, int) in (23, 25) for task in first_tasks):
        raise UsageError(f"{source.location} is not YFCC100M, whose lines have 23 or 25 tab-separated fields.")
    root = source.image_root
    candidates = (filesystem.resolve_location(name, root) for name in ("data/images", "images"))
    image_directory = next(filter(filesystem.file_exists, candidates), root if source.settings.root else None)
    files = [TextFile(part, partial(_read_rows, image_directory, source.settings.attributes)) for part in parts]
    return ScanPlan(
        iter_splits=lambda runner: (Split([reader]) for reader in create_text_readers(source, files, runner)),
        estimated_bytes=source.estimate_size(parts),
        attribute_headers=[*_TEXT_INDICES, *_PLAIN_INDICES],
        notes=[
            f"Images are in {image_directory}."
            if image_directory
            else f"{root} has no data/images. Set source.root to the directory that contains it.",
            "YFCC100M has no faves or views. source.join can add them.",
        ],
    )


def compute_image_hash(image_url: str) -> str:
    """Return YFCC100M's file stem for `image_url`: its MD5 digest in hex, without the leading zero of each byte."""
    return "".join(f"{byte:x}" for byte in hashlib.md5(image_url.encode(), usedforsecurity=False).digest())


def _count_fields(part: str) -> int:
    return filesystem.read_head(part).partition(b"\n")[0].count(b"\t") + 1


def _read_rows(
    image_directory: str | None,
    attribute_names: Sequence[str],
    file_split: FileSplit,
) -> Iterator[PhotoRow]:
    for location, line in file_split.iter_lines():
        fields = line.decode(errors="replace").rstrip("\r\n").split("\t")
        digest = None
        if len(fields) == 25:
            digest, fields = fields[2], [fields[1], *fields[3:]]
        if len(fields) != 23 or not fields[_ID_INDEX] or fields[_IS_VIDEO_INDEX] not in ("0", "1"):
            yield PhotoRow(location, reason="malformed", detail="Not a whole line of 23 or 25 fields")
            continue
        row = PhotoRow(location, fields[_ID_INDEX], owner=fields[_OWNER_INDEX] or None)
        row.source_url, row.image_url = fields[_PAGE_URL_INDEX] or None, fields[_IMAGE_URL_INDEX] or None
        row.license = normalize_license(fields[_LICENSE_URL_INDEX] or fields[_LICENSE_NAME_INDEX]) or None
        row.tags = parsers.clean_tags(map(unquote_plus, fields[_TAGS_INDEX].split(",")))
        row.date_taken = parsers.parse_timestamp(fields[_DATE_INDEX])
        row.latitude, row.longitude = parsers.parse_coordinates(fields[_LATITUDE_INDEX], fields[_LONGITUDE_INDEX])
        if attribute_names:
            cells = {header: unquote_plus(fields[index]) for header, index in _TEXT_INDICES.items()}
            cells |= {header: fields[index] for header, index in _PLAIN_INDICES.items()}
            row.attributes = extract_attributes(attribute_names, cells)
        if fields[_IS_VIDEO_INDEX] == "1":
            row.reason = "video"
        elif image_directory:
            digest = digest if digest and digest.isalnum() else compute_image_hash(fields[_IMAGE_URL_INDEX])
            row.path = f"{image_directory}/{digest[:3]}/{digest[3:6]}/{digest}.jpg"
        yield row
