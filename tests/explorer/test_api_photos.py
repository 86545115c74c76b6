"""A photo's tags and duplicates, the lists of a pick and of a cluster, and the index of thumbnails."""

import numpy as np
import pytest

from photogist import load_settings, open_lake
from photogist.explorer.image_store import ImageStore
from photogist.tables import DUPLICATES, THUMBNAILS
from tests.explorer.api_support import append_rows, fetch_json, list_ids
from tests.explorer.fixtures import run_server
from tools.harness.lake_factory import DIGEST, write_small_lake

PHOTO_IDS = [f"p{index:03}" for index in range(120)]


@pytest.fixture(scope="module")
def lake_path(tmp_path_factory):
    """The photos p000, p006 and p100 are copies. So is a photo that is a candidate of no topic."""
    tags = {"p000": ["San Diego", "geolat32715", "nikon", "Internal", "http://photos.example/1"]}
    topics, settings = (
        {"_all": PHOTO_IDS, "cat": PHOTO_IDS[:30]},
        load_settings(None, ['topics.drop_tags=["internal"]']),
    )
    lake_path = write_small_lake(tmp_path_factory.mktemp("photos") / "lake", topics, tags=tags, settings=settings)
    copies = [{"photo_id": key, "duplicate_of": "p000", "similarity": 1} for key in ("p006", "p100", "screened")]
    append_rows(lake_path, DUPLICATES, copies)
    return lake_path


@pytest.fixture(scope="module")
def url(lake_path):
    with run_server(lake_path) as server_url:
        yield server_url


def fetch_all_pages(url, route, **query):
    total_count = fetch_json(url, route, **query)["total_count"]
    pages = (fetch_json(url, route, offset=offset, count=7, **query) for offset in range(0, total_count + 7, 7))
    return [photo for page in pages for photo in page["photos"]]


def read_unit_vectors(lake_path):
    rows = open_lake(lake_path).rows("features")
    vectors = {row["photo_id"]: np.frombuffer(row["embedding"], np.int8).astype(float) for row in rows}
    return {photo_id: vector / np.linalg.norm(vector) for photo_id, vector in vectors.items()}


def test_photo_route_omits_machine_tags_and_banned_tags(url):
    assert fetch_json(url, "photo", topic="cat", photo="p000")["tags"] == ["San Diego", "nikon"]


def test_photo_route_lists_other_copies_with_topic_that_holds_them(url):
    photo = fetch_json(url, "photo", topic="cat", photo="p006")
    assert photo["duplicates"] == [{"photo_id": "p000", "topic_id": "cat"}, {"photo_id": "p100", "topic_id": "_all"}]
    assert photo["duplicate_count"] == 2


def test_tag_route_gives_tags_and_duplicates(url):
    (photo,) = fetch_json(url, "tag", tag="sandiego")["photos"]
    assert (photo["tags"], list_ids(photo["duplicates"])) == (["San Diego", "nikon"], ["p006", "p100"])


def test_photo_route_gives_own_cluster_of_non_pick(url):
    topic, photo = fetch_json(url, "topic", topic="cat"), fetch_json(url, "photo", topic="cat", photo="p011")
    assert photo["cluster_id"] == topic["clusters"][-1]["cluster_id"] == 5
    assert 5 not in {pick["cluster_id"] for pick in topic["picks"]}


def test_represented_route_pages_every_represented_photo_nearest_first(url, lake_path):
    vectors, lake = read_unit_vectors(lake_path), open_lake(lake_path)
    for pick in fetch_json(url, "topic", topic="_all")["picks"]:
        expected_ids = list_ids(lake.rows("candidates", topic_id="_all", shown_by=pick["rank"]))
        expected_ids.sort(key=lambda photo_id: -vectors[photo_id] @ vectors[pick["photo_id"]])
        photos = fetch_all_pages(url, "represented", topic="_all", photo=pick["photo_id"])
        assert [pick["photo_id"], *list_ids(photos)] == expected_ids
        assert len(expected_ids) == pick["stands_for"]


def test_cluster_route_pages_cluster_without_picks_by_descending_typicality(url, lake_path):
    vectors, cluster_ids = read_unit_vectors(lake_path), PHOTO_IDS[5::6]
    center = np.mean([vectors[photo_id] for photo_id in cluster_ids], axis=0)
    expected_ids = sorted(cluster_ids, key=lambda photo_id: -vectors[photo_id] @ center)
    assert list_ids(fetch_all_pages(url, "cluster", topic="_all", cluster=5)) == expected_ids


def test_lists_count_but_omit_photos_without_thumbnails(tmp_path, start_server):
    settings = load_settings(None, ["features.thumbnails=picks"])
    url = start_server(write_small_lake(tmp_path / "lake", {"cat": PHOTO_IDS[:30]}, settings=settings))
    cluster = fetch_json(url, "cluster", topic="cat", cluster=0)
    assert (list_ids(cluster["photos"]), cluster["available_count"], cluster["total_count"]) == (["p000"], 1, 5)
    represented = fetch_json(url, "represented", topic="cat", photo="p000")
    assert (represented["photos"], represented["available_count"]) == ([], 0)
    assert represented["total_count"] >= 4


def test_thumbnail_index_skips_stale_rows_in_unsorted_files(tmp_path):
    lake_path = write_small_lake(tmp_path / "a lake%20é", {"cat": PHOTO_IDS[:4]})
    keys = [("p003", DIGEST), ("p001", "stale"), ("deleted", DIGEST), ("p001", DIGEST), ("p003", "stale")]
    rows = [{"photo_id": key, "digest": digest, "jpeg": f"{key} {digest}".encode()} for key, digest in keys]
    for file_rows in (rows[:2], rows[2:]):
        append_rows(lake_path, THUMBNAILS, file_rows, stale=3)
    images = ImageStore(open_lake(lake_path), is_interactive=True)
    images.load_indexes()
    thumbnails = sorted(images.iter_thumbnails(["p003", "deleted", "p001", "unknown"]))
    assert thumbnails == [(key, f"{key} {DIGEST}".encode()) for key in ("p001", "p003")]
