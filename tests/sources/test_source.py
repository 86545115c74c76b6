import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from photogist.sources import open_source
from photogist.sources.errors import SourceTooLargeError
from photogist.sources.source import read_photo_rows
from tests.sources.corpora import (
    JPEG,
    create_settings,
    get_usage_error,
    read_kept_rows,
    read_statuses,
    write_file,
    write_files,
)

RECORDS = [
    {"id": 1, "path": "a.jpg", "tags": ["new york", "rain"], "faves": 3, "embedding": [0.5, 2.0], "public": True},
    {"id": 2, "path": None, "tags": None, "faves": None, "embedding": None, "public": True},
    {"id": 3, "path": "a.jpg", "tags": ["secret"], "faves": 9, "embedding": [1.0, 1.0], "public": False},
]
TABLE_WRITERS = {
    "jsonl": lambda path: write_file(path, "".join(json.dumps(record) + "\n" for record in RECORDS)),
    "array": lambda path: write_file(path, RECORDS),
    "parquet": lambda path: pq.write_table(pa.Table.from_pylist(RECORDS), path, row_group_size=1),
    "partitioned": lambda path: pq.write_to_dataset(pa.Table.from_pylist(RECORDS), path, partition_cols=["public"]),
    "delta": lambda path: write_deltalake(path, pa.Table.from_pylist(RECORDS), partition_by=["public"]),
}


@pytest.mark.parametrize("split_bytes", [1, 100_000])
@pytest.mark.parametrize("table_format", TABLE_WRITERS)
def test_table_without_suffix_yields_same_rows_in_every_format(tmp_path, table_format, split_bytes):
    image_path = write_file(tmp_path / "a.jpg", JPEG)
    TABLE_WRITERS[table_format](path := tmp_path / "my photos")
    assert read_statuses(path, split_bytes=split_bytes) == [("1", "kept"), ("2", "kept"), ("3", "private")]
    photos = read_kept_rows(path, split_bytes=split_bytes)
    actual = [[photos[photo_id][column] for column in ("path", "tags", "faves", "embedding")] for photo_id in "12"]
    assert actual == [[str(image_path), ["new york", "rain"], 3, bytes([32, 127])], [None, [], None, None]]


@pytest.mark.parametrize(
    ("path_template", "options", "expected_message"),
    [
        ("{}/empty", {}, "contains no images"),
        ("{}/typo", {}, "No such file"),
        ("{}/a.jpg", {}, "is a single image"),
        ("{}", {"columns": {"id": "x"}}, "source.columns applies only to tables"),
        ("https://example.invalid/photos.csv", {}, "s3a"),
    ],
)
def test_open_source_raises_usage_error_for_invalid_source(tmp_path, path_template, options, expected_message):
    (tmp_path / "empty").mkdir()
    write_file(tmp_path / "a.jpg", JPEG)
    assert expected_message in get_usage_error(path_template.format(tmp_path), **options)


def test_reading_directory_or_text_table_imports_no_slow_module(tmp_path):
    tables = {"a.csv": "id,path,embedding\n1,a.jpg,[1]\n", "a.jsonl": '{"id": 1, "faves": NaN}'}
    write_files(tmp_path, {"a.jpg": JPEG} | tables)
    script = """if True:
        import sys
        from photogist.settings import Settings
        from photogist.sources.source import open_source, read_photo_rows
        assert [len(list(read_photo_rows(open_source(path, Settings())))) for path in sys.argv[1:]] == [1, 1, 1]
        slow_modules = {"pandas", "pyarrow.compute", "pyarrow.dataset", "pyspark", "deltalake", "pydantic_core"}
        assert not slow_modules & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", script, tmp_path, *(tmp_path / name for name in tables)], check=True)


def test_max_image_count_counts_distinct_published_images(tmp_path):
    write_file(tmp_path / "a.jpg", JPEG)
    path = write_file(tmp_path / "a.csv", "id,path,private\n1,a.jpg,0\n1,a.jpg,0\n2,a.jpg,1\n3,a.jpg,0\n")
    source = open_source(str(path), create_settings())
    assert len(list(read_photo_rows(source, max_image_count=2))) == 4
    with pytest.raises(SourceTooLargeError, match="over 1 images"):
        read_photo_rows(source, max_image_count=1)


@pytest.mark.parametrize(
    ("columns", "expected"), [({"etag": "e"}, "abc"), ({"size": "s", "modified": "m"}, "12-1704067201000000000")]
)
def test_fingerprint_columns_replace_the_lookup(tmp_path, columns, expected):
    path = write_file(tmp_path / "a.csv", "id,path,e,s,m\n1,absent.jpg,abc,12,2024-01-01T00:00:01Z\n2,absent.jpg,,,\n")
    assert {key: row["fingerprint"] for key, row in read_kept_rows(path, columns=columns).items()} == {"1": expected}


def test_catalog_table_is_refused_without_spark(tmp_path):
    path = write_file(tmp_path / "a.csv", "id\n1\n")
    assert "needs Spark" in get_usage_error("table:site.photos")
    assert "needs Spark" in get_usage_error(path, join="table:site.flags")
