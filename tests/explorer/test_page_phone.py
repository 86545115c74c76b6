"""The page on a touch screen that is 390 px wide."""

import pytest

from tests.explorer.fixtures import PHONE_OPTIONS, PHONE_WIDTH, requires_emulation

MIN_TARGET_SIZE = 44
LIST_SMALL_TARGETS_SCRIPT = f"""(targets) => targets
  .filter((target) => target.checkVisibility() && Math.min(target.offsetWidth, target.offsetHeight) < {MIN_TARGET_SIZE})
  .map((target) => target.outerHTML)"""


@pytest.fixture
def open_phone_page(open_page, url):
    return lambda fragment: open_page(f"{url}#{fragment}", **PHONE_OPTIONS)


def send_swipe(explorer, *positions):
    cdp_session = explorer.page.context.new_cdp_session(explorer.page)
    for index, (x, y) in enumerate(positions):
        event_type = "touchMove" if index else "touchStart"
        cdp_session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": [{"x": x, "y": y}]})
    cdp_session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    explorer.wait_until_idle()


@requires_emulation
def test_horizontal_swipe_pans_disk_and_taps_open_photo(open_phone_page, topic):
    explorer, topic_id = open_phone_page(""), topic["topic_id"]
    x, y = explorer.get_position(topic_id)
    send_swipe(explorer, (x, y), (x + 30, y), explorer.disk["center"])
    assert explorer.get_distance_from_center(topic_id) < 2
    for expected_route_keys in (["focus"], ["topic"], ["topic", "photo"]):
        largest_node = max(explorer.disk["nodes"].values(), key=lambda node: node["radius"])
        explorer.page.touchscreen.tap(*largest_node["position"])
        explorer.wait_until_idle()
        assert list(explorer.route) == expected_route_keys
    assert explorer.get_box("figure img")["y"] < 200


@requires_emulation
def test_vertical_swipe_on_disk_scrolls_page_without_panning(open_phone_page):
    explorer = open_phone_page("")
    send_swipe(explorer, *((200 + step, 450 - 30 * step) for step in range(8)))
    assert explorer.get_scroll_offset("main") > 100
    assert explorer.route == {}


def test_wheel_on_disk_scrolls_page(open_phone_page):
    explorer = open_phone_page("")
    explorer.page.mouse.move(*explorer.disk["center"])
    explorer.page.mouse.wheel(0, 200)
    explorer.page.wait_for_function("() => document.querySelector('main').scrollTop > 100")


def test_every_view_fits_width_with_large_targets(open_page, start_server, lake):
    explorer = open_page(start_server(lake.uri, is_editable=True), **PHONE_OPTIONS)
    assert explorer.page.get_by_role("link", name="photogist").is_visible()
    for route in (
        {"focus": "topic00"},
        {"topic": "topic00", "view": "cluster"},
        {"topic": "topic00", "photo": "photo001"},
        {"topic": "topic00", "photo": "photo060", "size": "large"},
        {"tag": "common"},
        {"page": "build"},
        {"page": "edits"},
        {"topic": "unknown"},
    ):
        explorer.navigate_to(**route)
        assert explorer.page.locator("a, button, input, select").evaluate_all(LIST_SMALL_TARGETS_SCRIPT) == []
        for selector in ("html", "header", "main"):
            assert explorer.page.locator(selector).evaluate("element => element.scrollWidth <= element.clientWidth")


@pytest.mark.parametrize("parameter", ["focus", "topic"])
def test_neighbor_opens_at_top_and_back_returns_to_list(open_phone_page, parameter):
    explorer = open_phone_page(f"{parameter}=topic00")
    explorer.scroll_to_element("#panel .topic-link")
    list_offset = explorer.get_scroll_offset("main")
    explorer.click_element("#panel .topic-link >> nth=-1")
    assert explorer.route[parameter] != "topic00" and explorer.get_scroll_offset("main") == 0
    explorer.navigate_back()
    assert explorer.get_scroll_offset("main") == list_offset > 0


def test_back_from_similar_photo_restores_offset(open_phone_page):
    explorer = open_phone_page("topic=topic00&photo=photo000")
    explorer.scroll_to_element(".tile-grid .tile")
    tile_offset = explorer.get_scroll_offset("main")
    explorer.click_element(".tile-grid .tile >> nth=-1")
    assert explorer.get_scroll_offset("main") == 0
    explorer.navigate_back()
    assert explorer.get_scroll_offset("main") == tile_offset > 0


def test_closing_photo_returns_to_gallery_offset(open_phone_page):
    explorer = open_phone_page("tag=common")
    explorer.scroll_to_element(".gallery .tile >> nth=30")
    gallery_offset = explorer.get_scroll_offset("main")
    explorer.click_element(".gallery .tile >> nth=30")
    explorer.click_button("Next result")
    explorer.click_button("Close")
    assert explorer.get_scroll_offset("main") == gallery_offset > 0


def test_layout_tab_opens_at_top(open_phone_page):
    explorer = open_phone_page("topic=topic00&view=cluster")
    explorer.scroll_to_element(".gallery .tile")
    assert explorer.get_scroll_offset("main") > 0
    explorer.click_element("text=Disk")
    assert explorer.get_scroll_offset("main") == 0


def test_enlarged_photo_takes_full_width(open_phone_page):
    explorer = open_phone_page("topic=topic00&photo=photo000")
    initial_height = explorer.get_box("figure img")["height"]
    explorer.click_element("figure img")
    box = explorer.get_box("figure img")
    assert box["x"] == 0 and box["height"] > 2 * initial_height
    assert box["width"] == explorer.page.locator("main").evaluate("main => main.clientWidth") > PHONE_WIDTH - 20


def test_cluster_link_shows_cluster(open_phone_page):
    explorer = open_phone_page("topic=topic00&photo=photo061")
    explorer.click_element("text=Its cluster")
    assert explorer.get_box("text=Cluster 2 · 15 photos")["y"] < 300
