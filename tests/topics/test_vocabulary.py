import pytest

from tests.topics.corpora import NetworkView, generate_themed_photos


@pytest.fixture(scope="module")
def bulk_tagged_network():
    return NetworkView(generate_themed_photos() + [("bulk", ["myholiday", "maui", "telescope"])] * 3000)


def test_topic_label_is_top_spelling(themed_network):
    assert themed_network.topics["oldfountain"]["label"] == "Old Fountain"


@pytest.mark.parametrize(
    ("tags", "expected_label"),
    [
        ("newyork", "New York"),
        ("gulfofmexico", "Gulf of Mexico"),
        ("usa", "USA"),
        ("polarbears", "polar bears"),
        ("nationalzoo zoo", "national zoo"),
        ("startrails star trail", "star trails"),
        ("bedford", "bedford"),
        ("ventana vent", "ventana"),
        ("hofkirche hof kirche", "hofkirche"),
        ("NewYork", "NewYork"),
    ],
)
def test_topic_label_reads_as_words(tags, expected_label):
    network = NetworkView([(None, tags.split())] * 3 + [(None, ["bed", "ford", "stars", "trails"])] * 3)
    assert network.topics[network.get_topic_id(tags.split()[0].lower())]["label"] == expected_label


@pytest.mark.parametrize("tag", ["hdr", "adult", "life", "love", "sadness", "4kwallpaper"])
def test_generic_tag_ranks_below_rarer_subject_unless_kept(tag):
    rows = [(None, [tag, "zebra", "grass"])] * 10 + [(None, [tag])] * 10
    for keep_tags, expected_id in (((), "zebra"), ((tag,), tag)):
        topics = NetworkView(rows, keep_tags=keep_tags).topics
        assert max((tag, "zebra"), key=lambda topic_id: topics[topic_id]["interestingness"]) == expected_id


def test_spellings_of_one_key_share_a_topic(themed_network):
    assert themed_network.get_topic_id("old fountain") == themed_network.get_topic_id("oldfountain") == "oldfountain"


def test_non_ascii_tags_become_topics(themed_network):
    assert {"città", "噴水"} <= themed_network.tag_topic_ids


def test_stop_tags_are_dropped_with_a_reason(themed_network):
    assert themed_network.drop_reasons == {"nikon": "camera", "abigfave": "award", "october": "date"}
    assert themed_network.tag_topic_ids.isdisjoint(themed_network.drop_reasons)


def test_bulk_tags_of_one_owner_create_no_topic(bulk_tagged_network):
    assert "myholiday" not in bulk_tagged_network.tag_topic_ids


def test_bulk_tags_of_one_owner_create_no_link(bulk_tagged_network):
    assert ("maui", "telescope") not in bulk_tagged_network.links


def test_votes_count_photos_if_corpus_has_one_owner():
    network = NetworkView([("me", ["garden"])] * 4 + [("me", ["lake"])])
    assert network.tag_topic_ids == {"garden"}
    assert network.topics["garden"]["votes"] == 4


def test_ambiguous_word_is_dropped_if_it_cooccurs_with_stop_tags():
    network = NetworkView(generate_themed_photos(owner_count=0) + [(None, ["square", "instagramapp", "coffee"])] * 30)
    assert network.drop_reasons["square"] == "app"
    assert "coffee" in network.tag_topic_ids


def test_ambiguous_word_is_retained_without_stop_tags():
    network = NetworkView(generate_themed_photos(owner_count=0) + [(None, ["square", "plaza"])] * 30)
    assert "square" in network.tag_topic_ids


def test_unlisted_award_is_detected_by_cooccurrence():
    network = NetworkView(generate_themed_photos(owner_count=0) + [(None, ["topf25", "goldenvisions", "lizard"])] * 20)
    assert network.drop_reasons["goldenvisions"] == "award"
    assert "lizard" in network.tag_topic_ids


def test_plural_is_not_merged_with_singular_stop_tag():
    network = NetworkView([(None, ["march"])] * 3 + [(None, ["marches"])] * 3)
    assert [network.get_photo_topic_ids(0), network.get_photo_topic_ids(3)] == [{"_rest"}, {"marches"}]


def test_phrase_fragment_is_dropped():
    network = NetworkView([(None, ["national", "park"])] * 5 + [(None, ["nationalpark"])] * 5)
    assert network.drop_reasons == {"national": "fragment"}
