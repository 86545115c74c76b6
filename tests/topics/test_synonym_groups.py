import pytest

from tests.topics.corpora import THEMES, NetworkView, generate_themed_photos

JAGUAR_THEMES = ["jaguar zoo cat", "jaguar car wheel"]
JAGUAR_HOMONYMS = {"jaguar": ("car",)}


@pytest.fixture(scope="module")
def mesa_verde_network():
    theme = "mesaverde|mesaverdenationalpark|mesaverdenp mesaverdemuseum kiva pueblo ruins"
    return NetworkView(generate_themed_photos([*THEMES, theme]))


@pytest.fixture(scope="module")
def misspelled_network():
    theme = "henryvii|henryviii " + "kennecott|" * 9 + "kennicott king tudor crown"
    return NetworkView(generate_themed_photos([theme, *THEMES], photo_count=3000, owner_count=300))


@pytest.fixture(scope="module")
def bilingual_photos():
    themes = [*THEMES, "kirche|church altar pew nave", "brücke|bridge pier arch span"]
    return generate_themed_photos(themes, photo_count=2000)


@pytest.fixture(scope="module")
def edited_network():
    return NetworkView(
        generate_themed_photos(),
        merge={"hawaii": ("Maui",)},
        split=("fall", "birds"),
        rename={"blackandwhite": "Monochrome"},
        ban=("falls",),
    )


@pytest.mark.parametrize(
    "tags", ["bird birds", "tree trees", "fall autumn", "waterfall waterfalls", "bw blackandwhite"]
)
def test_synonyms_share_a_topic(themed_network, tags):
    first_id, second_id = map(themed_network.get_topic_id, tags.split())
    assert first_id == second_id


@pytest.mark.parametrize("tags", ["maui hawaii", "milkyway stars", "sunrise sunset", "elk bison", "fall falls"])
def test_related_tags_have_separate_topics(themed_network, tags):
    first_id, second_id = map(themed_network.get_topic_id, tags.split())
    assert first_id != second_id


@pytest.mark.parametrize("theme", ["fall|autumn maple", "fall autumn"])
def test_synonyms_with_few_contexts_are_merged(theme):
    network = NetworkView(generate_themed_photos([theme, *THEMES[1:]]))
    assert network.get_topic_id("fall") == network.get_topic_id("autumn")


def test_terms_with_same_sense_but_different_contexts_are_not_merged():
    themes = ["elk redwood meadow california coast", "moose tundra alaska willow denali"]
    network = NetworkView(generate_themed_photos(themes))
    assert network.get_topic_id("elk") != network.get_topic_id("moose")


@pytest.mark.parametrize("full_name", ["mesaverdenationalpark", "mesaverdenp"])
def test_location_name_is_merged_with_its_full_name(mesa_verde_network, full_name):
    assert mesa_verde_network.get_topic_id("mesaverde") == mesa_verde_network.get_topic_id(full_name)


def test_location_name_is_not_merged_with_nearby_location(mesa_verde_network):
    assert mesa_verde_network.get_topic_id("mesaverde") != mesa_verde_network.get_topic_id("mesaverdemuseum")


def test_rare_misspelling_is_merged(misspelled_network):
    assert misspelled_network.get_topic_id("kennicott") == "kennecott"


def test_similar_names_of_equal_frequency_are_not_merged(misspelled_network):
    assert misspelled_network.get_topic_id("henryvii") != misspelled_network.get_topic_id("henryviii")


def test_translations_are_not_merged_if_corpus_has_few(bilingual_photos):
    assert NetworkView(bilingual_photos).get_topic_id("kirche") == "kirche"


@pytest.mark.parametrize(("translations", "expected_count"), [(None, 1), (False, 2)])
def test_translations_are_merged_in_bilingual_corpus_unless_disabled(translations, expected_count):
    pairs = "kirche church,brücke bridge,nacht night,fenster window,himmel sky,wasser water,stadt city,katze cat"
    pairs += ",schnee snow,vogel bird,treppe stairs,fahrrad bicycle,kunst art,blume flower,schiff ship,uhr clock"
    rows = generate_themed_photos([*THEMES, *pairs.split(",")], owner_count=0)
    network = NetworkView(rows, translations=translations)
    assert len({network.get_topic_id("kirche"), network.get_topic_id("church")}) == expected_count


def test_translations_setting_merges_translations(bilingual_photos):
    network = NetworkView(bilingual_photos, translations=True)
    assert network.get_topic_id("kirche") == network.get_topic_id("church") != network.get_topic_id("bridge")


def test_homonym_is_assigned_by_cue_tags_of_each_photo():
    tag_lists = [["fall", "waterfall", "river"], ["fall", "leaves"], ["fall"], ["fall", "autumn", "waterfall"]]
    network = NetworkView([("someone", tags) for tags in tag_lists] + generate_themed_photos())
    autumn_id, waterfall_id = network.get_topic_id("autumn"), network.get_topic_id("waterfall")
    actual = [network.get_photo_topic_ids(index) & {autumn_id, waterfall_id} for index in range(4)]
    assert actual == [{waterfall_id}, {autumn_id}, {autumn_id}, {autumn_id, waterfall_id}]
    assert network.tag_weights["fall"][autumn_id] > network.tag_weights["fall"][waterfall_id] > 0


