"""Random access to the values of a binary column in a local Parquet file.

PyArrow reads whole row groups of 4 MB, and a filtered scan plans each file anew. Reading only the page that holds a
value, which Parquet's offset index locates, is many times faster. Any other layout falls back to PyArrow.
"""

import bisect
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from photogist.storage.thrift import ThriftReader

PAGE_COST_BYTES = 200_000  # Reading one page takes as long as PyArrow takes for this much of a chunk.

# Field ids and enum values from parquet.thrift.
_ROW_GROUPS, _COLUMNS, _OFFSET_INDEX_OFFSET, _OFFSET_INDEX_LENGTH = 4, 1, 4, 5
_UNCOMPRESSED_SIZE, _DATA_PAGE_HEADER, _VALUE_COUNT, _ENCODING, _PLAIN = 2, 5, 1, 2, 0
# A `PageLocation`: offset, size and first row. Matching a list of them is ten times faster than decoding it.
_PAGE_LOCATION_PATTERN = re.compile(rb"\x16(%b)\x15(%b)\x16(%b)\x00" % ((rb"[\x80-\xff]*[\x00-\x7f]",) * 3))
_CODECS = {name: pa.Codec(name) for name in ("SNAPPY", "ZSTD")}
_TRAILER_SIZE = 8  # The footer's length and the magic number.


@dataclass(frozen=True, slots=True)
class ColumnChunk:
    """The values of one top-level binary column in one row group."""

    path: str
    column_name: str
    group_index: int
    row_count: int
    byte_count: int
    codec: pa.Codec | None
    offset_index_range: tuple[int, int] | None
    """The length and the offset in bytes. None if pages cannot be read individually."""

    def read_values(self, rows: Sequence[int]) -> pa.Array:
        """Return the values at `rows`, which are relative to the row group."""
        if len(rows) * PAGE_COST_BYTES <= self.byte_count and (values := self._read_from_pages(rows)):
            return pa.array(values, pa.binary())
        with pq.ParquetFile(self.path) as file:
            table = file.read_row_group(self.group_index, [self.column_name], use_threads=False)
        return table.column(0).cast(pa.binary()).take(rows).combine_chunks()

    def _read_from_pages(self, rows: Sequence[int]) -> list[bytes] | None:
        """Return the values at `rows`, or None if one of their pages has an unsupported layout."""
        if not (self.codec and self.offset_index_range):
            return None
        values = []
        with Path(self.path).open("rb", buffering=0) as file:
            offset_index = os.pread(file.fileno(), *self.offset_index_range)
            reader = ThriftReader(offset_index, position=1)  # Its first field is the list of page locations.
            page_count, _ = reader.read_list_header()
            locations = _PAGE_LOCATION_PATTERN.findall(offset_index, reader.position)[:page_count]
            if len(locations) < page_count:
                return None
            for row in rows:
                page_index = bisect.bisect_right(locations, row, key=lambda fields: _decode_integer(fields[2])) - 1
                offset, size, first_row = map(_decode_integer, locations[page_index])
                if not (page_values := _decode_page(os.pread(file.fileno(), size, offset), self.codec)):
                    return None
                values.append(page_values[row - first_row])
        return values


def list_column_chunks(path: str, metadata: pq.FileMetaData, column_name: str) -> list[ColumnChunk]:
    """Return a chunk of `column_name` for each row group of the file at `path`, whose footer is `metadata`."""
    column_index = [column.path for column in metadata.schema].index(column_name)
    is_optional = metadata.schema.column(column_index).max_definition_level == 1
    with Path(path).open("rb", buffering=0) as file:
        file.seek(-metadata.serialized_size - _TRAILER_SIZE, os.SEEK_END)
        footer = ThriftReader(file.read()).read_struct()
    chunks = []
    for group_index, group_fields in enumerate(footer[_ROW_GROUPS]):
        group, fields = metadata.row_group(group_index), group_fields[_COLUMNS][column_index]
        has_pages = is_optional and _OFFSET_INDEX_OFFSET in fields
        index_range = (fields[_OFFSET_INDEX_LENGTH], fields[_OFFSET_INDEX_OFFSET]) if has_pages else None
        column = group.column(column_index)
        byte_count, codec = column.total_compressed_size, _CODECS.get(column.compression)
        chunks.append(ColumnChunk(path, column_name, group_index, group.num_rows, byte_count, codec, index_range))
    return chunks


def _decode_page(page: bytes, codec: pa.Codec) -> list[bytes] | None:
    """Return the values of a version 1 data page with plain encoding and no nulls, or None for any other page."""
    reader = ThriftReader(page)
    header = reader.read_struct()
    data_header = header.get(_DATA_PAGE_HEADER)
    if not data_header or data_header[_ENCODING] != _PLAIN:
        return None
    body = codec.decompress(memoryview(page)[reader.position :], header[_UNCOMPRESSED_SIZE], asbytes=True)
    items, end = [], 0
    while end < len(body):  # The definition levels and then each value have a 4-byte length prefix.
        start = end + 4
        end = start + int.from_bytes(body[end:start], "little")
        items.append(body[start:end])
    return items[1:] if len(items) == 1 + data_header[_VALUE_COUNT] else None


def _decode_integer(varint: bytes) -> int:
    return ThriftReader(varint).read_integer()
