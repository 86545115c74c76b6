"""What surrounds every command that writes a lake: the lock, the Spark session and the metrics file."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from photogist.errors import PhotogistError
from photogist.lake.builds import Build, UnreadableError, list_builds
from photogist.lake.directory import STAGING, LakeDirectory
from photogist.lake.integrity import LakeInspection, inspect_lake, is_file_damaged
from photogist.pipeline.registration import open_views
from photogist.settings.spark import SparkSettings
from photogist.spark.conf import get_parallelism, is_small_build, open_run_session
from photogist.spark.errors import translate_spark_errors
from photogist.spark.session import open_spark_session
from photogist.spark.staging import PendingBatches, StagingArea
from photogist.spark.views import LakeViews
from photogist.spark.writer import LakeWriter
from photogist.tables import DATA_TABLES

METRICS_FILE = "_metrics.json"


@dataclass(frozen=True)
class Workspace:
    """The handles through which a run reads and writes one locked lake. It holds no results."""

    spark: SparkSession
    directory: LakeDirectory
    staging: StagingArea
    pending: PendingBatches
    writer: LakeWriter
    parallelism: int
    caller_spark: SparkSession  # `spark` is a copy of it, which can lack its temporary views and current schema.
    views: LakeViews | None


@contextmanager
def lock_lake(directory: LakeDirectory) -> Iterator[LakeInspection]:
    """Hold the lock of `directory`, and yield its builds and their damage. A newer lake format is refused untouched."""
    if directory.validate_directory():
        with suppress(UnreadableError):  # `inspect_lake` reports it, with the fix.
            list_builds(directory.uri)
    with directory.acquire_lock():
        yield inspect_lake(directory)


def execute_command[Result: Build | None](
    command: str,
    spark: SparkSession | None,
    directory: LakeDirectory,
    settings: SparkSettings,
    row_count: int,
    operation: Callable[[Workspace], Result],
    keeps_staging: bool = False,
) -> Result:
    """Call `operation` on a locked lake, and record its outcome in `METRICS_FILE`.

    If `spark` is None, a session is started for an expected `row_count` and stopped afterwards.
    Staging is deleted after that, when no task can write to it, unless `keeps_staging` is true.
    """
    started_at = time.monotonic()
    metrics: dict[str, object] = {"command": command, "status": "running", "started": datetime.now(UTC)}
    metrics |= dict.fromkeys(("exit_code", "seconds", "error", "build"))
    try:
        with translate_spark_errors():
            directory.write_file(METRICS_FILE, msgspec.json.encode(metrics))
        is_small = is_small_build(row_count, settings)
        session_scope = nullcontext(spark) if spark else open_spark_session(settings, directory.uri, is_small)
        with (
            session_scope as session,
            translate_spark_errors(),
            _discard_damaged_file(directory),
            open_run_session(session) as run_session,
        ):
            # An unreachable catalog must not delay an erasure.
            views = open_views(run_session, directory, settings.view_schema, not spark, is_required=command != "forget")
            build = operation(_create_workspace(run_session, session, directory, views))
        metrics |= {"status": "published" if build else "staged", "exit_code": 0, "build": build}
        return build
    except BaseException as error:
        exit_code = error.exit_code if isinstance(error, PhotogistError) else 1
        metrics |= {"status": "failed", "exit_code": exit_code, "error": str(error) or type(error).__name__}
        raise
    finally:
        metrics["seconds"] = round(time.monotonic() - started_at, 2)
        with suppress(OSError, PhotogistError):  # After a full disk or a lost lease, the exit code still reports it.
            directory.check_lock()
            if not keeps_staging:
                directory.delete_directory(STAGING)
            directory.write_file(METRICS_FILE, msgspec.json.format(msgspec.json.encode(metrics)))


@contextmanager
def _discard_damaged_file(directory: LakeDirectory) -> Iterator[None]:
    """If Spark fails on a data file whose damage no listing shows, delete it. The next run repairs its table."""
    try:
        yield
    except (Py4JJavaError, PySparkException) as error:
        match = re.search(r"FAILED_READ_FILE[^\n]*/((\w+)/part-[\w.-]+\.parquet)", str(error))
        is_derived = match and match[2] in (table.name for table in DATA_TABLES) and directory.file_exists(match[1])
        if not (match and is_derived and is_file_damaged(directory, match[1])):
            raise
        directory.delete_files(match[1])
        raise PhotogistError(
            f"{directory.get_uri(match[1])} was damaged and has been deleted. It is safe to run again: "
            "the next build recomputes its rows."
        ) from error


def _create_workspace(
    spark: SparkSession, caller_spark: SparkSession, directory: LakeDirectory, views: LakeViews | None
) -> Workspace:
    staging, pending = StagingArea(spark, directory), PendingBatches(spark, directory)
    writer = LakeWriter(spark, directory)
    return Workspace(spark, directory, staging, pending, writer, get_parallelism(spark), caller_spark, views)
