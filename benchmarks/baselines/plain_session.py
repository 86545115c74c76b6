"""Baseline: start local Spark with Delta and minimal configuration, and write one small table.

Usage: plain_session.py JARS OUTPUT_DIRECTORY
"""

import os
import sys
from pathlib import Path

from pyspark.sql import SparkSession


def start_session(jars: str) -> SparkSession:
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "PYTHONPATH": str(Path(__file__).parent), "OMP_NUM_THREADS": "1"}
    conf = {
        "spark.master": "local[*]",
        "spark.jars": jars,
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.driver.memory": "4g",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": str(8 * (os.cpu_count() or 1)),
    }
    return SparkSession.builder.config(map=dict(conf)).getOrCreate()


if __name__ == "__main__":
    with start_session(sys.argv[1]) as spark:
        spark.range(100).write.format("delta").save(sys.argv[2])
