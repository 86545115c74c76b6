"""Run the checks of `photogist doctor`, first on the driver and then on the executors."""

import pickle
import socket
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from deltalake.exceptions import DeltaError
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from photogist.doctor import checks
from photogist.doctor.checks import Check, CheckResult, run_check
from photogist.errors import PhotogistError
from photogist.features.model_cache import prepare_model
from photogist.lake.directory import LakeDirectory
from photogist.settings import Settings
from photogist.settings.features import CPU_PROVIDER
from photogist.sources import open_source
from photogist.spark.errors import extract_root_cause
from photogist.spark.jars import check_java
from photogist.spark.session import open_spark_session
from photogist.storage.delta import open_delta_table
from photogist.storage.object_store import explain_store_error

MAX_TASK_COUNT = 32
MAX_SAMPLE_SPLITS = 3
PROBE_ROW_COUNT = 10

EXECUTOR_PYTHON_FIX = "Pass --archives executors.tar.gz#environment, and set PYSPARK_PYTHON=./environment/bin/python."
SHARED_LAKE_FIX = "Every node must have write access to the lake at the same path or URI."


def run_checks(source: str | None, lake_uri: str | None, settings: Settings, timeout: float) -> Iterator[CheckResult]:
    """Yield each result when it is ready. A failure skips only dependent checks. `timeout` is seconds per Spark job."""
    doctor = Doctor(settings, timeout)
    prerequisites = [run_check("Java", check_java), run_check("versions", checks.check_versions)]
    yield from prerequisites
    yield from doctor.check_driver(source, lake_uri)
    if any(result.status != "ok" for result in prerequisites):
        yield CheckResult("executors", "skipped", "Spark cannot start")
        return
    with ExitStack() as stack:
        spark: SparkSession | None = None

        def start_session() -> str:
            nonlocal spark
            spark = stack.enter_context(open_spark_session(settings.spark, doctor.lake.uri if doctor.lake else ""))
            return _check_delta_version(spark)

        yield run_check("Spark", start_session)
        yield from doctor.check_executors(spark) if spark else [CheckResult("executors", "skipped", "no Spark session")]


