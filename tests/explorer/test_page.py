"""The page on a synthetic lake. tests/demo tests it on a real build."""

import io

import numpy as np
import pytest
from PIL import Image

from tests.explorer.fixtures import requires_emulation

BACKGROUND_POSITION = (20, 100)  # On the canvas, outside the disk.


def capture_pixels(explorer, position):
    """Return the RGB values of the 20 × 20 pixels around `position`, shape (400, 3)."""
    clip = {"x": position[0] - 10, "y": position[1] - 10, "width": 20, "height": 20}
    screenshot = explorer.page.screenshot(clip=clip, caret="initial")  # Hiding the caret would inject a style.
    return np.asarray(Image.open(io.BytesIO(screenshot)).convert("RGB")).reshape(-1, 3)


def get_photo_height(explorer):
    return explorer.page.locator("figure img").bounding_box()["height"]


def test_network_draws_topic_as_cover_photo(open_page, url, topic):
    explorer = open_page(url)
    pixels = capture_pixels(explorer, explorer.get_position(topic["topic_id"]))
    assert len(np.unique(pixels, axis=0)) > 30  # A dot would have only a few colors.


def test_network_draws_same_cover_without_image_decoder(open_page, url, topic):
    explorer = open_page(url)
    position = explorer.get_position(topic["topic_id"])
    expected_pixels = capture_pixels(explorer, position).astype(int)
    explorer.page.add_init_script("delete window.ImageDecoder")
    explorer.reload_page()
    assert np.abs(capture_pixels(explorer, position) - expected_pixels).mean() < 8


def test_first_click_centers_topic(open_page, url, topic):
    explorer, topic_id = open_page(url, reduced_motion="no-preference"), topic["topic_id"]
    initial_radius = explorer.disk["nodes"][topic_id]["radius"]
    assert explorer.get_distance_from_center(topic_id) > 50
    explorer.click_node(topic_id)
    assert (explorer.route, explorer.heading) == ({"focus": topic_id}, topic["label"])
    assert explorer.get_distance_from_center(topic_id) < 1
    assert explorer.disk["nodes"][topic_id]["radius"] > initial_radius


def test_click_on_centered_topic_opens_it(open_page, url, lake, topic):
    topic_id = topic["topic_id"]
    explorer = open_page(f"{url}#focus={topic_id}")
    explorer.click_node(topic_id)
    assert explorer.route == {"topic": topic_id}
    assert set(explorer.disk["nodes"]) == {row["photo_id"] for row in lake.picks(topic_id)}


def test_back_undoes_each_topic_click(open_page, url, topic):
    explorer, topic_id = open_page(url, reduced_motion="no-preference"), topic["topic_id"]
    initial_position = explorer.get_position(topic_id)
    explorer.click_node(topic_id)
    explorer.click_node(topic_id)
    assert explorer.route == {"topic": topic_id}
    explorer.navigate_back()
    assert explorer.get_distance_from_center(topic_id) < 1
    explorer.navigate_back()
    assert explorer.route == {}
    assert explorer.get_position(topic_id) == pytest.approx(initial_position, abs=1)


def test_mouse_drag_pans_disk_to_position_stored_in_url(open_page, url, topic):
    explorer, topic_id = open_page(url), topic["topic_id"]
    center_x, center_y = explorer.disk["center"]
    end_position = [center_x + 60, center_y - 40]
    explorer.drag_mouse(explorer.get_position(topic_id), end_position)
    assert explorer.get_position(topic_id) == pytest.approx(end_position, abs=2)
    assert list(explorer.route) == ["at"]
    assert open_page(explorer.url).get_position(topic_id) == pytest.approx(end_position, abs=2)


def test_search_finds_topic_by_tag_other_than_label(open_page, url, lake):
    labels = {row["topic_id"]: row["label"] for row in lake.topics()}
    tag_row = next(row for row in lake.rows("topic_tags") if row["tag"] not in labels.values() and row["weight"] == 1)
    explorer = open_page(url)
    explorer.submit_search(tag_row["tag"].upper())
    assert explorer.heading == labels[tag_row["topic_id"]]
    assert explorer.get_distance_from_center(tag_row["topic_id"]) < 1


@pytest.mark.parametrize(("tab_label", "sort_column"), [("By rank", "rank"), ("By cluster", "cluster_id")])
def test_gallery_orders_picks_by_selected_tab(open_page, url, lake, topic, tab_label, sort_column):
    explorer = open_page(f"{url}#topic={topic['topic_id']}")
    explorer.click_element(f"text={tab_label}")
    expected_picks = sorted(lake.picks(topic["topic_id"]), key=lambda row: row[sort_column])
    assert explorer.get_linked_photo_ids(".gallery .tile") == [row["photo_id"] for row in expected_picks]


