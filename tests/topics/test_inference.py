from collections import Counter

import pytest

from photogist.tables.network import NETWORK_TABLES
from tests.topics.visual_corpora import VisualNetworkView

SAFARI = [("zebra", 12), ("giraffe", 9), ("polar bear", 8)]


@pytest.fixture(scope="module")
def untagged_network():
    return VisualNetworkView(*SAFARI, ("no word", 14), (None, 1))


def test_untagged_photos_form_named_topics(untagged_network):
    assert untagged_network.get_origins("zebra") == dict.fromkeys(range(12), "inferred")
    assert untagged_network.topics["polarbear"]["label"] == "polar bear"


def test_visual_topic_has_sense_position_and_no_votes(untagged_network):
    topic = untagged_network.topics["zebra"]
    assert (topic["kind"], topic["sense"], topic["votes"]) == ("visual", "zebra.n.01", None)
    assert "animal.n.01" in topic["hypernyms"]
    assert topic["x"] ** 2 + topic["y"] ** 2 < 1


def test_similar_visual_topics_are_linked(untagged_network):
    assert ("zebra", "giraffe") in untagged_network.links
    assert ("zebra", "pizza") not in untagged_network.links


def test_broader_word_is_a_weaker_tag(untagged_network):
    assert untagged_network.tag_weights["polar bear"] == {"polarbear": 1}
    assert 0 < untagged_network.tag_weights["bear"]["polarbear"] < 1


def test_group_without_fitting_word_is_unnamed(untagged_network):
    (topic_id,) = untagged_network.get_photo_topic_ids(30)
    topic = untagged_network.topics[topic_id]
    assert topic["label"] == topic_id.replace("unnamed.", "unnamed group ") != topic_id
    assert topic["sense"] is None
    assert topic["interestingness"] < untagged_network.topics["giraffe"]["interestingness"]


def test_photo_without_features_belongs_to_rest_topic(untagged_network):
    assert untagged_network.get_origins("_rest") == {43: None}


def test_inferred_tables_are_consistent(untagged_network):
    for table in NETWORK_TABLES:
        keys = [tuple(row.values()) for row in untagged_network.tables[table.name].select(table.key).to_pylist()]
        assert len(keys) == len(set(keys))
    photo_counts = Counter(untagged_network.tables["memberships"]["topic_id"].to_pylist())
    assert photo_counts == {topic_id: row["photo_count"] for topic_id, row in untagged_network.topics.items()}


def test_previous_ids_do_not_change_network_of_same_photos(untagged_network):
    network = VisualNetworkView(*SAFARI, ("no word", 14), (None, 1), previous_ids=untagged_network.visual_topic_ids)
    assert network.tables == untagged_network.tables


@pytest.mark.parametrize("has_previous_topic", [False, True])
def test_previous_topic_is_retained_with_fewer_photos(untagged_network, has_previous_topic):
    previous_ids = untagged_network.visual_topic_ids if has_previous_topic else ()
    network = VisualNetworkView(("no word", 9), previous_ids=previous_ids)
    assert network.new_topic_ids == (untagged_network.get_photo_topic_ids(30) if has_previous_topic else set())


def test_dissimilar_groups_with_one_name_are_separate_topics():
    network = VisualNetworkView(("temple#a", 22), ("temple#b", 22))
    assert network.get_photo_topic_ids(0) ^ network.get_photo_topic_ids(22) == {"temple", "temple.2"}
    assert network.get_topic_id("temple") == "temple"


@pytest.mark.parametrize(
    ("subject", "tag", "topic_id"),
    [("zebra", "zebras", "zebra"), ("airplane", "plane", "plane"), ("polar bear", "bear", "bear")],
)
def test_untagged_photos_join_tag_topic_of_their_name(subject, tag, topic_id):
    network = VisualNetworkView((subject, 2, tag), (subject, 8))
    assert network.get_origins(topic_id) == {index: "tag" if index < 2 else "inferred" for index in range(10)}
    assert not network.new_topic_ids


