"""Inference of a table's conventions for tags, numbers, dates and paths from a sample of its rows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from photogist.errors import UsageError
from photogist.settings.source import SourceSettings
from photogist.sources import parsers
from photogist.sources.names import find_equivalent_location
from photogist.storage import filesystem

WINDOWS_PATH_PATTERN = re.compile(r"[A-Za-z]:/|//")

ColumnSample = Sequence[tuple[str, Any]]  # The location and value of each non-blank cell.


@dataclass(frozen=True)
class ParseOptions:
    base_directory: str  # The base of relative paths.
    windows_prefix: str | None  # The path of `base_directory` on the Windows machine that wrote the table.
    has_multiword_tags: bool | None
    has_decimal_counts: bool
    is_day_first: bool
    has_star_ratings: bool  # No rating exceeds 5.
    is_provisional: bool  # The paths would be resolved differently if other images existed, so this is not cached.


def infer_parse_options(
    samples: Mapping[str, ColumnSample], base_directories: Sequence[str], settings: SourceSettings, setting_name: str
) -> ParseOptions:
    """Infer the options from `samples`, keyed by field. Raise UsageError if a column is ambiguous or unparsable.

    The base directory is the first of `base_directories` that contains a sampled path.
    """
    _validate_samples(samples, setting_name)
    paths = select_sample_paths(samples)
    found_directory = next(
        (directory for directory in base_directories if any(_has_file(directory, path) for path in paths)), None
    )
    base_directory = found_directory or base_directories[0]
    is_base_unknown = bool(paths) and not found_directory and len(base_directories) > 1
    count_texts = _select_strings([*samples["faves"], *samples["views"]])
    return ParseOptions(
        base_directory=base_directory,
        windows_prefix=_infer_windows_prefix(paths, base_directory),
        has_multiword_tags=_infer_multiword_tags(_select_strings(samples["tags"])),
        has_decimal_counts=bool(count_texts) and all(text.endswith(".000") for text in count_texts),
        is_day_first=_infer_day_first(samples["date_taken"]) if settings.day_first is None else settings.day_first,
        has_star_ratings=all((parsers.parse_number(value) or 0) <= 5 for _, value in samples["rating"]),
        is_provisional=is_base_unknown or any(map(WINDOWS_PATH_PATTERN.match, paths)),
    )


def select_sample_paths(samples: Mapping[str, ColumnSample]) -> list[str]:
    """Return the first paths of the columns `path` and `image`, with forward slashes."""
    paths = (path for field in ("path", "image") for path in _select_strings(samples[field])[:20])
    return [path.strip().replace("\\", "/") for path in paths]


def _validate_samples(samples: Mapping[str, ColumnSample], setting_name: str) -> None:
    for location, value in samples["id"]:
        is_rounded_text = isinstance(value, str) and re.fullmatch(r"\d([.,]\d+)?E\+\d\d", value)
        if is_rounded_text or (isinstance(value, float) and value > 2**53):
            raise UsageError(f"{location}: a spreadsheet has rounded the id to {value}. Save the id column as text.")
    cell_parsers = (
        ("faves", parsers.parse_count),
        ("views", parsers.parse_count),
        ("embedding", parsers.parse_embedding),
    )
    for field, parse_cell in cell_parsers:
        if len(samples[field]) >= 3 and all(parse_cell(value) is None for _, value in samples[field]):
            location, value = samples[field][0]
            raise UsageError(
                f"{location}: {str(value)[:60]!r} cannot be parsed as {field}, nor can the rest of its column. "
                f'Set {setting_name}.{field} to another column, or to "" for none.'
            )


def _select_strings(sample: ColumnSample) -> list[str]:
    return [value for _, value in sample if isinstance(value, str)]


def _has_file(directory: str, path: str) -> bool:
    return find_equivalent_location(filesystem.resolve_location(path, directory), {}) is not None


def _infer_multiword_tags(cells: list[str]) -> bool | None:
    """Return whether `new york` is one tag, or None if no cell has a space or a separator.

    It is one tag if there are at least a tenth as many `cells` with a separator as with a space.
    """
    separated_count = sum(any(separator in cell.strip() for separator in parsers.TAG_SEPARATORS) for cell in cells)
    spaced_count = sum(" " in cell.strip() for cell in cells)
    return 10 * separated_count >= spaced_count if separated_count or spaced_count else None


def _infer_day_first(sample: ColumnSample) -> bool:
    """Return whether the dates in `sample` start with the day. Raise UsageError if that is ambiguous."""
    dates = [
        (location, match[0], int(match[1]), int(match[2]))
        for location, value in sample
        if (match := parsers.NUMERIC_DATE_PATTERN.match(str(value).strip()))
    ]
    day_first_count = sum(12 < day <= 31 and month <= 12 for _, _, day, month in dates)
    month_first_count = sum(12 < day <= 31 and month <= 12 for _, _, month, day in dates)
    if bool(day_first_count) == bool(month_first_count):
        for location, text, day, month in dates:
            if day != month and 1 <= day <= 12 and 1 <= month <= 12:
                raise UsageError(
                    f"{location}: the date {text} can start with the day or the month. "
                    "Set source.day_first to true or false."
                )
    return day_first_count > month_first_count


def _infer_windows_prefix(paths: list[str], base_directory: str) -> str | None:
    """Return `C:/Photos/` if `paths` has `C:/Photos/images/1.jpg` and `base_directory` has `images/1.jpg`."""
    for path in filter(WINDOWS_PATH_PATTERN.match, paths):
        for slash in re.finditer("/(?=[^/])", path[:1000]):
            if _has_file(base_directory, path[slash.end() :]):
                return path[: slash.end()]
    return None
