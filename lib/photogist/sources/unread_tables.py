"""The check that a source directory has no table of visibility flags that its reader would ignore.

Text tables are searched as bytes instead of being parsed, so neither their encoding nor a bad row can hide a flag.
"""

import operator
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from photogist.errors import UsageError
from photogist.images.formats import IMAGE_SUFFIXES
from photogist.sources.columns import VISIBILITY_FLAGS, ColumnMapping
from photogist.sources.file_patterns import (
    CSV_SUFFIXES,
    JSON_SUFFIXES,
    PARQUET_SUFFIXES,
    WORKBOOK_SUFFIXES,
    find_json_keys,
    get_format_suffix,
)
from photogist.sources.headers import MAX_HEADER_LINE_NUMBER
from photogist.sources.location import SourceLocation, get_content_status
from photogist.sources.parsers import parse_text
from photogist.sources.shots import list_sidecar_names
from photogist.sources.text_splits import parse_partition_values
from photogist.storage import filesystem
from photogist.storage.filesystem import get_suffix

MAX_SEARCHED_BYTES = 8_000_000  # Of each text table. A flag column of a larger table is assumed to be set.

_TABLE_SUFFIXES = frozenset({*CSV_SUFFIXES, *JSON_SUFFIXES, *PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES, "txt"})
# Tables that no reader opens, so their columns are unknown.
_UNSUPPORTED_TABLE_PATTERN = re.compile(r"\.(feather|arrow|orc|avro|numbers|(csv|tsv|jsonl?)\.(zip|xz|7z|lz4))$", re.I)
# The formats that are checked, with the table suffixes that their readers handle.
_READ_SUFFIXES: dict[str, Collection[str]] = {"folder": (), "webdataset": (), "parquet": PARQUET_SUFFIXES}
_CELL_PATTERN = re.compile(r'[^,;|"\t\r\n]+')
_JSON_VALUE_PATTERN = re.compile(r'[^,:"\r\n\[\]{}]+')
_IMAGE_NAME_PATTERN = re.compile(rf"\.({'|'.join(sorted(IMAGE_SUFFIXES))})$")
_DEFAULT_COLUMNS = ColumnMapping({})


@dataclass(frozen=True)
class TableSample:
    headers: Collection[str]  # Can include the cells of title lines and of the first rows.
    values: Collection[str] | None  # The lowercase cells, or None if not all of them were read.


def check_unread_tables(source: SourceLocation, source_format: str, read_location: str | None) -> None:
    """Raise UsageError if a table below `source` has visibility flags for photos, or cannot be read.

    Skip the files that the run reads: those of `source_format`, and those at or below `read_location`.
    """
    if (read_suffixes := _READ_SUFFIXES.get(source_format)) is None:
        return
    is_below_source = read_location and read_location.startswith(f"{source.location}/")
    read_prefixes = (f"{read_location}/",) if is_below_source else ()
    locations = [
        location
        for location in _iter_table_locations(source, read_suffixes)
        if not f"{location}/".startswith(read_prefixes)
    ]
    if not locations:
        return
    image_stems = {_get_stem(name) for name in source.file_names if get_suffix(name) in IMAGE_SUFFIXES}
    hint = f"Pass it as the source or as source.join, or pass --format {source_format} to ignore it."
    try:
        map_files = partial(filesystem.map_files, use_threads=filesystem.is_remote(source.directory))
        # Most tables have no flags, which does not depend on the images and can therefore be cached.
        tasks = ((location, source.create_task(partial(_has_flags, location), location)) for location in locations)
        results = source.plan_cache.run_tasks(tasks, bool, lambda tasks: iter(map_files(operator.call, tasks)))
        locations = [location for location, has_flags in results if has_flags]
        headers = list(map_files(partial(_find_flag_header, image_stems), locations))
    except UsageError as error:
        raise UsageError(f"{error}\nThat file can have visibility flags for {source.location}. {hint}") from None
    for location, header in zip(locations, headers, strict=True):
        if header:
            raise UsageError(f"{location} has visibility flags ({header}) for the images in {source.location}. {hint}")


def _iter_table_locations(source: SourceLocation, read_suffixes: Collection[str]) -> Iterator[str]:
    """Yield each table file and Delta table, except for the sidecars of images and the tables of a lake."""
    names = source.file_names
    if not (table_names := [name for name in names if _is_table_name(name)]):
        return
    lake_prefixes = tuple({name.partition("/_photogist")[0] + "/" for name in names if "/_photogist" in name})
    delta_names = {name.partition("/_delta_log/")[0] for name in table_names if "/_delta_log/" in name}
    delta_prefixes = tuple(f"{name}/" for name in delta_names)
    # The directory reader applies the flags of JSON sidecars, and `a.txt` is the caption of `a.jpg`.
    sidecar_names = list_sidecar_names(names) if any(get_suffix(name) == "json" for name in table_names) else set()
    sidecar_names |= {f"{name.rpartition('.')[0]}.txt" for name in names if get_suffix(name) in IMAGE_SUFFIXES}
    for name in sorted(delta_names) + table_names:
        suffix = get_format_suffix(name)
        is_lock_file = filesystem.get_base_name(name).startswith("~$")  # Excel's, while a workbook is open.
        is_internal = name.startswith(lake_prefixes + delta_prefixes)
        if not (name in sidecar_names or is_lock_file or is_internal or suffix in read_suffixes):
            yield filesystem.join_location(source.directory, name)


