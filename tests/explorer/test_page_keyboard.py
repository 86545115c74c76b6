"""Stepping through photos, the keyboard focus, and the user's position on a wide screen."""

import pytest

SHORT_WINDOW_OPTIONS = {"viewport": {"width": 1000, "height": 420}}


def test_step_buttons_stay_in_position_at_first_and_last_pick(open_page, url):
    explorer = open_page(f"{url}#topic=topic00&photo=photo015")
    boxes = [explorer.get_box(f"[rel={rel}]") for rel in ("prev", "next", "up")]
    explorer.page.mouse.click(boxes[1]["x"] + 10, boxes[1]["y"] + 10, click_count=5)
    explorer.wait_until_idle()
    assert explorer.heading == "Pick 18 of 18"
    for photo_id, disabled_names in (("photo017", ["Next pick"]), ("photo000", ["Previous pick"]), ("photo060", [])):
        explorer.navigate_to(topic="topic00", photo=photo_id)
        assert [explorer.get_box(f"[rel={rel}]") for rel in ("prev", "next", "up")] == boxes
        buttons = explorer.page.get_by_role("button", disabled=True)
        assert buttons.evaluate_all("buttons => buttons.map(button => button.ariaLabel)") == disabled_names


def test_step_button_keeps_focus(open_page, url):
    explorer = open_page(f"{url}#topic=topic00&photo=photo000")
    explorer.page.get_by_label("Next pick").focus()
    for _ in range(3):
        explorer.press_key("Enter")
    assert (explorer.heading, explorer.focused_name) == ("Pick 4 of 18", "Next pick")


def test_click_that_spans_a_render_is_not_lost(open_page, url):
    explorer = open_page(f"{url}#topic=topic00&photo=photo000")
    explorer.page.get_by_label("Next pick").hover()
    explorer.page.mouse.down()
    explorer.press_key("ArrowRight")
    explorer.page.mouse.up()
    explorer.wait_until_idle()
    assert explorer.heading == "Pick 3 of 18"


def test_every_key_press_steps_although_responses_are_late_and_reordered(open_page, url):
    explorer = open_page(f"{url}#topic=topic00&photo=photo000")
    with explorer.pause_requests("**/api/photo?*"):
        for key in ["ArrowRight"] * 10 + ["ArrowLeft"] * 2:
            explorer.page.keyboard.press(key)
    assert explorer.heading == "Pick 9 of 18"
    assert explorer.get_distance_from_center("photo008") < 1


def test_arrows_on_pick_disk_step_by_rank_and_with_shift_by_direction(open_page, url):
    explorer = open_page(f"{url}#topic=topic00")
    explorer.page.locator("hyperbolic-disk").focus()
    for rank in (1, 2, 3):
        explorer.press_key("ArrowRight")
        assert explorer.heading == f"Pick {rank} of 18"
    disk = explorer.disk
    explorer.press_key("Shift+ArrowLeft")
    assert disk["nodes"][explorer.route["photo"]]["position"][0] < disk["center"][0] - 1
    assert explorer.focused_name.startswith("The topic's picks")


def test_step_from_non_pick_continues_at_its_pick(open_page, url, lake):
    (candidate,) = lake.rows("candidates", topic_id="topic00", photo_id="photo060")
    explorer = open_page(f"{url}#topic=topic00&photo=photo060")
    explorer.press_key("ArrowLeft")
    assert explorer.heading == f"Pick {candidate['shown_by']} of 18"


def test_focus_moves_from_tile_to_photo_and_back_to_current_tile(open_page, url):
    explorer = open_page(f"{url}#topic=topic00&view=rank")
    explorer.page.locator(".gallery .tile").nth(4).focus()
    for key in ("Enter", "ArrowRight", "Tab"):
        explorer.press_key(key)
    assert explorer.focused_name == "Previous pick"
    explorer.press_key("Escape")
    assert explorer.focused_name.startswith("Pick 6:")