def test_photo_with_tag_topic_gets_no_inferred_topic():
    network = VisualNetworkView(("zebra", 2, "holiday"), ("zebra", 8))
    assert network.get_photo_topic_ids(0) == {"holiday"}


@pytest.mark.parametrize(("tag", "is_joined"), [("frauenkirche", True), ("@Pat", False), ("dresden", False)])
def test_untagged_photos_join_tag_of_similar_photos_unless_person_or_location(tag, is_joined):
    network = VisualNetworkView(("no word", 6, tag), ("no word", 6))
    assert (network.get_photo_topic_ids(11) == network.get_photo_topic_ids(0)) == is_joined


def test_pixels_choose_sense_of_tag():
    network = VisualNetworkView(("Apple", 8, "apple"), ("apple", 8))
    assert (network.topics["apple"]["label"], network.topics["apple"]["sense"]) == ("Apple", None)
    assert network.get_photo_topic_ids(15) == {"apple.food"}


def test_visual_topic_is_separate_from_person_of_its_name():
    network = VisualNetworkView(("portrait", 4, "@Rose"), ("rose", 8))
    assert network.get_photo_topic_ids(11) == {"rose.plant"}


def test_word_that_cannot_name_a_topic_is_no_tag():
    assert not {"gorilla", "monkey"} & set(VisualNetworkView(("gorilla", 14)).tag_weights)


def test_translated_tags_with_same_photos_are_merged():
    windows = [("window", 6, "window ventana"), ("window", 4, "window")]
    network = VisualNetworkView(*windows, ("door", 5, "door puerta"), ("door", 2, "door puerta window ventana"))
    assert network.tag_topic_ids == {"window", "door"}
    assert network.tag_weights["ventana"] == {"window": 1}
    assert network.topics["window"]["votes"] == 12


def test_name_that_accompanies_a_subject_is_not_merged():
    network = VisualNetworkView(("dog", 8, "dog waldi"), ("cat", 8, "cat mimi"))
    assert network.tag_topic_ids == {"dog", "waldi", "cat", "mimi"}


@pytest.mark.parametrize("settings", [{"ban": ("Zebras",)}, {"drop_patterns": ("z.*",)}])
def test_banned_name_creates_no_topic(settings, caplog):
    network = VisualNetworkView(*SAFARI, **settings)
    assert network.get_photo_topic_ids(0) == {"_rest"}
    assert network.drop_reasons == {"zebra": "banned"}
    assert "match no topic" not in caplog.text


def test_banned_tag_topic_does_not_return_as_visual_topic():
    assert not VisualNetworkView(("airplane", 10, "plane"), ban=("plane",)).new_topic_ids


@pytest.mark.parametrize(("target", "expected_id"), [("zebra", "zebra"), ("Big Game", "biggame"), ("trip", "trip")])
def test_merge_setting_applies_to_visual_topics(target, expected_id):
    network = VisualNetworkView(*SAFARI, ("beach", 2, "trip"), merge={target: ("giraffe", "zebra")})
    assert network.get_photo_topic_ids(0) == network.get_photo_topic_ids(12) == {expected_id}


def test_rename_setting_applies_to_visual_topics(untagged_network):
    (unnamed_id,) = untagged_network.get_photo_topic_ids(30)
    network = VisualNetworkView(*SAFARI, ("no word", 14), rename={"zebras": "Stripes", unnamed_id: "Kilns"})
    assert [network.topics[topic_id]["label"] for topic_id in ("zebra", unnamed_id)] == ["Stripes", "Kilns"]


def test_split_setting_separates_visual_topic_from_broader_tag():
    network = VisualNetworkView(("bear", 2, "bear"), ("polar bear", 8), split=("polar bear",))
    assert network.get_photo_topic_ids(9) == {"polarbear"}


@pytest.mark.parametrize("limits", [{"max_topics": 2}, {"min_votes": 11}])
def test_limits_retain_largest_visual_topics(limits):
    network = VisualNetworkView(("beach", 11, "beach"), *SAFARI, **limits)
    assert (network.tag_topic_ids, network.visual_topic_ids) == ({"beach"}, {"zebra"})
