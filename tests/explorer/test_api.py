"""The HTTP API and the `photogist explore` command."""

import dataclasses
import io
import json
import re
import shutil
import socket
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from click.testing import CliRunner
from deltalake import DeltaTable

from photogist import open_lake
from photogist.cli.main import main
from photogist.explorer import PAGE_DIRECTORY, build_watcher, public_ids, schemas
from photogist.lake.builds import list_builds
from photogist.lake.directory import LakeDirectory
from photogist.lake.withdrawals import WithdrawalLog
from photogist.tables import REPRESENTATIVES
from tests.explorer.api_support import append_rows, fetch_json, send_request
from tools.harness.browser import start_explorer
from tools.harness.lake_factory import write_small_lake

CAT_IDS = [f"cat{index:04}" for index in range(2500)]
CAT_PICK_IDS = CAT_IDS[:5]
PATH_IDS = [f"/home/someone/{index}.jpg" for index in range(8)] + ["s3://bucket/8.jpg", r"C:\someone\9.jpg"]


def invoke_explore(lake_path, *options):
    return CliRunner().invoke(main, ["explore", "--lake", str(lake_path), *options])


@pytest.fixture(scope="module")
def lake_path(tmp_path_factory):
    topics = {"cat": CAT_IDS, "pet": CAT_IDS[:20], "files": PATH_IDS}
    topic_columns = {"cover_photo_id": ["cat0100", None, None]}
    return write_small_lake(tmp_path_factory.mktemp("api") / "lake", topics, topic_columns=topic_columns)


@pytest.fixture(scope="module")
def url(lake_path):
    with start_explorer(lake_path, "--allow-host", "photos.example") as (server_url, _):
        yield server_url


@pytest.fixture
def mutable_lake_path(tmp_path, monkeypatch):
    """A lake that the test may modify. An in-process server polls it for new builds on every request."""
    monkeypatch.setattr(build_watcher, "POLL_INTERVAL_SECONDS", 0)
    return write_small_lake(tmp_path / "lake", {"cat": CAT_IDS[:9]})


@pytest.fixture
def hashed_photo(url):
    """The response for a photo whose id is a path."""
    return fetch_json(
        url, "photo", topic="files", photo=fetch_json(url, "topic", topic="files")["picks"][0]["photo_id"]
    )


@pytest.mark.parametrize("query_id", ["cat0002", "cat1700"])
def test_photo_route_returns_exact_nearest_neighbors(url, lake_path, query_id):
    rows = open_lake(lake_path).rows("features", photo_id=CAT_IDS)
    vectors = {row["photo_id"]: np.frombuffer(row["embedding"], np.int8).astype(float) for row in rows}
    query_vector = vectors.pop(query_id)
    cosines = {
        photo_id: vector @ query_vector / np.linalg.norm(vector) / np.linalg.norm(query_vector)
        for photo_id, vector in vectors.items()
    }
    ranked_ids = sorted(cosines, key=cosines.get, reverse=True)
    expected_pick_ids = [photo_id for photo_id in ranked_ids if photo_id in CAT_PICK_IDS]
    expected_non_pick_ids = [photo_id for photo_id in ranked_ids if photo_id not in CAT_PICK_IDS][:30]
    photo = fetch_json(url, "photo", topic="cat", photo=query_id, count=30)
    assert [neighbor["photo_id"] for neighbor in photo["picks"]] == expected_pick_ids
    assert [neighbor["photo_id"] for neighbor in photo["left_out"]] == expected_non_pick_ids
    for neighbor in photo["left_out"]:
        assert neighbor["similarity"] == pytest.approx(cosines[neighbor["photo_id"]], abs=1e-3)


