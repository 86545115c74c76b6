"""Spark must return the rows that `read_photo_rows` returns."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F

import photogist
from photogist.images.loader import CONTAINER_PATTERN
from photogist.sources import open_source, read_picture
from photogist.sources.rows import ROW_SCHEMA, convert_to_arrow
from photogist.sources.source import read_photo_rows
from photogist.stages import ingest
from photogist.stages.erasure import Blocklist
from tests.images.samples import create_xmp
from tests.sources.corpora import (
    JPEG,
    create_settings,
    create_tar,
    read_kept_rows,
    read_statuses,
    write_file,
    write_files,
)

EMPTY_BLOCKLIST = Blocklist(["key"], None)


def ingest_source(spark, path, cache_directory=None, blocklist=EMPTY_BLOCKLIST, **options):
    """Ingest `path`. With `cache_directory`, the rows are staged next to it."""

    def materialize(name, frame):
        if cache_directory is None:
            return frame
        frame.write.mode("overwrite").parquet(f"{cache_directory}-{name}")
        return spark.read.schema(frame.schema).parquet(f"{cache_directory}-{name}")

    source = open_source(str(path), create_settings(**options), cache_directory and str(cache_directory))
    return ingest.ingest_source(spark, source, blocklist, materialize).select(*ROW_SCHEMA.names)


def read_in_memory(path, **options):
    return convert_to_arrow(list(read_photo_rows(open_source(str(path), create_settings(**options)))))


def sort_by_location(rows):
    """Return `rows`, each rejected one with only the columns that it keeps."""
    reject_columns = ("photo_id", "location", "reason", "detail")
    rows = rows.sort_by("location").to_pylist()
    return [{name: row[name] for name in reject_columns} if row["reason"] else row for row in rows]


def test_cache_serves_a_photo_that_a_joined_table_no_longer_withholds(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(ingest, "MAX_DRIVER_TASK_COUNT", 1)
    path = write_file(tmp_path / "a.csv", 'id,tags\n1,"a\nb"\n2,c\n')
    options = {"join": str(write_file(tmp_path / "b.csv", "id,private\n1,1\n")), "split_bytes": 15}
    assert ingest_source(spark, path, tmp_path / "cache", **options).where("reason = 'private'").count() == 1
    assert len(list((tmp_path / "cache").iterdir())) > 1
    write_file(tmp_path / "b.csv", "id,private\n1,no\n")
    rows = ingest_source(spark, path, tmp_path / "cache", **options).toArrow()
    assert sort_by_location(rows) == sort_by_location(read_in_memory(path, **options))


def test_rows_are_deduplicated_across_splits(spark, tmp_path):
    csv_rows = "".join(
        f'{index % 90},{index % 3}.jpg,"t{index}\nu",{index % 7},{int(index != 100)}\n' for index in range(150)
    )
    table = f"id,path,tags,faves,public\n{csv_rows}x,,,,,too many\n"
    json_rows = (f'{{"id": {index}, "views": {index}, "embedding": [{index}, 0.5]}}\n' for index in range(0, 120, 4))
    write_files(tmp_path, {"a.csv": table, "b.jsonl": "".join(json_rows), "0.jpg": JPEG, "1.jpg": JPEG})
    join = str(tmp_path / "b.jsonl")
    rows = ingest_source(spark, tmp_path / "a.csv", join=join, split_bytes=1000).toArrow()
    assert len(rows) == 151
    assert set(rows["reason"].to_pylist()) == {None, "duplicate", "missing", "private", "malformed"}
    assert sort_by_location(rows) == sort_by_location(read_in_memory(tmp_path / "a.csv", join=join))


def test_shuffle_by_path_returns_the_same_rows(spark, tmp_path):
    write_files(tmp_path, {"a.csv": "id,path\n1,a.jpg\n2,absent.jpg\n1,\n", "a.jpg": JPEG})
    source = open_source(str(tmp_path / "a.csv"), create_settings(split_bytes=20))
    source = replace(source, plan=replace(source.plan, lists_s3_images=True))
    rows = ingest.ingest_source(spark, source, EMPTY_BLOCKLIST, lambda name, frame: frame).select(*ROW_SCHEMA.names)
    assert sort_by_location(rows.toArrow()) == sort_by_location(read_in_memory(tmp_path / "a.csv"))


def test_directory_rows_are_not_shuffled(spark, tmp_path, capsys):
    write_files(tmp_path, {"_a.jpg": JPEG, "b/B.JPG": JPEG, "c.jpg": b""})
    rows = ingest_source(spark, tmp_path, split_bytes=1)
    assert sort_by_location(rows.toArrow()) == sort_by_location(read_in_memory(tmp_path))
    rows.explain()
    assert "hashpartitioning" not in capsys.readouterr().out


@pytest.mark.parametrize("has_join", [False, True])
def test_name_marked_in_one_split_is_removed_from_all(spark, tmp_path, has_join):
    sidecars = {"a.xmp": create_xmp(["People|Pat Example", "Private"]), "b.xmp": create_xmp(["Pat Example", "boat"])}
    directory = write_files(tmp_path / "photos", {"a.jpg": JPEG, "b.jpg": JPEG} | sidecars)
    join = str(write_file(tmp_path / "tags.csv", "id,tags\nb.jpg,boat;pat example\n")) if has_join else None
    rows = ingest_source(spark, directory, split_bytes=1000, join=join).where("reason IS NULL").collect()
    assert {row.photo_id: row.tags for row in rows} == {"b.jpg": ["boat"]}


def test_container_pattern_matches_only_container_paths_in_the_jvm(spark, tmp_path):
    shard = write_file(tmp_path / "000.tar", create_tar({"a.jpg": JPEG}))
    paths = ingest_source(spark, shard).select("path").union(spark.sql("SELECT '/photos/tar/a.jpg'"))
    assert [row[0] for row in paths.select(F.col("path").rlike(CONTAINER_PATTERN)).collect()] == [True, False]


def test_file_that_breaks_in_a_task_is_a_usage_error(spark, tmp_path):
    path = write_file(tmp_path / "a.csv", "\n".join(["id", *map(str, range(9000)), "caf\xe9"]).encode("cp1252"))
    with pytest.raises(photogist.UsageError, match=r"source\.encoding"):
        photogist.build(spark, path, tmp_path / "lake", settings=create_settings(split_bytes=20_000))


def test_delta_source_applies_reader_features(spark, tmp_path):
    rows = spark.sql("SELECT id, id < 4 AS shown, 'x' AS tags FROM range(0, 5, 1, 1)")
    properties = {"delta.enableDeletionVectors": "true", "delta.columnMapping.mode": "name"}
    rows.write.format("delta").partitionBy("shown").options(**properties).save(str(tmp_path))
    spark.sql(f"DELETE FROM delta.`{tmp_path}` WHERE id = 1")
    spark.sql(f"ALTER TABLE delta.`{tmp_path}` RENAME COLUMN shown TO public")
    assert any(tmp_path.rglob("deletion_vector*"))
    assert read_statuses(tmp_path) == [("0", "kept"), ("2", "kept"), ("3", "kept"), ("4", "private")]


def test_oversized_and_unmatched_rows_cross_the_shuffle(spark, tmp_path):
    tags = " ".join(f"tag{index}" for index in range(100_000))
    table = f"id,tags\n1,{tags}\n2,{'x' * 1_200_000}\npriv\u00e9,a\n4,b\n"
    write_files(tmp_path, {"a.csv": table, "b.csv": "id,private\nprive\u0301,1\n9,1\n"})
    rows = ingest_source(spark, tmp_path / "a.csv", join=str(tmp_path / "b.csv")).collect()
    expected = {"1": "too_large", "2": "too_large", "priv\u00e9": "private", "4": None, None: "unmatched_flags"}
    assert {row.photo_id: row.reason for row in rows} == expected


def check_rows_equal_spark(spark, table_path):
    """Compare both deltalake's scan and the scan by file, which `split_bytes=1` selects, with delta-spark."""
    spark_rows = spark.read.format("delta").load(str(table_path)).collect()
    expected = sorted((str(row.id), row.owner, row.city) for row in spark_rows)
    for split_bytes in (1, 4_000_000):
        rows = read_kept_rows(table_path, topics="city", split_bytes=split_bytes).values()
        assert sorted((row["photo_id"], row["owner"], row["context"]) for row in rows) == expected


