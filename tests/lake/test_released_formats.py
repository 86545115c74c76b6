"""A lake written by a release must open, accept builds and roll back in every later release.

`tools/write_format_fixture.py` wrote each archive, with the release that introduced its format.
"""

import hashlib
import json
import tarfile
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable

import photogist
from photogist.tables import DATA_TABLES, DUPLICATES
from tools.harness.fault_injection import find_files_containing

ARCHIVES = sorted(Path(__file__).parent.glob("format-*.tar.xz"))
PRIVATE_ID = "photo-04"
SETTINGS = photogist.load_settings(None, {"selection.budget": 6, "selection.ban": ["photo-02"]})

# Format 1 goes through every migration of the later formats.
oldest_format = pytest.mark.parametrize("fixture_directory", ARCHIVES[:1], ids=["format-1"], indirect=True)


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name.removesuffix(".tar.xz"))
def fixture_directory(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path)
    return tmp_path


def read_expected_builds(directory):
    return json.loads((directory / "expected.json").read_text())


def remove_private_photo(table_name, rows):
    """The last build read `PRIVATE_ID` as private, which hides it in the earlier builds too."""
    return [row for row in rows if table_name == "rejects" or row.get("photo_id") != PRIVATE_ID]


def serialize_rows(rows, columns):
    return sorted(json.dumps([row[column] for column in columns], default=bytes.hex) for row in rows)


def assert_table_equal(lake, table_name, expected_rows, columns=None):
    columns = columns or list(expected_rows[0] if expected_rows else ())
    actual_rows = lake.table(table_name).to_pylist()
    assert serialize_rows(actual_rows, columns) == serialize_rows(expected_rows, columns), table_name


def test_every_build_opens_with_all_its_rows(fixture_directory):
    expected_builds = read_expected_builds(fixture_directory)
    assert [build.build_id for build in photogist.list_builds(fixture_directory / "lake")] == list(expected_builds)
    for build_id, expected_tables in expected_builds.items():
        lake = photogist.open_lake(fixture_directory / "lake", build_id)
        for table_name, expected_rows in expected_tables.items():
            assert_table_equal(lake, table_name, remove_private_photo(table_name, expected_rows))


def test_columns_of_format_4_read_as_null(fixture_directory):
    lake = photogist.open_lake(fixture_directory / "lake")
    picks, photos = lake.picks("_all"), lake.rows("photos")
    assert {pick[name] for pick in picks for name in ("width", "height", "date_taken", "attributes")} == {None}
    assert {photo["attributes"] for photo in photos} == {None}


@pytest.mark.parametrize("fixture_directory", ARCHIVES[:2], ids=["format-1", "format-2"], indirect=True)
def test_tables_and_columns_of_format_3_read_as_empty_or_null(fixture_directory):
    lake = photogist.open_lake(fixture_directory / "lake")
    assert lake.table("duplicates").schema == DUPLICATES.schema and lake.rows("duplicates") == []
    assert {row["fingerprint"] for row in lake.rows("models")} == {None}
    assert lake.table("models", ["fingerprint"]).num_rows == lake.table("models").num_rows
    assert lake.rows("models", fingerprint="any") == []


@oldest_format
def test_build_reuses_stored_features(spark, fixture_directory):
    *_, expected_tables = read_expected_builds(fixture_directory).values()
    source, lake = fixture_directory / "source" / "photos.csv", fixture_directory / "lake"
    build = photogist.build(spark, source, lake, settings=SETTINGS)
    assert build.counts["decoded"] == 0 and build.counts["picks"] >= len(expected_tables["representatives"])
    assert build.set_aside == {"forgotten": 4, "private": 1}
    assert_table_equal(photogist.open_lake(lake), "photos", expected_tables["photos"], ["photo_id", "digest"])
    for table in DATA_TABLES:
        assert [field.name for field in DeltaTable(lake / table.name).schema().fields] == table.column_names
    assert find_files_containing(lake / "forgotten", hashlib.sha256(b"photo:photo-00").hexdigest().encode()) == [[]]


@oldest_format
def test_rollback_restores_the_previous_build_without_the_private_photo(spark, fixture_directory):
    *_, (previous_id, expected_tables), _ = read_expected_builds(fixture_directory).items()
    assert photogist.rollback(spark, fixture_directory / "lake").restores == previous_id
    lake = photogist.open_lake(fixture_directory / "lake")
    for table_name in ("photos", "features", "thumbnails", "memberships"):
        assert_table_equal(lake, table_name, remove_private_photo(table_name, expected_tables[table_name]))
    assert PRIVATE_ID not in pa.table(DeltaTable(fixture_directory / "lake" / "photos").scan())["photo_id"].to_pylist()
