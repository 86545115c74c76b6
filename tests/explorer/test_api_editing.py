"""The routes of `explore --edit`, their guards, and the effect of edits on every other route."""

import json
import re
import shutil
from urllib.parse import urlsplit

import pytest
from click.testing import CliRunner

from photogist import edit_photos, list_edits
from photogist.cli.main import main
from photogist.tables import DUPLICATES, PHOTOS
from photogist.tables.network import DROPPED_TAGS
from tests.explorer.api_support import append_rows, fetch_json, list_ids, send_request
from tests.explorer.fixtures import run_server
from tools.harness.browser import start_explorer
from tools.harness.lake_factory import write_small_lake

PHOTO_IDS = [f"p{index:02}" for index in range(30)]
PATH_ID = "/home/someone/1.jpg"
BAN = {"action": "ban", "photo_id": "p00"}


@pytest.fixture(scope="module")
def template_path(tmp_path_factory):
    """p06 is a copy of p00, the first pick and cover of `cat`. p25 is not in `cat`. `undecoded` has no features."""
    topics = {"cat": PHOTO_IDS[:20], "dog": [*PHOTO_IDS, PATH_ID], "_all": PHOTO_IDS}
    columns = {"cover_photo_id": ["p00", None, None], "label": ["Cat", "Dog", "All"]}
    tags = {photo_id: ["pet", "Dog-alias"] for photo_id in PHOTO_IDS}
    lake_path = write_small_lake(tmp_path_factory.mktemp("editing") / "lake", topics, tags=tags, topic_columns=columns)
    append_rows(lake_path, DUPLICATES, [{"photo_id": "p06", "duplicate_of": "p00", "similarity": 1}])
    append_rows(lake_path, PHOTOS, [{"photo_id": "undecoded", "path": "/private/undecoded.jpg", "tags": []}])
    return lake_path


@pytest.fixture(scope="module")
def unchanged_url(template_path):
    """The URL of an editable server on which no edit may succeed."""
    with run_server(template_path, is_editable=True) as server_url:
        yield server_url


@pytest.fixture
def lake_path(template_path, tmp_path):
    return shutil.copytree(template_path, tmp_path / "lake")


@pytest.fixture
def url(lake_path, start_server):
    return start_server(lake_path, is_editable=True)


def submit_edit(url, action, **fields):
    return fetch_json(url, "edits", body={"action": action, **fields})


def fetch_pick_ids(url, topic_id):
    return list_ids(fetch_json(url, "topic", topic=topic_id)["picks"])


def dump_responses(url):
    """Return the JSON of every route that lists photos or topics."""
    responses = [fetch_json(url, route) for route in ("network.json", "tags.json")]
    responses += [fetch_json(url, "search", query="pet", count=50), fetch_json(url, "tag", tag="pet", count=50)]
    responses.append(fetch_json(url, "tagged", tag="pet"))
    for topic_id in ("cat", "_all"):
        responses.append(topic := fetch_json(url, "topic", topic=topic_id))
        responses.append(fetch_json(url, "photo", topic=topic_id, photo="p12", count=50))
        responses.append(fetch_json(url, "cluster", topic=topic_id, cluster=0, count=50))
        responses += [fetch_json(url, "represented", topic=topic_id, photo=key) for key in list_ids(topic["picks"])]
    return json.dumps(responses)


def test_ban_hides_photo_and_its_copy_in_every_route_until_undone(url):
    initial_dump = dump_responses(url)
    edit = submit_edit(url, **BAN)
    assert re.findall('"(p00|p06)"', dump := dump_responses(url)) == [] and '"p12"' in dump
    assert send_request(url, "/api/photo", topic="cat", photo="p06").status == 404
    assert fetch_json(url, "undo", body={"edit_id": edit["edit_id"]}) == edit
    assert dump_responses(url).partition('"revision"')[2][20:] == initial_dump.partition('"revision"')[2][20:]


def test_edit_by_another_process_changes_revision_and_picks_at_once(lake_path, start_server):
    url = start_server(lake_path)
    revision = fetch_json(url, "status.json")["revision"]
    assert fetch_json(url, "photo", topic="cat", photo="p01")["shown_by"] == 2
    edit_photos(lake_path, "ban", "p00", "cat")
    assert fetch_json(url, "photo", topic="cat", photo="p01")["shown_by"] == 1
    assert fetch_json(url, "status.json")["revision"] == fetch_json(url, "network.json")["revision"] != revision
    assert fetch_pick_ids(url, "dog")[0] == "p00"


@pytest.mark.parametrize(
    ("photo_id", "expected_cluster_id"), [("p03", 3), ("p10", 4), ("p25", None), ("undecoded", None)]
)
def test_pinned_photo_opens_as_first_pick_and_lists_stay_complete(url, photo_id, expected_cluster_id):
    submit_edit(url, "pin", topic_id="cat", photo_id=photo_id)
    pick_ids, photo = fetch_pick_ids(url, "cat"), fetch_json(url, "photo", topic="cat", photo=photo_id)
    assert (pick_ids[0], photo["shown_by"], photo["cluster_id"]) == (photo_id, 1, expected_cluster_id)
    lists = [fetch_json(url, "represented", topic="cat", photo=key, count=50)["photos"] for key in pick_ids]
    assert sorted(pick_ids + [key for photos in lists for key in list_ids(photos)]) == sorted(
        {*PHOTO_IDS[:20], photo_id}
    )
    assert fetch_json(url, "photo", topic="cat", photo=pick_ids[1])["represented_count"] == len(lists[1])
    assert "p12" in list_ids(lists[pick_ids.index("p00")])


