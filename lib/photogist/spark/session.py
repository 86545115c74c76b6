"""Start a Spark session that can write Delta tables, in a new JVM or in the JVM of `spark-submit`."""

import logging
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from py4j.java_gateway import JavaGateway, JVMView
from py4j.protocol import Py4JJavaError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from photogist.errors import PhotogistError
from photogist.settings.spark import SparkSettings
from photogist.spark.jars import Library, check_java, find_jars, get_delta_library, get_s3_library
from photogist.storage.object_store import PORTABLE_VARIABLES, S3A_CLASS, get_hadoop_options, is_s3

logger = logging.getLogger(__name__)

DELTA_EXTENSION_CLASS = "io.delta.sql.DeltaSparkSessionExtension"

DEFAULT_CONF = {
    "spark.app.name": "photogist",
    "spark.sql.extensions": DELTA_EXTENSION_CLASS,
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.session.timeZone": "UTC",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
    # A build runs about 100 jobs with repeated plans. Cache their generated code, under a single class loader.
    "spark.sql.codegen.cache.maxEntries": "4000",
    "spark.sql.artifact.isolation.enabled": "false",
    # Recording call sites costs several Py4J calls per column expression.
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    # Use one thread per task, because Spark already runs one task per core.
    "spark.executorEnv.OMP_NUM_THREADS": "1",
    "spark.executorEnv.OPENBLAS_NUM_THREADS": "1",
    # Arrow's default allocator reserves 1 GB of address space, which counts against `spark.executor.pyspark.memory`.
    "spark.executorEnv.ARROW_DEFAULT_MEMORY_POOL": "system",
}

LOCAL_MASTER_CONF = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.ui.explainMode": "simple",  # Spark formats every plan for the UI, even if the UI is disabled.
    "spark.sql.shuffle.partitions": str(2 * (os.process_cpu_count() or 1)),
    # Listing a small table's files in its checksum adds a log replay to the first commit, and speeds up no read.
    "spark.databricks.delta.allFilesInCrc.enabled": "false",
}

# In a small build, the C2 compiler uses a third of the CPU time for no gain. A large initial metaspace avoids a full
# garbage collection each time Spark's classes exceed it.
SMALL_BUILD_JVM_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m -XX:MetaspaceSize=512m"

# This module sets the first variable, and SparkContext sets the others.
SESSION_VARIABLES = ("PYSPARK_PYTHON", "SPARK_AUTH_SOCKET_TIMEOUT", "SPARK_BUFFER_SIZE")


@contextmanager
def open_spark_session(
    settings: SparkSettings, lake_uri: str = "", is_small_build: bool = False
) -> Iterator[SparkSession]:
    """Yield a Spark session. On exit, stop it and restore `os.environ`.

    `settings.conf` overrides the properties of `spark-submit`, which override this module's defaults. An S3 `lake_uri`
    adds the S3A JARs. `is_small_build` tunes a new JVM for a short run. Raise PhotogistError if Spark cannot start.
    """
    with _restore_environment():
        if "PYSPARK_GATEWAY_PORT" in os.environ:
            spark = _start_submitted_session(settings, is_s3(lake_uri))
        else:
            spark = _start_session_in_new_jvm(settings, is_s3(lake_uri), is_small_build)
        try:
            _configure_s3(spark.sparkContext)
            logger.debug("Started Spark %s on %s.", spark.version, spark.sparkContext.master)
            yield spark
        finally:
            spark.stop()


@contextmanager
def _restore_environment() -> Iterator[None]:
    """Reset `SESSION_VARIABLES` on exit to the values that they had on entry."""
    original_values = {name: os.environ[name] for name in SESSION_VARIABLES if name in os.environ}
    try:
        yield
    finally:
        for name in SESSION_VARIABLES:
            os.environ.pop(name, None)
        os.environ.update(original_values)