@pytest.mark.parametrize(("fragment", "link_name"), [("topic=topic00", "By rank"), ("", "Build")])
def test_navigation_link_keeps_focus(open_page, url, fragment, link_name):
    explorer = open_page(f"{url}#{fragment}")
    link = explorer.page.get_by_role("link", name=link_name)
    link.press("Enter")
    explorer.wait_until_idle()
    assert link.evaluate("link => link === document.activeElement && link.ariaCurrent") == "page"


def test_skip_button_passes_over_tiles(open_page, url):
    explorer = open_page(f"{url}#topic=topic00&view=rank")
    explorer.page.get_by_role("link", name="By cluster").focus()
    explorer.press_key("Tab")
    explorer.press_key("Enter")
    assert explorer.focused_name == "Details"


def test_layout_tabs_keep_photo_and_panel_offset(open_page, url):
    explorer = open_page(f"{url}#topic=topic00&photo=photo017", **SHORT_WINDOW_OPTIONS)
    explorer.scroll_to_element(".tile-grid .tile")
    panel_offset = explorer.get_scroll_offset("#panel")
    for tab_label in ("Disk", "By cluster", "By rank"):
        explorer.click_element(f"text={tab_label}")
        assert (explorer.heading, explorer.get_scroll_offset("#panel")) == ("Pick 18 of 18", panel_offset)
    tile_box = explorer.get_box(".gallery [aria-current=true]")
    assert panel_offset > 0 and tile_box["y"] + tile_box["height"] <= 420


def test_back_restores_scroll_offsets_and_focus(open_page, url):
    explorer = open_page(f"{url}#topic=topic00&view=rank", **SHORT_WINDOW_OPTIONS)
    explorer.scroll_to_element(".gallery .tile")
    explorer.page.locator("#panel .chip-list a").last.focus()
    offsets = [explorer.get_scroll_offset(selector) for selector in (".gallery", "#panel")]
    explorer.navigate_to(topic="topic01", view="rank")
    assert [explorer.get_scroll_offset(selector) for selector in (".gallery", "#panel")] == [0, 0] and all(offsets)
    explorer.navigate_back()
    assert [explorer.get_scroll_offset(selector) for selector in (".gallery", "#panel")] == offsets
    assert explorer.focused_name == "topic00-alias"


def test_show_more_keeps_offset_and_focuses_first_new_result(open_page, url):
    explorer = open_page(f"{url}#tag=common")
    explorer.page.get_by_role("link", name="Show more").focus()
    gallery_offset = explorer.get_scroll_offset(".gallery")
    explorer.press_key("Enter")
    assert explorer.get_scroll_offset(".gallery") == gallery_offset > 0
    assert explorer.focused_name == "Result 49"


def test_search_list_scrolls_to_active_option(open_page, url):
    explorer = open_page(url, **SHORT_WINDOW_OPTIONS)
    with explorer.pause_requests("**/api/tags.json"):  # The keys precede the suggestions.
        explorer.page.get_by_role("combobox").fill("topic")
        for _ in range(8):
            explorer.page.keyboard.press("ArrowDown")
    explorer.page.get_by_role("option", name="topic07", selected=True).wait_for()
    option_box, list_box = explorer.get_box("[aria-selected=true]"), explorer.get_box("#search-results")
    assert explorer.get_scroll_offset("#search-results") > 0
    assert option_box["y"] + option_box["height"] <= list_box["y"] + list_box["height"] <= 420


def test_escape_clears_search_text_and_then_returns_focus(open_page, url):
    explorer = open_page(f"{url}#search=common")
    explorer.press_key("/")
    explorer.press_key("Escape")
    assert explorer.page.get_by_role("combobox").input_value() == ""
    assert explorer.page.get_by_role("listbox").count() == 0
    explorer.press_key("Escape")
    assert explorer.focused_name == "Result 1"
