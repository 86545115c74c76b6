"""Builds from a table of a Hive metastore, whose views another Spark application then reads."""

import json
import sys

import pytest

import photogist
from photogist.tables import TABLES
from tests.processes import SHORT_RUN_JVM_OPTIONS, run_command
from tools.write_format_fixture import write_images

pytestmark = [pytest.mark.spark, pytest.mark.slow]

# The metastore is an embedded Derby database in the working directory, which one process can open at a time.
SESSION_SCRIPT = f"""
import json
import photogist
from photogist.settings.spark import SparkSettings
from photogist.spark.conf import SMALL_BUILD_CONF
from photogist.spark.session import open_spark_session

conf = SMALL_BUILD_CONF | {{
    "spark.sql.catalogImplementation": "hive",
    "spark.databricks.delta.snapshotPartitions": 1,
    "spark.driver.extraJavaOptions": "{SHORT_RUN_JVM_OPTIONS}",
}}
with open_spark_session(SparkSettings(master="local[2]", driver_memory="1g", conf=conf), "", True) as spark:
"""
BUILD_SCRIPT = """
    spark.sql("CREATE SCHEMA archive")
    spark.sql("USE archive")
    overrides = ["source.root=images", "source.attributes=title", "features.set=classic"]
    for title, view_overrides in (("Old", ["spark.view_schema=site"]), ("New", [])):
        spark.sql(f'''
            SELECT id, format_string('%02d.jpg', id) AS path, concat('{title} ', id) AS title, id > 0 AS public,
                DATE'2020-01-02' AS taken
            FROM range(6)
        ''').write.saveAsTable("photos", mode="overwrite")
        settings = photogist.load_settings(None, overrides + view_overrides)
        photogist.build(spark, "table:photos", "lake", settings=settings)
"""
READ_SCRIPT = """
    picks = spark.sql('''
        SELECT get_json_object(picks.attributes, '$.title'), width, height, picks.date_taken
        FROM site.representatives AS picks JOIN site.photos USING (photo_id)
        ORDER BY photo_id
    ''').collect()
    view_names = sorted(row.viewName for row in spark.sql("SHOW VIEWS IN site").collect())
    print(json.dumps([picks, view_names, spark.sql("SELECT max(build_id) FROM site.builds").first()[0]]))
"""


def test_second_application_joins_the_views_of_the_latest_build(tmp_path):
    write_images(tmp_path / "images")
    run_command(sys.executable, "-c", SESSION_SCRIPT + BUILD_SCRIPT, cwd=tmp_path)
    result = run_command(sys.executable, "-c", SESSION_SCRIPT + READ_SCRIPT, cwd=tmp_path)
    picks, view_names, build_id = json.loads(result.stdout)
    build = photogist.open_lake(tmp_path / "lake").build
    assert build.build_id == build_id and build.counts["summarized"] == 0
    assert picks == [[f"New {index}", 96, 64, "2020-01-02T00:00:00"] for index in range(1, 6)]
    assert view_names == sorted(table.name for table in TABLES if table.name != "rejects")
