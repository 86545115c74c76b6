"""Launchers for headless Chromium and for `photogist explore`, shared by tests, benchmarks and tools."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

CHROMIUM_COMMANDS = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
CHROMIUM_PATH = next(filter(None, map(shutil.which, CHROMIUM_COMMANDS)), None)

# A JavaScript expression: true once the current route is rendered, its images are loaded and no animation is running.
IS_IDLE_SCRIPT = (
    "![...document.querySelectorAll('[aria-busy=true], img.loading')].some(element => element.checkVisibility())"
)


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    """Yield headless Chromium with software rendering. Playwright disables its background networking."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=["--disable-gpu", "--disable-quic"])


@contextmanager
def start_explorer(lake: Path, *options: str) -> Iterator[tuple[str, int]]:
    """Run `photogist explore` with `options` on a free port, and yield its URL and process id."""
    command = [sys.executable, "-m", "photogist", "explore", "--lake", str(lake), "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url = server.stdout.readline().strip()
            assert url, f"`photogist explore --lake {lake}` exited without printing a URL. See its stderr."
            yield url, server.pid
        finally:
            server.terminate()
