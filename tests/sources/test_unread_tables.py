import gzip
import os

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from tests.sources.corpora import (
    JPEG,
    create_parquet,
    create_tar,
    create_workbook,
    get_usage_error,
    read_kept_rows,
    write_file,
    write_files,
)

FLAGS = "file_name,tags,private\nrose.jpg,café,yes\n"
FLAG_TABLES = {
    "flags.csv": FLAGS,
    "train/deep/flags.csv": FLAGS,
    "cp1252.csv": FLAGS.encode("cp1252"),
    "utf16.txt": FLAGS.replace(",", "\t").encode("utf-16"),
    "flags.CSV.gz": gzip.compress(FLAGS.encode()),
    "dates.csv": "path,date_taken,public\nrose.jpg,01/02/2024,no\n",
    "unknown_header.csv": "Title line\nDatei;Hidden\nrose.jpg;1\n",
    "stems.tsv": "name\tis_public\nrose\t0\n",
    "ratings.csv": "path,rating\nrose.jpg,-1\n",
    "statuses.csv": "path,status\nrose.jpg,Draft\n",
    "flags.jsonl": '{"path": "x.jpg"}\n' * 3000 + '{"path": "rose.jpg", "private": true}\n',
    "flags.json": {"rose.jpg": {"private": True}},
    "rose.flags.json": [{"path": "rose.jpg", "private": True}],
    "flags.parquet": create_parquet({"id": ["rose.jpg"], "nsfw": [True]}),
    "public=false/0.parquet": create_parquet({"path": ["rose.jpg"]}),
    "flags.xlsx": create_workbook({"Notes": [["a"]], "Flags": [["path", "private"], ["rose.jpg", True]]}),
    "truncated.xlsx": create_workbook({"Notes": [["a"]]})[:500],
    "flags.feather": b"ARROW1",
    "flags.csv.zip": b"PK",
    "truncated.parquet": b"PAR1",
    "truncated.csv.gz": gzip.compress(FLAGS.encode())[:30],
}
OTHER_FILES = {
    "picks.csv": "path,rating,status\nrose.jpg,3,live\n",
    "notes.csv": b"\xff",
    "absent.jpg.json": {"title": "absent.jpg", "photoTakenTime": {"timestamp": "1"}, "trashed": True},
    "empty.parquet": b"",
    "expenses.csv": "id,amount,private\n1,20,yes\n",
    "readme.txt": "Private\nrose.jpg is the cover.\n",
    "~$open.xlsx": b"lock",
    "budget.xlsx": create_workbook({"Costs": [["item", "price"], ["lens", 300]]}),
}


@pytest.fixture
def image_directory(tmp_path):
    return write_files(tmp_path, {"rose.jpg": JPEG})


@pytest.mark.parametrize("name", FLAG_TABLES)
def test_table_that_can_have_flags_raises_usage_error(image_directory, name):
    write_file(image_directory / name, FLAG_TABLES[name])
    assert name in get_usage_error(image_directory)


@pytest.mark.parametrize("name", OTHER_FILES)
def test_file_without_flags_for_images_is_ignored(image_directory, name):
    write_file(image_directory / name, OTHER_FILES[name])
    assert list(read_kept_rows(image_directory)) == ["rose.jpg"]


def test_explicit_format_ignores_flag_table(image_directory):
    write_file(image_directory / "flags.csv", FLAGS)
    assert list(read_kept_rows(image_directory, format="folder")) == ["rose.jpg"]


def test_joining_one_table_does_not_ignore_another(image_directory):
    write_files(image_directory, {"flags.csv": FLAGS, "faves.csv": "path,faves\nrose.jpg,1\n"})
    assert "flags.csv" in get_usage_error(image_directory, join=str(image_directory / "faves.csv"))


def test_delta_table_with_flags_raises_usage_error(image_directory):
    write_deltalake(image_directory / "flags", pa.table({"path": ["rose.jpg"], "private": [True]}))
    assert "flags has visibility flags" in get_usage_error(image_directory)


def test_lake_in_image_directory_is_ignored(image_directory):
    write_deltalake(image_directory / "lake/photos", pa.table({"path": ["rose.jpg"], "rating": [3]}))
    write_file(image_directory / "lake/_photogist/format", "1")
    assert list(read_kept_rows(image_directory)) == ["rose.jpg"]


def test_flag_table_next_to_shards_raises_usage_error(tmp_path):
    write_files(tmp_path, {"000.tar": create_tar({"a.jpg": JPEG}), "flags.csv": "id,private\n000.tar/a,1\n"})
    assert "flags.csv" in get_usage_error(tmp_path)


@pytest.mark.parametrize("name", ["notes.json", "photo_1.json", "notes.csv", "notes.xlsx"])
@pytest.mark.parametrize(
    "create_file",
    [lambda path: path.symlink_to("absent"), lambda path: path.symlink_to(path), os.mkfifo],
    ids=["dangling link", "cyclic link", "pipe"],
)
def test_file_without_content_is_ignored(image_directory, create_file, name):
    create_file(image_directory / name)
    assert list(read_kept_rows(image_directory)) == ["rose.jpg"]
