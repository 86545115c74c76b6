"""The effects of `open_spark_session` on the calling process."""

import os
import sys

import pytest

from tests.processes import run_command

pytestmark = [pytest.mark.spark, pytest.mark.slow]

SESSION_SCRIPT = """
import os
from photogist.settings.spark import SparkSettings
from photogist.spark.session import open_spark_session

original_environment = dict(os.environ)
with open_spark_session(SparkSettings(master="local[1]", driver_memory="1g"), is_small_build=True) as spark:
    assert spark.sparkContext.parallelize([1], 1).map(abs).collect() == [1]
print(dict(os.environ) == original_environment)
"""


@pytest.fixture(scope="module")
def session_run(tmp_path_factory):
    """The result of SESSION_SCRIPT with an invalid PYSPARK_PYTHON, and the path of its JVM log."""
    log_path = tmp_path_factory.mktemp("session") / "spark.log"
    environment = os.environ | {"PHOTOGIST_SPARK_LOG": str(log_path), "PYSPARK_PYTHON": "missing-python"}
    return run_command(sys.executable, "-c", SESSION_SCRIPT, env=environment), log_path


def test_session_restores_the_environment(session_run):
    result, _ = session_run
    assert result.stdout == "True\n"


def test_jvm_output_goes_only_to_the_log_file(session_run):
    result, log_path = session_run
    assert result.stderr == "" and "log level" in log_path.read_text()
