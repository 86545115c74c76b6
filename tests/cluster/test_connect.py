"""`photogist.build` from a Spark Connect client. The server runs in the JVM of the `spark` fixture.

This build has the Spark properties of a small build, and `demo_lake` those of a large one.
"""

import sys

import pytest

import photogist
from tests.processes import find_free_ports, run_command
from tools.harness.fault_injection import hash_tables

pytestmark = pytest.mark.slow

CLIENT_SCRIPT = """
import sys
import photogist
from pyspark.sql import SparkSession

connect_url, source, image_root, lake = sys.argv[1:]
spark = SparkSession.builder.remote(connect_url).config("spark.sql.shuffle.partitions", 3).getOrCreate()
original_conf = spark.conf.getAll
shuffled_rows = spark.read.csv(source, header=True).selectExpr("*", "rand(1) AS noise").repartition(7, "noise")
overrides = {"source.root": image_root, "source.split_bytes": 4000}
photogist.build(spark, shuffled_rows.drop("noise"), lake, settings=photogist.load_settings(None, overrides))

# The build must leave the session running, with its original properties.
assert original_conf.items() <= spark.conf.getAll.items() and spark.conf.get("parquet.block.size", None) is None
print(type(spark).__module__, spark.read.format("delta").load(f"{lake}/photos").count())
"""


@pytest.fixture
def connect_url(spark):
    jvm, scala_context, port = spark.sparkContext._jvm, spark.sparkContext._jsc.sc(), find_free_ports(1)[0]
    conf = scala_context.conf()
    conf.set("spark.connect.grpc.binding.address", "127.0.0.1").set("spark.connect.grpc.binding.port", str(port))
    service = jvm.org.apache.spark.sql.connect.service.SparkConnectService
    service.start(scala_context)
    yield f"sc://127.0.0.1:{port}"
    service.stop(jvm.scala.Option.empty(), jvm.scala.Option.empty())


def test_connect_build_of_shuffled_rows_matches_a_local_build(demo_lake, connect_url, demo_source, tmp_path):
    result = run_command(sys.executable, "-c", CLIENT_SCRIPT, connect_url, demo_source, demo_source.parent, tmp_path)
    assert result.stdout.split() == ["pyspark.sql.connect.session", "300"]
    assert hash_tables(photogist.open_lake(tmp_path)) == hash_tables(photogist.open_lake(demo_lake))
