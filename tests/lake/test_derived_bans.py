"""A ban records its photo's near-duplicates. In `edited_lakes`, p06 and p09 are copies of p02."""

import shutil

import pytest

from photogist import edit_photos, list_edits, open_lake, undo_edits
from photogist.edits.corrections import fold_edits
from photogist.lake.directory import LakeDirectory
from photogist.lake.edit_log import read_edits
from photogist.lake.withdrawals import WithdrawalLog
from tests.lake.edited_lakes import write_lake


def get_stored_bans(lake, topic_id="cat"):
    """Return the bans that a build would apply without comparing any images."""
    return fold_edits(read_edits(LakeDirectory(lake.uri))).get_photo_corrections(topic_id).bans


def test_copies_stay_banned_after_the_original_leaves_the_source(editable_lake, tmp_path):
    edit_photos(editable_lake, "ban", "p02")
    later_path = write_lake(tmp_path / "later", absent_ids=["p02"])
    shutil.copytree(f"{editable_lake.uri}/edits", later_path / "edits")
    assert get_stored_bans(open_lake(later_path)) == {"p02", "p06", "p09"}


def test_derived_bans_have_the_topic_of_their_ban(editable_lake):
    edit_photos(editable_lake, "ban", "p09", "pet")
    assert get_stored_bans(editable_lake, "pet") == {"p02", "p06", "p09"}
    assert not get_stored_bans(editable_lake, "cat")


def test_repeated_ban_is_listed_once_and_replaces_its_derived_bans(editable_lake):
    edit_photos(editable_lake, "ban", "p02")
    edits = edit_photos(editable_lake, "ban", "p02")
    assert list_edits(editable_lake) == edits
    assert len(read_edits(LakeDirectory(editable_lake.uri))) == 3


def test_ban_of_several_copies_stores_one_row_per_photo(editable_lake):
    edit_photos(editable_lake, "ban", ["p02", "p06"])
    assert sorted(edit.photo_id for edit in read_edits(LakeDirectory(editable_lake.uri))) == ["p02", "p06", "p09"]


@pytest.mark.parametrize("is_named", [False, True])
def test_undo_deletes_the_derived_bans(editable_lake, is_named):
    edits = edit_photos(editable_lake, "ban", "p02")
    assert undo_edits(editable_lake, edits[0].edit_id if is_named else None) == edits
    assert not get_stored_bans(editable_lake)


def test_later_pin_overrides_a_derived_ban(editable_lake):
    edit_photos(editable_lake, "ban", "p02")
    edit_photos(editable_lake, "pin", "p06", "cat")
    assert get_stored_bans(editable_lake) == {"p02", "p09"}


def test_withdrawn_copy_is_not_recorded(editable_lake):
    WithdrawalLog(LakeDirectory(editable_lake.uri)).record(editable_lake.build, {"p06": "private"})
    edit_photos(editable_lake, "ban", "p02")
    assert get_stored_bans(editable_lake) == {"p02", "p09"}
