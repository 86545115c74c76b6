"""The page on edge-case lakes, after errors, and as an exported site."""

import itertools
from urllib.parse import urlsplit

import pytest

from photogist import load_settings
from tests.explorer.fixtures import run_server
from tools.harness.lake_factory import write_small_lake

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>"
MARKUP_TOPIC_ID = f"{MARKUP} ../a&b=c#'\"%2F"


def generate_ids(prefix, count=30):
    return [f"{prefix}{index:02}" for index in range(count)]


def has_overlap(box_a, box_b):
    return all(
        box_a[axis] < box_b[axis] + box_b[extent] and box_b[axis] < box_a[axis] + box_a[extent]
        for axis, extent in (("x", "width"), ("y", "height"))
    )


@pytest.fixture(scope="module")
def lake_path(tmp_path_factory):
    return write_small_lake(tmp_path_factory.mktemp("states") / "lake", {"cat": generate_ids("c"), "one": ["single"]})


@pytest.fixture(scope="module")
def imageless_lake_path(tmp_path_factory):
    topics = {f"{'long ' * (index % 5)}topic {index}": ["a"] for index in range(1500)}
    return write_small_lake(tmp_path_factory.mktemp("imageless") / "lake", topics, space=None)


@pytest.mark.parametrize("server_fixture", ["start_server", "serve_export"])
def test_page_renders_markup_in_data_as_text(open_page, tmp_path, request, server_fixture):
    credit = {"owner": MARKUP, "license": MARKUP, "source_url": "javascript:alert(3)"}
    topics = {MARKUP_TOPIC_ID: generate_ids(MARKUP_TOPIC_ID), "__proto__": generate_ids("b")}
    lake_path = write_small_lake(tmp_path / "lake", topics, credit=credit, rejected_counts={MARKUP: 2})
    explorer = open_page(request.getfixturevalue(server_fixture)(lake_path))
    explorer.submit_search(f"{MARKUP_TOPIC_ID}-alias")
    assert explorer.heading == MARKUP_TOPIC_ID
    explorer.click_element("text=See 5 picks")
    explorer.click_element(".preview-grid a")
    assert explorer.page.locator("figcaption bdi").all_text_contents()[:2] == [MARKUP, MARKUP]
    assert explorer.page.locator("a:not([href^='#']), main script, main img:not([src^='blob:'])").count() == 0
    for _ in range(2):
        explorer.click_element(".non-picks a")
        assert explorer.heading == "Not in the summary"
        assert explorer.page.locator("figure img").evaluate("image => image.naturalWidth") == 96
    explorer.click_element("header >> text=Build")
    assert MARKUP in explorer.text


def test_page_explains_lake_without_images(open_page, start_server, imageless_lake_path):
    explorer = open_page(start_server(imageless_lake_path))
    assert "This lake has no images" in explorer.text
    explorer.navigate_to(topic="topic 0")
    assert "No picks" in explorer.text


def test_labels_never_overlap_in_large_network(open_page, start_server, imageless_lake_path):
    explorer, labeled_ids = open_page(start_server(imageless_lake_path)), set()
    for end_position in ((150, 300), (600, 700), (500, 120)):
        labels = explorer.disk["labels"]
        assert len(labels) > 15
        assert not any(itertools.starmap(has_overlap, itertools.combinations(labels, 2)))
        assert {label["id"] for label in labels} - labeled_ids  # Each drag reveals new labels.
        labeled_ids |= {label["id"] for label in labels}
        explorer.drag_mouse((400, 420), end_position)


def test_build_view_reloads_with_changes_of_newer_build(open_page, start_server, tmp_path):
    lake_path = write_small_lake(tmp_path / "lake", {"cat": generate_ids("c"), "dog": generate_ids("d")})
    explorer = open_page(f"{start_server(lake_path)}#page=build")
    assert "no earlier build" in explorer.text
    new_topics = {"cat": generate_ids("c", 40), "owl": generate_ids("o")}
    write_small_lake(lake_path, new_topics, rejected_counts={"not_public": 7})
    explorer.page.get_by_text("A newer build has finished").wait_for()
    for expected_text in ("not public7", "1 topic added and 1 removed", "30 → 40 photos", "owl", "dog", "+10"):
        assert expected_text in explorer.text


def test_photo_panel_lists_only_picks_if_lake_has_only_pick_thumbnails(open_page, start_server, tmp_path):
    settings = load_settings(None, ["features.thumbnails=picks"])
    lake_path = write_small_lake(tmp_path / "lake", {"cat": generate_ids("c")}, settings=settings)
    explorer = open_page(f"{start_server(lake_path)}#topic=cat&photo=c00")
    assert "stores thumbnails only for picks" in explorer.text
    assert sorted(explorer.get_linked_photo_ids(".tile-grid a")) == ["c01", "c02", "c03", "c04"]


@pytest.mark.parametrize(
    ("fragment", "expected_text"), [("topic=one&photo=unknown", "no such photo"), ("topic=unknown", "no such topic")]
)
def test_unknown_id_shows_error_with_link_to_network(open_page, start_server, lake_path, fragment, expected_text):
    explorer = open_page(f"{start_server(lake_path)}#{fragment}")
    assert expected_text in explorer.text
    explorer.click_element("text=Back to topics")
    assert explorer.heading == "31 photos in 2 topics"


def test_page_ignores_invalid_route_parameters(open_page, start_server, lake_path):
    explorer = open_page(f"{start_server(lake_path)}#topic=one&at=9_x&view=invalid")
    assert explorer.get_distance_from_center("single") < 1


def test_retry_button_recovers_after_server_restart(open_page, lake_path):
    with run_server(lake_path) as url:
        explorer = open_page(url)
    explorer.click_element("#panel a.topic-link")
    assert "The server is not responding" in explorer.text
    with run_server(lake_path, urlsplit(url).port):
        explorer.click_element("text=Try again")
        assert explorer.heading == "cat"
