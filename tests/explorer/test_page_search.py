"""The search box and the results view."""

import pytest

from photogist.search.keys import compute_search_key, list_inflections, list_near_spellings
from tests.explorer.fixtures import run_server
from tools.harness.lake_factory import write_small_lake

PHOTO_IDS = [f"p{index:02}" for index in range(24)]
TOPICS = {"cuba": PHOTO_IDS[:12], "tiger": PHOTO_IDS[12:], "sunset": PHOTO_IDS[:3]}
# These share one cover, which the disk draws at several sizes.
TOPICS |= dict.fromkeys(("scuba", "city", "strassenbahn"), PHOTO_IDS[:2])
TAGS = {"p00": ["cub", "tiger"], "p12": ["cub"], "p13": ["Cubs"], "p20": ["sandiego"], "p21": ["polarbear", "puppy"]}
NORMALIZE_SCRIPT = """async (texts) => {
  const keys = await import("./assets/search-keys.js");
  return texts.map(keys.computeSearchKey).map((key) => [keys.listInflections(key), keys.listNearSpellings(key).sort()]);
}"""


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    topic_columns = {"kind": ["visual" if topic_id == "sunset" else "tags" for topic_id in TOPICS]}
    lake_path = tmp_path_factory.mktemp("search") / "lake"
    with run_server(write_small_lake(lake_path, TOPICS, tags=TAGS, topic_columns=topic_columns)) as server_url:
        yield server_url


def test_page_normalizes_like_server(open_page, url):
    texts = [
        "Straßenbahn",
        "ẞ",
        "#Café-Noir",
        "İzmir",
        "ΟΔΟΣ",
        "йод",
        "हिंदी",
        "ｆｏｘ",
        "☀️",
        "cities",
        "glass",
        "Wolves",
    ]
    texts += [
        "buses",
        "heroes",
        "churches",
        "dish",
        "knife",
        "women",
        "child",
        "feet",
        "geese",
        "mice",
        "teeth",
        "2018",
    ]
    expected = [[list_inflections(key), sorted(list_near_spellings(key))] for key in map(compute_search_key, texts)]
    assert open_page(url).page.evaluate(NORMALIZE_SCRIPT, texts) == expected


def test_enter_opens_topic_only_for_whole_name(open_page, url):
    explorer = open_page(url)
    explorer.submit_search("Tigers")
    assert explorer.route == {"focus": "tiger"}
    explorer.submit_search("cub")
    assert explorer.route == {"search": "cub"}
    assert explorer.get_linked_photo_ids(".gallery a")[2:] == ["p13"]


def test_photos_of_rare_tag_are_found_in_any_spelling(open_page, url):
    explorer = open_page(url)
    for query, photo_id in (("San Diego", "p20"), ("polar bear", "p21"), ("#puppy", "p21")):
        explorer.submit_search(query)
        explorer.click_element(".gallery .tile")
        assert explorer.route == {"search": query, "photo": photo_id}


def test_topic_is_found_by_inflection_or_suggested_for_misspelling(open_page, url):
    explorer = open_page(url)
    for query, topic_id in (("cities", "city"), ("Straßenbahn", "strassenbahn")):
        explorer.submit_search(query)
        assert explorer.route == {"focus": topic_id}
    explorer.page.get_by_role("combobox").fill("sunst")
    explorer.click_element("role=option[name=/sunset/]")
    assert explorer.route == {"focus": "sunset"}


def test_route_accepts_name_of_topic(open_page, url):
    explorer = open_page(f"{url}#topic=Tigers&view=rank")
    assert (explorer.heading, explorer.route) == ("tiger", {"topic": "tiger", "view": "rank"})
    explorer.navigate_to(focus="CUBA")
    assert explorer.route == {"focus": "cuba"}
    explorer.navigate_to(topic="cub")
    assert explorer.heading == "Not found"


def test_keyboard_steps_through_results(open_page, url):
    explorer = open_page(url)
    explorer.submit_search("cub")
    explorer.press_key("Enter")
    explorer.press_key("ArrowRight")
    explorer.reload_page()
    assert (explorer.heading, explorer.page.get_by_role("combobox").input_value()) == ("Result 2 of 3", "cub")
    explorer.press_key("Escape")
    assert explorer.route == {"search": "cub"}


def test_tag_links_lead_to_tagged_photos(open_page, url):
    explorer = open_page(f"{url}#focus=tiger")
    explorer.click_element(".chip-list a")
    assert explorer.get_linked_photo_ids(".gallery a") == ["p00"]
    explorer.navigate_to(tag="cub")
    explorer.click_element("text=2 photos with the tag")
    assert explorer.get_linked_photo_ids(".gallery a") == ["p12", "p13"]


def test_query_without_results_suggests_topics_and_marks_visual_ones(open_page, url):
    explorer = open_page(f"{url}#search=unse")
    assert "No photo matches" in explorer.text
    explorer.click_element("text=3 photos · visual")
    assert "A visual topic" in explorer.text
