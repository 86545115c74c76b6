"""Reader for a Delta table, at the version that is current when the source is opened.

deltalake's scan reads a table that has column mapping or deletion vectors. That scan is one task and reports no row
positions, so a large table, or one that stores images, is instead read file by file, as a table without them is.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from deltalake import DeltaTable, Field
from deltalake.exceptions import DeltaError
from deltalake.schema import StructType

from photogist.errors import UsageError
from photogist.sources.errors import UnsupportedDeltaFeatureError
from photogist.sources.formats import parquet
from photogist.sources.formats.parquet import ParquetPart, get_column_key
from photogist.sources.location import SourceLocation
from photogist.sources.row_mapper import Record
from photogist.sources.rows import ScanPlan
from photogist.sources.table_plan import plan_table_scan
from photogist.storage import filesystem
from photogist.storage.delta import open_delta_table
from photogist.storage.filesystem import FileStatus

MAX_SCAN_SPLIT_COUNT = 8  # A table of more than this many times `source.split_bytes` is read in parallel.

_UNSUPPORTED_FEATURE_PATTERN = re.compile(r"(?is)(?=.*feature).*(unsupported|not supported|unknown)|.*catalog.?managed")


def plan_scan(source: SourceLocation) -> ScanPlan:
    with _translate_delta_errors(source.location):
        table = open_delta_table(source.location)
        bitmaps = _read_deletion_bitmaps(table)  # Raises if deltalake lacks a reader feature of the table.
        actions = sorted(pa.table(table.get_add_actions()).to_pylist(), key=lambda action: action["path"])
        schema = pa.schema(table.schema().to_arrow())
    if not actions:
        raise UsageError(f"{source.location}: there are no rows.")
    mapping_mode = table.metadata().configuration.get("delta.columnMapping.mode", "none").lower()
    parts = list(_iter_parts(table, source.location, actions, bitmaps, mapping_mode))
    for part, action in zip(parts, actions, strict=True):  # Data files are immutable, so the log replaces a listing.
        modified_ns = action["modification_time"] * 10**6
        source.listed_statuses[part.location] = FileStatus(False, action["size_bytes"], modified_ns)
    matches = source.columns.match_headers(schema.names)
    if (
        (bitmaps or mapping_mode != "none")
        and sum(action["size_bytes"] for action in actions) <= MAX_SCAN_SPLIT_COUNT * source.settings.split_bytes
        and not parquet.has_image_bytes(schema, source.columns)
        and not dict(matches).keys().isdisjoint({"id", "path", "url"})  # Otherwise the row position is the id.
    ):
        projection = list(dict.fromkeys(header for _, header in matches))
        scan_table = partial(_scan_records, source.location, table.version(), schema.names, projection)
        locations = [part.location for part in parts]
        return plan_table_scan(source, locations, lambda _: [source.create_task(scan_table, *locations)])
    return parquet.plan_parts_scan(source, parts)


def read_column_names(location: str) -> list[str]:
    with _translate_delta_errors(location):
        return [column.name for column in open_delta_table(location).schema().fields]


@contextmanager
def _translate_delta_errors(location: str) -> Iterator[None]:
    try:
        yield
    except (DeltaError, OSError, pa.ArrowException) as error:
        cause = str(error).strip().partition("\n")[0]
        if _UNSUPPORTED_FEATURE_PATTERN.match(cause.replace(location, "")):
            # deltalake capitalizes the protocol's names, as in `[TypeWidening]`.
            cause = re.sub(r"(?:(?<=\[)|(?<=, ))[A-Z]", lambda match: match[0].lower(), cause.rpartition("failed: ")[2])
            raise UnsupportedDeltaFeatureError(
                f"The Delta table {location} cannot be read without Spark ({cause}). "
                "Only `photogist build` without --dry-run reads it.",
                location,
            ) from None
        raise UsageError(f"Cannot read the Delta table {location}: {error}") from None


def _scan_records(location: str, version: int, headers: list[str], projection: list[str]) -> Iterator[Record]:
    """Yield the records of `version`, with the cells of `projection`. The other cells are None."""
    default_cells, names = dict.fromkeys(headers), {header: header for header in projection}
    with _translate_delta_errors(location):
        batches = pa.RecordBatchReader.from_stream(open_delta_table(location, version).scan(projection))
        rows = (cells for batch in batches for cells in parquet.convert_batch(batch, names, {}))
        for row_number, cells in enumerate(rows, 1):
            yield Record(f"{location}:{row_number}", default_cells | cells)


def _read_deletion_bitmaps(table: DeltaTable) -> dict[str, bytes]:
    """Return `ParquetPart.deleted_rows`, keyed by the `_get_file_key` of each file with a deletion vector."""
    return {
        _get_file_key(table, uri.as_py()): np.packbits(~mask.values.to_numpy(False), bitorder="little").tobytes()
        for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors())
        for uri, mask in zip(batch["filepath"], batch["selection_vector"], strict=True)
    }


def _get_file_key(table: DeltaTable, uri: str) -> str:
    """Return the decoded path of `uri`, relative to `table` if it is below it. A base name is not unique."""
    path, root = (unquote(re.sub("^file:/+", "/", text)) for text in (uri, table.table_uri))
    return path.removeprefix(f"{root.rstrip('/')}/")


def _iter_parts(
    table: DeltaTable,
    location: str,
    actions: list[dict[str, Any]],
    bitmaps: dict[str, bytes],
    mapping_mode: str,
) -> Iterator[ParquetPart]:
    columns, partition_names = table.schema().fields, table.metadata().partition_columns
    logical_names = {}
    for column in columns:
        if column.name not in partition_names:  # The log's partition value overrides a column in the file.
            key = _get_physical_name(column, mapping_mode)
            logical_names[get_column_key(key)] = column.name
            for child in column.type.fields if isinstance(column.type, StructType) else ():
                logical_names[get_column_key(key, _get_physical_name(child, mapping_mode))] = child.name
    for action in actions:
        bitmap = bitmaps.get(_get_file_key(table, action["path"]), b"")
        if int.from_bytes(bitmap).bit_count() != (action.get("deletion_vector") or {}).get("cardinality", 0):
            raise UsageError(f"{location}: the deletion vector of {action['path']} does not match the table's log.")
        # A column that was added after the file was written is null.
        cells = dict.fromkeys(column.name for column in columns) | (action.get("partition") or {})
        file_location = filesystem.resolve_location(unquote(action["path"]), location)
        yield ParquetPart(file_location, cells, logical_names, bitmap, mapping_mode == "id")


def _get_physical_name(column: Field, mapping_mode: str) -> str:
    """Return the name or field id by which Parquet files identify `column`."""
    if mapping_mode == "none":
        return column.name
    return str(
        column.metadata["delta.columnMapping.id" if mapping_mode == "id" else "delta.columnMapping.physicalName"]
    )
