"""A second build of a changed source."""

import json

import pytest

import photogist
from photogist.storage.delta import list_data_files
from tests.pipeline.scenario import read_photo_ids
from tools.harness.fault_injection import hash_tables


@pytest.fixture
def builds(two_builds):
    return photogist.list_builds(two_builds.lake)


def test_only_new_or_changed_images_are_decoded(builds):
    assert builds[-1].counts["decoded"] == 3


def test_only_changed_topics_are_refitted(builds):
    assert 0 < builds[-1].counts["refitted"] < builds[-1].counts["topics"] / 2


def test_only_changed_topics_are_summarized(builds):
    assert builds[-1].counts["refitted"] <= builds[-1].counts["summarized"] < builds[-1].counts["topics"] / 2


def test_unchanged_topic_keeps_its_picks(two_builds, builds):
    lakes = [two_builds.open_lake(build.build_id) for build in builds]
    old_topics, new_topics = (
        {(*row.values(),) for row in lake.rows("models", ["topic_id", "fingerprint"])} for lake in lakes
    )
    topic_ids = [topic_id for topic_id, _ in old_topics & new_topics]
    old_picks, new_picks = (
        sorted(
            (*row.values(),)
            for row in lake.rows("representatives", ["topic_id", "rank", "photo_id", "reason"], topic_id=topic_ids)
        )
        for lake in lakes
    )
    assert len(topic_ids) == builds[-1].counts["topics"] - builds[-1].counts["summarized"]
    assert old_picks == new_picks != []


def test_table_gets_a_new_version_only_if_its_rows_changed(two_builds, builds):
    old_digests, new_digests = (hash_tables(two_builds.open_lake(build.build_id)) for build in builds)
    unchanged_names = {name for name in new_digests if old_digests[name] == new_digests[name]}
    assert {name for name in new_digests if builds[0].versions[name] == builds[1].versions[name]} == unchanged_names
    assert unchanged_names


@pytest.mark.parametrize("table_name", ["features", "thumbnails"])
def test_feature_tables_are_only_appended_to(two_builds, builds, table_name):
    old_files, new_files = (
        set(list_data_files(str(two_builds.lake / table_name), build.versions[table_name])) for build in builds
    )
    assert old_files < new_files


def test_metrics_file_describes_the_published_build(two_builds, builds):
    metrics = json.loads((two_builds.lake / "_metrics.json").read_text())
    assert (metrics["status"], metrics["exit_code"], metrics["build"]["counts"]) == ("published", 0, builds[-1].counts)


def test_thumbnails_skips_stale_rows(two_builds, builds):
    old_lake, lake = (two_builds.open_lake(build.build_id) for build in builds)
    assert (lake.build.counts["stale"], read_photo_ids(lake, "thumbnails").count("p005")) == (2, 2)
    ((photo_id, jpeg),) = lake.stream_thumbnails(["p005", "p006"])
    assert photo_id == "p005" and jpeg != old_lake.thumbnails(["p005"])["p005"]


def test_builds_command_lists_newest_first(two_builds, builds):
    listed_builds = json.loads(two_builds.run_command("builds", "--json").stdout)
    assert [build["build_id"] for build in listed_builds] == [builds[1].build_id, builds[0].build_id]
    assert f"{builds[1].build_id}  current" in two_builds.run_command("builds").stdout


def test_diff_command_compares_the_last_two_builds(two_builds, builds):
    diff = json.loads(two_builds.run_command("diff", "--json").stdout)
    assert (diff["before"], diff["counts"]["kept"], diff["settings"]) == (builds[0].build_id, [67, 68], {})
    (lighthouse,) = (topic for topic in diff["topics"] if topic["label"] == "lighthouse")
    assert (lighthouse["photos_before"], lighthouse["picks_in"]) == (None, ["p002"])


def test_diff_command_compares_named_builds(two_builds, builds):
    assert "68 -> 67" in two_builds.run_command("diff", builds[1].build_id, builds[0].build_id).stdout


@pytest.mark.parametrize("command", ["diff", "rollback"])
def test_unknown_build_id_is_a_usage_error(two_builds, command):
    assert two_builds.run_command(command, "yesterday").exit_code == 2
