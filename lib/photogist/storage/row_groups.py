"""Reading a Parquet file by row group."""

import itertools

import pyarrow.parquet as pq

from photogist.storage import filesystem


class RowGroupReader:
    def __init__(self, location: str) -> None:
        # Spark writes INT96 timestamps with microsecond precision.
        self.file = pq.ParquetFile(filesystem.open_file(location), coerce_int96_timestamp_unit="us")
        self.groups = [self.file.metadata.row_group(index) for index in range(self.file.num_row_groups)]
        self.starts = list(itertools.accumulate((group.num_rows for group in self.groups), initial=0))

    def has_nulls(self, group_index: int, leaf_path: str) -> bool:
        """Return False only if the footer's statistics give the column `leaf_path` a null count of 0."""
        leaf_paths = [self.file.schema.column(index).path for index in range(len(self.file.schema))]
        statistics = self.groups[group_index].column(leaf_paths.index(leaf_path)).statistics
        return statistics is None or not statistics.has_null_count or statistics.null_count > 0
