"""An HTTP client for the API's tests, and changes to a synthetic lake that `write_small_lake` cannot make."""

import http.client
import json
from dataclasses import asdict, replace
from urllib.parse import urlencode, urlsplit

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

from photogist.lake.builds import list_builds
from photogist.tables import BUILDS


def send_request(url, path, body=None, headers=(), method="GET", **query):
    """POST `body` as JSON, or use `method` if it is None. Return the response with its content in `body`."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    method, payload = ("POST", json.dumps(body)) if body is not None else (method, None)
    request_headers = {"Content-Type": "application/json", **dict(headers)}
    connection.request(method, f"{path}?{urlencode(query)}", payload, request_headers)
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def fetch_json(url, route, **query):
    response = send_request(url, f"/api/{route}", **query)
    assert response.status == 200, response.body
    return json.loads(response.body)


def list_ids(photos):
    return [photo["photo_id"] for photo in photos]


def append_rows(lake_path, table, rows, **counts):
    """Add `rows` to `table` in the lake's only build, and set that build's `counts`."""
    write_deltalake(lake_path / table.name, pa.Table.from_pylist(rows, table.schema), mode="append")
    (build,) = list_builds(lake_path)
    versions = build.versions | {table.name: DeltaTable(lake_path / table.name).version()}
    build = replace(build, versions=versions, counts=build.counts | counts)
    write_deltalake(lake_path / BUILDS.name, pa.Table.from_pylist([asdict(build)], BUILDS.schema), mode="overwrite")
