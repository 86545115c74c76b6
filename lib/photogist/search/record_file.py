"""Random access to fixed-size records that do not fit in memory."""

import os
import tempfile
import weakref
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from photogist.array_types import BoolArray, IntArray
from photogist.errors import PhotogistError
from photogist.features.encoding import RecordArray
from photogist.numerics.columns import read_vectors

_BLOCK_SIZE = 2048  # In records. A block and its float32 copy fit in the CPU cache.
_NO_RECORD = -1


class RecordFile:
    """At most one record for each of `row_count` rows, in a temporary file.

    The file has no name, so it disappears with this object or the process, and `forget` has nothing to erase. It is
    read with `pread`, because every page that is touched through a memory map stays in the resident set.
    """

    def __init__(self, row_count: int) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115  # The finalizer closes it.
        weakref.finalize(self, self._file.close)
        self._record_indices = np.full(row_count, _NO_RECORD, np.int32)
        self._record_count = 0
        self._dtype = np.dtype([])

    def get_row_mask(self) -> BoolArray:
        """Return whether each row has a record."""
        return self._record_indices != _NO_RECORD

    def append_batch(self, rows: IntArray, batch: pa.RecordBatch) -> None:
        """Store `batch` as the records of `rows`. Each column is numeric, or binary with values of one length."""
        if not len(rows):
            return
        arrays = {name: _convert_column(batch[name]) for name in batch.column_names}
        self._dtype = np.dtype([(name, array.dtype, array.shape[1:]) for name, array in arrays.items()])
        records = np.empty(len(rows), self._dtype)
        for name, array in arrays.items():
            records[name] = array
        try:
            self._file.write(records.view(np.uint8).data)
            self._file.flush()
        except OSError as error:
            raise PhotogistError(
                f"Cannot write the search index in {tempfile.gettempdir()}: {error.strerror}. "
                f"It needs {self._dtype.itemsize:,} bytes per image. Set TMPDIR to a directory with enough space."
            ) from None
        self._record_indices[rows] = self._record_count + np.arange(len(rows))
        self._record_count += len(rows)

    def read_records(self, rows: IntArray) -> RecordArray:
        """Return the records of `rows`, each of which must have one."""
        descriptor, size = self._file.fileno(), self._dtype.itemsize
        offsets = self._record_indices[rows].astype(np.int64) * size
        return np.frombuffer(b"".join(os.pread(descriptor, size, offset) for offset in offsets.tolist()), self._dtype)

    def iter_blocks(self) -> Iterator[tuple[IntArray, RecordArray]]:
        """Yield every record with its row, in blocks and in file order."""
        rows = np.flatnonzero(self.get_row_mask())
        rows_by_record, size = np.empty(self._record_count, np.int64), self._dtype.itemsize
        rows_by_record[self._record_indices[rows]] = rows
        for start in range(0, self._record_count, _BLOCK_SIZE):
            block = os.pread(self._file.fileno(), _BLOCK_SIZE * size, start * size)
            yield rows_by_record[start : start + _BLOCK_SIZE], np.frombuffer(block, self._dtype)


def _convert_column(column: pa.Array) -> RecordArray:
    """Return a numeric `column` with shape (n,), and a binary one as int8 (n, length). A null column has length 0."""
    return read_vectors(column) if pa.types.is_binary(column.type) else column.to_numpy()
