"""A lake that is damaged, or that its users maintain with Delta's own commands."""

import os
import shutil

import pytest
from deltalake import DeltaTable

import photogist
from photogist.doctor.checks import check_lake
from photogist.lake.directory import LakeDirectory
from photogist.lake.integrity import inspect_lake
from photogist.storage.delta import list_data_files
from photogist.tables import DATA_TABLES
from tests.pipeline.scenario import read_photo_ids
from tools.harness.fault_injection import hash_tables


def get_data_file(scenario, table_name):
    """Return a data file of `table_name` that the last build references."""
    return scenario.lake / table_name / list_data_files(str(scenario.lake / table_name))[0]


def overwrite_bytes(path):
    """Zero most of the file `path`, without changing its size."""
    content = path.read_bytes()
    path.write_bytes(content[:4] + bytes(len(content) - 12) + content[-8:])


DAMAGE_FUNCTIONS = {
    "deleted file": lambda path: path.unlink(),
    "truncated file": lambda path: path.write_bytes(path.read_bytes()[:100]),
    "overwritten file": overwrite_bytes,
    "deleted table": lambda path: shutil.rmtree(path.parent),
    "damaged log": lambda path: max((path.parent / "_delta_log").glob("*.json")).write_text("{"),
}


@pytest.mark.parametrize("damage", DAMAGE_FUNCTIONS)
def test_doctor_reports_damage(scenario, damage):
    DAMAGE_FUNCTIONS[damage](get_data_file(scenario, "thumbnails"))
    with pytest.raises(photogist.PhotogistError, match="damaged files in thumbnails,"):
        check_lake(LakeDirectory(scenario.lake))


@pytest.mark.parametrize("damage", DAMAGE_FUNCTIONS)
@pytest.mark.parametrize("method", ["table", "rows"])
def test_reading_a_damaged_table_raises_photogist_error(scenario, damage, method):
    DAMAGE_FUNCTIONS[damage](get_data_file(scenario, "photos"))
    lake = scenario.open_lake()
    with pytest.raises(photogist.PhotogistError, match="Cannot read"):
        {"table": lake.table, "rows": lake.rows}[method]("photos")


def test_rollback_refuses_a_damaged_build(scenario):
    for path in (scenario.lake / "thumbnails").glob("*.parquet"):
        path.unlink()
    with pytest.raises(photogist.PhotogistError, match="damaged files in thumbnails"):
        photogist.rollback(scenario.spark, scenario.lake)


@pytest.mark.slow
def test_build_recomputes_what_is_damaged(scenario):
    expected_jpegs = scenario.open_lake().thumbnails(scenario.rows)
    for table_name, damage in zip(
        ("thumbnails", "models", "features", "photos", "topics"), DAMAGE_FUNCTIONS, strict=True
    ):
        DAMAGE_FUNCTIONS[damage](get_data_file(scenario, table_name))
    (scenario.lake / "_pending").mkdir()
    (scenario.lake / "_pending" / ".DS_Store").touch()
    build = scenario.build()
    inspection, lake = inspect_lake(LakeDirectory(scenario.lake)), scenario.open_lake()
    assert inspection.builds == inspection.intact_builds == [build]
    assert lake.thumbnails(scenario.rows) == expected_jpegs
    assert read_photo_ids(lake, "features") == read_photo_ids(lake, "photos")


@pytest.mark.slow
def test_forget_recomputes_missing_thumbnails(two_builds, scenario):
    get_data_file(scenario, "thumbnails").unlink()
    photogist.forget(scenario.spark, scenario.lake, photos=["p001"])
    expected_ids = two_builds.open_lake().thumbnails(scenario.rows).keys() - {"p001"}
    assert scenario.open_lake().thumbnails(scenario.rows).keys() == expected_ids


@pytest.mark.slow
def test_damage_that_no_listing_shows_fails_only_one_build(scenario):
    path = get_data_file(scenario, "features")
    status = path.stat()
    overwrite_bytes(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(photogist.PhotogistError, match="safe to run again"):
        scenario.build()
    assert scenario.build().counts["decoded"] > 0


@pytest.mark.slow
def test_lake_survives_a_users_table_maintenance(scenario):
    expected_digests = hash_tables(scenario.open_lake())
    for table in DATA_TABLES:
        DeltaTable(scenario.lake / table.name).optimize.compact()
        DeltaTable(scenario.lake / table.name).vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert hash_tables(scenario.open_lake()) == expected_digests
    assert scenario.build().counts["decoded"] == 0