class Doctor:
    """Runs checks on the driver, and records those that pass so that the executors can repeat them."""

    def __init__(self, settings: Settings, timeout: float) -> None:
        self._settings, self._timeout = settings, timeout
        self._executor_checks: dict[str, Check] = {"Python": partial(checks.check_python, version("photogist"))}
        self.lake: LakeDirectory | None = None  # Set when the driver's lake check passes.

    def check_driver(self, source: str | None, lake_uri: str | None) -> Iterator[CheckResult]:
        yield run_check("Python", self._executor_checks["Python"])
        if self._settings.features.set == "classic":
            yield CheckResult("model", "skipped", "features.set is classic")
        else:
            yield run_check("model", self._check_model)
        for subject, location, check in (("source", source, self._check_source), ("lake", lake_uri, self._check_lake)):
            if location:
                yield run_check(subject, partial(check, location))
            else:
                yield CheckResult(subject, "skipped", "not specified")

    def check_executors(self, spark: SparkSession) -> Iterator[CheckResult]:
        """Repeat the recorded checks in Spark tasks, and yield one result per check: a failure if any task failed."""
        try:
            with self._monitor_job(spark, EXECUTOR_PYTHON_FIX):
                host_results = _run_checks_in_tasks(spark, self._executor_checks)
        except PhotogistError as error:
            yield CheckResult("executors", "FAILED", str(error))
            return
        yield CheckResult("executors", "ok", f"tasks ran on {', '.join(sorted({host for host, _ in host_results}))}")
        for subject in self._executor_checks:
            subject_results = [(host, result) for host, result in host_results if result.name == subject]
            host, result = min(subject_results, key=lambda host_result: host_result[1].status == "ok")
            message = result.message if result.status == "ok" else f"On {host}: {result.message}"
            yield CheckResult(f"executors' {subject}", result.status, message)
        if self.lake:
            yield run_check("executors' lake", partial(self._check_delta_write, spark, self.lake))

    def _check_model(self) -> str:
        model = prepare_model(self._settings.features)
        check = partial(checks.check_model, model, self._settings)
        # With a GPU only the executors run the model, because the driver needs none.
        uses_cpu = self._settings.features.provider == CPU_PROVIDER and self._settings.features.device == "cpu"
        message = check() if uses_cpu else f"{model.name} ({model.digest}) was found"
        self._executor_checks["model"] = check
        return message

    def _check_source(self, location: str) -> str:
        source = open_source(location, self._settings)
        check = partial(checks.check_source, list(islice(source.iter_splits(), MAX_SAMPLE_SPLITS)), self._settings)
        message = f"{source.format}; {check()}"
        self._executor_checks["source"] = check
        return message

    def _check_lake(self, lake_uri: str) -> str:
        lake = LakeDirectory(lake_uri)
        message = checks.check_lake(lake)
        if not lake.is_local:  # Only a write proves that the bucket exists and is writable.
            with _use_temporary_directory(lake) as directory_name:
                lake.write_file(f"{directory_name}/probe", b"probe")
        self.lake = lake
        return message

    def _check_delta_write(self, spark: SparkSession, lake: LakeDirectory) -> str:
        """Write a Delta table under `lake` from the executors, and read it on the driver."""
        with _use_temporary_directory(lake) as directory_name, self._monitor_job(spark, SHARED_LAKE_FIX, lake.uri):
            table_uri = f"{lake.uri}/{directory_name}"
            spark.range(PROBE_ROW_COUNT, numPartitions=2).write.format("delta").save(table_uri)
            try:
                row_count = pa.table(open_delta_table(table_uri).scan()).num_rows
            except DeltaError, OSError, pa.ArrowException:
                row_count = 0
        if row_count != PROBE_ROW_COUNT:
            raise PhotogistError(f"The driver cannot read a table that the executors wrote. {SHARED_LAKE_FIX}")
        return "wrote a Delta table, which the driver read and deleted"

    @contextmanager
    def _monitor_job(self, spark: SparkSession, fix: str, lake_uri: str = "") -> Iterator[None]:
        """Cancel the enclosed jobs at the timeout, and raise a Spark failure as a PhotogistError that ends with `fix`.

        Without a timeout, Spark waits indefinitely for an executor.
        """
        job_tag = f"doctor-{uuid.uuid4().hex}"
        timer = threading.Timer(self._timeout, spark.sparkContext.cancelJobsWithTag, [job_tag])
        spark.sparkContext.addJobTag(job_tag)
        timer.start()
        try:
            yield
        except (PySparkException, Py4JJavaError) as error:
            if job_tag in str(error):
                raise PhotogistError(
                    f"No executor finished within --wait={self._timeout:g} s. "
                    "Check that a worker has the requested cores and memory."
                ) from None
            store_cause = explain_store_error(lake_uri, error)
            raise PhotogistError(f"{store_cause}." if store_cause else f"{extract_root_cause(error)} {fix}") from None
        finally:
            timer.cancel()
            spark.sparkContext.removeJobTag(job_tag)


def _check_delta_version(spark: SparkSession) -> str:
    """Check that the Delta JARs of `spark` have the version of the delta-spark Python package."""
    jvm: Any = spark.sparkContext._jvm
    jar_version, package_version = jvm.io.delta.package.VERSION(), version("delta-spark")
    if jar_version != package_version:
        raise PhotogistError(
            f"Spark loaded the JARs of Delta {jar_version}, but delta-spark is {package_version}. Remove those JARs."
        )
    return f"{spark.version} on {spark.sparkContext.master}, with Delta {jar_version}"


def _run_checks_in_tasks(spark: SparkSession, checks_by_subject: dict[str, Check]) -> list[tuple[str, CheckResult]]:
    """Return (host name, result) pairs from one task per core, which spreads the checks over the executors.

    The tasks use `mapInArrow`, as those of a build do.
    """

    def run_task(_: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        results = [run_check(subject, check) for subject, check in checks_by_subject.items()]
        yield pa.record_batch({"result": [pickle.dumps((socket.gethostname(), result)) for result in results]})

    task_count = min(spark.sparkContext.defaultParallelism, MAX_TASK_COUNT)
    rows = spark.range(task_count, numPartitions=task_count).mapInArrow(run_task, "result binary").collect()
    return [pickle.loads(row.result) for row in rows]


@contextmanager
def _use_temporary_directory(lake: LakeDirectory) -> Iterator[str]:
    """Yield an unused directory name under `lake`. On exit, delete it and any parent directories created for it.

    The name starts with a dot, so `lake` still counts as empty.
    """
    directory_name = f".doctor-{uuid.uuid4().hex}"
    missing_paths = [path for path in (Path(lake.uri), *Path(lake.uri).parents) if lake.is_local and not path.exists()]
    try:
        yield directory_name
    finally:
        lake.delete_directory(directory_name)
        for path in missing_paths:
            with suppress(OSError):
                path.rmdir()
