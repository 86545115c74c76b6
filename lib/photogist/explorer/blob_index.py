"""An in-memory index from photo ids to the Parquet rows of a binary column of `features` or `thumbnails`."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from photogist.array_types import IntArray
from photogist.lake.builds import open_build_table, translate_table_errors
from photogist.lake.reader import Lake
from photogist.numerics.sorted_lookup import MISSING_ROW, find_rows
from photogist.search.build_reader import stream_table
from photogist.storage.column_chunks import ColumnChunk, list_column_chunks
from photogist.storage.filesystem import to_local_path
from photogist.storage.threads import create_thread_pool

READ_THREAD_COUNT = 4  # Concurrent reads overlap the latency of the disk.


class BlobIndex:
    """Indexes the current rows of a lake on local disk, with an id and 4 bytes each. It applies no withdrawals."""

    def __init__(self, lake: Lake, table_name: str, column_name: str) -> None:
        self._table_uri = f"{lake.uri}/{table_name}"
        self._chunks: list[ColumnChunk] = []
        key_names = ["photo_id", "digest"] if lake.build.counts["stale"] else ["photo_id"]
        key_schema = pa.schema(dict.fromkeys(key_names, pa.string()))
        key_tables = [key_schema.empty_table()]
        with translate_table_errors(self._table_uri):
            for path in map(to_local_path, open_build_table(lake.uri, lake.build, table_name).file_uris()):
                with pq.ParquetFile(path) as file:
                    key_tables.append(file.read(key_names, use_threads=False).cast(key_schema))
                    self._chunks += list_column_chunks(path, file.metadata, column_name)
        keys = pa.concat_tables(key_tables)
        keys = keys.append_column("row", pa.array(np.arange(len(keys), dtype=np.int32)))
        if "digest" in key_names:  # A row with another digest than the photo's is of an earlier version of its image.
            photos = stream_table(lake, "photos", key_names)
            current_keys = pa.Table.from_batches((batch.drop_null() for batch in photos), photos.schema)
            keys = keys.join(current_keys, key_names, join_type="left semi")
        keys = keys.take(pc.sort_indices(keys["photo_id"]))
        self._photo_ids, self._rows = keys["photo_id"].combine_chunks(), keys["row"].to_numpy()
        self._chunk_starts = np.cumsum([0, *(chunk.row_count for chunk in self._chunks)])

    def iter_values(self, photo_ids: pa.Array) -> Iterator[tuple[IntArray, pa.Array]]:
        """Yield indices into `photo_ids` with their values, one row group at a time. Unknown ids are skipped."""
        positions = find_rows(self._photo_ids, photo_ids)
        indices = np.flatnonzero(positions != MISSING_ROW)
        indices = indices[np.argsort(self._rows[positions[indices]])]
        rows = self._rows[positions[indices]]
        bounds = np.searchsorted(rows, self._chunk_starts)

        def read_chunk(chunk_index: int) -> tuple[IntArray, pa.Array]:
            group = slice(bounds[chunk_index], bounds[chunk_index + 1])
            chunk_rows = (rows[group] - self._chunk_starts[chunk_index]).tolist()
            return indices[group], self._chunks[chunk_index].read_values(chunk_rows)

        with translate_table_errors(self._table_uri), create_thread_pool(READ_THREAD_COUNT) as pool:
            yield from pool.map(read_chunk, np.flatnonzero(np.diff(bounds)), buffersize=4 * READ_THREAD_COUNT)
