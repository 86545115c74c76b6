"""The explorer in a browser, on a real build of the sample dataset."""

import io
import itertools
import math
import re

import numpy as np
import pytest
from PIL import Image

from photogist import open_lake
from tests.explorer.fixtures import run_server


@pytest.fixture(scope="module")
def url(demo_lake):
    with run_server(demo_lake) as server_url:
        yield server_url


@pytest.fixture(scope="module")
def corpus_picks(demo_lake):
    return open_lake(demo_lake).picks("_all")


def test_search_navigates_to_pick_with_similar_non_picks(open_page, url, demo_lake):
    lake, explorer = open_lake(demo_lake), open_page(url)
    topic = lake.topics()[0]
    explorer.submit_search(topic["label"])
    explorer.click_node(topic["topic_id"])
    picks = lake.picks(topic["topic_id"])
    pick = max(picks, key=lambda row: row["stands_for"])
    explorer.click_node(pick["photo_id"])
    for expected_text in (pick["reason"], pick["owner"], pick["license"]):
        assert expected_text in explorer.text
    member_ids = {row["photo_id"] for row in lake.rows("memberships", topic_id=topic["topic_id"])}
    non_pick_ids = set(explorer.get_linked_photo_ids(".non-picks a"))
    assert non_pick_ids and non_pick_ids <= member_ids - {row["photo_id"] for row in picks}


def test_search_finds_photos_by_stop_tag(open_page, url):
    explorer = open_page(url)
    explorer.submit_search("Canon")
    assert explorer.route == {"search": "Canon"}
    assert explorer.get_linked_photo_ids(".gallery a")


def test_pick_layout_preserves_kernel_pca_directions(open_page, url, corpus_picks):
    disk = open_page(f"{url}#topic=_all").disk
    slots = np.array([complex(*disk["nodes"][pick["photo_id"]]["position"]) for pick in corpus_picks])
    projections = np.array([complex(pick["x"], pick["y"]) for pick in corpus_picks])
    angle_errors = np.abs(np.angle((slots - complex(*disk["center"])) / projections))
    assert np.median(angle_errors) < np.pi / 4  # A random layout has a median of π / 2.


def test_pick_layout_has_no_overlaps(open_page, url, corpus_picks):
    nodes = open_page(f"{url}#topic=_all").disk["nodes"].values()
    assert len(nodes) == len(corpus_picks)
    for node_a, node_b in itertools.combinations(nodes, 2):
        assert math.dist(node_a["position"], node_b["position"]) > 0.9 * (node_a["radius"] + node_b["radius"])


def test_responses_omit_private_data(open_page, url, corpus_picks):
    client, photo_id = open_page(url).page.request, corpus_picks[0]["photo_id"]
    for route in ("network.json", "tags.json", "build.json", "topic?topic=_all", f"photo?topic=_all&photo={photo_id}"):
        response = client.get(f"{url}api/{route}")
        assert response.ok
        assert not re.search(r'/|\.jpg|"settings"|latitude|fingerprint|embedding"', response.text())


def test_thumbnail_is_resized_without_exif(open_page, url, corpus_picks):
    response = open_page(url).page.request.get(f"{url}api/thumbnail?photo={corpus_picks[0]['photo_id']}")
    with Image.open(io.BytesIO(response.body())) as image:
        assert (max(image.size), dict(image.getexif())) == (400, {})
