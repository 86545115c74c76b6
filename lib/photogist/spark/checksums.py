"""Checksums of rows. They depend on neither order nor partitioning, so computing one shuffles no row."""

import functools
import zlib
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F


class Checksum(NamedTuple):
    value: int
    row_count: int


def hash_row(column_names: Iterable[str]) -> Column:
    """Return a 64-bit hash of the columns `column_names`."""
    # `xxhash64` skips nulls, so without the flags, (null, 5) and (5, null) would be equal.
    return F.expr(f"xxhash64({', '.join(f'`{name}`, isnull(`{name}`)' for name in column_names)})")


def sum_hashes(row_hashes: Column) -> Column:
    """Aggregate `row_hashes` for `convert_to_checksum`. A sum of longs would overflow, and XOR cancels equal rows."""
    return F.sum(row_hashes.cast("decimal(20, 0)"))


def convert_to_checksum(hash_sum: Decimal | int | None) -> int:
    return int(hash_sum or 0) % 2**63


def compute_checksums(frames: Mapping[str, DataFrame]) -> dict[str, Checksum]:
    """Return the checksum of each of `frames`, by name, in one job. It covers the column names, even without rows."""
    hashes = (rows.select(F.lit(name), hash_row(rows.columns).alias("hash")) for name, rows in frames.items())
    all_hashes = functools.reduce(DataFrame.union, hashes).toDF("name", "hash")
    groups = all_hashes.groupBy("name").agg(sum_hashes(F.col("hash")), F.count("*")).collect()
    totals = dict.fromkeys(frames, (0, 0)) | {name: (int(hash_sum), row_count) for name, hash_sum, row_count in groups}
    return {
        name: Checksum(convert_to_checksum(hash_sum + zlib.crc32(" ".join(frames[name].columns).encode())), row_count)
        for name, (hash_sum, row_count) in totals.items()
    }
