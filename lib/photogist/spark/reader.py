"""A lake's Delta tables as DataFrames."""

import json
import re
from collections.abc import Iterable

import pyarrow as pa
from deltalake import DeltaTable
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from photogist.lake.builds import open_build_table
from photogist.lake.reader import Lake
from photogist.spark.arrow import add_missing_columns, create_empty_dataframe
from photogist.storage.delta import find_delta_table, get_file_names
from photogist.storage.filesystem import is_remote
from photogist.tables.schema import Table

# Delta's reader replays the log in a Spark job, and lists files in another for each query. Up to this many files, it is
# faster to name them to the Parquet reader, which makes one request for each.
MAX_LOCAL_FILE_COUNT, MAX_REMOTE_FILE_COUNT = 1000, 64


def read_build_table(spark: SparkSession, lake: Lake, table: Table) -> DataFrame:
    """Return `table` at the version that the build of `lake` references, including withdrawn photos.

    A table or column that the build's lake format lacks reads as empty or null.
    """
    if table.name not in lake.build.versions:
        return create_empty_dataframe(spark, table.schema)
    rows = _read_version(spark, f"{lake.uri}/{table.name}", open_build_table(lake.uri, lake.build, table.name))
    return add_missing_columns(rows, table.schema)


def read_latest_table(spark: SparkSession, lake_uri: str, table: Table) -> DataFrame | None:
    """Return the latest version of `table`, even if no build references it, or None if it has no commit."""
    delta_table = find_delta_table(f"{lake_uri}/{table.name}")
    return _read_version(spark, f"{lake_uri}/{table.name}", delta_table) if delta_table else None


def read_parquet(spark: SparkSession, uris: Iterable[str], schema: StructType | None = None) -> DataFrame:
    """Read `uris` with their glob characters escaped. Without `schema`, Spark runs a job to infer it."""
    reader = spark.read.schema(schema) if schema else spark.read
    return reader.parquet(*(re.sub(r"[][{}*?\\]", r"\\\g<0>", uri) for uri in uris))


def quote_delta_path(table_uri: str) -> str:
    """Return the SQL identifier of the Delta table at `table_uri`."""
    return f"delta.`{table_uri.replace('`', '``')}`"


def _read_version(spark: SparkSession, table_uri: str, table: DeltaTable) -> DataFrame:
    file_names = get_file_names(table)
    # At reader version 1 and without partitions, a table's rows are exactly those of its files.
    is_plain = table.protocol().min_reader_version == 1 and not table.metadata().partition_columns
    if not is_plain or len(file_names) > (MAX_REMOTE_FILE_COUNT if is_remote(table_uri) else MAX_LOCAL_FILE_COUNT):
        return spark.read.format("delta").option("versionAsOf", table.version()).load(table_uri)
    schema = StructType.fromJson(json.loads(table.schema().to_json()))
    if not file_names:
        return create_empty_dataframe(spark, pa.schema(table.schema().to_arrow()))
    return read_parquet(spark, (f"{table_uri}/{name}" for name in file_names), schema)
