"""Arrow's binary columns as NumPy matrices."""

import numpy as np
import pyarrow as pa

from photogist.array_types import IntArray


def read_vectors(column: pa.Array | pa.ChunkedArray) -> IntArray:
    """Return the equally long values of the binary `column` as a read-only int8 matrix (n, d). If null, d is 0."""
    if column.null_count == len(column):
        return np.zeros((len(column), 0), np.int8)
    length = len(column[0].as_py())
    values = pa.chunked_array(column.cast(pa.binary(length))).combine_chunks()
    return np.frombuffer(values.buffers()[1], np.int8, len(values) * length, values.offset * length).reshape(-1, length)
