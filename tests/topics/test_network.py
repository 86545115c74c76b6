import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from photogist.tables.network import NETWORK_TABLES
from tests.topics.corpora import NetworkView, generate_themed_photos

TAGS = st.sampled_from(["cat", "Cats", "fall", "falls", "autumn", "waterfall", "bw", "nikon", "猫", "", "?", "_all"])


def generate_zipf_photos(photo_count):
    """Return `photo_count` rows of (owner, tags) with Zipf-distributed tags. Smaller results are prefixes of larger."""
    rng = random.Random(0)
    tags = [f"place{rank}x" for rank in range(3000)]
    weights = np.cumsum(1 / np.arange(1, 3001)).tolist()
    return [(f"o{rng.randrange(1500)}", rng.choices(tags, cum_weights=weights, k=5)) for _ in range(photo_count)]


@pytest.fixture(scope="module")
def zipf_network():
    return NetworkView(generate_zipf_photos(5000))


@given(st.lists(st.tuples(st.none() | st.sampled_from("abcdefg"), st.lists(TAGS | st.text(max_size=3))), max_size=30))
def test_network_tables_are_consistent_for_any_corpus(rows):
    network = NetworkView(rows)
    for table in NETWORK_TABLES:
        keys = [tuple(row.values()) for row in network.tables[table.name].select(table.key).to_pylist()]
        assert len(keys) == len(set(keys))
    photo_counts = Counter(network.tables["memberships"]["topic_id"].to_pylist())
    assert photo_counts == Counter({topic_id: row["photo_count"] for topic_id, row in network.topics.items()})
    assert photo_counts["_all"] == len(rows)
    assert {topic_id for weights in network.tag_weights.values() for topic_id in weights} == network.tag_topic_ids
    assert {topic_id for link in network.links for topic_id in link} <= network.tag_topic_ids
    for topic in map(network.topics.get, network.tag_topic_ids):
        assert 0 < topic["interestingness"] < 1
        assert topic["x"] ** 2 + topic["y"] ** 2 < 1


def test_untagged_corpus_has_only_corpus_topic():
    assert list(NetworkView([(None, [])] * 3).topics) == ["_all"]


def test_unassigned_photos_belong_to_rest_topic():
    network = NetworkView([(None, ["cat"]), (None, ["cat"]), (None, ["nikon"])])
    assert [network.get_photo_topic_ids(index) for index in range(3)] == [{"cat"}, {"cat"}, {"_rest"}]
    assert (network.topics["_rest"]["x"], network.topics["_rest"]["interestingness"]) == (None, 0)


def test_isolated_topics_are_linked_by_wordnet_only():
    directory_names = ["daisy", "sunflowers", "tulips", "trucks", "IMG imports"]
    network = NetworkView([(None, [name]) for name in directory_names * 10])
    assert len(network.tag_topic_ids) == 5
    assert "_rest" not in network.topics
    assert network.links["daisy", "sunflower"]["cooccurrence"] == 0
    assert ("daisy", "truck") not in network.links


def test_memberships_use_tags_beyond_counting_limit():
    network = NetworkView([("a", [*(f"word{index}x" for index in range(1000)), "maui"]), *generate_themed_photos()])
    assert network.get_photo_topic_ids(0) == {"maui"}


def test_links_connect_only_topics_of_one_theme(themed_network):
    assert {("maui", "hawaii"), ("heron", "bird"), ("噴水", "plaza")} <= set(themed_network.links)
    assert ("maui", "telescope") not in themed_network.links


def test_links_are_symmetric(themed_network):
    for (source_id, target_id), link in themed_network.links.items():
        assert themed_network.links[target_id, source_id]["association"] == link["association"]


def test_association_matches_formula():
    rows = [(None, ["dog", "wolf"])] * 5 + [(None, ["dog", "噴水"])] * 5 + [(None, ["dog"])] * 10
    links = NetworkView(rows).links
    gamma = ((5 - 1) / (20 * 5) ** 0.5) ** 0.5
    similarity = 1 - np.log(3) / np.log(38)  # The path has 3 nodes: dog, canine, wolf.
    columns = ("association", "semantic_similarity", "cooccurrence")
    expected = [0.4 * similarity + 0.6 * gamma, similarity, gamma]
    assert [links["dog", "wolf"][column] for column in columns] == pytest.approx(expected)
    assert [links["dog", "噴水"][column] for column in columns] == pytest.approx([gamma, None, gamma])


def test_topic_ids_are_stable_when_corpus_grows(zipf_network):
    previous_ids, current_ids = zipf_network.tag_topic_ids, NetworkView(generate_zipf_photos(5050)).tag_topic_ids
    assert len(previous_ids & current_ids) >= 0.98 * len(previous_ids) > 200


def test_interestingness_increases_with_frequency(zipf_network):
    scores = [zipf_network.topics[topic_id]["interestingness"] for topic_id in ("place0x", "place10x", "place100x")]
    assert scores[0] > scores[1] > scores[2]


def test_interestingness_does_not_saturate(zipf_network):
    scores = [zipf_network.topics[topic_id]["interestingness"] for topic_id in zipf_network.tag_topic_ids]
    assert min(scores) < 0.3 < 0.9 < max(scores)


def test_network_is_independent_of_row_order(themed_network):
    shuffled_network = NetworkView(random.Random(1).sample(generate_themed_photos(), 900))
    assert shuffled_network.topics == themed_network.topics
    assert shuffled_network.links == themed_network.links
    assert shuffled_network.tag_weights == themed_network.tag_weights
