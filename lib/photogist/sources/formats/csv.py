"""Reader for CSV and TSV files, with header and delimiter detection."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from photogist.errors import UsageError
from photogist.sources.columns import FLAG_FIELDS, VISIBILITY_FLAGS, ColumnMapping, normalize_header
from photogist.sources.csv_rows import compile_records_pattern, parse_rows
from photogist.sources.file_patterns import CSV_SUFFIXES
from photogist.sources.headers import MAX_HEADER_LINE_NUMBER, find_header_row, validate_header_row
from photogist.sources.location import SourceLocation
from photogist.sources.row_mapper import Record, RecordReader
from photogist.sources.rows import ScanPlan
from photogist.sources.table_plan import plan_table_scan
from photogist.sources.tasks import TaskRunner
from photogist.sources.text_splits import (
    MAX_RECORD_BYTES,
    FileSplit,
    create_long_record_error,
    parse_partition_values,
)
from photogist.sources.text_splitter import TextFile, create_text_readers

DELIMITERS = ",;\t|"

_MAX_HEADER_LENGTH = 200_000
# A final cell that is a proper prefix of one of these can be truncated. That includes a blank cell, `t` and `n`.
_COMPLETE_VALUES = frozenset(
    {"0", "1", "-1", "true", "yes"}.union(*(flag.values for flag in VISIBILITY_FLAGS.values())) - set("tfyn")
)
_SOURCE_ENCODING_HINT = "Save it as UTF-8, or set source.encoding, for example to cp1252 or utf-16."


@dataclass(frozen=True)
class HeaderRow:
    headers: list[str]
    delimiter: str
    line_number: int


def plan_scan(source: SourceLocation) -> ScanPlan:
    parts = source.list_parts(*CSV_SUFFIXES)
    return plan_table_scan(source, parts, partial(_iter_readers, source, parts))


def read_csv_records(
    location: str, required_headers: Mapping[str, Sequence[str]], optional_headers: Mapping[str, Sequence[str]]
) -> list[tuple[int, dict[str, str]]]:
    """Return the line number and stripped cells, keyed by field, of each non-blank row of a small UTF-8 file.

    Both mappings list the accepted headers of each field, in order of precedence. Raise UsageError if `location` is
    unreadable or lacks a field of `required_headers`. A missing optional field is absent from the records.
    """
    lines = list(_iter_text_lines(FileSplit(location), "utf-8-sig", "Save it as UTF-8."))
    header_row = _detect_header_row(
        lines[:MAX_HEADER_LINE_NUMBER], lambda headers: len(_find_column_indices(headers, required_headers))
    )
    column_indices = _find_column_indices(header_row.headers, {**required_headers, **optional_headers})
    if not required_headers.keys() <= column_indices.keys():
        raise UsageError(f"{location} needs a header with the columns {' and '.join(required_headers)}.")
    return [
        (
            line_number,
            {field: cells[index].strip() if index < len(cells) else "" for field, index in column_indices.items()},
        )
        for line_number, cells in _parse_data_rows(lines, header_row, FileSplit(location))
    ]


def _find_column_indices(headers: list[str], headers_by_field: Mapping[str, Sequence[str]]) -> dict[str, int]:
    keys = list(map(normalize_header, headers))
    return {
        field: keys.index(key)
        for field, accepted_headers in headers_by_field.items()
        for key in map(normalize_header, reversed(accepted_headers))
        if key in keys
    }


def _iter_readers(source: SourceLocation, parts: Sequence[str], runner: TaskRunner) -> Iterator[RecordReader]:
    try:
        is_utf8 = codecs.lookup(source.settings.encoding).name in ("utf-8", "utf-8-sig")
    except LookupError:
        raise UsageError(
            f"source.encoding is {source.settings.encoding!r}, which is not a known encoding. "
            "Use a name such as cp1252."
        ) from None
    encoding = "utf-8-sig" if is_utf8 else source.settings.encoding
    read_header = partial(_read_header_row, encoding, source.columns)
    tasks = ((part, source.create_task(partial(read_header, part), part)) for part in parts)
    files = (
        _create_text_file(source, part, encoding, header_row)
        for part, header_row in source.plan_cache.run_tasks(tasks, HeaderRow, runner)
        if header_row.headers
    )
    return create_text_readers(source, files, runner)


def _read_header_row(encoding: str, columns: ColumnMapping, part: str) -> HeaderRow:
    """Return the validated header row of `part`, which has no headers if the file is blank."""
    lines = list(islice(_iter_text_lines(FileSplit(part), encoding), MAX_HEADER_LINE_NUMBER))
    if not "".join(lines).strip():
        return HeaderRow([], DELIMITERS[0], 1)
    header_row = _detect_header_row(lines, lambda headers: len(columns.match_headers(headers)))
    validate_header_row(header_row.headers, part, header_row.line_number, columns)
    return header_row


def _create_text_file(source: SourceLocation, part: str, encoding: str, header_row: HeaderRow) -> TextFile[Record]:
    # Spreadsheets omit trailing blank cells, but a row that lacks a visibility flag can be truncated.
    matches = source.columns.match_headers(header_row.headers)
    flag_indices = [header_row.headers.index(header) for field, header in matches if field in VISIBILITY_FLAGS]
    min_cell_count = max(flag_indices, default=0) + 1
    detects_truncation = source.is_joined and not FLAG_FIELDS.isdisjoint(dict(matches))
    partition_values = parse_partition_values(part, source.directory)
    read_split = partial(_read_records, encoding, header_row, min_cell_count, partition_values, detects_truncation)
    return TextFile(part, read_split, encoding == "utf-8-sig", compile_records_pattern(header_row.delimiter))


def _iter_text_lines(file_split: FileSplit, encoding: str, error_hint: str = _SOURCE_ENCODING_HINT) -> Iterator[str]:
    with file_split.open_stream() as file:
        lines = iter(partial(io.TextIOWrapper(file, encoding, newline="").readline, MAX_RECORD_BYTES), "")
        try:
            for line_number, line in enumerate(lines, file_split.first_line_number):
                if len(line) == MAX_RECORD_BYTES:
                    raise create_long_record_error(file_split.location, line_number)
                yield line
        except UnicodeError as error:
            encoding_name = encoding.removesuffix("-sig")
            raise UsageError(f"{file_split.location} is not {encoding_name} text ({error}). {error_hint}") from None


def _detect_header_row(lines: list[str], count_known_headers: Callable[[list[str]], int]) -> HeaderRow:
    """Return the first of `lines` that has known headers under one of `DELIMITERS`."""
    lines = [line if len(line) <= _MAX_HEADER_LENGTH else "\n" for line in lines]
    candidates = [
        (candidate.score, delimiter, candidate)
        for delimiter in DELIMITERS
        if (candidate := find_header_row(parse_rows(lines, delimiter, FileSplit("")), count_known_headers))
    ]
    if not candidates:
        return HeaderRow([], DELIMITERS[0], 1)
    _, delimiter, candidate = max(candidates)
    return HeaderRow(candidate.headers, delimiter, candidate.line_number)


def _read_records(
    encoding: str,
    header_row: HeaderRow,
    min_cell_count: int,
    partition_values: dict[str, str | None],
    detects_truncation: bool,
    file_split: FileSplit,
) -> Iterator[Record]:
    """Yield the records of `file_split`. With `detects_truncation`, the final line must not end in part of a flag."""
    headers, width = header_row.headers, len(header_row.headers)
    lines = _iter_text_lines(file_split, encoding)
    if detects_truncation:
        lines = _check_final_line(lines, header_row, file_split)
    for line_number, cells in _parse_data_rows(lines, header_row, file_split):
        location = f"{file_split.location}:{line_number}"
        if len(cells) < min_cell_count or "".join(cells[width:]).strip():
            rejection = ("malformed", f"{len(cells)} fields, and the header has {width}")
            yield Record(location, {}, rejection=rejection, unread_headers=headers)
        else:
            cells += [""] * (width - len(cells))
            yield Record(location, dict(zip(headers, cells, strict=False), **partition_values))


def _check_final_line(lines: Iterable[str], header_row: HeaderRow, file_split: FileSplit) -> Iterator[str]:
    """Yield `lines`. Raise UsageError if the last has no line break and its row is incomplete.

    Some programs omit the final line break, so its absence alone does not show that the file is truncated.
    """
    for line_number, line in enumerate(lines, file_split.first_line_number):
        if not line.endswith(("\n", "\r")) and line.strip():
            _, cells = next(parse_rows([line], header_row.delimiter, file_split))
            last_cell = cells[-1].strip().lower()
            is_partial_value = last_cell not in _COMPLETE_VALUES and any(
                value.startswith(last_cell) for value in _COMPLETE_VALUES
            )
            if len(cells) < len(header_row.headers) or line.count('"') % 2 or is_partial_value:
                raise UsageError(
                    f"{file_split.location}:{line_number}: the file appears to be truncated in this line. "
                    "If it is complete, end it with a line break."
                )
        yield line


def _parse_data_rows(
    lines: Iterable[str], header_row: HeaderRow, file_split: FileSplit
) -> Iterator[tuple[int, list[str]]]:
    """Yield the non-blank rows after `header_row`. Skip repeated headers, which concatenated files contain."""
    for line_number, cells in parse_rows(lines, header_row.delimiter, file_split):
        if line_number > header_row.line_number and cells != header_row.headers and "".join(cells).strip():
            yield line_number, cells
