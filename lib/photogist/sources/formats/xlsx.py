"""Reader for a sheet of an Excel or OpenDocument workbook."""

import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO, Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum

from photogist.errors import UsageError
from photogist.sources.columns import ColumnMapping
from photogist.sources.file_patterns import WORKBOOK_SUFFIXES
from photogist.sources.headers import MAX_HEADER_LINE_NUMBER, find_header_row, validate_header_row
from photogist.sources.location import SourceLocation
from photogist.sources.parsers import parse_text
from photogist.sources.row_mapper import Record
from photogist.sources.rows import ScanPlan
from photogist.sources.table_plan import plan_table_scan
from photogist.storage import filesystem

MAX_WORKBOOK_BYTES = 500_000_000  # Decompressed. A sheet is read into memory.

SheetRows = list[list[Any]]


def plan_scan(source: SourceLocation) -> ScanPlan:
    parts = [part for part in source.list_parts(*WORKBOOK_SUFFIXES) if "/~$" not in part]  # Excel's lock files.
    setting_name = "source.join_sheet" if source.is_joined else "source.sheet"
    readers = [
        source.create_task(partial(_read_records, part, source.columns, source.settings.sheet, setting_name), part)
        for part in parts
    ]
    return plan_table_scan(source, parts, lambda _: readers)


def read_sheets(location: str) -> Iterator[tuple[str, SheetRows]]:
    """Yield the name and rows of each worksheet, including hidden ones. Raise UsageError on failure."""
    try:
        with filesystem.translate_read_errors(location), filesystem.open_file(location) as file:
            _check_workbook_size(file, location)
            with CalamineWorkbook.from_filelike(file) as workbook:
                for metadata in workbook.sheets_metadata:
                    if metadata.typ == SheetTypeEnum.WorkSheet:
                        sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=True)
                        yield metadata.name, _convert_sheet(sheet)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise UsageError(f"Cannot read the workbook {location}: {error}.") from None


def _check_workbook_size(file: IO[bytes], location: str) -> None:
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            byte_count = sum(member.file_size for member in archive.infolist() if member.filename.endswith(".xml"))
        if byte_count > MAX_WORKBOOK_BYTES:
            raise UsageError(
                f"{location} has {byte_count:,} bytes of cells, and the limit is {MAX_WORKBOOK_BYTES:,}. "
                "Save the sheet as CSV."
            )
    file.seek(0)


def _convert_sheet(sheet: CalamineSheet) -> SheetRows:
    """Return the rows from A1. An error such as `#REF!` is text, so that it is not read as a blank flag."""
    rows: SheetRows = [
        [cell.value if isinstance(cell, CellError) else cell for cell in row]
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    # A cell that is merged across rows applies to each of them, but only the first stores the value.
    for (first_index, column_index), (last_index, _) in sheet.merged_cell_ranges or ():
        for row in rows[first_index + 1 : last_index + 1]:
            if column_index < len(row):
                row[column_index] = rows[first_index][column_index]
    return rows


def _read_records(location: str, columns: ColumnMapping, sheet_name: str | None, setting_name: str) -> Iterator[Record]:
    sheets = {name: rows for name, rows in read_sheets(location) if rows}
    if not sheets:
        return
    if sheet_name is None:
        sheet_name = _choose_sheet(sheets, columns, location, setting_name)
    elif sheet_name not in sheets:
        raise UsageError(f"{setting_name} is {sheet_name!r}. Set it to a sheet of {location}: {', '.join(sheets)}.")
    rows, sheet_location = sheets[sheet_name], f"{location}:{sheet_name}"
    header_number, headers = _find_headers(rows, columns)
    validate_header_row(headers, sheet_location, header_number, columns)
    header_cells = rows[header_number - 1]
    for row_number, cells in enumerate(rows[header_number:], header_number + 1):
        if cells != header_cells and any(str(cell).strip() for cell in cells):
            yield Record(f"{sheet_location}:{row_number}", dict(zip(headers, cells, strict=True)))


def _choose_sheet(sheets: dict[str, SheetRows], columns: ColumnMapping, location: str, setting_name: str) -> str:
    """Return the only sheet that has known headers. One known header counts only if no sheet has two."""
    known_counts = {
        name: min(len(columns.match_headers(_find_headers(rows, columns)[1])), 2) for name, rows in sheets.items()
    }
    names = [name for name, count in known_counts.items() if count == max(known_counts.values())]
    if len(names) > 1 and known_counts[names[0]]:
        raise UsageError(f"{location} has several sheets of photos. Set {setting_name} to one of: {', '.join(names)}.")
    return names[0]


def _find_headers(rows: Sequence[Sequence[Any]], columns: ColumnMapping) -> tuple[int, list[str]]:
    """Return the row number and the cells of the header row."""
    text_rows = [[parse_text(cell) or "" for cell in row] for row in rows[:MAX_HEADER_LINE_NUMBER]]
    candidate = find_header_row(enumerate(text_rows, 1), lambda headers: len(columns.match_headers(headers)))
    return (candidate.line_number, candidate.headers) if candidate else (1, text_rows[0])
