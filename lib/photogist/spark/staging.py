"""Intermediate results, as Parquet files in the lake that no reader sees."""

import re
from collections.abc import Mapping

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from photogist.lake.directory import STAGING, LakeDirectory
from photogist.spark.arrow import to_spark_schema
from photogist.spark.parallel import run_parallel
from photogist.spark.reader import read_parquet

PENDING = "_pending"
# Dictionaries and statistics take up to a third of the write time, which a temporary file does not repay.
TEMPORARY_FILE_OPTIONS = {"parquet.enable.dictionary": "false", "parquet.column.statistics.enabled": "false"}
# Each task renames its own file, which is one copy on S3. The magic committer would publish none until the job ends.
TASK_COMMIT_OPTIONS = {"mapreduce.fileoutputcommitter.algorithm.version": "2", "fs.s3a.committer.name": "file"}


class StagingArea:
    """Named DataFrames that one stage writes and later stages read, in the same process or another."""

    def __init__(self, spark: SparkSession, directory: LakeDirectory) -> None:
        self._spark, self._directory = spark, directory
        self._frames: dict[str, DataFrame] = {}

    def get_uri(self, name: str) -> str:
        return self._directory.get_uri(f"{STAGING}/{name}")

    def write(self, name: str, frame: DataFrame) -> DataFrame:
        """Compute `frame` once, and return a scan of the result."""
        frame.write.mode("overwrite").options(**TEMPORARY_FILE_OPTIONS).parquet(self.get_uri(name))
        self._frames[name] = read_parquet(self._spark, [self.get_uri(name)], frame.schema)
        return self._frames[name]

    def write_all(self, frames: Mapping[str, DataFrame]) -> None:
        run_parallel(lambda name: self.write(name, frames[name]), frames)

    def read(self, name: str) -> DataFrame:
        if name not in self._frames:
            self._frames[name] = read_parquet(self._spark, [self.get_uri(name)])
        return self._frames[name]

    def clear(self) -> None:
        self._directory.check_lock()
        self._directory.delete_directory(STAGING)
        self._frames.clear()


class PendingBatches:
    """Extracted features that are not yet committed to their tables. Unlike staging, they outlive a failed build."""

    def __init__(self, spark: SparkSession, directory: LakeDirectory) -> None:
        self._spark, self._directory = spark, directory

    def write(self, batch_id: str, frame: DataFrame) -> None:
        """Write `frame` so that the file of each task that finishes survives a kill."""
        frame.write.options(**TASK_COMMIT_OPTIONS).parquet(self._directory.get_uri(f"{PENDING}/{batch_id}"))

    def read(self, batch_id: str, schema: pa.Schema) -> DataFrame:
        return read_parquet(self._spark, [self._directory.get_uri(f"{PENDING}/{batch_id}")], to_spark_schema(schema))

    def list_batch_ids(self) -> set[str]:
        """Return the batches that have the file of at least one finished task."""
        matches = (re.fullmatch(r"(\w+)/part-[^/]+", name) for name in self._directory.list_files(PENDING))
        return {match[1] for match in matches if match}

    def clear(self) -> None:
        self._directory.check_lock()
        self._directory.delete_directory(PENDING)