def _start_session_in_new_jvm(settings: SparkSettings, needs_s3: bool, is_small_build: bool) -> SparkSession:
    """Launch a JVM that logs to PHOTOGIST_SPARK_LOG or to a temporary file. Job failures still reach Python."""
    check_java()
    libraries = [get_delta_library(), get_s3_library()] if needs_s3 else [get_delta_library()]
    conf = SparkConf().setMaster(settings.master).set("spark.driver.memory", settings.driver_memory)
    conf.set("spark.jars", ",".join(_list_jar_uris(libraries, settings)))
    conf.set("spark.driver.defaultJavaOptions", SMALL_BUILD_JVM_OPTIONS if is_small_build else "")
    _apply_settings(conf, settings)
    log_path = os.environ.get("PHOTOGIST_SPARK_LOG")
    with Path(log_path).open("w+") if log_path else tempfile.TemporaryFile("w+") as log_file:
        try:
            # PySpark keeps one JVM per process, so a later session reuses the first one.
            gateway = SparkContext._gateway or launch_gateway(conf, {"stdout": log_file, "stderr": log_file})
            return _create_session(conf, gateway)
        except (PySparkRuntimeError, Py4JJavaError) as error:
            log_file.seek(0)
            cause = error.java_exception if isinstance(error, Py4JJavaError) else log_file.read()[-2000:]
            raise PhotogistError(f"Spark did not start: {cause}") from None


def _start_submitted_session(settings: SparkSettings, needs_s3: bool) -> SparkSession:
    """Connect to the JVM of `spark-submit`, and add the Delta and S3A JARs if its class path lacks them."""
    gateway = SparkContext._gateway or launch_gateway()
    jvm = gateway.jvm
    conf = SparkConf(_jvm=jvm)
    if not conf.contains("spark.log.level"):
        _suppress_startup_logs(jvm)
    class_loader = jvm.Thread.currentThread().getContextClassLoader()

    def has_class(class_name: str) -> bool:
        return class_loader.getResource(f"{class_name.replace('.', '/')}.class") is not None

    missing_libraries = [] if has_class(DELTA_EXTENSION_CLASS) else [get_delta_library()]
    if needs_s3 and not has_class(S3A_CLASS):
        missing_libraries.append(get_s3_library())
    if jar_uris := _list_jar_uris(missing_libraries, settings):
        # A running JVM ignores `spark.jars.packages`, and Spark has no public API that extends the driver's class path.
        for jar_uri in jar_uris:
            class_loader.addURL(jvm.java.net.URL(jar_uri))
        conf.set("spark.jars", ",".join(filter(None, [conf.get("spark.jars", ""), *jar_uris])))
    _apply_settings(conf, settings)
    return _create_session(conf, gateway)


def _suppress_startup_logs(jvm: JVMView) -> None:
    """Suppress the INFO lines that SparkContext logs before it applies `spark.log.level`."""
    # Initialize logging first, because initialization resets the level.
    jvm.org.apache.spark.deploy.SparkSubmit().initializeLogIfNecessary(False, True)
    jvm.org.apache.spark.util.Utils.setLogLevel(jvm.org.apache.logging.log4j.Level.ERROR)


def _list_jar_uris(libraries: list[Library], settings: SparkSettings) -> list[str]:
    return sorted({jar.as_uri() for library in libraries for jar in find_jars(library, settings.jars)})


def _apply_settings(conf: SparkConf, settings: SparkSettings) -> None:
    """Add `settings.conf` and the defaults to `conf`. With a local master, run the workers in this interpreter."""
    conf.setAll([(key, str(value)) for key, value in settings.conf.items()])
    is_local_master = conf.get("spark.master", "").startswith("local")
    for key, value in (DEFAULT_CONF | (LOCAL_MASTER_CONF if is_local_master else {})).items():
        conf.setIfMissing(key, value)
    if is_local_master:
        os.environ["PYSPARK_PYTHON"] = sys.executable


def _create_session(conf: SparkConf, gateway: JavaGateway) -> SparkSession:
    """Return a session on the JVM behind `gateway`, which the session builder has no option for."""
    if SparkContext._gateway is None:
        SparkContext(conf=conf, gateway=gateway)
    return SparkSession.builder.config(conf=conf).getOrCreate()


def _configure_s3(context: SparkContext) -> None:
    """Give Hadoop and the executors' Python workers the S3 configuration of this process.

    Spark sends both with each task. `spark.executorEnv` would instead write the credentials into each pod's spec.
    """
    for name in PORTABLE_VARIABLES:
        if name in os.environ:
            context.environment.setdefault(name, os.environ[name])
    hadoop_conf = context._jsc.hadoopConfiguration()
    for key, value in get_hadoop_options().items():
        property_sources = list(hadoop_conf.getPropertySources(key) or ())
        # core-site.xml and Spark properties take precedence. Spark itself reads only some of the AWS_* variables.
        if all(source == "core-default.xml" or "AWS_ENDPOINT_URL" in source for source in property_sources):
            hadoop_conf.set(key, value)
