import functools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from photogist.settings import Settings
from photogist.settings.topics import TopicSettings
from photogist.topics.column_topics import build_column_network
from photogist.topics.editing import edit_network
from photogist.topics.network import build_tag_network
from tests.topics.corpora import NetworkView, create_photo_table, generate_themed_photos
from tests.topics.visual_corpora import VisualNetworkView
from tools.harness.in_memory_topics import InMemoryTagCounter

PETS = [(None, tags.split()) for tags in ["cat nikon"] * 4 + ["cat dog"] * 3 + ["dog"] * 2 + ["owl"] * 3 + ["eel"]]
NAMES = st.sampled_from(["fall", "autumn", "waterfall", "bird", "bw", "maui", "hawaii", "stars", "elk"])


@functools.cache
def build_themed_network():
    return build_tag_network(
        InMemoryTagCounter(create_photo_table(generate_themed_photos()), TopicSettings()), Settings()
    )[0]


@pytest.mark.parametrize("edits", [{"ban": ("dog",)}, {"merge": {"cat": ("dog",)}}])
def test_no_topic_takes_the_rank_of_an_edited_one(edits):
    assert NetworkView(PETS, max_topics=2, **edits).tag_topic_ids == {"cat"}


def test_no_visual_topic_takes_the_rank_of_a_hidden_one():
    network = VisualNetworkView(
        ("beach", 11, "beach"), ("zebra", 14), ("giraffe", 9), max_topics=2, ban=("beach", "zebra")
    )
    assert set(network.topics) == {"_all"}


@given(st.dictionaries(NAMES, st.lists(NAMES, max_size=2).map(tuple), max_size=3), st.lists(NAMES, max_size=3))
def test_edits_create_no_topic_and_keep_gamma_valid(merge, ban):
    network = build_themed_network()
    edited = edit_network(network, TopicSettings(merge=merge, ban=tuple(ban)))
    assert set(edited.network.topic_ids) == set(edited.published_ids) - {None} <= set(network.topic_ids)
    assert edited.network.gamma == pytest.approx(edited.network.gamma.T.clip(0, 1), abs=0.05)


def test_merged_topic_counts_each_photo_and_voter_once():
    topic = NetworkView(PETS, merge={"dog": ("cat", "eel")}, min_votes=1).topics["dog"]
    assert (topic["photo_count"], topic["votes"], topic["label"]) == (10, 10, "dog")


def test_merge_includes_a_tag_with_too_few_votes():
    assert NetworkView(PETS, min_votes=4, merge={"cat": ("owl",)}).get_topic_id("owl") == "cat"


def test_photo_of_a_hidden_topic_goes_to_rest_unless_it_has_another():
    network = NetworkView(PETS, ban=("cats",))
    assert (network.get_photo_topic_ids(0), network.get_photo_topic_ids(4)) == ({"_rest"}, {"dog"})


def test_promoted_tags_are_the_first_topics_and_displace_none():
    network = NetworkView(PETS, max_topics=2, promote=("Eels", "nikon", "dog"))
    ranking = sorted(network.tag_topic_ids, key=lambda topic_id: -network.topics[topic_id]["interestingness"])
    assert (ranking, network.drop_reasons) == (["eel", "nikon", "dog", "cat"], {})


def test_promoted_visual_topic_ignores_max_topics():
    network = VisualNetworkView(("zebra", 14), ("giraffe", 6), max_topics=1, promote=("giraffe",))
    assert network.visual_topic_ids == {"zebra", "giraffe"}


def test_tag_topic_merges_into_a_visual_topic():
    network = VisualNetworkView(("beach", 11, "beach"), ("zebra", 12), merge={"zebra": ("beach",)})
    assert (network.topics["zebra"]["photo_count"], network.get_topic_id("beach")) == (23, "zebra")


def test_rename_applies_to_special_topics(caplog):
    assert NetworkView(PETS, rename={"_rest": "Unsorted"}).topics["_rest"]["label"] == "Unsorted"
    assert not caplog.text


def test_name_that_matches_no_topic_logs_warning(caplog):
    NetworkView(PETS, ban=("unicorn", "cat"), promote=("yeti",))
    assert "Cannot hide these names, which match no topic: unicorn." in caplog.text
    assert "Cannot promote these names, which match no topic: yeti." in caplog.text


def test_column_edit_distinguishes_values_with_one_key():
    network = build_column_network({"C": 3, "C++": 2, "c++": 1}, [], TopicSettings())
    assert edit_network(network, TopicSettings(ban=("C++",))).published_ids == ["C", None, None]


def test_only_approved_promoted_and_merged_topics_are_published():
    network = build_themed_network()
    settings = TopicSettings(merge={"hawaii": ("maui",)}, promote=("elk",), ban=("bison",))
    edited = edit_network(network, settings, approved_names=["herons", "_all"])
    assert set(edited.network.topic_ids) == {"hawaii", "elk", "heron"}
    assert set(edited.pending.topic_ids) == set(network.topic_ids) - {"hawaii", "maui", "elk", "heron", "bison"}
