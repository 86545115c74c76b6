"""Readers apply the edits at once."""

import math
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from photogist import UsageError, edit_photos, edit_topics, load_settings, open_lake, undo_edits
from photogist.edits.records import PINNED_REASON, Edit
from photogist.lake.build_tables import BuildTables
from photogist.lake.corrected_picks import correct_picks
from photogist.lake.corrected_topics import correct_topics
from photogist.lake.diff import compare_builds
from photogist.lake.directory import LakeDirectory
from photogist.lake.edit_overlay import EditOverlay
from photogist.lake.topic_search import find_topic, list_neighbors
from photogist.lake.withdrawals import WithdrawalLog
from photogist.tables import REPRESENTATIVES
from tests.lake.edited_lakes import COVERS, PHOTO_IDS, TOPICS, get_covers, list_pick_ids, write_lake


@pytest.fixture
def lake(editable_lake):
    return editable_lake


def search_ids(lake, query):
    return [photo["photo_id"] for photo in lake.search(query, 30)]


def test_pins_lead_only_their_topic_in_the_order_of_the_arguments(lake):
    edit_photos(lake, "pin", ["p03", "p01"], "cat")
    assert [(pick["rank"], pick["photo_id"]) for pick in lake.picks("cat", 3)] == [(1, "p03"), (2, "p01"), (3, "p00")]
    assert list_pick_ids(lake, "pet") == TOPICS["pet"] and list_pick_ids(lake, "_all") == PHOTO_IDS[:4]


def test_pin_for_all_topics_leads_only_those_that_hold_the_photo(lake):
    edit_photos(lake, "pin", "p08", all_topics=True)
    assert [list_pick_ids(lake, topic_id)[0] for topic_id in TOPICS] == ["p08", "p08", "p05", "p08"]


@pytest.mark.parametrize(("photo_id", "expected_cluster_id"), [("p07", 1), ("p15", None)])
def test_pin_of_a_non_pick_has_every_column(lake, photo_id, expected_cluster_id):
    edit_photos(lake, "pin", photo_id, "cat")
    pick = lake.picks("cat")[0]
    expected = {"topic_id": "cat", "label": "cat", "rank": 1, "path": f"/photos/{photo_id}.jpg", "owner": "ann"}
    expected |= {"cluster_id": expected_cluster_id, "stands_for": 1, "reason": PINNED_REASON, "width": 96, "height": 64}
    assert list(pick) == REPRESENTATIVES.column_names and pick.items() >= expected.items()
    assert 0 < math.hypot(pick["x"], pick["y"]) < 1


def test_pin_of_a_non_pick_replaces_its_near_duplicate(lake):
    edit_photos(lake, "pin", "p09", "cat")
    assert list_pick_ids(lake, "cat") == ["p09", "p00", "p01", "p03"]


@pytest.mark.parametrize("photo_id", ["p02", "p06", "p09"])
def test_ban_covers_the_whole_group_of_near_duplicates(lake, photo_id):
    assert {"p02", "p06", "p09"} & {*search_ids(lake, "cat")}
    edit_photos(lake, "ban", photo_id)
    assert [(pick["rank"], pick["photo_id"]) for pick in lake.picks("cat")] == [(1, "p00"), (2, "p01"), (3, "p03")]
    assert list_pick_ids(lake, "pet") == ["p05", "p01"]
    assert {"p02", "p06", "p09"}.isdisjoint(search_ids(lake, "cat"))


@pytest.mark.parametrize("action", ["ban", "remove"])
def test_edit_for_one_topic_leaves_the_photo_in_the_others(lake, action):
    edit_photos(lake, action, "p01", "cat")
    assert "p01" not in [*list_pick_ids(lake, "cat"), *search_ids(lake, "cats"), *search_ids(lake, "cat pet")]
    assert "p01" in list_pick_ids(lake, "pet") and "p01" in search_ids(lake, "pet")


def test_search_lists_the_pins_of_its_topic_first(lake):
    edit_photos(lake, "pin", ["p15", "p07"], "cat")
    assert search_ids(lake, "cat")[:2] == ["p15", "p07"] and "p15" not in search_ids(lake, "pet")


def test_banned_cover_is_replaced_by_the_best_unused_candidate(lake):
    edit_photos(lake, "ban", ["p00", "p10"])
    assert get_covers(lake) == COVERS | {"cat": "p07", "dog": "p11"}  # `dog` has no cover candidates, only picks.


def test_cover_is_taken_from_the_topic_that_had_it(lake):
    edit_photos(lake, "cover", "p00", "pet")
    assert get_covers(lake) == COVERS | {"pet": "p00", "cat": "p05"}