@pytest.mark.parametrize("space", ["classic", "own-384"])
def test_photo_route_finds_neighbors_without_model_features(tmp_path, start_server, space):
    url = start_server(write_small_lake(tmp_path / "lake", {"cat": CAT_IDS[:18]}, space=space))
    neighbors = fetch_json(url, "photo", topic="cat", photo="cat0000")["left_out"]
    similarities = [neighbor["similarity"] for neighbor in neighbors]
    assert similarities == sorted(similarities, reverse=True)
    assert 1 > similarities[0] > similarities[-1] + 0.1


def test_network_route_gives_stored_cover_or_else_first_pick(url):
    cover_ids = {node["topic_id"]: node["cover"] for node in fetch_json(url, "network.json")["topics"]}
    assert (cover_ids["cat"], cover_ids["pet"]) == ("cat0100", "cat0000")


def test_thumbnail_route_returns_stored_jpeg(url, lake_path):
    expected_jpeg = open_lake(lake_path).thumbnails(["cat0007"])["cat0007"]
    assert send_request(url, "/api/thumbnail", photo="cat0007").body == expected_jpeg


def test_thumbnails_route_returns_length_prefixed_jpegs_in_request_order(url, lake_path):
    jpeg_by_id = open_lake(lake_path).thumbnails(CAT_IDS[:100])
    stream = io.BytesIO(send_request(url, "/api/thumbnails", ["nobody' OR '1'='1", *CAT_IDS[:100]]).body)
    jpegs = []
    while length_prefix := stream.read(4):
        jpegs.append(stream.read(int.from_bytes(length_prefix)))
    assert jpegs == [b"", *(jpeg_by_id[photo_id] for photo_id in CAT_IDS[:100])]


def test_responses_omit_ids_that_are_paths(url, hashed_photo):
    responses = [fetch_json(url, "topic", topic="files"), hashed_photo, fetch_json(url, "network.json")]
    responses.append(fetch_json(url, "search", query="files"))
    assert responses[-1]["photos"]
    assert not re.search("someone|bucket|private", json.dumps(responses))


def test_thumbnail_route_resolves_hashed_id(url, hashed_photo):
    assert send_request(url, "/api/thumbnail", photo=hashed_photo["left_out"][0]["photo_id"]).status == 200


def test_thumbnail_route_resolves_hashed_id_from_another_server(url, lake_path, hashed_photo, start_server):
    query = {"path": "/api/thumbnail", "photo": hashed_photo["photo_id"]}
    assert send_request(start_server(lake_path), **query).body == send_request(url, **query).body


def test_id_mapper_resolves_hashes_evicted_from_its_cache(lake_path, monkeypatch):
    monkeypatch.setattr(public_ids, "MAX_RECENT_IDS", 2)
    mapper = public_ids.PublicIdMapper(open_lake(lake_path))
    assert list(map(mapper.to_photo_id, list(map(mapper.to_public_id, PATH_IDS)))) == PATH_IDS


def test_photo_route_resolves_hashed_id_from_another_server(url, lake_path, hashed_photo, start_server):
    query = {"topic": "files", "photo": hashed_photo["left_out"][0]["photo_id"]}
    assert fetch_json(start_server(lake_path), "photo", **query) == fetch_json(url, "photo", **query)


@pytest.mark.parametrize(
    ("path", "arguments", "expected_status"),
    [
        ("/api/topic", {"topic": "cat' OR '1'='1"}, 404),
        ("/api/topic", {}, 422),
        ("/api/search", {"query": " "}, 422),
        ("/api/photo", {"topic": "pet", "photo": "cat0100"}, 404),
        ("/api/photo", {"topic": "none", "photo": "cat0000"}, 404),
        ("/api/photo", {"topic": "cat", "photo": "cat0000", "count": 10**6}, 422),
        ("/api/represented", {"topic": "cat", "photo": "cat0100"}, 404),
        ("/api/represented", {"topic": "cat", "photo": "cat0000", "offset": -1}, 422),
        ("/api/cluster", {"topic": "cat", "cluster": -1}, 404),
        ("/api/cluster", {"topic": "cat", "cluster": 10**30}, 404),
        ("/api/thumbnail", {"photo": "~" + "0" * 20}, 404),
        ("/api/edits", {}, 404),
        ("/api/edits", {"body": {"action": "ban", "photo_id": "cat0000"}}, 405),
        ("/api/thumbnail", {"photo": "/private/cat0000.jpg"}, 404),
        ("/api/thumbnails", {"body": CAT_IDS}, 422),
        ("/api/thumbnails", {"body": ["x" * 2_000_000]}, 413),
        ("/api/thumbnails", {"body": ["\ud800"]}, 422),
        ("/../api.py", {}, 404),
        ("/docs", {}, 404),
    ],
)
def test_server_rejects_invalid_request(url, path, arguments, expected_status):
    assert send_request(url, path, **arguments).status == expected_status