def _is_table_name(name: str) -> bool:
    suffix = get_format_suffix(name)
    return suffix in _TABLE_SUFFIXES or (suffix not in IMAGE_SUFFIXES and bool(_UNSUPPORTED_TABLE_PATTERN.search(name)))


def _has_flags(location: str) -> bool:
    return _find_flag_header(None, location) is not None


def _find_flag_header(image_stems: Collection[str] | None, location: str) -> str | None:
    """Return a header of the table at `location` that can withhold a photo: any photo, if `image_stems` is None."""
    for sample in _read_samples(location):
        matches = _DEFAULT_COLUMNS.match_headers(sample.headers)
        flag_header = next((header for field, header in matches if _can_withhold(field, sample.values)), None)
        if flag_header and (image_stems is None or _refers_to_images(sample, dict(matches), image_stems)):
            return flag_header
    return None


def _can_withhold(field: str, values: Collection[str] | None) -> bool:
    """Return whether a column of `field` is a flag. For a header with other uses, `values` must trigger it."""
    if field == "rating":
        return values is None or "-1" in values or "-1.0" in values
    if not (flag := VISIBILITY_FLAGS.get(field)):
        return False
    return flag.is_allowlist or flag.is_required or values is None or any(value in values for value in flag.values)


def _refers_to_images(sample: TableSample, fields: Collection[str], image_stems: Collection[str]) -> bool:
    if sample.values is None or "path" in fields or "image" in fields or ("id" in fields and not image_stems):
        return True
    return any(_IMAGE_NAME_PATTERN.search(value) or value in image_stems for value in sample.values)


def _read_samples(location: str) -> Iterator[TableSample]:
    """Yield a sample of the table at `location`, or of each sheet of a workbook. Raise UsageError on failure."""
    if not (status := get_content_status(location)):
        return
    suffix = get_format_suffix(location)
    if status.is_directory:
        from photogist.sources.formats.delta import read_column_names

        yield TableSample(read_column_names(location), None)
    elif suffix not in _TABLE_SUFFIXES:
        raise UsageError(f"Cannot read {location}: its format is not supported. Convert it to CSV or Parquet.")
    elif suffix in PARQUET_SUFFIXES:
        yield _read_parquet_sample(location, status.size)
    elif suffix in WORKBOOK_SUFFIXES:
        from photogist.sources.formats.xlsx import read_sheets

        for _, rows in read_sheets(location):
            headers = {str(cell) for row in rows[:MAX_HEADER_LINE_NUMBER] for cell in row}
            yield TableSample(headers, _normalize_values(cell for row in rows for cell in row))
    else:
        yield _read_text_sample(location, suffix)


def _read_text_sample(location: str, suffix: str) -> TableSample:
    head = filesystem.read_head(location, MAX_SEARCHED_BYTES)
    # Flag headers are ASCII. Without null bytes, they are the same in UTF-16 and in every ASCII-based encoding.
    text = head.replace(b"\0", b"").decode(errors="ignore")
    if suffix in JSON_SUFFIXES:
        headers, cells = find_json_keys(text), _JSON_VALUE_PATTERN.findall(text)
        if suffix == "json" and "photoTakenTime" in headers and text.count('"photoTakenTime"') == 1:
            headers = []  # The Google Takeout sidecar of a video, or of an image that is in another archive.
    else:
        header_rows = map(_CELL_PATTERN.findall, text.splitlines()[:MAX_HEADER_LINE_NUMBER])
        # A line of one cell is a title or prose.
        headers = [cell.strip() for cells in header_rows if len(cells) > 1 for cell in cells]
        cells = _CELL_PATTERN.findall(text)
    return TableSample(headers, _normalize_values(set(cells)) if len(head) < MAX_SEARCHED_BYTES else None)


def _read_parquet_sample(location: str, file_size: int) -> TableSample:
    import pyarrow as pa

    from photogist.storage.row_groups import RowGroupReader

    partition_values = parse_partition_values(location, "")
    with filesystem.translate_read_errors(location):
        file = RowGroupReader(location).file
        headers = [*file.schema_arrow.names, *partition_values]
        if file_size >= MAX_SEARCHED_BYTES:
            return TableSample(headers, None)
        names = [
            column.name
            for column in file.schema_arrow
            if not pa.types.is_nested(column.type) and not pa.types.is_temporal(column.type)
        ]
        cells = [cell for column in file.read(names).columns for cell in column.to_pylist()]
    return TableSample(headers, _normalize_values([*cells, *partition_values.values()]))


def _normalize_values(cells: Iterable[object]) -> set[str]:
    return {text.lower() for cell in cells if (text := parse_text(cell))}


def _get_stem(name: str) -> str:
    return filesystem.get_base_name(name).rpartition(".")[0].lower()
