import msgspec
import pytest

from photogist import load_settings
from photogist.edits.corrections import PhotoCorrections
from photogist.pipeline.change_control import ChangeLimitError, check_changes
from photogist.pipeline.results import FeaturesResult
from photogist.pipeline.reuse import hash_configuration
from photogist.pipeline.runner import serialize_settings
from photogist.settings import Settings
from photogist.settings.changes import diff_settings
from photogist.settings.nightly import NightlySettings
from tests.edits.notation import fold_lines

OLD_COVERS = {"_all": "0", "a": "1", "b": "2", "c": "3", "d": "4"}
LIMITS = NightlySettings(max_topic_change=0.25, max_cover_change=0.25)


def check_covers(new_covers, *lines, old_covers=OLD_COVERS, **corrections_by_topic):
    old_rows, new_rows = (
        [{"topic_id": topic_id, "cover_photo_id": photo_id} for topic_id, photo_id in covers.items()]
        for covers in (old_covers, new_covers)
    )
    check_changes(old_rows, new_rows, fold_lines(*lines), corrections_by_topic, LIMITS)


def test_too_many_added_and_removed_topics_are_named():
    with pytest.raises(ChangeLimitError, match=r"\(\+e, -d\). Of 4 topics.*max_topic_change = 0.25.*--accept-changes"):
        check_covers({"a": "1", "b": "2", "c": "3", "e": "4"})


def test_too_many_changed_covers_are_named():
    with pytest.raises(ChangeLimitError, match=r"Covers changed: 2 \(a, b\).*max_cover_change"):
        check_covers(OLD_COVERS | {"_all": "7", "a": "8", "b": "9"})


def test_topic_changes_that_edits_asked_for_do_not_count():
    with pytest.raises(ChangeLimitError, match=r"\(\+g, -d\)"):
        check_covers({"a": "1", "e": "5", "f": "6", "g": "7"}, "hide b", "merge c a", "promote e", "approve f")


def test_replacement_of_a_withdrawn_banned_or_chosen_cover_does_not_count():
    corrections = {"b": PhotoCorrections(bans=frozenset("2")), "c": PhotoCorrections(cover="8")}
    with pytest.raises(ChangeLimitError, match=r"Covers changed: 1 \(d\)"):
        check_covers(dict(zip("abcd", "6789", strict=True)), old_covers=OLD_COVERS | {"a": None}, **corrections)


def test_diff_settings_gives_a_key_that_an_older_build_lacks_its_default():
    new_json = serialize_settings(load_settings(None, ["selection.budget=5", "nightly.accept_changes=true"]))
    assert diff_settings('{"seed": 3}', new_json) == {"seed": (3, 0), "selection.budget": (200, 5)}


def test_configuration_hash_ignores_edits_and_a_round_trip_through_builds():
    edited_settings = load_settings(None, ["selection.ban=a", "topics.ban=b", "nightly.max_cover_change=0.5"])
    stored_settings = msgspec.json.decode(serialize_settings(edited_settings), type=Settings)
    features = FeaturesResult(None, None)
    assert hash_configuration(features, None, stored_settings) == hash_configuration(features, None, Settings())
