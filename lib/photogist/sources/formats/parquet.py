"""Reader for Parquet files with image paths or bytes, including Hugging Face image and class label columns."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise, repeat, starmap
from typing import Any

import msgspec
import pyarrow as pa

from photogist.errors import UsageError
from photogist.images.loader import format_parquet_path
from photogist.sources.columns import ColumnMapping, normalize_header
from photogist.sources.file_patterns import PARQUET_SUFFIXES
from photogist.sources.location import SourceLocation
from photogist.sources.parsers import JSON_ERRORS
from photogist.sources.row_limits import MAX_ROW_BYTES
from photogist.sources.row_mapper import Record, RecordReader
from photogist.sources.rows import ScanPlan
from photogist.sources.table_plan import plan_table_scan
from photogist.sources.tasks import Task, TaskRunner
from photogist.sources.text_splits import parse_partition_values
from photogist.storage import filesystem
from photogist.storage.row_groups import RowGroupReader

MAX_EXCESS_BYTES = 100_000_000  # By which the mapped columns of a row group can exceed `MAX_ROW_BYTES` per row.

_BATCH_SIZE = 1000
_VALUE_COST_BYTES = 8  # Dictionary encoding stores a repeated value in a few bits.
_ROW_COST_BYTES = 100  # Splits are sized by row count, because the image bytes are not read.
# The normalized names that img2dataset, WebDataset and Spark give to a column of image bytes.
_IMAGE_BYTES_HEADERS = ("jpg", "jpeg", "png", "webp", "bytes", "imagebytes", "content", "photo", "picture")
_BINARY_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())


@dataclass(frozen=True)
class ParquetPart:
    """A Parquet file, with the table metadata that is stored outside it."""

    location: str
    partition_values: Mapping[str, Any] = field(default_factory=dict)
    # The table's name of each column and struct field, keyed by `get_column_key`. None if the file is the table.
    logical_names: Mapping[str, str] | None = None
    deleted_rows: bytes = b""  # A bitmap by row index, least significant bit first. It can end early.
    is_mapped_by_id: bool = False

    def is_deleted(self, row_index: int) -> bool:
        byte_index, bit_index = divmod(row_index, 8)
        return byte_index < len(self.deleted_rows) and bool(self.deleted_rows[byte_index] >> bit_index & 1)

    def get_logical_name(self, *path: pa.Field) -> str | None:
        """Return the table's name of the column or struct field at `path`, or None if the table lacks it."""
        if self.logical_names is None:
            return path[-1].name
        if self.is_mapped_by_id:
            keys = [(column.metadata or {}).get(b"PARQUET:field_id", b"").decode() for column in path]
        else:
            keys = [column.name for column in path]
        return self.logical_names.get(get_column_key(*keys))


def get_column_key(*physical_names: str) -> str:
    """Return the key of a column or struct field. Spark matches physical names regardless of case."""
    return "\0".join(physical_names).lower()


def plan_scan(source: SourceLocation) -> ScanPlan:
    locations = source.list_parts(*PARQUET_SUFFIXES)
    parts = [ParquetPart(location, parse_partition_values(location, source.directory)) for location in locations]
    return plan_parts_scan(source, parts)


def plan_parts_scan(source: SourceLocation, parts: Sequence[ParquetPart]) -> ScanPlan:
    return plan_table_scan(source, [part.location for part in parts], partial(_iter_readers, source, parts))


