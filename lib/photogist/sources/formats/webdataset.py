"""Reader for WebDataset tar shards, in which the files of one sample are adjacent and share a key."""

import os
import re
import tarfile
from collections.abc import Iterator
from functools import partial
from typing import IO, Any, NamedTuple

from photogist.errors import UsageError
from photogist.images.formats import IMAGE_SUFFIXES
from photogist.images.loader import format_tar_path
from photogist.sources import listing
from photogist.sources.columns import ColumnMapping
from photogist.sources.formats.jsonl import parse_json_record
from photogist.sources.location import SourceLocation
from photogist.sources.row_mapper import Record
from photogist.sources.rows import ScanPlan
from photogist.sources.table_plan import plan_table_scan
from photogist.storage import filesystem
from photogist.storage.filesystem import get_suffix

MAX_METADATA_BYTES = 16_000_000
_READ_AHEAD_BYTES = 1 << 23
_METADATA_SUFFIXES = ("json", "txt", "cls")


class _Member(NamedTuple):
    header: tarfile.TarInfo
    suffix: str
    data: bytes  # Empty unless the member is metadata.


def plan_scan(source: SourceLocation) -> ScanPlan:
    shards = list_tar_shards(source)
    read_shard = partial(_read_records, source.directory, source.columns)
    readers = [source.create_task(partial(read_shard, shard), shard) for shard in shards]
    return plan_table_scan(source, shards, lambda _: readers)


def list_tar_shards(source: SourceLocation) -> list[str]:
    shards = source.list_parts("tar")
    for shard in shards:
        if get_suffix(shard) in (*filesystem.COMPRESSIONS, "tgz"):
            raise UsageError(
                f"Decompress {shard}: images are read by byte offset, which needs an uncompressed tar file."
            )
    return shards


def read_samples(shard: str, read_ahead_bytes: int = _READ_AHEAD_BYTES) -> Iterator[tuple[str | None, Record]]:
    """Yield the key and record of each complete sample, and a `truncated` record if `shard` is truncated or corrupt.

    The shard is read in one forward pass.
    """
    key, sample, sample_count = "", list[_Member](), 0
    expects_json = True
    with filesystem.translate_read_errors(shard), filesystem.open_file(shard, read_ahead_bytes) as file:
        for member in _iter_members(file):
            if member is None:
                # The last sample can lack its image, or its metadata and therefore a visibility flag.
                suffixes = {member.suffix for member in sample}
                if ("json" in suffixes or not expects_json) and not suffixes.isdisjoint(IMAGE_SUFFIXES):
                    yield key, _create_record(shard, key, sample)
                    sample_count += 1
                detail = f"The shard is cut or damaged after {sample_count} whole samples"
                yield None, Record(shard, {}, rejection=("truncated", detail))
                return
            member_key = _get_sample_key(member.header)
            if sample and member_key != key:
                yield key, _create_record(shard, key, sample)
                expects_json = any(member.suffix == "json" for member in sample)
                sample, sample_count = [], sample_count + 1
            key = member_key
            sample.append(member)
    if sample:
        yield key, _create_record(shard, key, sample)


def fill_default_cells(record: Record, columns: ColumnMapping, default_id: str | None, caption: Any) -> None:
    """Set a missing id in `record.cells` to `default_id`, and missing tags to the words of `caption`."""
    headers_by_field = dict(columns.match_headers(record.cells))
    id_header = headers_by_field.get("id", "id")
    if record.cells.get(id_header) is None:
        record.cells[id_header] = default_id
    if "tags" not in headers_by_field and "tags" not in columns.overrides:
        record.cells["tags"] = re.findall(r"\w[\w'’-]*", caption) if isinstance(caption, str) else []


def _read_records(directory: str, columns: ColumnMapping, shard: str) -> Iterator[Record]:
    for key, record in read_samples(shard):
        if key is not None and not record.rejection:
            default_id = f"{shard.removeprefix(directory).lstrip('/')}/{key}"  # A key is unique only within its shard.
            fill_default_cells(record, columns, default_id, record.cells.get("caption") or record.cells.get("txt"))
        yield record


def _iter_members(file: IO[bytes]) -> Iterator[_Member | None]:
    """Yield the complete regular members of the tar `file`, and then None if it is incomplete. Ignore links."""
    file_size = file.seek(0, os.SEEK_END)
    file.seek(0)
    try:
        with tarfile.open(fileobj=file, mode="r:", errors="backslashreplace") as archive:
            for header in archive:
                if header.size < 0 or header.offset_data + header.size > file_size:
                    break
                is_regular = header.isreg() and not header.issparse()
                if is_regular and not listing.is_ignored_file(filesystem.get_base_name(header.name)):
                    suffix = get_suffix(header.name)
                    file.seek(header.offset_data)
                    byte_count = min(header.size, MAX_METADATA_BYTES) if suffix in _METADATA_SUFFIXES else 0
                    yield _Member(header, suffix, file.read(byte_count))
            else:
                # `tarfile` stops without an error at a truncated or corrupt header, so check for the end block.
                file.seek(archive.offset)
                if file.read(tarfile.BLOCKSIZE) == bytes(tarfile.BLOCKSIZE):
                    return
    except tarfile.TarError, ValueError, OverflowError:
        pass
    yield None


def _get_sample_key(member: tarfile.TarInfo) -> str:
    """Return the path of `member` up to the first dot of its base name."""
    directory, slash, base_name = member.name.removeprefix("./").rpartition("/")
    return filesystem.escape_undecodable(directory + slash + base_name.partition(".")[0])


def _create_record(shard: str, key: str, members: list[_Member]) -> Record:
    location = f"{shard}:{key}"
    cells: dict[str, Any] = {"key": key}
    for _, suffix, data in members:
        if suffix == "json":
            if (json_record := parse_json_record(location, data)).rejection:
                return json_record
            cells |= json_record.cells
        elif suffix in _METADATA_SUFFIXES:
            cells[suffix] = data.decode(errors="replace")
    image_members = [member.header for member in members if member.suffix in IMAGE_SUFFIXES]
    image_path = None
    # Prefer the photo, `0001.jpg`, to an annotation such as `0001.seg.png`.
    if image := min(image_members, key=lambda member: member.name.count("."), default=None):
        image_path = format_tar_path(shard, image.offset_data, image.size, filesystem.escape_undecodable(image.name))
    return Record(location, cells, image_path, is_archived=True)