@pytest.mark.slow
def test_converted_delta_table_with_equal_file_names_equals_spark(spark, tmp_path):
    table_path = tmp_path / "a table"
    for index, city in enumerate(["oslo", "new york", "a%2Fb%25"]):
        (table_path / f"city={city}").mkdir(parents=True)
        columns = {"id": [3 * index + offset for offset in range(3)], "owner": list("abc")}
        pq.write_table(pa.table(columns), table_path / f"city={city}/part.parquet")
    spark.sql(f"CONVERT TO DELTA parquet.`{table_path}` PARTITIONED BY (city STRING)")
    spark.sql(f"ALTER TABLE delta.`{table_path}` SET TBLPROPERTIES (delta.enableDeletionVectors = true)")
    spark.sql(f"DELETE FROM delta.`{table_path}` WHERE id IN (0, 4, 8)")
    assert any(table_path.rglob("deletion_vector*"))
    check_rows_equal_spark(spark, table_path)


@pytest.mark.slow
@pytest.mark.parametrize("mapping_mode", ["name", "id"])
def test_column_mapped_delta_table_equals_spark(spark, tmp_path, mapping_mode):
    rows = spark.sql(
        "SELECT id, 'old' AS owner, concat('o', id) AS author_name, concat('c', id % 2) AS city, "
        f"struct(X'{JPEG.hex()}' AS data, 'a.jpg' AS path) AS original FROM range(0, 4, 1, 1)"
    )
    properties = {"delta.columnMapping.mode": mapping_mode, "delta.checkpointPolicy": "v2"}
    rows.write.format("delta").partitionBy("city").options(**properties).save(str(tmp_path))
    for change in ("DROP COLUMN owner", "RENAME COLUMN author_name TO owner", "RENAME COLUMN original.data TO bytes"):
        spark.sql(f"ALTER TABLE delta.`{tmp_path}` {change}")
    check_rows_equal_spark(spark, tmp_path)
    paths = [row["path"] for row in read_kept_rows(tmp_path, columns={"image": "original"}).values()]
    assert [read_picture(path, create_settings().source) for path in paths] == [JPEG] * 4