def test_hidden_topic_is_in_no_route(url):
    submit_edit(url, "hide", topic_id="dog")
    assert "dog" not in dump_responses(url).lower()
    assert send_request(url, "/api/photo", topic="dog", photo="p00").status == 404


def test_edits_route_stores_every_action_and_lists_newest_first(url):
    photo_actions = ("pin", "ban", "cover", "add", "remove")
    requests = [{"action": key, "topic_id": "cat", "photo_id": f"p1{index}"} for index, key in enumerate(photo_actions)]
    requests += [{"action": action, "topic_id": "dog"} for action in ("hide", "promote", "approve")]
    requests += [{"action": "rename", "topic_id": "cat", "value": "<b>Cats"}]
    requests += [{"action": "merge", "topic_id": "dog", "value": "cat"}]
    edits = [submit_edit(url, **request) for request in requests]
    assert all(request.items() <= edit.items() for request, edit in zip(requests, edits, strict=True))
    assert fetch_json(url, "edits") == edits[::-1]
    assert (edits[-1]["topic_label"], edits[-1]["target_label"]) == ("Dog", "Cat")
    (node,) = (node for node in fetch_json(url, "network.json")["topics"] if node["topic_id"] == "cat")
    assert (node["label"], node["cover"]) == ("<b>Cats", "p12")


def test_pending_route_lists_topic_until_it_is_approved(lake_path, start_server):
    row = {"tag": "owl", "reason": "pending", "label": "Owl", "kind": "tags", "photo_count": 2}
    append_rows(lake_path, DROPPED_TAGS, [row | {"sample_photo_ids": ["p00", "p01"]}])
    url = start_server(lake_path, is_editable=True)
    submit_edit(url, **BAN)
    assert fetch_json(url, "pending") == [{"topic_id": "owl", "label": "Owl", "photo_count": 2, "photo_ids": ["p01"]}]
    submit_edit(url, "approve", topic_id="owl")
    assert fetch_json(url, "pending") == []


def test_edits_route_takes_and_returns_hashed_id_from_another_server(url, lake_path, unchanged_url):
    neighbor_ids = list_ids(fetch_json(unchanged_url, "photo", topic="dog", photo="p00", count=50)["left_out"])
    (public_id,) = set(neighbor_ids) - set(PHOTO_IDS)
    assert submit_edit(url, "ban", photo_id=public_id)["photo_id"] == public_id
    assert [edit.photo_id for edit in list_edits(lake_path)] == [PATH_ID]


@pytest.mark.parametrize(
    ("route", "body", "expected_status"),
    [
        ("edits", {"action": "delete", "photo_id": "p00"}, 422),
        ("edits", {"action": "ban"}, 422),
        ("edits", {"action": "ban", "photo_id": "unknown"}, 422),
        ("edits", {"action": "ban", "photo_id": "\ud800"}, 422),
        ("edits", {"action": "ban", "photo_id": "p00", "topic_id": ""}, 422),
        ("edits", {"action": "cover", "photo_id": "p00"}, 422),
        ("edits", {"action": "hide", "topic_id": "cat", "photo_id": "p00"}, 422),
        ("edits", {"action": "rename", "topic_id": "cat", "value": "x" * 5000}, 422),
        ("edits", {**BAN, "padding": "x" * 2**20}, 413),
        ("undo", {"edit_id": "unknown"}, 422),
        ("undo", {}, 422),
    ],
)
def test_invalid_edit_is_rejected_and_not_stored(unchanged_url, template_path, route, body, expected_status):
    assert send_request(unchanged_url, f"/api/{route}", body).status == expected_status
    assert list_edits(template_path) == []


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"X-Forwarded-For": "127.0.0.1"}, 403),
        ({"Host": "rebound.example", "Origin": "http://rebound.example", "Sec-Fetch-Site": "same-origin"}, 400),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": "text/plain; x=application/json"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
        ({"Content-Type": ""}, 415),
    ],
)
def test_request_from_another_site_is_rejected(unchanged_url, template_path, headers, expected_status):
    assert send_request(unchanged_url, "/api/edits", BAN, headers).status == expected_status
    assert send_request(unchanged_url, "/api/undo", {"edit_id": "unknown"}, headers).status == expected_status
    assert send_request(unchanged_url, "/api/edits", None, headers).status == {415: 200}.get(
        expected_status, expected_status
    )
    assert list_edits(template_path) == []


def test_server_grants_no_preflight_and_forbids_framing(unchanged_url):
    headers = {"Origin": "http://other.example", "Access-Control-Request-Method": "POST"}
    response = send_request(unchanged_url, "/api/edits", headers=headers, method="OPTIONS")
    assert (response.status, response.headers["Access-Control-Allow-Origin"]) == (405, None)
    assert send_request(unchanged_url, "/").headers["Content-Security-Policy"] == "frame-ancestors 'none'"


def test_explore_with_edit_option_accepts_edit_from_own_page(lake_path):
    with start_explorer(lake_path, "--edit") as (url, _):
        headers = {"Origin": f"http://{urlsplit(url).netloc}", "Sec-Fetch-Site": "same-origin"}
        assert fetch_json(url, "status.json")["editable"]
        assert send_request(url, "/api/edits", BAN, headers).status == 200


@pytest.mark.parametrize(
    "options", [("--host", "0.0.0.0"), ("--host", "::"), ("--host", ""), ("--allow-host", "photos.example")]
)
def test_explore_refuses_edit_option_unless_only_loopback_reaches_it(tmp_path, options):
    result = CliRunner().invoke(main, ["explore", "--lake", str(tmp_path), "--edit", *options])
    assert (result.exit_code, "only on loopback" in result.stderr) == (2, True)
