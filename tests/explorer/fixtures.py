"""Browser and server fixtures, shared by tests/explorer, tests/demo and tests/pipeline."""

import functools
import os
import socket
import threading
from contextlib import ExitStack, contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import uvicorn
from playwright.sync_api import sync_playwright

from photogist import open_lake
from photogist.explorer.api import create_app
from photogist.explorer.export import export_site
from photogist.settings import Settings
from tests.explorer.page_object import ExplorerPage
from tests.processes import require_program, skip_or_fail
from tools.harness.browser import CHROMIUM_PATH, launch_chromium

BROWSER_NAME = os.environ.get("TEST_BROWSER", "chromium")
# Reduced motion disables the disk's animation. A test of the animation overrides it.
DESKTOP_OPTIONS = {"viewport": {"width": 1280, "height": 800}, "reduced_motion": "reduce"}
PHONE_WIDTH = 390
PHONE_OPTIONS = {"viewport": {"width": PHONE_WIDTH, "height": 664}, "has_touch": True, "is_mobile": True}
FIREFOX_PREFERENCES = {"ui.prefersReducedMotion": 1}

requires_emulation = pytest.mark.skipif(
    BROWSER_NAME == "firefox", reason="Playwright emulates neither touch input nor a color scheme in Firefox."
)


@pytest.fixture(scope="module")  # Playwright runs an event loop, which must not leak into unrelated test modules.
def browser():
    """The browser that TEST_BROWSER names."""
    if BROWSER_NAME == "firefox":
        executable_path = require_program(os.environ.get("FIREFOX", "firefox-esr"))
        with sync_playwright() as playwright:
            # This channel drives an unpatched Firefox through WebDriver BiDi.
            yield playwright.firefox.launch(
                channel="moz-firefox", executable_path=executable_path, firefox_user_prefs=FIREFOX_PREFERENCES
            )
        return
    assert BROWSER_NAME == "chromium", f"TEST_BROWSER must be chromium or firefox, got {BROWSER_NAME!r}."
    if CHROMIUM_PATH is None:
        skip_or_fail("Chromium on PATH or in $CHROMIUM")
    with launch_chromium() as chromium:
        yield chromium


@pytest.fixture
def open_page(browser):
    """A function that opens a URL. Teardown fails on any script error, dialog, CSP violation or external request."""
    explorers = []

    def open_url(url, **context_options):
        explorers.append(ExplorerPage(browser.new_page(**DESKTOP_OPTIONS | context_options), url))
        return explorers[-1]

    yield open_url
    for explorer in explorers:
        explorer.page.close()
    assert [error for explorer in explorers for error in explorer.errors] == []


@pytest.fixture
def start_server():
    """A function that serves a lake until the end of the test and returns the URL."""
    with ExitStack() as stack:
        yield lambda lake_path, **app_options: stack.enter_context(run_server(lake_path, **app_options))


@pytest.fixture
def serve_export(tmp_path):
    """A function that exports a lake to a subdirectory of a static web server and returns the URL."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "www")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()

        def export_lake(lake_path):
            export_site(open_lake(lake_path), tmp_path / "www" / "site", similar_count=4)
            return f"http://127.0.0.1:{server.server_port}/site/"

        yield export_lake
        server.shutdown()


@contextmanager
def run_server(lake_path, port=0, **app_options):
    """Serve `lake_path` on a thread and yield the URL. A thread starts about a second faster than the command."""
    app = create_app(str(lake_path), ["127.0.0.1"], Settings(), **app_options)
    config = uvicorn.Config(app, log_config=None, lifespan="off", ws="none")
    with socket.create_server(("127.0.0.1", port)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server, bound_port = uvicorn.Server(config), listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{bound_port}/"
        finally:
            server.should_exit = True
            thread.join()
