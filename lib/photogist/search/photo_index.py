"""The row numbers by which the other indexes refer to photos."""

from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from photogist.array_types import IntArray
from photogist.numerics.sorted_lookup import MISSING_ROW, find_rows
from photogist.search.build_reader import BuildReader, stream_table


class PhotoIndex:
    """`photo_id` and `columns` of `photos`, sorted by id. A photo's row is its position in that order."""

    def __init__(self, reader: BuildReader, columns: Collection[str]) -> None:
        table = stream_table(reader, "photos", ["photo_id", *columns]).read_all()
        order = pc.sort_indices(table["photo_id"])
        self.table = pa.table({name: table[name].take(order).combine_chunks() for name in table.column_names})
        del table
        pa.default_memory_pool().release_unused()
        self._photo_ids = self.table["photo_id"].chunk(0)

    def __len__(self) -> int:
        return len(self.table)

    def find_rows(self, photo_ids: pa.Array | pa.ChunkedArray) -> IntArray:
        """Return the row of each of `photo_ids`, or `MISSING_ROW` if the build has no such photo."""
        return find_rows(self._photo_ids, photo_ids)

    def find_existing_rows(self, photo_ids: pa.ChunkedArray | Collection[str]) -> IntArray:
        """Return the rows of those `photo_ids` that the build has."""
        rows = self.find_rows(photo_ids if isinstance(photo_ids, pa.ChunkedArray) else pa.array(photo_ids, pa.string()))
        return rows[rows != MISSING_ROW]

    def get_ids(self, rows: IntArray) -> list[str]:
        return self._photo_ids.take(rows).to_pylist()