def read_parquet_records(
    part: ParquetPart, columns: ColumnMapping, group_indices: range | None = None, extra_headers: Sequence[str] = ()
) -> Iterator[Record]:
    """Yield the records in the row groups `group_indices` of `part`, or in all row groups if it is None.

    Read only the mapped columns, the class labels and `extra_headers`. The other cells are None.
    """
    with filesystem.translate_read_errors(part.location):
        reader = RowGroupReader(part.location)
        schema = reader.file.schema_arrow
        headers = _get_column_headers(schema, part, columns)
        matches = columns.match_headers(headers.values())
        class_labels = _parse_class_labels(schema)
        has_label_tags = bool(class_labels) and "tags" not in dict(matches) and "tags" not in columns.overrides
        image_column = next((name for name, header in headers.items() if ("image", header) in matches), "")
        bytes_leaf, path_leaf = _find_image_leaves(schema.field(image_column), part) if image_column else (None, None)
        # The loader finds a struct's `bytes` field by itself, but not one with another physical name.
        bytes_column = bytes_leaf if bytes_leaf and bytes_leaf != f"{image_column}.bytes" else image_column
        required_headers = {*(header for _, header in matches), *extra_headers, *class_labels}
        projection = [
            name
            for name, header in headers.items()
            if header in required_headers and not ((bytes_leaf or path_leaf) and name == image_column)
        ] + ([path_leaf] if path_leaf else [])
        default_cells = dict.fromkeys(headers.values()) | dict(part.partition_values)
        for group_index in range(len(reader.groups)) if group_indices is None else group_indices:
            _check_row_group_size(reader, group_index, projection, part.location)
            batches = reader.file.iter_batches(_BATCH_SIZE, [group_index], projection, use_threads=False)
            rows = (cells for batch in batches for cells in convert_batch(batch, headers, class_labels))
            validity_mask = _iter_validity(reader, group_index, bytes_leaf) if bytes_leaf else repeat(False)
            for row_index, (cells, has_bytes) in enumerate(
                zip(rows, validity_mask, strict=False), reader.starts[group_index]
            ):
                if path_leaf and (image_cell := cells[headers[image_column]]):
                    cells[headers[image_column]] = {"path": next(iter(image_cell.values()))}
                if has_label_tags:
                    cells["tags"] = _flatten_cells([cells.get(header) for header in class_labels])
                if not (part.deleted_rows and part.is_deleted(row_index)):
                    image_path = format_parquet_path(part.location, bytes_column, row_index) if has_bytes else None
                    yield Record(f"{part.location}:{row_index + 1}", default_cells | cells, image_path)


def _iter_readers(source: SourceLocation, parts: Sequence[ParquetPart], runner: TaskRunner) -> Iterator[RecordReader]:
    """Yield the readers of `parts`. A small file is one split, so its footer is not read."""
    split_bytes = source.settings.split_bytes
    sizes = [source.get_file_size(part.location) for part in parts]
    tasks = (
        (part, source.create_task(partial(_find_group_boundaries, part.location, split_bytes), part.location))
        for part, size in zip(parts, sizes, strict=True)
        if size > split_bytes
    )
    boundaries = source.plan_cache.run_tasks(tasks, list[int], runner)
    for part, size in zip(parts, sizes, strict=True):
        ranges: list[range | None] = list(starmap(range, pairwise(next(boundaries)[1]))) if size > split_bytes else []
        statuses = source.get_file_statuses([part.location])
        for group_indices in ranges or [None]:
            yield Task(partial(read_parquet_records, part, source.columns, group_indices), statuses)


def _find_group_boundaries(location: str, split_bytes: int) -> list[int]:
    """Return the index of the first row group of each split, followed by the number of row groups."""
    with filesystem.translate_read_errors(location):
        row_groups = RowGroupReader(location).groups
    boundaries, cost_bytes = [0], 0
    for stop_index, row_group in enumerate(row_groups, 1):
        cost_bytes += row_group.num_rows * _ROW_COST_BYTES
        if cost_bytes >= split_bytes or stop_index == len(row_groups):
            boundaries.append(stop_index)
            cost_bytes = 0
    return boundaries


def has_image_bytes(schema: pa.Schema, columns: ColumnMapping) -> bool:
    """Return whether a table of `schema` stores its images, which are addressed by file and row index."""
    part = ParquetPart("")
    headers = _get_column_headers(schema, part, columns)
    image_header = dict(columns.match_headers(headers.values())).get("image")
    return any(headers[column.name] == image_header and _find_image_leaves(column, part)[0] for column in schema)


def _get_column_headers(schema: pa.Schema, part: ParquetPart, columns: ColumnMapping) -> dict[str, str]:
    """Map each physical column name to its header. A binary column in `_IMAGE_BYTES_HEADERS` becomes `image`."""
    headers = {column.name: name for column in schema if (name := part.get_logical_name(column)) is not None}
    if "image" not in dict(columns.match_headers(headers.values())) and "image" not in columns.overrides:
        for column in schema:
            is_image_header = normalize_header(headers.get(column.name, "")) in _IMAGE_BYTES_HEADERS
            if is_image_header and _find_image_leaves(column, part)[0]:
                return headers | {column.name: "image"}
    return headers


