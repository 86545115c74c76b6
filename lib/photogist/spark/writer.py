"""Every commit to a lake's Delta tables."""

import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from photogist.lake.builds import Build, open_build_table
from photogist.lake.directory import LakeDirectory
from photogist.lake.retention import get_checksum_name
from photogist.spark.arrow import create_dataframe, create_empty_dataframe, to_spark_schema
from photogist.spark.checksums import compute_checksums
from photogist.spark.conf import override_conf
from photogist.spark.parallel import run_parallel
from photogist.spark.reader import quote_delta_path
from photogist.storage.delta import get_file_names, list_data_files, open_delta_table
from photogist.tables import BUILDS, FEATURES, MODELS, REPRESENTATIVES, THUMBNAILS
from photogist.tables.schema import Table

# Small pages let a reader fetch one photo's thumbnail without the rest of its row group.
SMALL_PAGE_CONF = {
    "parquet.page.size": str(32 * 2**10),
    "parquet.page.size.row.check.min": "2",
    "parquet.page.size.check.estimate": "false",
    "spark.sql.parquet.columnarReaderBatchSize": "256",
}
# One task per input file, so that each file of thumbnails still covers one range of ids.
TASK_PER_FILE_CONF = {"spark.sql.files.openCostInBytes": str(2**30)}
# Deleting a row rewrites its file, so small files keep the cost of a withdrawal or a `forget` low.
MAX_ROWS_PER_FILE = {FEATURES: 2000, THUMBNAILS: 500}
TABLE_PROPERTIES = {
    # `lake.retention` deletes what no build needs. Delta's default retention by age would expire kept builds.
    "delta.deletedFileRetentionDuration": "365 days",
    "delta.logRetentionDuration": "365 days",
    # Each of these would raise the reader version above 1, or keep deleted rows in files.
    "delta.columnMapping.mode": "none",
    "delta.enableDeletionVectors": "false",
    "delta.checkpointPolicy": "classic",
}
# A sort into several files computes its input twice, because it first samples the keys.
MAX_SINGLE_FILE_ROWS = 1_000_000
MAX_COMMIT_ATTEMPTS = 3