def test_homonym_with_equally_frequent_senses_reuses_existing_topics():
    themes = [THEMES[0], "fall|waterfall|waterfall river water moss stream cascade", *THEMES[2:]]
    rows = [("a", ["fall", "river", "stream"]), ("a", ["fall", "maple"]), *generate_themed_photos(themes)]
    network = NetworkView(rows)
    assert set(network.tag_weights["fall"]) == {network.get_topic_id("autumn"), network.get_topic_id("waterfall")}
    assert network.get_topic_id("waterfall") in network.get_photo_topic_ids(0)
    assert network.get_topic_id("autumn") in network.get_photo_topic_ids(1) - network.get_photo_topic_ids(0)


def test_homonym_gets_one_topic_per_sense():
    themes = [*THEMES, "crane bird wetland heron wildlife", "crane construction building steel scaffolding harbour"]
    network = NetworkView([("a", ["crane", "heron"]), ("a", ["crane", "scaffolding"]), *generate_themed_photos(themes)])
    crane_weights = network.tag_weights["crane"]
    (bird_id,), (machine_id,) = (network.get_photo_topic_ids(index) & set(crane_weights) for index in (0, 1))
    assert "bird.n.01" in network.topics[bird_id]["hypernyms"]
    assert "device.n.01" in network.topics[machine_id]["hypernyms"]
    assert sum(crane_weights.values()) == pytest.approx(1)
    assert (machine_id, "scaffolding") in network.links
    assert (bird_id, "scaffolding") not in network.links


@pytest.mark.parametrize("tag", ["red", "dog", "water", "sunset", "night", "tree", "light", "bridge"])
def test_generic_tag_in_unrelated_contexts_is_not_split(tag):
    network = NetworkView(generate_themed_photos([f"{tag} car street building wheel", f"{tag} bird meadow tulip deer"]))
    assert len(network.tag_weights[tag]) == 1


def test_merge_setting_moves_tag_into_target_topic(edited_network):
    assert edited_network.get_topic_id("maui") == "hawaii"


def test_split_setting_separates_synonyms(edited_network):
    tags = ["fall", "autumn", "bird", "birds"]
    assert [edited_network.get_topic_id(tag) for tag in tags] == tags


def test_rename_setting_changes_label(edited_network):
    assert edited_network.topics[edited_network.get_topic_id("bw")]["label"] == "Monochrome"


def test_rename_setting_preserves_topic_ids(themed_network):
    network = NetworkView(generate_themed_photos(), rename={"maui": "Maui, HI"})
    assert network.tag_topic_ids == themed_network.tag_topic_ids


def test_ban_setting_drops_tag_with_its_synonyms(edited_network):
    assert "waterfall" not in edited_network.tag_weights
    assert edited_network.drop_reasons["falls"] == "banned"


def test_homonyms_setting_adds_secondary_topic():
    rows = [("a", ["jaguar", "car"]), ("a", ["jaguar"]), *generate_themed_photos(JAGUAR_THEMES)]
    network = NetworkView(rows, homonyms=JAGUAR_HOMONYMS)
    assert network.get_photo_topic_ids(0) == {"jaguar.car", "car"}
    assert network.get_photo_topic_ids(1) == {"jaguar"}
    assert network.topics["jaguar.car"]["label"] == "jaguar (car)"


def test_homonyms_setting_omits_empty_secondary_topic():
    network = NetworkView(generate_themed_photos(JAGUAR_THEMES), homonyms=JAGUAR_HOMONYMS | {"zoo": ("absent",)})
    assert [topic_id for topic_id in network.topics if "." in topic_id] == ["jaguar.car"]


def test_rename_setting_accepts_secondary_topic_id():
    rows = generate_themed_photos(JAGUAR_THEMES)
    network = NetworkView(rows, homonyms=JAGUAR_HOMONYMS, rename={"jaguar.car": "Jaguars"})
    assert network.topics["jaguar.car"]["label"] == "Jaguars"


def test_ban_setting_accepts_secondary_topic_id():
    network = NetworkView(generate_themed_photos(JAGUAR_THEMES), homonyms=JAGUAR_HOMONYMS, ban=("jaguar.car",))
    assert network.tag_weights["jaguar"] == {"jaguar": 1}


def test_unknown_tag_in_settings_logs_warning(caplog):
    NetworkView(generate_themed_photos(photo_count=50), split=("unicorn",))
    assert "topics.split has tags that are not in the vocabulary: unicorn" in caplog.text


@pytest.mark.parametrize(
    ("limits", "expected_ids"),
    [
        ({}, {"cat", "dog", "owl"}),
        ({"max_topics": 1}, {"cat"}),
        ({"min_votes": 4}, {"cat", "dog"}),
        ({"min_votes": 1}, {"cat", "dog", "owl", "eel"}),
    ],
)
def test_limits_retain_top_topics_by_vote_count(limits, expected_ids):
    rows = [(None, [tag]) for tag, count in {"cat": 5, "dog": 4, "owl": 3, "eel": 1}.items() for _ in range(count)]
    assert NetworkView(rows, **limits).tag_topic_ids == expected_ids