def test_server_binds_to_loopback_by_default(url):
    assert urlsplit(url).hostname == "127.0.0.1"


@pytest.mark.parametrize("path", ["/", "/api/network.json"])
@pytest.mark.parametrize(
    ("host", "expected_status"),
    [("localhost:1", 200), ("photos.example", 200), ("other.example", 400), ("localhost.example", 400)],
)
def test_server_accepts_only_allowed_host_headers(url, path, host, expected_status):
    assert send_request(url, path, headers={"Host": host}).status == expected_status


def test_thumbnail_route_forbids_cross_origin_embedding(url):
    assert send_request(url, "/api/thumbnail", photo="cat0007").headers["Cross-Origin-Resource-Policy"] == "same-origin"


def test_server_stops_serving_photo_removed_by_newer_build(mutable_lake_path, start_server):
    url = start_server(mutable_lake_path)
    assert send_request(url, "/api/thumbnail", photo="cat0000").status == 200
    write_small_lake(mutable_lake_path, {"cat": CAT_IDS[1:9]})
    assert send_request(url, "/api/thumbnail", photo="cat0000").status == 404


def test_server_closes_rank_gap_of_withdrawn_pick(mutable_lake_path, start_server):
    url = start_server(mutable_lake_path)
    assert fetch_json(url, "photo", topic="cat", photo="cat0006")["shown_by"] == 1
    WithdrawalLog(LakeDirectory(mutable_lake_path)).record(list_builds(mutable_lake_path)[0], {"cat0000": "not_public"})
    picks = fetch_json(url, "topic", topic="cat")["picks"]
    assert [(pick["rank"], pick["photo_id"]) for pick in picks] == list(enumerate(CAT_IDS[1:5], 1))
    ranks = [fetch_json(url, "photo", topic="cat", photo=photo_id)["shown_by"] for photo_id in CAT_IDS[1:7]]
    assert ranks[:4] == [1, 2, 3, 4] and set(ranks[4:]) <= {1, 2, 3, 4}
    assert send_request(url, "/api/thumbnail", photo="cat0000").status == 404


def test_server_reopens_build_after_its_files_were_replaced(mutable_lake_path, start_server, monkeypatch):
    monkeypatch.setattr(build_watcher, "MIN_REOPEN_INTERVAL_SECONDS", 0)
    append_rows(mutable_lake_path, REPRESENTATIVES, [{"topic_id": "other", "rank": 1, "photo_id": "cat0000"}])
    url = start_server(mutable_lake_path)
    expected_topic = fetch_json(url, "topic", topic="cat")
    table = DeltaTable(mutable_lake_path / "representatives")
    table.optimize.compact()
    table.vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False)
    assert send_request(url, "/api/topic", topic="cat").status == 503
    assert fetch_json(url, "topic", topic="cat") == expected_topic


def test_build_route_gives_total_of_rejected_photos(tmp_path, start_server):
    lake_path = write_small_lake(tmp_path / "lake", {"cat": CAT_IDS[:2]}, rejected_counts={"not_public": 7, "blank": 2})
    assert fetch_json(start_server(lake_path), "build.json")["build"]["rejected_count"] == 9


