import itertools

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from photogist.settings.source import SourceSettings
from photogist.sources.deduplication import deduplicate_rows
from photogist.sources.rows import PhotoRow
from tests.sources.corpora import (
    JPEG,
    get_usage_error,
    read_column,
    read_kept_rows,
    read_statuses,
    write_file,
    write_files,
)


@pytest.fixture
def table_paths(tmp_path):
    """A primary table, and a table to join whose id column is `ref`."""
    columns = {"ref": [1, 3, 4], "faves": [10, None, 40], "embedding": [[0.5]] * 3, "safe": [True, False, True]}
    pq.write_table(pa.table(columns | {"city": ["Oslo"] * 3}), tmp_path / "b.parquet")
    return write_file(tmp_path / "a.csv", "id,tags,faves\n1,x,1\n2,y,2\n3,z,3\n"), str(tmp_path / "b.parquet")


def test_deduplication_does_not_depend_on_row_order(tmp_path):
    write_files(tmp_path, {"a.jpg": JPEG, "b.jpg": JPEG})
    for lines in itertools.permutations(["1,absent.jpg,x,9,", "1,a.jpg,y,3,", "1,b.jpg,z,5,", "1,,y,,Ann"]):
        path = write_file(tmp_path / "a.csv", "\n".join(["id,path,tags,faves,owner", *lines]))
        assert [status for _, status in read_statuses(path)] == ["duplicate"] * 3 + ["kept"]
        photo = read_kept_rows(path)["1"]
        assert (photo["path"][-5:], photo["faves"], photo["owner"], photo["tags"]) == ("b.jpg", 5, "Ann", list("zyx"))


def test_deduplicate_rows_fills_every_null_field():
    old_row = PhotoRow(
        "a:1", "1", "a.jpg", "owner", "CC0", "page", [], 0, 2, 3, "2020-01-01T00:00:00", 0.0, 5.0, "city",
        fingerprint="6-7", embedding=b"\x7f", location_key=9, image_url="url",
    )  # fmt: skip
    rows = [old_row, PhotoRow("a:2", "1", updated_at=1)]
    photo, _ = deduplicate_rows([rows], SourceSettings(coordinates=True))
    assert photo == msgspec.structs.replace(old_row, location="a:2", updated_at=1)


def test_visibility_flag_on_duplicate_rejects_photo(tmp_path):
    path = write_file(tmp_path / "a.csv", "id,faves,public\n1,9,true\n1,0,false\n")
    assert read_statuses(path) == [("1", "duplicate"), ("1", "private")]


def test_joined_table_overrides_values_without_adding_photos(table_paths):
    path, join_path = table_paths
    options = {"join": join_path, "join_columns": {"id": "ref"}, "topics": "city", "admit_blank_flags": True}
    assert read_statuses(path, **options) == [("1", "kept"), ("2", "kept"), ("3", "unsafe")]
    actual = [(row["faves"], row["embedding"], row["context"]) for row in read_kept_rows(path, **options).values()]
    assert actual == [(10, bytes([127]), "Oslo"), (2, None, None)]


def test_joined_table_without_id_column_raises_usage_error(table_paths):
    path, join_path = table_paths
    assert "source.join_columns" in get_usage_error(path, join=join_path)


def test_directory_is_joined_by_relative_path(tmp_path):
    write_files(tmp_path, {"photos/x/a.jpg": JPEG, "faves.csv": "path,faves\nx\\a.jpg,4\n"})
    (photo,) = read_kept_rows(tmp_path / "photos", join=str(tmp_path / "faves.csv")).values()
    assert (photo["faves"], photo["path"]) == (4, str(tmp_path / "photos/x/a.jpg"))


def test_coordinates_are_null_unless_enabled(tmp_path):
    path = write_file(tmp_path / "a.csv", "id,lat,lon\n1,41.9,12.5\n2,0,0\n3,91,0\n")
    assert set(read_column(path, "latitude").values()) == set(read_column(path, "longitude").values()) == {None}
    assert read_column(path, "longitude", coordinates=True) == {"1": 12.5, "2": None, "3": None}


def test_location_key_groups_nearby_photos_without_coordinates(tmp_path):
    path = write_file(tmp_path / "a.csv", "id,lat,lon\n1,41.9001,12.5\n2,41.9002,12.5001\n3,41.905,12.5\n4,,\n")
    keys = read_column(path, "location_key")
    assert keys["1"] == keys["2"] != keys["3"]
    assert keys["4"] is None
    assert keys == read_column(path, "location_key", coordinates=True)
