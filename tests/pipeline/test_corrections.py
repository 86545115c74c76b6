"""Builds of the scenario's lake with edits. Each fixture continues from a copy of the one before."""

import io

import pytest
from PIL import Image

import photogist
from photogist.errors import PhotogistError
from photogist.lake.pending_topics import list_pending_topics
from tests.pipeline.scenario import OWNER, PHOTO, TAG, find_plain_tables_with, read_photo_ids

pytestmark = pytest.mark.slow

PINNED_ID, COVER_ID, REMOVED_ID = "p010", "p011", f"{OWNER}-1"


def read_fingerprints(lake):
    return {row["topic_id"]: row["fingerprint"] for row in lake.rows("models") if row["fingerprint"]}


@pytest.fixture(scope="module")
def photo_edits(two_builds, tmp_path_factory):
    """A build of an unchanged source, with edits of one topic's photos."""
    scenario = two_builds.copy_to(tmp_path_factory.mktemp("photo-edits"))
    for action, photo_id in (("pin", PINNED_ID), ("cover", COVER_ID), ("remove", REMOVED_ID)):
        photogist.edit_photos(scenario.lake, action, [photo_id], TAG)
    scenario.build()
    return scenario


def test_photo_edits_change_memberships(photo_edits):
    lake = photo_edits.open_lake()
    origins = {row["photo_id"]: row["origin"] for row in lake.rows("memberships", topic_id=TAG)}
    assert origins == {PINNED_ID: "manual", COVER_ID: "manual"} | {
        f"{OWNER}-{index}": "tag" for index in (0, 2, 3, 4, 5)
    }
    (topic,) = lake.rows("topics", topic_id=TAG)
    assert (topic["photo_count"], topic["cover_photo_id"]) == (7, COVER_ID)


def test_pin_ranks_first_in_its_topic(photo_edits):
    assert read_photo_ids(photo_edits.open_lake(), "representatives", topic_id=TAG, rank=1) == [PINNED_ID]


def test_photo_edits_summarize_only_the_topics_that_they_touch(two_builds, photo_edits):
    old, new = (read_fingerprints(scenario.open_lake()) for scenario in (two_builds, photo_edits))
    assert {topic_id for topic_id in new if new[topic_id] != old[topic_id]} == {TAG, "_rest"}
    # A topic whose only photo is banned has no models, and so no fingerprint that would let a build skip it.
    empty_ids = {topic["topic_id"] for topic in photo_edits.open_lake().topics()} - new.keys()
    assert photo_edits.open_lake().build.counts["summarized"] == 2 + len(empty_ids) == 3


def test_stopped_build_publishes_withdrawals_with_the_current_edits(photo_edits, tmp_path, caplog):
    scenario = photo_edits.copy_to(tmp_path)
    photogist.edit_topics(scenario.lake, "rename", [TAG], "Renamed")
    scenario.rows[PINNED_ID]["public"] = False
    scenario.rows["p020"]["tags"] = ["unreviewed"]
    with pytest.raises(PhotogistError, match=r"\+unreviewed.*--accept-changes"):
        scenario.build("nightly.max_topic_change=0")
    lake = scenario.open_lake()
    assert (lake.build.kind, find_plain_tables_with(scenario.lake, PINNED_ID)) == ("withdrawal", ["rejects"])
    assert [row["label"] for row in lake.rows("topics", topic_id=[TAG, "unreviewed"])] == ["Renamed"]
    assert "nightly.max_topic_change changed since the last build, from null to 0" in caplog.text
    assert f"`pin` edits or settings match no photo of this build: {PINNED_ID}." in caplog.text


@pytest.fixture(scope="module")
def reviewed_build(photo_edits, tmp_path_factory):
    """A build that requires approval, with a merge, and with a smaller copy of a banned photo in another topic."""
    scenario = photo_edits.copy_to(tmp_path_factory.mktemp("review"))
    photogist.edit_photos(scenario.lake, "ban", [PHOTO])
    photogist.edit_topics(scenario.lake, "merge", [TAG], "lighthouse")
    image, buffer = Image.open(io.BytesIO(scenario.rows[PHOTO]["image"])), io.BytesIO()
    image.resize((image.width * 3 // 4, image.height * 3 // 4)).save(buffer, "JPEG", quality=80)
    scenario.rows["upload"] = scenario.rows[PHOTO] | {"image": buffer.getvalue(), "tags": ["lighthouse", "unreviewed"]}
    scenario.build("topics.require_approval=true")
    return scenario.open_lake()


def test_ban_covers_a_later_copy_in_another_topic(reviewed_build):
    assert not reviewed_build.rows("representatives", photo_id=[PHOTO, "upload"])
    rows = reviewed_build.rows("screened", photo_id="upload")
    assert {row["topic_id"]: row["reason"] for row in rows} == {"_all": "banned", "lighthouse": "banned"}


def test_photo_edits_follow_a_merge(reviewed_build):
    assert read_photo_ids(reviewed_build, "representatives", topic_id=["lighthouse", TAG], rank=1) == [PINNED_ID]


def test_new_topic_is_pending(reviewed_build):
    (topic,) = list_pending_topics(reviewed_build)
    assert (topic["topic_id"], [photo["photo_id"] for photo in topic["photos"]]) == ("unreviewed", ["upload"])
    assert (reviewed_build.rows("memberships", topic_id="unreviewed"), reviewed_build.build.counts["pending"]) == (
        [],
        1,
    )