class LakeWriter:
    def __init__(self, spark: SparkSession, directory: LakeDirectory) -> None:
        self._spark, self._directory = spark, directory

    def append_rows(self, table: Table, rows: DataFrame, batch_id: str | None = None) -> None:
        """Append `rows` to `table`, unless it already has a commit with `batch_id`."""
        options = {"txnAppId": batch_id, "txnVersion": "0"} if batch_id else {}
        with override_conf(self._spark, _get_file_conf(table) | (TASK_PER_FILE_CONF if table == THUMBNAILS else {})):
            self._write_table(table, rows.sortWithinPartitions(*table.key), "append", **options)

    def delete_rows(self, table: Table, keys: DataFrame) -> None:
        """Delete the rows of `table` whose key is in `keys`. Only the files that hold such a row are rewritten."""
        view_name = f"keys_{uuid.uuid4().hex}"
        keys.select(*table.key).createTempView(view_name)
        condition = " AND ".join(f"target.{name} = {view_name}.{name}" for name in table.key)
        with override_conf(self._spark, _get_file_conf(table) | TASK_PER_FILE_CONF):
            self._run_sql(
                f"MERGE INTO {self._quote_table(table)} target USING {view_name} ON {condition} "
                "WHEN MATCHED THEN DELETE"
            )

    def compact_table(self, table: Table, rows: DataFrame) -> None:
        """Replace the content of `features` or `thumbnails` by `rows`, sorted by key."""
        with override_conf(self._spark, _get_file_conf(table)):
            self._write_table(table, rows.orderBy(*table.key), "overwrite")

    def replace_table(self, table: Table, rows: DataFrame) -> None:
        """Replace the content of the small table `table`."""
        self._write_table(table, rows.coalesce(1), "overwrite")

    def overwrite_tables(
        self, outputs: Mapping[Table, DataFrame], stored_checksums: Mapping[str, int]
    ) -> dict[str, int]:
        """Overwrite each table in `outputs` that differs from `stored_checksums`, and return the checksums of all."""
        checksums = compute_checksums({table.name: _select_columns(table, rows) for table, rows in outputs.items()})

        def overwrite_table(table: Table) -> None:
            rows = outputs[table]
            if "photo_id" in table.key and checksums[table.name].row_count > MAX_SINGLE_FILE_ROWS:
                rows = rows.orderBy(*table.key)
            elif table.key:  # The number of topics bounds the size of a table whose key has no photo.
                rows = rows.repartition(1).sortWithinPartitions(*table.key)
            self._write_table(table, rows, "overwrite")

        changed_tables = [table for table in outputs if checksums[table.name].value != stored_checksums.get(table.name)]
        # The largest tables start first, so that the others fill the remaining cores.
        changed_tables.sort(key=lambda table: (table != MODELS, -checksums[table.name].row_count))
        _run_commits(overwrite_table, changed_tables)
        return {name: checksum.value for name, checksum in checksums.items()}

    def restore_tables(self, tables: Sequence[Table], build: Build) -> None:
        """Restore `tables` to their versions in `build`, which copies no data."""

        def restore_table(table: Table) -> None:
            target = open_build_table(self._directory.uri, build, table.name)
            if list_data_files(self._directory.get_uri(table.name)) != get_file_names(target):
                self._run_sql(f"RESTORE TABLE {self._quote_table(table)} TO VERSION AS OF {target.version()}")

        _run_commits(restore_table, tables)

    def checkpoint_tables(self, tables: Iterable[Table]) -> None:
        """Give each of `tables` a version that is readable without the earlier commits, whose statistics hold ids.

        The commit that removes a file also holds its statistics, so an empty commit follows it. PySpark cannot request
        a checkpoint. deltalake's adds no commit, so it cannot conflict with Spark's.
        """

        def checkpoint_table(table: Table) -> None:
            self._write_table(table, create_empty_dataframe(self._spark, table.schema), "append")
            delta_table = open_delta_table(self._directory.get_uri(table.name))
            # deltalake replaces these files without updating Hadoop's checksums of them.
            file_names = ("_last_checkpoint", f"{delta_table.version():020}.checkpoint.parquet")
            self._directory.delete_files(*(get_checksum_name(f"{table.name}/_delta_log/{name}") for name in file_names))
            delta_table.create_checkpoint()

        with override_conf(self._spark, {"spark.databricks.delta.skipRecordingEmptyCommits": "false"}):
            run_parallel(checkpoint_table, tables)

    def commit_builds(self, builds: Sequence[Build]) -> None:
        """Overwrite the table `builds`. This one commit publishes the last of `builds`, and expires any others."""
        rows = create_dataframe(self._spark, pa.Table.from_pylist(list(map(asdict, builds)), BUILDS.schema))
        self.replace_table(BUILDS, rows)

    def _write_table(self, table: Table, rows: DataFrame, mode: str, **options: str) -> None:
        # `mergeSchema` adds the columns that a table of an earlier lake format lacks.
        writer = _select_columns(table, rows).write.format("delta").mode(mode)
        writer = writer.options(mergeSchema="true", **TABLE_PROPERTIES, **options)
        self._commit(lambda: writer.save(self._directory.get_uri(table.name)))

    def _run_sql(self, statement: str) -> None:
        self._commit(lambda: self._spark.sql(statement).collect())

    def _commit(self, transaction: Callable[[], object]) -> None:
        """Run `transaction` under the lock, again if it conflicts with another writer, such as a user's OPTIMIZE."""
        for attempt in range(1, MAX_COMMIT_ATTEMPTS + 1):
            self._directory.check_lock()
            try:
                transaction()
                return
            except (Py4JJavaError, PySparkException) as error:
                if "DELTA_CONCURRENT" not in str(error) or attempt == MAX_COMMIT_ATTEMPTS:
                    raise

    def _quote_table(self, table: Table) -> str:
        return quote_delta_path(self._directory.get_uri(table.name))


def _get_file_conf(table: Table) -> dict[str, str]:
    return SMALL_PAGE_CONF | {"spark.sql.files.maxRecordsPerFile": str(MAX_ROWS_PER_FILE.get(table, 0))}


def _select_columns(table: Table, rows: DataFrame) -> DataFrame:
    """Return the declared columns of `table`, with their declared types."""
    # Given a type object instead of its name, Spark Connect adds a string collation, which deltalake cannot read.
    fields = to_spark_schema(table.schema)
    return rows.selectExpr(
        *(f"CAST(`{field.name}` AS {field.dataType.simpleString()}) AS `{field.name}`" for field in fields)
    )


def _run_commits(commit: Callable[[Table], None], tables: Sequence[Table]) -> None:
    """Call `commit` on `tables` in parallel. `representatives` is last, so a reader of it alone sees whole builds."""
    run_parallel(commit, [table for table in tables if table != REPRESENTATIVES])
    if REPRESENTATIVES in tables:
        commit(REPRESENTATIVES)