def _find_image_leaves(column: pa.Field, part: ParquetPart) -> tuple[str | None, str | None]:
    """Return the leaves of `column` that store the image's bytes and its path. Either can be None."""
    if not pa.types.is_struct(column.type):
        return column.name if column.type in _BINARY_TYPES else None, None
    leaves = {part.get_logical_name(column, child): f"{column.name}.{child.name}" for child in column.type}
    return leaves.get("bytes"), leaves.get("path")


def _check_row_group_size(reader: RowGroupReader, group_index: int, projection: Sequence[str], location: str) -> None:
    """Raise UsageError if the footer shows that a row is too large to decode. A cell cannot be skipped."""
    row_group, prefixes = reader.groups[group_index], tuple(f"{name}." for name in projection)
    chunks = map(row_group.column, range(row_group.num_columns))
    byte_count = sum(
        chunk.total_uncompressed_size + _VALUE_COST_BYTES * chunk.num_values
        for chunk in chunks
        if f"{chunk.path_in_schema}.".startswith(prefixes)
    )
    if byte_count > MAX_EXCESS_BYTES + MAX_ROW_BYTES * row_group.num_rows:
        raise UsageError(
            f"{location}: rows {reader.starts[group_index] + 1:,} to {reader.starts[group_index + 1]:,} have about "
            f"{byte_count:,} bytes, and the limit is {MAX_ROW_BYTES:,} per row. Remove the oversized row."
        )


def _iter_validity(reader: RowGroupReader, group_index: int, leaf: str) -> Iterator[bool]:
    """Yield whether `leaf` is non-null in each row. Read the column only if the footer does not exclude nulls."""
    if not reader.has_nulls(group_index, leaf):
        return repeat(True)
    batches = reader.file.iter_batches(64, [group_index], [leaf], use_threads=False)
    arrays = (batch[0].flatten()[0] if pa.types.is_struct(batch[0].type) else batch[0] for batch in batches)
    return (cell.is_valid for array in arrays for cell in array)


def convert_batch(
    batch: pa.RecordBatch, headers_by_name: dict[str, str], class_labels: dict[str, list[str]]
) -> Iterator[dict[str, Any]]:
    headers = [headers_by_name[name] for name in batch.schema.names]
    columns = [
        _convert_column(column, class_labels.get(header)) for header, column in zip(headers, batch.columns, strict=True)
    ]
    rows = zip(*columns, strict=True) if columns else repeat((), batch.num_rows)
    return map(dict, map(zip, repeat(headers), rows))


def _convert_column(column: pa.Array, labels: list[str] | None) -> list[Any]:
    """Convert `column` to Python values: times to strings, float lists to arrays, and class indices to `labels`."""
    data_type = column.type
    if pa.types.is_timestamp(data_type) or pa.types.is_date(data_type):  # Some values are outside datetime's range.
        return column.cast(pa.string()).to_pylist()
    if pa.types.is_floating(getattr(data_type, "value_type", pa.null())) and not pa.types.is_dictionary(data_type):
        return [cell.values.to_numpy(zero_copy_only=False) if cell.is_valid else None for cell in column]
    if labels is None:
        return column.to_pylist()
    get_label = dict(enumerate(labels)).get  # The index -1 means unlabeled.
    return [list(map(get_label, cell)) if isinstance(cell, list) else get_label(cell) for cell in column.to_pylist()]


def _parse_class_labels(schema: pa.Schema) -> dict[str, list[str]]:
    """Return the class names of each Hugging Face `ClassLabel` column, or list of `ClassLabel`s, in `schema`."""
    with suppress(*JSON_ERRORS, KeyError, TypeError, AttributeError):
        features = msgspec.json.decode((schema.metadata or {})[b"huggingface"])["info"]["features"]
        element_types = {
            name: feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            for name, feature in features.items()
        }
        return {
            name: element_type["names"]
            for name, element_type in element_types.items()
            if "names" in element_type and name in schema.names
        }
    return {}


def _flatten_cells(cells: Sequence[Any]) -> list[Any]:
    return [item for cell in cells for item in (cell if isinstance(cell, list) else [cell])]
