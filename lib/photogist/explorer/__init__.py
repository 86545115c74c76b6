"""The explorer: a web page for browsing one build, its JSON API, and a static export of both."""

from pathlib import Path

PAGE_DIRECTORY = Path(__file__).with_name("page")
