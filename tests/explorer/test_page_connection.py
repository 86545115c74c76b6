"""The page during and after an outage: a stopped, restarted or hung server."""

import os
import signal
from urllib.parse import urlsplit

import pytest

from tests.explorer.fixtures import run_server
from tools.harness.browser import start_explorer
from tools.harness.lake_factory import write_small_lake

PICK_COUNT = 12

# Counts the disk's nodes that have a sprite.
COUNT_SPRITES_SCRIPT = """({ renderer }) =>
  renderer.visibleNodes.filter(({ node }) => renderer.photoSprites.getSprite(node.photoId, false, 0, "never")).length"""


@pytest.fixture(scope="module")
def lake_path(tmp_path_factory):
    """Its ids are paths, so the page knows only their hashes."""
    topics = {name: [f"/photos/{name}/{index}.jpg" for index in range(30)] for name in ("cat", "dog")}
    return write_small_lake(tmp_path_factory.mktemp("connection") / "lake", topics, budget=PICK_COUNT)


def set_fragment(explorer, fragment):
    """Navigate without waiting for the page to become idle, which it does not while images are pending."""
    explorer.page.evaluate("fragment => { location.hash = fragment }", fragment)


def wait_for_notice(explorer):
    explorer.page.locator("#connection-notice", has_text="The server is not responding").wait_for()


def wait_for_recovery(explorer, expected_heading):
    explorer.page.locator("#connection-notice").wait_for(state="hidden")
    explorer.page.locator("#panel h1", has_text=expected_heading).wait_for()
    explorer.wait_until_idle()
    assert explorer.page.locator(".image-placeholder").count() == 0


def count_sprites(explorer):
    return explorer.page.locator("hyperbolic-disk").evaluate(COUNT_SPRITES_SCRIPT)


def test_sprites_requested_during_outage_load_after_restart(open_page, lake_path):
    with run_server(lake_path) as url:
        explorer = open_page(f"{url}#focus=cat")  # It loads the topic, but only its first thumbnails.
    set_fragment(explorer, "topic=cat")
    wait_for_notice(explorer)
    assert count_sprites(explorer) < PICK_COUNT
    with run_server(lake_path, urlsplit(url).port):
        wait_for_recovery(explorer, "cat")
        assert count_sprites(explorer) == PICK_COUNT


def test_view_requested_during_outage_renders_after_restart(open_page, lake_path):
    with run_server(lake_path) as url:
        explorer = open_page(f"{url}#topic=cat&view=rank")
    explorer.page.locator("#overview a.tile").last.click()
    wait_for_notice(explorer)
    with run_server(lake_path, urlsplit(url).port):
        wait_for_recovery(explorer, f"Pick {PICK_COUNT} of")
        assert explorer.page.locator("#panel figure img").evaluate("image => image.naturalWidth") == 96


def test_hung_server_is_reported_and_page_recovers(open_page, lake_path):
    with start_explorer(lake_path) as (url, process_id):
        explorer = open_page(url)
        os.kill(process_id, signal.SIGSTOP)
        try:
            set_fragment(explorer, "topic=dog")
            wait_for_notice(explorer)
        finally:
            os.kill(process_id, signal.SIGCONT)
        wait_for_recovery(explorer, "dog")
        assert count_sprites(explorer) == PICK_COUNT


@pytest.mark.parametrize("server_fixture", ["start_server", "serve_export"])
def test_page_recovers_from_gateway_errors(open_page, lake_path, request, server_fixture):
    explorer = open_page(f"{request.getfixturevalue(server_fixture)(lake_path)}#focus=cat")
    explorer.page.route("**/api/**", lambda route: route.fulfill(status=503, body="No upstream"))
    set_fragment(explorer, "topic=cat&view=rank")
    wait_for_notice(explorer)
    explorer.page.unroute("**/api/**")
    wait_for_recovery(explorer, "cat")
    assert explorer.page.locator("#overview a.tile img[src]").count() == PICK_COUNT
