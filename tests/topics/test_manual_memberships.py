from hypothesis import given, settings

from photogist.pipeline.results import FeaturesResult
from photogist.pipeline.reuse import compute_inputs_checksums
from photogist.settings import Settings
from photogist.stages.row_counts import RowCounts
from photogist.topics.manual_memberships import Membership, correct_memberships
from tests.edits.notation import PHOTO_EDITS, PHOTO_IDS, TOPIC_IDS, fold_lines

FEATURES = FeaturesResult(RowCounts(3, 3, {}, {}, None, {}), None)
ROWS = {
    *(Membership("_all", photo_id, None) for photo_id in PHOTO_IDS),
    *map(Membership._make, [("a", "0", "tag"), ("a", "1", "tag"), ("b", "1", "inferred"), ("_rest", "2", None)]),
}


def apply_lines(lines, rows=ROWS, copies=None):
    return correct_memberships(rows, set(TOPIC_IDS), fold_lines(*lines), copies or {}, set(PHOTO_IDS))


def test_pin_outside_the_topic_adds_the_photo_and_takes_it_from_rest():
    rows, _ = apply_lines(["pin b 2", "pin b 1"])
    assert rows ^ ROWS == {("b", "2", "manual"), ("_rest", "2", None)}


def test_photo_removed_from_its_last_topic_goes_to_rest():
    rows, _ = apply_lines(["remove * 0", "remove a 1"])
    assert rows ^ ROWS == {("a", "0", "tag"), ("_rest", "0", None), ("a", "1", "tag")}


def test_edit_of_an_absent_photo_or_topic_has_no_effect():
    assert apply_lines(["add a withdrawn", "cover b withdrawn", "pin hidden 0"]) == (ROWS, {})


def test_global_ban_concerns_only_the_topics_of_the_photo_and_its_copies():
    _, corrections = apply_lines(["ban * 0"], copies={"0": ["2"]})
    expected = {"a": {"0"}, "_rest": {"2"}, "_all": {"0", "2"}}
    assert {topic_id: topic.bans for topic_id, topic in corrections.items()} == expected


@settings(max_examples=300)
@given(PHOTO_EDITS, PHOTO_EDITS, PHOTO_EDITS)
def test_reused_network_gives_the_result_of_a_new_one(kept_lines, undone_lines, new_lines):
    old_lines, lines = kept_lines + undone_lines[:1], kept_lines + new_lines[:2]
    old_checksums, checksums = (
        compute_inputs_checksums(FEATURES, "", fold_lines(*edit_lines), Settings()) for edit_lines in (old_lines, lines)
    )
    if old_checksums[-1] in checksums:
        assert apply_lines(lines, rows=apply_lines(old_lines)[0]) == apply_lines(lines)
    else:
        assert any(line.startswith("remove") for line in old_lines + lines)
