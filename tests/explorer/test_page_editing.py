"""Editing with the buttons of `explore --edit`."""

import shutil

import pytest

import photogist
from photogist.tables.network import DROPPED_TAGS
from tests.explorer.api_support import append_rows
from tools.harness.lake_factory import write_small_lake

PHOTO_IDS = [f"p{index:02}" for index in range(60)]
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def template_path(tmp_path_factory):
    topics = {"cat": PHOTO_IDS[:40], "pet": PHOTO_IDS[:30], "dog": PHOTO_IDS[40:]}
    lake_path = tmp_path_factory.mktemp("editing") / "lake"
    return write_small_lake(lake_path, topics, budget=18, tags={"p50": ["puppy"], "p51": ["puppy"]})


@pytest.fixture
def lake_path(template_path, tmp_path):
    return shutil.copytree(template_path, tmp_path / "lake")


@pytest.fixture
def open_editor(open_page, start_server, lake_path):
    url = start_server(lake_path, is_editable=True)
    return lambda fragment, **options: open_page(f"{url}#{fragment}", **options)


def read_edits(lake_path):
    return [(edit.action, edit.topic_id, edit.photo_id, edit.value) for edit in photogist.list_edits(lake_path)]


def submit_dialog(explorer, text):
    explorer.page.locator("dialog input").fill(text)
    explorer.page.locator("dialog button:not([type=button])").first.wait_for()
    explorer.press_key("Enter")


def test_pin_reorders_topic_and_keeps_position(open_editor, lake_path):
    explorer = open_editor("topic=cat&view=rank&photo=p17", viewport={"width": 1000, "height": 420})
    explorer.scroll_to_element(".edit-controls")
    offsets = [explorer.get_scroll_offset(selector) for selector in (".gallery", "#panel")]
    explorer.click_button("Pin")
    assert read_edits(lake_path) == [("pin", "cat", "p17", None)]
    assert (explorer.heading, explorer.focused_name) == ("Pick 1 of 18", "Pin")
    assert explorer.get_linked_photo_ids(".gallery a")[:2] == ["p17", "p00"]
    assert [explorer.get_scroll_offset(selector) for selector in (".gallery", "#panel")] == offsets and all(offsets)
    explorer.click_element(".edit-controls >> text=Undo")
    assert (explorer.heading, read_edits(lake_path)) == ("Pick 18 of 18", [])


def test_double_click_on_ban_bans_one_photo_and_undo_returns_to_it(open_editor, lake_path):
    explorer = open_editor("topic=cat&view=rank&photo=p03")
    explorer.page.get_by_role("button", name="Ban").dblclick()
    explorer.wait_until_idle()
    assert read_edits(lake_path) == [("ban", "cat", "p03", None)]
    assert (explorer.route["photo"], explorer.heading) == ("p04", "Pick 4 of 17")
    explorer.click_element("#toast >> text=Undo")
    assert (explorer.route["photo"], explorer.heading, read_edits(lake_path)) == ("p03", "Pick 4 of 18", [])


def test_scope_applies_edit_to_all_topics(open_editor, lake_path):
    explorer = open_editor("topic=cat&photo=p00")
    explorer.page.get_by_label("Apply in").select_option(label="all topics")
    explorer.click_button("Remove")
    assert read_edits(lake_path) == [("remove", None, "p00", None)]
    explorer.navigate_to(topic="pet", view="rank")
    assert explorer.get_linked_photo_ids(".gallery a")[0] == "p01"


def test_non_pick_becomes_cover_and_is_added_to_other_topic(open_editor, lake_path):
    explorer = open_editor("topic=cat&photo=p35")
    explorer.click_button("Set as cover")
    explorer.click_button("Add to a topic…")
    submit_dialog(explorer, "dogs")
    assert read_edits(lake_path) == [("cover", "cat", "p35", None), ("add", "dog", "p35", None)]
    assert "at the next build" in explorer.page.locator("#toast").text_content()
    explorer.navigate_to()
    assert explorer.page.locator("hyperbolic-disk").evaluate(
        "disk => disk.renderer.visibleNodes.some(({ node }) => node.id === 'cat' && node.photoId === 'p35')"
    )


