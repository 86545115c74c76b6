"""Division of text files into ranges of complete records, without a sequential pass."""

import os
import re
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import takewhile, tee
from typing import IO, NamedTuple

from photogist.sources.location import SourceLocation
from photogist.sources.tasks import Task, TaskRunner
from photogist.sources.text_splits import MAX_RECORD_BYTES, Bzip2Split, FileSplit
from photogist.storage import filesystem
from photogist.storage.filesystem import get_suffix

_RESYNC_BYTES = 1 << 16  # A scan starts this far before its chunk, so that a wrong guess can correct itself.
_MIN_BZIP2_SPLIT_BYTES = 100  # The first split has to contain the start of the first block.


@dataclass(frozen=True)
class TextFile[Item]:
    location: str
    read_split: Callable[[FileSplit], Iterable[Item]]
    is_splittable: bool = True
    # If a record can span lines, this matches the longest prefix of complete records.
    records_pattern: re.Pattern[bytes] | None = None


class _Range(NamedTuple):
    start_offset: int
    stop_offset: int | None  # None if a record exceeds `MAX_RECORD_BYTES`, or if lines end in a carriage return.
    line_count: int = 0


def create_text_readers[Item](
    source: SourceLocation, files: Iterable[TextFile[Item]], runner: TaskRunner
) -> Iterator[Task[Iterable[Item]]]:
    """Yield a reader for each split of `files`. `runner` scans the chunks of large files for record boundaries."""
    split_bytes = source.settings.split_bytes
    sized_files, scanned_files = tee((file, source.get_file_size(file.location)) for file in files)
    finished_locations = set[str]()  # A lazy runner skips the remaining chunks of a file that cannot be split further.
    scans = (scan for file, size in scanned_files for scan in _iter_scans(source, file, size, finished_locations))
    results = source.plan_cache.run_tasks(scans, _Range, runner)
    for file, size in sized_files:
        splits: Iterable[FileSplit] = [FileSplit(file.location)]
        if offsets := _get_chunk_offsets(file, size, split_bytes):
            ranges = (scanned_range for location, scanned_range in results if location == file.location)
            splits = _join_ranges(source, file, offsets, ranges)
        elif get_suffix(file.location) == "bz2" and file.is_splittable and not file.records_pattern:
            byte_count = max(split_bytes, _MIN_BZIP2_SPLIT_BYTES)
            if size > byte_count:
                splits = (Bzip2Split(file.location, offset, byte_count) for offset in range(0, size, byte_count))
        statuses = source.get_file_statuses([file.location])
        yield from (Task(partial(file.read_split, split), statuses) for split in splits)
        finished_locations.add(file.location)


def _get_chunk_offsets[Item](file: TextFile[Item], size: int, split_bytes: int) -> range:
    """Return the offsets of the chunks of `file` that are scanned: none unless it is large and uncompressed."""
    is_scanned = file.is_splittable and size > split_bytes and get_suffix(file.location) not in filesystem.COMPRESSIONS
    return range(0, size if is_scanned else 0, split_bytes)


def _iter_scans[Item](
    source: SourceLocation, file: TextFile[Item], size: int, finished_locations: Container[str]
) -> Iterator[tuple[str, Task[_Range]]]:
    split_bytes = source.settings.split_bytes
    if offsets := _get_chunk_offsets(file, size, split_bytes):
        statuses = source.get_file_statuses([file.location])
        for offset in takewhile(lambda _: file.location not in finished_locations, offsets):
            guess_offset = max(offset - min(split_bytes, _RESYNC_BYTES), 0)
            scan = partial(_scan_range, file.location, file.records_pattern, guess_offset, offset, offset + split_bytes)
            yield file.location, Task(scan, statuses)


def _join_ranges[Item](
    source: SourceLocation, file: TextFile[Item], offsets: range, ranges: Iterator[_Range]
) -> Iterator[FileSplit]:
    """Yield the splits of a sequential pass, given the next of `ranges` for each of `offsets`.

    A scan guesses that its first line is outside quotes. Its range is right if it starts where the previous one stops.
    Otherwise the chunk is scanned again from there.
    """
    offset, line_number = 0, 1
    for chunk_offset in offsets:
        scanned_range = next(ranges)
        if scanned_range.start_offset != offset:
            scan = partial(
                _scan_range, file.location, file.records_pattern, offset, offset, chunk_offset + offsets.step
            )
            scanned_range = source.plan_cache.run_task(source.create_task(scan, file.location), _Range)
        _, stop_offset, line_count = scanned_range
        if stop_offset is None:  # The reader of the rest reports any long record.
            yield FileSplit(file.location, offset, None, line_number)
            return
        if stop_offset > offset:
            yield FileSplit(file.location, offset, stop_offset - offset, line_number)
        offset, line_number = stop_offset, line_number + line_count


def _scan_range(
    location: str, records_pattern: re.Pattern[bytes] | None, guess_offset: int, start_offset: int, stop_offset: int
) -> _Range:
    """Return the record boundaries at `start_offset` and `stop_offset`, if the line at `guess_offset` starts a record.

    The boundary at an offset is the last one up to the end of the line that precedes or contains that offset.
    """
    with filesystem.translate_read_errors(location), filesystem.open_file(location) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(guess_offset - 1, 0))
        if guess_offset:
            file.readline(MAX_RECORD_BYTES)
        _read_records(file, size, records_pattern, start_offset)
        start_offset = file.tell()
        if (records := _read_records(file, size, records_pattern, stop_offset)) is None:
            return _Range(start_offset, None)
    has_carriage_returns = records_pattern and b"\r" in records
    line_count = len(records.splitlines()) if has_carriage_returns else records.count(b"\n")
    return _Range(start_offset, start_offset + len(records), line_count)


def _read_records(
    file: IO[bytes], size: int, records_pattern: re.Pattern[bytes] | None, stop_offset: int
) -> bytes | None:
    """Read up to the record boundary at `stop_offset`. Return None if the next record is too long."""
    start_offset = file.tell()
    data = file.read(max(stop_offset - start_offset, 0))
    final_line = file.readline(MAX_RECORD_BYTES) if data and not data.endswith(b"\n") else b""
    data += final_line
    match = records_pattern.match(data) if records_pattern and b'"' in data and file.tell() < size else None
    byte_count = match.end() if match else len(data)
    file.seek(start_offset + byte_count)
    return data[:byte_count] if max(len(final_line), len(data) - byte_count) < MAX_RECORD_BYTES else None
