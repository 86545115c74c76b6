import pytest
from hypothesis import given
from hypothesis import strategies as st

from photogist import load_settings
from photogist.edits.corrections import PhotoCorrections
from tests.edits.notation import PHOTO_EDITS, TOPIC_IDS, fold_lines


def test_pin_for_one_topic_leaves_the_others_alone():
    corrections = fold_lines("pin red bus")
    assert corrections.get_photo_corrections("red") == PhotoCorrections(pins=("bus",), added=frozenset({"bus"}))
    assert corrections.get_photo_corrections("tree") == PhotoCorrections()


def test_pins_rank_in_order_after_those_of_the_settings():
    corrections = fold_lines("pin red b", "pin * a", settings=load_settings(None, {"selection.pin": ["c"]}))
    topic = corrections.get_photo_corrections("red")
    assert (topic.pins, topic.added) == (("c", "b", "a"), {"b"})


@pytest.mark.parametrize(
    ("lines", "expected_pins", "expected_bans"),
    [
        (["pin red a", "ban * a"], (), {"a", "copy"}),
        (["ban * a", "pin red a"], ("a",), set()),
        (["pin red copy", "ban * a"], (), {"a", "copy"}),
        (["ban * a", "pin red copy"], ("copy",), {"a"}),
        (["pin red a", "remove red a"], (), set()),
    ],
)
def test_later_edit_overrides_an_earlier_one(lines, expected_pins, expected_bans):
    topic = fold_lines(*lines).get_photo_corrections("red", {"a": ["copy"]})
    assert (topic.pins, topic.bans) == (expected_pins, expected_bans)


def test_no_edit_overrides_a_ban_in_the_settings():
    settings = load_settings(None, {"selection.ban": ["a"], "topics.ban": ["red"]})
    corrections = fold_lines("pin red a", "cover red a", "promote red", settings=settings)
    assert corrections.get_photo_corrections("red") == PhotoCorrections(bans=frozenset("a"))
    assert (corrections.hidden, corrections.promoted) == ({"red"}, ())


def test_edits_follow_a_chain_of_merges():
    corrections = fold_lines("pin a x", "promote a", "rename a A", "merge a b", "merge b c", "cover b y")
    topic = corrections.get_photo_corrections("c")
    assert (topic.pins, topic.cover, corrections.promoted, corrections.labels) == (("x",), "y", ("c",), {})


def test_reversed_merge_replaces_the_first():
    assert fold_lines("merge a b", "merge b a").merges == {"b": "a"}


def test_alias_redirects_the_edits_of_a_merged_topic():
    corrections = fold_lines("pin foliage x", "merge foliage fall").add_aliases({"fall": "autumn"})
    assert corrections.get_photo_corrections("autumn").pins == ("x",)


def test_topic_settings_survive_the_fold():
    overrides = {"merge": {"a": ["b", "c"]}, "rename": {"d": "D"}, "ban": ["e"], "promote": ["g", "f"]}
    settings = load_settings(None, {f"topics.{name}": value for name, value in overrides.items()})
    assert fold_lines(settings=settings).apply_topic_edits(settings.topics) == settings.topics


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("abcd"))))
def test_no_merge_target_is_itself_merged(pairs):
    merges = fold_lines(*(f"merge {source} {target}" for source, target in pairs)).merges
    assert merges.keys().isdisjoint(merges.values())


@given(PHOTO_EDITS, st.sampled_from(TOPIC_IDS))
def test_shown_photo_is_neither_banned_nor_removed(lines, topic_id):
    topic = fold_lines(*lines).get_photo_corrections(topic_id, {"0": ["1"], "1": ["0"]})
    assert {*topic.pins, topic.cover}.isdisjoint(topic.bans | topic.removed)
    assert topic.added.isdisjoint(topic.removed)
