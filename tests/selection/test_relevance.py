"""Names, documents, covers and the inventory, with a text space that maps synthetic classes to real words."""

from dataclasses import replace

import numpy as np
import pytest

from photogist.features.feature_set import TagLists
from photogist.numerics.vectors import normalize_rows
from photogist.selection.covers import rank_cover_candidates
from photogist.selection.inventory import build_inventory
from photogist.text.space import load_text_space
from photogist.text.vocabulary import DATA_DIRECTORY, load_vocabulary
from tests.synthetic import DIMENSION, add_tags, get_class_names, make_photos, run_selection

CLASS_WORDS = {"a": "zebra", "b": "sunflower", "c": "Canada"}
DOCUMENT_CLASS_INDEX = 3  # Class `d`.


@pytest.fixture(scope="module")
def text_space():
    built_in = load_text_space(min(DATA_DIRECTORY.glob("map-*.npz")).stem.removeprefix("map-"))
    vocabulary = load_vocabulary()
    text_vectors = vocabulary.vectors[[vocabulary.find_indices(word)[0] for word in CLASS_WORDS.values()]]
    weights = normalize_rows(np.random.default_rng(0).normal(size=(DIMENSION, len(built_in.bias))))
    weights[: len(CLASS_WORDS)] = normalize_rows(text_vectors - built_in.text_mean) / 2
    return replace(
        built_in,
        weights=weights,
        bias=0 * built_in.bias,
        median_norm=np.float32(1),
        document_weights=np.eye(DIMENSION, dtype=np.float32)[DOCUMENT_CLASS_INDEX],
        document_bias=np.float32(-0.45),
    )


def set_class_signal(photos, class_name):
    return replace(photos, signal=50.0 * (np.array(get_class_names(photos.photo_ids)) == class_name))


def get_pick_classes(selection):
    return "".join(get_class_names(pick.photo_id for pick in selection.picks))


@pytest.fixture
def zebra_topic(text_space):
    """A topic named for its minority class `a`, whose majority class has all the faves."""
    photos = set_class_signal(make_photos(15, 35), "b")
    return run_selection(photos, 10, label="Zebras", is_tag_topic=True, text_space=text_space, threshold=35.0)


def test_photos_that_match_the_name_precede_a_favored_majority(zebra_topic):
    assert get_pick_classes(zebra_topic) == "a" * 10


def test_cover_candidates_that_match_the_name_come_first(zebra_topic):
    assert get_class_names(cover.photo_id for cover in rank_cover_candidates(zebra_topic.analysis)[:10]) == ["a"] * 10


@pytest.mark.parametrize("label", ["Canada", "qwertyuiop", "violin"])
def test_location_unknown_or_unmatched_name_does_not_change_picks(text_space, label):
    photos = make_photos(20, 20, 20)
    actual, expected = (run_selection(photos, 10, label=name, text_space=text_space) for name in (label, None))
    assert actual.pick_indices.tolist() == expected.pick_indices.tolist()


@pytest.mark.parametrize("strategy", ["sampling", "multi_criteria"])
def test_published_strategies_ignore_names_and_documents(text_space, strategy):
    photos, overrides = make_photos(15, 35, 0, 10), {"selection.strategy": strategy}
    actual = run_selection(photos, 20, overrides, label="zebra", text_space=text_space)
    assert actual.pick_indices.tolist() == run_selection(photos, 20, overrides).pick_indices.tolist()


@pytest.mark.parametrize("document_count", [5, 40])
def test_documents_are_picked_after_all_photographs(text_space, document_count):
    photos = set_class_signal(make_photos(10, 0, 0, document_count), "d")
    assert get_pick_classes(run_selection(photos, 13, text_space=text_space)) == "a" * 10 + "ddd"


def test_collection_of_documents_is_summarized(text_space):
    photos = make_photos(0, 0, 0, 12)
    selection = run_selection(photos, 5, text_space=text_space)
    assert len(selection.picks) == 5 and not build_inventory(photos, selection).screening_reasons.any()


def test_inventory_gives_each_photo_a_pick_or_a_screening_reason(text_space):
    photos = make_photos(60, 1, 0, 8)
    photos.handcrafted["strongest_edge"][photos.photo_ids == "a1"] = 0
    photos.handcrafted["shading"][photos.photo_ids == "a2"] = 0
    selection = run_selection(photos, 5, {"selection.ban": ["a0"]}, is_tag_topic=True, text_space=text_space)
    inventory = build_inventory(photos, selection)
    reasons = {
        photo_id: reason
        for photo_id, reason in zip(photos.photo_ids, inventory.screening_reasons, strict=True)
        if reason
    }
    expected = {"a0": "banned", "a1": "blank", "a2": "placeholder", "b0": "off_topic"}
    assert reasons == expected | {f"d{index}": "document" for index in range(8)}
    assert set(inventory.represented_by[~photos.match_ids(list(reasons))]) == {
        pick.photo_id for pick in selection.picks
    }


def test_reason_names_a_predicted_concept_only_if_the_pixels_agree(text_space):
    photos = add_tags(make_photos(20, 20, 20), a="zebra", b="violin", c="canada")
    picks = run_selection(photos, 60, label="qwertyuiop", text_space=text_space).picks
    named_picks = {(pick.photo_id[0], pick.reason.split(".")[0]) for pick in picks if ":" in pick.reason}
    assert named_picks == {("a", "Subject: zebra")}


def test_reason_quotes_a_predicted_tag_of_the_photo_without_a_text_space():
    picks = run_selection(add_tags(make_photos(20, 20), a="arch", b="bridge"), 6).picks
    assert all(pick.reason.startswith({"a": "Tagged arch.", "b": "Tagged bridge."}[pick.photo_id[0]]) for pick in picks)


def test_heavily_tagged_photo_does_not_lead_a_tag_topic():
    photos = replace(make_photos(30), signal=np.arange(30.0, 0, -1))
    tags = TagLists.from_lists([["tag"] * 60, *[["tag"] * 6] * 29])
    assert run_selection(photos, 3, is_tag_topic=True).pick_indices[0] == 0
    assert 0 not in run_selection(replace(photos, tags=tags), 3, is_tag_topic=True).pick_indices