def test_rename_shows_markup_as_text_and_keeps_zoom(open_editor, lake_path):
    explorer = open_editor("focus=cat")
    explorer.page.locator("hyperbolic-disk").focus()
    explorer.press_key("+")
    position = explorer.get_position("dog")
    explorer.click_button("Rename…")
    submit_dialog(explorer, MARKUP)
    assert (explorer.heading, read_edits(lake_path)) == (MARKUP, [("rename", "cat", None, MARKUP)])
    assert explorer.get_position("dog") == pytest.approx(position, abs=1)
    explorer.click_element("header >> text=Edits")
    assert MARKUP in explorer.text and explorer.page.locator("img[src=x]").count() == 0


def test_refused_edit_keeps_dialog_with_its_text_and_error(open_editor, lake_path):
    explorer = open_editor("topic=cat")
    explorer.click_button("Rename…")
    submit_dialog(explorer, "  ")
    assert "label" in explorer.page.locator("dialog [role=alert]").text_content()
    assert explorer.page.locator("dialog input").input_value() == "  "
    explorer.press_key("Escape")
    assert (explorer.focused_name, read_edits(lake_path)) == ("Rename…", [])


def test_topic_edits_are_listed_newest_first_and_undone(open_editor, lake_path):
    explorer = open_editor("topic=pet")
    explorer.click_button("Merge into…")
    submit_dialog(explorer, "cat")
    explorer.navigate_to(tag="puppy")
    explorer.click_button("Promote to a topic")
    explorer.navigate_to(topic="dog")
    explorer.click_button("Hide")
    assert explorer.route == {} and "dog" not in explorer.disk["nodes"]
    expected_edits = [("merge", "pet", None, "cat"), ("promote", "puppy", None, None), ("hide", "dog", None, None)]
    assert read_edits(lake_path) == expected_edits
    explorer.click_element("header >> text=Edits")
    assert [text.split()[0] for text in explorer.page.locator(".edit-row span:not(.cover)").all_text_contents()] == [
        "Hid",
        "Promoted",
        "Merged",
    ]
    explorer.click_element(".edit-row button")
    assert read_edits(lake_path) == expected_edits[:2]
    explorer.navigate_to(topic="dog")
    assert explorer.heading == "dog"


def test_pending_topic_is_listed_with_samples_until_approved(open_page, start_server, lake_path):
    pending_row = {"tag": "owl", "reason": "pending", "votes": 9, "label": MARKUP, "kind": "tags", "photo_count": 9}
    append_rows(lake_path, DROPPED_TAGS, [pending_row | {"sample_photo_ids": PHOTO_IDS[:3]}])
    explorer = open_page(f"{start_server(lake_path, is_editable=True)}#page=edits")
    assert explorer.page.locator(".pending-list img[src^='blob:']").count() == 3
    explorer.click_button(f"Approve {MARKUP}")
    assert read_edits(lake_path) == [("approve", "owl", None, None)]
    assert "Awaiting approval" not in explorer.text


def test_open_page_follows_edit_of_other_process(open_page, start_server, lake_path):
    explorer = open_page(f"{start_server(lake_path)}#topic=cat&photo=p00")
    photogist.edit_photos(lake_path, "ban", ["p00"])
    explorer.page.get_by_role("heading", name="Pick 1 of 17").wait_for()
    assert explorer.route["photo"] == "p01"


@pytest.mark.parametrize("server_fixture", ["start_server", "serve_export"])
def test_page_has_no_editing_by_default(open_page, lake_path, request, server_fixture):
    photogist.edit_photos(lake_path, "pin", ["p05"], "cat")
    explorer = open_page(f"{request.getfixturevalue(server_fixture)(lake_path)}#topic=cat")
    explorer.click_element(".preview-grid a")
    for route in (explorer.route, {"focus": "cat"}, {"topic": "cat"}, {"tag": "puppy"}, {"page": "edits"}):
        explorer.navigate_to(**route)
        assert explorer.page.locator("main :is(button, select):not(.icon-button, .skip)").count() == 0
        assert explorer.page.get_by_role("link", name="Edits").count() == 0
