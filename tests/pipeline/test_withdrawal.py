"""Photos that turn private, and the guards that compare a build with the previous one."""

import json
import shutil
from types import SimpleNamespace

import pytest

import photogist
from photogist.explorer.export import export_site
from photogist.lake.builds import open_build_table
from photogist.lake.scan import read_table_rows
from photogist.tables import TABLES
from tests.pipeline.scenario import OWNER, PHOTO, TAG, find_plain_tables_with, read_photo_ids
from tools.harness.fault_injection import find_files_containing

PHOTO_TABLE_NAMES = [table.name for table in TABLES if "photo_id" in table.column_names and table.name != "rejects"]


@pytest.fixture(scope="module")
def withdrawal(two_builds, tmp_path_factory):
    """A large build that reads a third of the photos as private, and lacks `p059`. Tests must not change it."""
    scenario = two_builds.copy_to(tmp_path_factory.mktemp("withdrawal"))
    old_lake = scenario.open_lake()
    assert PHOTO in read_photo_ids(old_lake, "representatives") and old_lake.thumbnails([PHOTO])
    for photo_id in (PHOTO, *(f"p{index:03}" for index in range(10, 32))):
        scenario.rows[photo_id]["public"] = False
    del scenario.rows["p059"]
    return SimpleNamespace(scenario=scenario, old_lake=old_lake, build=scenario.build("spark.small_build_rows=0"))


def test_withdrawals_are_not_losses(withdrawal):
    assert (withdrawal.build.counts["withdrawn"], withdrawal.build.counts["net_lost"]) == (23, 1)


def test_withdrawn_photo_is_in_no_current_table_but_rejects(withdrawal):
    assert find_plain_tables_with(withdrawal.scenario.lake, PHOTO) == ["rejects"]


def test_earlier_build_hides_a_withdrawn_photo_even_if_it_is_already_open(withdrawal):
    for lake in (withdrawal.old_lake, withdrawal.scenario.open_lake(withdrawal.old_lake.build.build_id)):
        assert [name for name in PHOTO_TABLE_NAMES if PHOTO in read_photo_ids(lake, name)] == []
        assert lake.thumbnails([PHOTO, "p059"]).keys() == {"p059"}


def test_earlier_build_names_no_withdrawn_photo_as_a_cover(withdrawal):
    lake = withdrawal.old_lake
    stored_topics = open_build_table(lake.uri, lake.build, "topics")
    stored_ids = {row["cover_photo_id"] for row in read_table_rows(stored_topics, ["cover_photo_id"])}
    withdrawn_ids = set(read_photo_ids(withdrawal.scenario.open_lake(), "rejects"))
    assert stored_ids & withdrawn_ids
    assert {topic["cover_photo_id"] for topic in lake.topics()} == stored_ids - withdrawn_ids | {None}


def test_rollback_restores_absent_photos_but_not_withdrawn_ones(withdrawal, tmp_path):
    scenario = withdrawal.scenario.copy_to(tmp_path)
    build = photogist.rollback(scenario.spark, scenario.lake)
    assert (build.counts["restored"], build.counts["withdrawn"]) == (1, 23)
    assert find_plain_tables_with(scenario.lake, PHOTO) == ["rejects"]
    assert {"photos", "features", "thumbnails", "candidates"} <= {*find_plain_tables_with(scenario.lake, "p059")}
    assert [pick["rank"] for pick in scenario.open_lake().picks("_all")] == list(range(1, 21))


@pytest.fixture(scope="module")
def ingested(two_builds, tmp_path_factory):
    """A build that has run only `ingest`, with the first pick and an owner turned private. Tests must not change it."""
    scenario = two_builds.copy_to(tmp_path_factory.mktemp("ingested"))
    first_pick = scenario.open_lake().picks("_all")[0]["photo_id"]
    jpeg = scenario.open_lake().thumbnails([first_pick])[first_pick]
    for photo_id, row in scenario.rows.items():
        row["public"] &= photo_id != first_pick and row["owner"] != OWNER
    scenario.build(stage="ingest")
    return SimpleNamespace(scenario=scenario, first_pick=first_pick, jpeg=jpeg)


def test_staging_holds_no_tag_of_a_withheld_photo(ingested):
    tag_files, id_files = find_files_containing(ingested.scenario.lake / "_staging", TAG.encode(), b"p001")
    assert id_files and not tag_files


def test_export_omits_a_pick_that_an_unfinished_build_withdrew(ingested, tmp_path):
    assert export_site(ingested.scenario.open_lake(), tmp_path / "site", 2) > 20
    assert find_files_containing(tmp_path / "site", ingested.jpeg) == [[]]


def test_build_stopped_for_another_source_still_publishes_its_withdrawals(scenario):
    private_row = scenario.rows[PHOTO] | {"public": False}
    scenario.rows = {f"other-{photo_id}": row for photo_id, row in scenario.rows.items()} | {PHOTO: private_row}
    with pytest.raises(photogist.PhotogistError, match="67 of the 68 photos"):
        scenario.build()
    assert (scenario.open_lake().build.kind, scenario.open_lake().build.counts["kept"]) == ("withdrawal", 67)
    assert find_plain_tables_with(scenario.lake, PHOTO) == ["rejects"]
    assert json.loads((scenario.lake / "_metrics.json").read_text())["status"] == "failed"


@pytest.mark.parametrize("is_rejects_damaged", [False, True])
def test_vanished_flag_column_stops_the_build(scenario, is_rejects_damaged):
    if is_rejects_damaged:
        shutil.rmtree(scenario.lake / "rejects")
    for row in scenario.rows.values():
        del row["public"]
    with pytest.raises(photogist.PhotogistError, match=r"1 of 1 withheld.*--accept-disclosures"):
        scenario.build("source.accept_losses=true")
