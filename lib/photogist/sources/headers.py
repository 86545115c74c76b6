"""Detection and validation of the header row of a CSV file or a sheet."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from photogist.errors import UsageError
from photogist.sources.columns import ColumnMapping, normalize_header

MAX_HEADER_LINE_NUMBER = 30


class HeaderCandidate(NamedTuple):
    score: tuple[int, bool, int, int]
    line_number: int
    headers: list[str]


def find_header_row(
    rows: Iterable[tuple[int, list[str]]], count_known_headers: Callable[[list[str]], int]
) -> HeaderCandidate | None:
    """Return the first of the numbered `rows` that has known headers. Earlier rows are a title."""
    candidates, max_width = [], 0
    for line_number, cells in rows:
        headers = [cell.strip() for cell in cells]
        width = sum(map(bool, headers))
        # A data row can contain one known header, such as `author`, but rarely two. It is no wider than the header.
        known_count = min(count_known_headers(headers), 2)
        if known_count == 2 or width > max_width:
            candidates.append(HeaderCandidate((known_count, width > 1, -line_number, width), line_number, headers))
        max_width = max(max_width, width)
    return max(candidates, default=None)


def validate_header_row(headers: list[str], location: str, line_number: int, columns: ColumnMapping) -> None:
    """Raise UsageError if `headers` has no known header, or has one twice."""
    if not (matches := columns.match_headers(headers)):
        columns.validate_headers(headers, location)
    header_counts = Counter(map(normalize_header, headers))
    for _, header in matches:
        if header_counts[normalize_header(header)] > 1:
            raise UsageError(f"{location}:{line_number}: two columns are named {header}. Rename one.")