def test_build_route_counts_unchanged_leading_picks(mutable_lake_path, start_server):
    url = start_server(write_small_lake(mutable_lake_path, {"cat": CAT_IDS[1:9]}))
    changes = fetch_json(url, "build.json")["changes"]
    assert (changes["leading_picks"], changes["leading_picks_kept"]) == (5, 4)


def test_build_route_omits_changes_if_previous_build_was_vacuumed(mutable_lake_path, start_server):
    previous_files = list((mutable_lake_path / "topics").glob("*.parquet"))
    url = start_server(write_small_lake(mutable_lake_path, {"cat": CAT_IDS[:8]}))
    for path in previous_files:
        path.unlink()
    report = fetch_json(url, "build.json")
    assert (report["previous"]["counts"]["kept"], report["changes"]) == (9, None)


def test_unreadable_table_returns_503_without_its_path(mutable_lake_path, start_server, tmp_path):
    shutil.rmtree(mutable_lake_path / "clusters")
    url = start_server(mutable_lake_path)
    response = send_request(url, "/api/topic", topic="cat")
    assert response.status == 503
    assert str(tmp_path).encode() not in response.body


def test_server_switches_to_new_build_when_served_build_is_deleted(mutable_lake_path, start_server):
    url, previous_files = start_server(mutable_lake_path), list(mutable_lake_path.glob("*/*.parquet"))
    assert fetch_json(url, "photo", topic="cat", photo="cat0000")["left_out"]
    write_small_lake(mutable_lake_path, {"cat": CAT_IDS[1:9]})
    DeltaTable(mutable_lake_path / "builds").delete(f"build_id = '{list_builds(mutable_lake_path)[0].build_id}'")
    for path in previous_files:
        path.unlink()
    assert send_request(url, "/api/photo", topic="cat", photo="cat0000").status == 404
    assert fetch_json(url, "build.json")["previous"] is None
    assert fetch_json(url, "topic", topic="cat")["picks"][0]["photo_id"] == "cat0001"


def test_docs_list_every_route(lake_path, start_server):
    url = start_server(lake_path, is_editable=True)
    markdown = (Path(__file__).parents[2] / "docs" / "explorer.md").read_text()
    documented_paths = set(re.findall(r"^\| `(?:GET|POST) (/api/[\w.]+)", markdown, re.MULTILINE))
    assert documented_paths == set(fetch_json(url, "openapi.json")["paths"])


def test_explore_rejects_lake_without_build(tmp_path):
    result = invoke_explore(tmp_path)
    assert (result.exit_code, "no finished build" in result.stderr) == (2, True)


def test_explore_rejects_port_in_use(lake_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = invoke_explore(lake_path, "--port", str(listener.getsockname()[1]))
    assert (result.exit_code, "--port" in result.stderr) == (2, True)


def test_explore_rejects_wildcard_host(lake_path):
    result = invoke_explore(lake_path, "--allow-host", "*")
    assert (result.exit_code, "no wildcards" in result.stderr) == (2, True)


def test_typescript_declarations_match_response_models():
    declarations = (PAGE_DIRECTORY / "assets" / "schemas.d.ts").read_text()
    interfaces = re.findall(r"interface (\w+)[\w ]* \{(.*?)\}", declarations, re.DOTALL)
    models = filter(dataclasses.is_dataclass, vars(schemas).values())
    assert {name: re.findall(r"(\w+)\??:", body) for name, body in interfaces} == {
        model.__name__: list(model.__annotations__) for model in models
    }


def test_index_html_preloads_every_module():
    referenced_paths = re.findall(r'"(assets/[\w/-]+\.js)"', (PAGE_DIRECTORY / "index.html").read_text())
    module_paths = [path.relative_to(PAGE_DIRECTORY).as_posix() for path in PAGE_DIRECTORY.rglob("*.js")]
    assert sorted(referenced_paths) == sorted(module_paths)
