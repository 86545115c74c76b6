"""Rules of the source readers that take another path in a build than in `summarize`."""

import pyarrow.parquet as pq
import pytest

import photogist
from tests.sources.corpora import write_files


def ingest_statuses(spark, source, lake, overrides=()):
    """Run the first stage, and return the rejection reason, or None, by photo id."""
    photogist.build(spark, source, lake, settings=photogist.load_settings(None, overrides), stage="ingest")
    rows = pq.read_table(lake / "_staging" / "source_rows").to_pylist()
    return {row["photo_id"]: row["reason"] for row in rows}


def test_oversized_row_costs_one_reject(spark, tmp_path):
    many_tags = " ".join(f"tag{index}" for index in range(100_000))
    write_files(tmp_path, {"photos.csv": f"id,tags\na,sea\nb,{many_tags}\nc,{'x' * 1_100_000}\n"})
    statuses = ingest_statuses(spark, tmp_path / "photos.csv", tmp_path / "lake")
    assert statuses == {"a": None, "b": "too_large", "c": "too_large"}


def test_joined_flag_that_matches_no_photo_stops_the_build(spark, tmp_path):
    write_files(tmp_path, {"photos.csv": "id,tags\na,sea\nb,sky\n", "flags.csv": "id,private\na,0\nB.jpg,1\n"})
    overrides = {"source.join": str(tmp_path / "flags.csv"), "source.accept_losses": True}
    with pytest.raises(photogist.UsageError, match=r"flags\.csv"):
        ingest_statuses(spark, tmp_path / "photos.csv", tmp_path / "lake", overrides)


def test_delta_feature_that_deltalake_lacks_is_read_through_spark(spark, tmp_path):
    source = tmp_path / "photos"
    rows = spark.sql("SELECT CAST(id AS INT) AS id, id > 0 AS public, 'sea' AS tags FROM range(0, 3, 1, 1)")
    rows.write.format("delta").option("delta.enableTypeWidening", "true").save(str(source))
    spark.sql(f"ALTER TABLE delta.`{source}` ALTER COLUMN id TYPE BIGINT")
    with pytest.raises(photogist.UsageError, match="typeWidening"):
        photogist.summarize(source)
    assert ingest_statuses(spark, source, tmp_path / "lake") == {"0": "private", "1": None, "2": None}