def test_renamed_topic_is_found_by_its_new_label(lake):
    assert search_ids(lake, "felines") == []
    edit_topics(lake, "rename", "cat", "Felines")
    assert find_topic(lake, "felines")["topic_id"] == "cat" and search_ids(lake, "felines")
    assert {pick["label"] for pick in lake.picks("cat")} == {"Felines"}


def test_hidden_topic_leaves_topics_picks_and_neighbors(lake):
    edit_topics(lake, "hide", "dog")
    assert list(get_covers(lake)) == ["cat", "pet", "_all"] and lake.picks("dog") == []
    assert [link["label"] for link in list_neighbors(lake, "cat")] == ["_all"]
    assert search_ids(lake, "dog-alias") == []
    with pytest.raises(UsageError, match="'dog' is hidden"):
        find_topic(lake, "dogs")


def test_merge_redirects_edits_only_after_a_build_has_applied_it(lake, tmp_path):
    edit_photos(lake, "pin", "p05", "pet")
    edit_topics(lake, "merge", "pet", "cat")
    assert list_pick_ids(lake, "cat")[0] == "p00" and lake.picks("pet")[0]["reason"] == PINNED_REASON
    merged_path = write_lake(tmp_path / "merged", topics={"cat": TOPICS["cat"]})
    shutil.copytree(f"{lake.uri}/edits", merged_path / "edits")
    assert list_pick_ids(open_lake(merged_path), "cat")[0] == "p05"


def test_tables_and_diff_ignore_edits_and_undo_restores_the_picks(lake):
    rows, picks = lake.table("representatives"), lake.picks("cat")
    edit_photos(lake, "ban", "p00")
    edit_topics(lake, "hide", "dog")
    assert lake.table("representatives").num_rows == rows.num_rows
    assert compare_builds(lake, lake).leading_picks == rows.num_rows
    undo_edits(lake)
    undo_edits(lake)
    assert lake.picks("cat") == picks and get_covers(lake) == COVERS


def test_no_edit_shows_a_withdrawn_photo(lake):
    for action in ("pin", "cover", "add"):
        edit_photos(lake, action, "p15", "cat")
    WithdrawalLog(LakeDirectory(lake.uri)).record(lake.build, {"p15": "private"})
    assert "p15" not in repr([lake.picks("cat"), lake.topics(), lake.search("cat", 30)])


def test_pin_follows_those_of_the_settings(tmp_path):
    lake = open_lake(write_lake(tmp_path, load_settings(None, {"selection.pin": ["p00"]})))
    edit_photos(lake, "pin", "p03", "cat")
    assert list_pick_ids(lake, "cat") == ["p00", "p03", "p01", "p02"]


def test_pin_that_the_build_has_ranked_stays_behind_its_other_pins(built_tables):
    tables, build, built_picks, _ = built_tables
    picks = [pick | {"reason": PINNED_REASON} for pick in built_picks]
    assert correct_picks(EditOverlay(tables, build, [Edit("", None, "pin", "cat", "p02")]), "cat", picks) == picks


PHOTO_EDITS = st.builds(
    Edit,
    edit_id=st.just(""),
    created_at=st.none(),
    action=st.sampled_from(["pin", "ban", "cover", "add", "remove"]),
    topic_id=st.sampled_from([None, "cat", "pet"]),
    photo_id=st.sampled_from(PHOTO_IDS[:11]),
    value=st.none(),
)


@pytest.fixture(scope="module")
def built_tables(unedited_lake_path):
    lake = open_lake(unedited_lake_path)
    return BuildTables(lake.uri, lake.build), lake.build, lake.picks("cat"), lake.topics()


@given(edits=st.lists(PHOTO_EDITS, min_size=1, max_size=8))
def test_overlay_is_idempotent_and_shows_no_excluded_photo(built_tables, edits):
    tables, build, built_picks, built_topics = built_tables
    overlay = EditOverlay(tables, build, edits)
    picks, topics = correct_picks(overlay, "cat", built_picks), correct_topics(overlay, built_topics)
    assert correct_picks(overlay, "cat", picks) == picks and correct_topics(overlay, topics) == topics
    corrections, pick_ids = overlay.get_photo_corrections("cat"), [pick["photo_id"] for pick in picks]
    assert [pick["rank"] for pick in picks] == list(range(1, len({*pick_ids}) + 1))
    assert (corrections.bans | corrections.removed).isdisjoint([*pick_ids, topics[0]["cover_photo_id"]])
    assert corrections.cover in (None, topics[0]["cover_photo_id"])