def test_first_neighbor_link_opens_strongest_neighbor_in_same_layout(open_page, url, lake, topic):
    explorer = open_page(f"{url}#topic={topic['topic_id']}&view=cluster")
    explorer.click_element("#panel a.topic-link")
    strongest_link = max(lake.rows("topic_links", topic_id=topic["topic_id"]), key=lambda link: link["association"])
    assert explorer.route == {"topic": strongest_link["linked_topic_id"], "view": "cluster"}


def test_click_on_pick_shows_its_details(open_page, url, pick):
    explorer = open_page(f"{url}#topic=topic00")
    explorer.click_node(pick["photo_id"])
    for expected_text in (pick["reason"], pick["owner"], pick["license"], "It represents"):
        assert expected_text in explorer.text
    assert explorer.page.locator("figure img").evaluate("image => image.naturalWidth") == 96
    assert explorer.page.locator("figcaption a").get_attribute("href") == pick["source_url"]


def test_similar_non_picks_are_navigable_with_history(open_page, url, lake, pick):
    explorer, picks = open_page(f"{url}#topic=topic00&photo={pick['photo_id']}"), lake.picks("topic00")
    non_pick_ids = explorer.get_linked_photo_ids(".non-picks a")
    assert non_pick_ids
    assert not set(non_pick_ids) & {row["photo_id"] for row in picks}
    explorer.click_node(non_pick_ids[0])
    assert (explorer.route["photo"], explorer.heading) == (non_pick_ids[0], "Not in the summary")
    next_photo_id = explorer.get_linked_photo_ids(".tile-grid a")[0]
    explorer.click_element(".tile-grid a")
    assert explorer.route["photo"] == next_photo_id != non_pick_ids[0]
    explorer.navigate_back()
    explorer.navigate_back()
    assert explorer.heading == f"Pick {pick['rank']} of {len(picks)}"
    assert explorer.get_distance_from_center(pick["photo_id"]) < 1


def test_click_on_photo_enlarges_it(open_page, url, pick):
    explorer = open_page(f"{url}#topic=topic00&photo={pick['photo_id']}")
    initial_height = get_photo_height(explorer)
    explorer.click_element("figure img")
    assert get_photo_height(explorer) > 1.5 * initial_height


def test_shortcuts_navigate_from_enlarged_photo(open_page, url, lake):
    first_pick_id, second_pick_id = (row["photo_id"] for row in lake.picks("topic00", 2))
    explorer = open_page(f"{url}#topic=topic00&photo={first_pick_id}")
    explorer.click_element("figure img")
    explorer.press_key("ArrowRight")
    assert explorer.route == {"topic": "topic00", "photo": second_pick_id, "size": "large"}
    explorer.press_key("Escape")
    assert explorer.route == {"topic": "topic00", "photo": second_pick_id}
    assert explorer.get_distance_from_center(second_pick_id) < 1


def test_pending_request_shows_loading_indicator_over_previous_view(open_page, url):
    explorer = open_page(url)
    indicator = explorer.page.get_by_text("Loading…")
    with explorer.pause_requests("**/api/topic?*"):
        explorer.page.locator("#panel a.topic-link").first.click()
        indicator.wait_for()
        assert explorer.heading == "119 photos in 30 topics"
    assert (explorer.heading, indicator.is_visible()) == ("topic00", False)


def test_keyboard_navigates_from_search_to_photo(open_page, url, topic):
    explorer = open_page(url)
    explorer.press_key("/")
    explorer.page.keyboard.type(topic["label"])
    explorer.page.get_by_role("option").first.wait_for()
    explorer.press_key("Enter")
    assert explorer.route == {"focus": topic["topic_id"]}
    initial_disk = explorer.disk
    arrow_key = "ArrowLeft" if topic["x"] > 0 else "ArrowRight"
    explorer.press_key(arrow_key)
    focused_id = explorer.route["focus"]
    assert (initial_disk["nodes"][focused_id]["position"][0] < initial_disk["center"][0]) == (arrow_key == "ArrowLeft")
    explorer.press_key("Enter")
    assert explorer.route == {"topic": focused_id}
    explorer.press_key("Enter")
    assert explorer.heading.startswith("Pick")
    explorer.press_key("Escape")
    assert explorer.route == {"topic": focused_id}


@requires_emulation
def test_disk_follows_system_dark_scheme(open_page, url):
    assert capture_pixels(open_page(url, color_scheme="dark"), BACKGROUND_POSITION).max() < 40


@requires_emulation
def test_theme_toggle_overrides_system_scheme_across_reloads(open_page, url):
    explorer = open_page(url, color_scheme="dark")
    explorer.click_element("#theme-toggle")
    assert capture_pixels(explorer, BACKGROUND_POSITION).min() > 200
    explorer.reload_page()
    assert capture_pixels(explorer, BACKGROUND_POSITION).min() > 200
