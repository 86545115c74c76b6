import math

import pytest

from photogist import open_lake
from tests.explorer.fixtures import browser, open_page, run_server, serve_export, start_server
from tools.harness.lake_factory import write_small_lake

__all__ = ["browser", "open_page", "serve_export", "start_server"]


@pytest.fixture(scope="session")
def lake(tmp_path_factory):
    """A lake of 30 overlapping topics, each of 90 photos and 18 picks. Tests must not change it."""
    topics = {f"topic{rank:02}": [f"photo{rank + index:03}" for index in range(90)] for rank in range(30)}
    credit = {"owner": "owner-01", "license": "CC0 1.0", "source_url": "https://photos.example/1"}
    tags = {photo_id: ["common"] for photo_id in topics["topic00"]}
    lake_path = tmp_path_factory.mktemp("page") / "lake"
    return open_lake(write_small_lake(lake_path, topics, budget=18, credit=credit, tags=tags))


@pytest.fixture(scope="module")
def url(lake):
    with run_server(lake.uri) as server_url:
        yield server_url


@pytest.fixture(scope="module")
def topic(lake):
    """The most interesting topic that is not near the center of the disk."""
    return next(row for row in lake.topics() if row["x"] is not None and math.hypot(row["x"], row["y"]) > 0.3)


@pytest.fixture(scope="module")
def pick(lake):
    """The pick of `topic00` that represents the most photos."""
    return max(lake.picks("topic00"), key=lambda row: row["stands_for"])
