"""Check the Java installation, and find or download the Delta and S3A JARs for the installed Spark."""

import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zlib
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import pyspark

from photogist.cache import get_cache_path
from photogist.errors import PhotogistError, UsageError

logger = logging.getLogger(__name__)

MIN_JAVA_VERSION = 25

# hadoop-aws depends on the whole AWS SDK bundle, which every executor would fetch. It uses only these modules.
AWS_SDK_MODULES = ("s3", "s3-transfer-manager", "apache-client", "netty-nio-client", "sts")
AWS_SDK_VERSION = "2.35.4"  # The version that Hadoop 3.5 is built with.

# These only reduce the download.
EXCLUDED_PACKAGES = (
    "software.amazon.awssdk:bundle",  # AWS_SDK_MODULES replaces it.
    # Spark includes these.
    "com.fasterxml.jackson.core:*",
    "joda-time:joda-time",
    "org.apache.hadoop:hadoop-client-runtime",
    "org.apache.parquet:parquet-hadoop",
    # spark-hadoop-cloud lists these for other object stores.
    "com.fasterxml.jackson.dataformat:*",
    "com.squareup.okhttp3:*",
    "com.squareup.okio:*",
    "org.apache.hadoop:hadoop-azure",
    "org.apache.hadoop:hadoop-cloud-storage",
    "org.apache.hadoop:hadoop-huaweicloud",
)


@dataclass(frozen=True)
class Library:
    name: str
    coordinate: str  # Maven's group:artifact:version.
    extra_coordinates: tuple[str, ...] = ()


def check_java() -> str:
    """Return the version and path of the Java that Spark will run. Raise PhotogistError if it is missing or too old."""
    java_home = os.environ.get("JAVA_HOME")
    fix = f"Install Java {MIN_JAVA_VERSION}, such as Eclipse Temurin, or set JAVA_HOME to its directory."
    java_path = shutil.which("java", path=str(Path(java_home, "bin")) if java_home else None)
    if java_path is None:
        raise PhotogistError(f"Java was not found in {f'JAVA_HOME={java_home}' if java_home else 'PATH'}. {fix}")
    version_output = subprocess.run([java_path, "-version"], capture_output=True, text=True, check=False).stderr
    version_match = re.search(r'version "(?:1\.)?(\d+)', version_output)
    if version_match is None:
        raise PhotogistError(f"{java_path} does not run. {fix}")
    if int(version_match[1]) < MIN_JAVA_VERSION:
        raise PhotogistError(f"{java_path} is Java {version_match[1]}, which is too old. {fix}")
    return f"{version_match[1]}, at {java_path}"


def get_delta_library() -> Library:
    spark_minor_version = ".".join(pyspark.__version__.split(".")[:2])
    return Library("Delta", f"io.delta:delta-spark_{spark_minor_version}_2.13:{version('delta-spark')}")


def get_s3_library() -> Library:
    """Return hadoop-aws at the version of Spark's Hadoop client, which it must match.

    With spark-hadoop-cloud on its class path, Spark writes to S3 with the magic committer, which copies no file.
    """
    client_jar = next(_get_spark_home().glob("jars/hadoop-client-api-*.jar"), None)
    if client_jar is None:
        raise PhotogistError(
            f"{_get_spark_home()} has no Hadoop client JAR. For a lake on S3, add hadoop-aws to Spark's class path."
        )
    hadoop_version = client_jar.stem.removeprefix("hadoop-client-api-")
    sdk_coordinates = tuple(f"software.amazon.awssdk:{module}:{AWS_SDK_VERSION}" for module in AWS_SDK_MODULES)
    committer_coordinate = f"org.apache.spark:spark-hadoop-cloud_2.13:{pyspark.__version__}"
    return Library("S3", f"org.apache.hadoop:hadoop-aws:{hadoop_version}", (*sdk_coordinates, committer_coordinate))


def find_jars(library: Library, jar_directory: str | None = None) -> list[Path]:
    """Return the JARs in `jar_directory`, or the cached JARs of `library`, which are downloaded on first use."""
    cache_name = f"jars/{library.coordinate.replace(':', '-')}"
    if library.extra_coordinates:
        cache_name += f"-{zlib.crc32(','.join(library.extra_coordinates).encode()):08x}"
    directory = Path(jar_directory).expanduser() if jar_directory else get_cache_path(cache_name)
    try:
        if not jar_directory and not directory.exists():
            _download_jars(library, directory)
    except OSError as error:
        raise PhotogistError(
            f"Cannot cache the {library.name} JARs: {error}. Set PHOTOGIST_CACHE to a writable directory."
        ) from None
    jars = sorted(directory.resolve().glob("*.jar"))
    jar_name = "-".join(library.coordinate.split(":")[1:]) + ".jar"
    if not any(jar.name.endswith(jar_name) for jar in jars):
        raise UsageError(
            f"{directory} has no {jar_name}. spark.jars must contain {library.coordinate} and its dependencies."
        )
    return jars


def _get_spark_home() -> Path:
    return Path(os.environ.get("SPARK_HOME") or pyspark.__path__[0])


def _download_jars(library: Library, directory: Path) -> None:
    """Fill `directory` by submitting an empty job with `--packages`, so that Spark's mirror and Ivy settings apply."""
    logger.info("Downloading %s to the cache.", library.coordinate)
    directory.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=directory.parent) as ivy_directory:
        empty_job = Path(ivy_directory, "empty.py")
        empty_job.touch()
        command = [str(_get_spark_home() / "bin" / "spark-submit"), "--master", "local"]
        command += ["--packages", ",".join([library.coordinate, *library.extra_coordinates])]
        command += ["--exclude-packages", ",".join(EXCLUDED_PACKAGES)]
        command += ["--conf", f"spark.jars.ivy={ivy_directory}", str(empty_job)]
        environment = os.environ | {"PYSPARK_PYTHON": sys.executable, "PYSPARK_DRIVER_PYTHON": sys.executable}
        if subprocess.run(command, capture_output=True, env=environment, check=False).returncode:
            raise PhotogistError(
                f"Cannot fetch the {library.name} JARs ({library.coordinate}) from Maven. Set "
                "DEFAULT_ARTIFACT_REPOSITORY to a mirror, or download them and pass --set spark.jars=DIRECTORY."
            )
        if not directory.exists():  # A concurrent process may have created it.
            Path(ivy_directory, "jars").rename(directory)
