"""Binary search in a sorted Arrow array."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from photogist.array_types import IntArray

MISSING_ROW = -1


def find_rows(sorted_values: pa.Array, values: pa.Array | pa.ChunkedArray) -> IntArray:
    """Return the index of each of `values` in `sorted_values`, or `MISSING_ROW` for one that is absent."""
    if not len(sorted_values) or not len(values):
        return np.full(len(values), MISSING_ROW)
    rows = np.asarray(pc.search_sorted(sorted_values, values)).astype(np.int64).clip(max=len(sorted_values) - 1)
    return np.where(np.asarray(pc.equal(sorted_values.take(rows), values)), rows, MISSING_ROW)
