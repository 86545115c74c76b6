"""Parsing of CSV lines into rows, in which an unbalanced quote affects only its line."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator

from photogist.sources.text_splits import MAX_RECORD_BYTES, FileSplit, create_long_record_error


def parse_rows(lines: Iterable[str], delimiter: str, file_split: FileSplit) -> Iterator[tuple[int, list[str]]]:
    """Yield the starting line number and the cells of each row. Raise UsageError above `MAX_RECORD_BYTES`."""
    line_iterator, retry_lines, row_lines = iter(lines), deque[str](), list[str]()
    line_number, row_length = file_split.first_line_number, 0

    def read_line() -> str:
        nonlocal row_length
        line = retry_lines.popleft() if retry_lines else next(line_iterator)
        row_length = row_length + len(line) if row_lines else len(line)
        if row_length > MAX_RECORD_BYTES:
            raise create_long_record_error(file_split.location, line_number)
        row_lines.append(line)
        return line

    def unread_lines(start_index: int) -> None:
        retry_lines.extendleft(reversed(row_lines[start_index:]))
        del row_lines[start_index:]

    while True:
        try:
            for cells in csv.reader(iter(read_line, None), delimiter=delimiter, strict=True, skipinitialspace=True):
                yield line_number, cells
                line_number += len(row_lines)
                row_lines.clear()
            return
        except csv.Error:
            long_cells = None
            if row_length > csv.field_size_limit():
                unread_lines(0)
                long_cells = _parse_long_row(iter(read_line, None), delimiter)
            if long_cells is None:
                unread_lines(1)
            yield line_number, long_cells or _parse_line_leniently(row_lines[0], delimiter)
            line_number += len(row_lines)
            row_lines.clear()


def _parse_long_row(lines: Iterator[str], delimiter: str) -> list[str] | None:
    """Parse one row whose cells can exceed `csv.field_size_limit`. Return None if its quotes are unbalanced."""
    previous_limit = csv.field_size_limit(MAX_RECORD_BYTES)  # The limit is global, so it is restored.
    try:
        return next(csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True))
    except csv.Error:
        return None
    finally:
        csv.field_size_limit(previous_limit)


def _parse_line_leniently(line: str, delimiter: str) -> list[str]:
    if line.count('"') % 2 == 0 and len(line) <= csv.field_size_limit():
        escape_character = "\\" if '\\"' in line else None  # Spark escapes quotes with a backslash.
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, escapechar=escape_character))
    return line.rstrip("\r\n").split(delimiter)


def compile_records_pattern(delimiter: str) -> re.Pattern[bytes]:
    """Return a pattern that matches up to the last line break outside quotes."""
    separator = re.escape(delimiter)
    quoted_prefix = r' *+"(?:[^"]++|"")*+'
    cell = rf'(?:{quoted_prefix}"(?=[{separator}\r\n])|(?!{quoted_prefix})[^{separator}\n]*+)'
    # A line with an unbalanced quote is one record, as in `parse_rows`.
    unbalanced_line = rf'(?=(?>{cell}{separator})*+{quoted_prefix}")[^\n]*+\n'
    return re.compile(rf'(?:[^"\n]*+\n|(?>{cell}{separator})*+{cell}\r?\n|{unbalanced_line})*+'.encode())
