"""The SQL properties of a run, set on a session of its own so that the caller's session is unchanged."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import pyarrow as pa
from py4j.protocol import Py4JError
from pyspark.sql import SparkSession

from photogist.settings.spark import SparkSettings

DEFAULT_PARALLELISM = 200  # Spark's default number of shuffle partitions.
SHUFFLE_PARTITIONS_PER_LOG_TASK = 16

RUN_CONF = {
    # Small row groups let a reader fetch one topic's rows without the rest.
    "parquet.block.size": str(4 * 2**20),
    # Above 32 files, Spark would otherwise start a task per file to list it.
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "2000",
    # Up to this rank, each task ships only its best rows of a topic to a window. The default is 1,000.
    "spark.sql.optimizer.windowGroupLimitThreshold": str(10**6),
    # Beyond this many groups in a task, `collect_set` falls back to sorting all of its rows. The default is 128.
    "spark.sql.objectHashAggregate.sortBased.fallbackThreshold": str(2**17),
    # Row counts and file skipping rely on the statistics in the log.
    "spark.databricks.delta.stats.collect": "true",
    # A lake's path may contain `${...}`.
    "spark.sql.variable.substitute": "false",
    # Skipping an unreadable file would silently drop its photos, or its entries in `forgotten`.
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
}
# Defaults for new tables would raise their protocol, and a session-wide transaction id would make Delta skip writes.
REMOVED_CONF_PREFIXES = ("spark.databricks.delta.properties.defaults.", "spark.databricks.delta.write.txn")
# With few rows, planning, compiling and scheduling a query take longer than running it. Python work stays parallel.
SMALL_BUILD_CONF = {
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.constraintPropagation.enabled": "false",
}


def is_connect_session(spark: object) -> bool:
    return not isinstance(spark, SparkSession)  # Spark Connect's session class is not a subclass.


@contextmanager
def open_run_session(spark: Any) -> Iterator[SparkSession]:
    """Yield a copy of the session `spark`, on the same cluster, with `RUN_CONF` set."""
    session = spark.cloneSession() if is_connect_session(spark) else spark.newSession()
    initial_conf = session.conf.getAll
    for key, value in (initial_conf | spark.conf.getAll | RUN_CONF).items():
        if key.startswith(REMOVED_CONF_PREFIXES):
            session.conf.unset(key)
        elif initial_conf.get(key) != value:
            session.conf.set(key, value)
    _scale_log_replay(session)
    try:
        yield session
    finally:
        # The copy became the active session. Only `createDataFrame` makes `spark` active again through the public API.
        if not is_connect_session(spark):
            with suppress(Py4JError, OSError):  # The JVM may have been terminated.
                spark.createDataFrame(pa.table({"id": [0]}))


def _scale_log_replay(session: SparkSession) -> None:
    """Replay a Delta log in a number of tasks that suits the cluster, unless it is set. Delta's default is 50."""
    key = "spark.databricks.delta.snapshotPartitions"
    if key not in session.conf.getAll:
        session.conf.set(key, str(max(get_parallelism(session) // SHUFFLE_PARTITIONS_PER_LOG_TASK, 1)))


def get_parallelism(spark: SparkSession) -> int:
    """Return `spark.sql.shuffle.partitions`, since Spark Connect does not expose the number of cores."""
    partition_count = str(spark.conf.get("spark.sql.shuffle.partitions"))
    return int(partition_count) if partition_count.isdigit() else DEFAULT_PARALLELISM  # Some services set "auto".


def is_small_build(row_count: int, settings: SparkSettings) -> bool:
    return settings.small_build_rows > 0 and row_count <= settings.small_build_rows


def tune_for_row_count(spark: SparkSession, row_count: int, settings: SparkSettings) -> AbstractContextManager[None]:
    """Apply `SMALL_BUILD_CONF` within the block if `row_count` is at most `settings.small_build_rows`."""
    return override_conf(spark, SMALL_BUILD_CONF if is_small_build(row_count, settings) else {})


@contextmanager
def override_conf(spark: SparkSession, conf: Mapping[str, str]) -> Iterator[None]:
    """Set the properties in `conf` within the block."""
    previous_conf = {key: spark.conf.get(key, None) for key in conf}
    for key, value in conf.items():
        spark.conf.set(key, value)
    try:
        yield
    finally:
        for key, previous_value in previous_conf.items():
            spark.conf.unset(key) if previous_value is None else spark.conf.set(key, previous_value)
