"""Transient errors and unreadable keys of S3, injected by a proxy in front of a real server."""

import gzip
import io
import itertools
import re
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import photogist
from photogist.images.formats import ImageError
from photogist.images.loader import format_parquet_path, format_tar_path, format_zip_path, read_image_bytes
from photogist.local.loader import load_dataset
from photogist.settings.source import SourceSettings
from photogist.storage import filesystem, retry
from photogist.storage.object_store import StoreError
from tests.images.decoder_faults import CRASH_MARKER, HANG_MARKER, inject_decoder_faults
from tests.images.samples import draw_scene, encode_image
from tests.processes import PHOTOGIST, SHORT_RUN_JVM_OPTIONS, run_command
from tests.sources.corpora import create_zip
from tools.harness.s3_proxy import PARTIAL_BODY, RESET, STALL, run_fault_proxy

JPEG = encode_image()
RETRY_COUNT = len(retry.BACKOFF_SECONDS)
CLASSIC_SETTINGS = photogist.load_settings(None, ["features.set=classic"])
TRANSIENT_FAULTS = [400, 429, 500, 502, 503, 504, RESET, PARTIAL_BODY]


@pytest.fixture
def proxy(store, s3, monkeypatch):
    """The proxy, which this process and its children use as their endpoint. Retries in this process do not wait."""
    monkeypatch.setattr(retry, "BACKOFF_SECONDS", (0,) * RETRY_COUNT)
    with run_fault_proxy(store.port) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        yield proxy


@pytest.fixture
def write_object(s3, proxy):
    def write_content(name, content):
        filesystem.write_file(uri := f"{s3}/{name}", content)
        return uri

    return write_content


@pytest.fixture(params=["file", "tar", "zip", "parquet"])
def image_path(request, write_object):
    """The path of `JPEG`, as an object or inside a container."""
    match request.param:
        case "file":
            return write_object("a.jpg", JPEG)
        case "tar":
            return format_tar_path(write_object("a.tar", bytes(512) + JPEG), 512, len(JPEG), "a.jpg")
        case "zip":
            return format_zip_path(write_object("a.zip", create_zip({"a.jpg": JPEG})), "a.jpg")
    pq.write_table(pa.table({"image": [JPEG]}), file := io.BytesIO())
    return format_parquet_path(write_object("a.parquet", file.getvalue()), "image", 0)


def read_bytes(path):
    return read_image_bytes(path, SourceSettings())


def get_rejections(source):
    return [(row.photo_id, row.reason) for row in load_dataset(source, CLASSIC_SETTINGS).rejected_rows]


@pytest.mark.parametrize("fault", TRANSIENT_FAULTS)
def test_read_recovers_from_transient_errors(proxy, image_path, fault):
    proxy.inject_fault(fault, "GET", RETRY_COUNT)
    assert (read_bytes(image_path), proxy.fault_counts[fault]) == (JPEG, RETRY_COUNT)


@pytest.mark.parametrize(("fault", "method"), [(503, "HEAD"), (RESET, "HEAD"), (503, "GET"), (PARTIAL_BODY, "GET")])
def test_read_raises_store_error_after_last_retry(proxy, image_path, fault, method):
    proxy.inject_fault(fault, method)
    with pytest.raises(StoreError, match=f"after {RETRY_COUNT + 1} attempts"):
        read_bytes(image_path)


@pytest.mark.parametrize("image_path", ["parquet"], indirect=True)
def test_read_of_row_group_raises_store_error(proxy, image_path):
    proxy.inject_fault(503, "GET", skip_count=1)
    with pytest.raises(StoreError):
        read_bytes(image_path)


@pytest.mark.slow
def test_read_recovers_from_timeout(proxy, write_object):
    uri = write_object("a.jpg", JPEG)
    proxy.inject_fault(STALL, "GET", 1)
    assert (read_bytes(uri), proxy.fault_counts[STALL]) == (JPEG, 1)


def test_denied_object_is_rejected_without_retries(proxy, write_object):
    uri = write_object("a.jpg", JPEG)
    proxy.inject_fault(403, "HEAD")
    with pytest.raises(ImageError) as exception_info:
        read_bytes(uri)
    assert (exception_info.value.reason, proxy.fault_counts[403]) == ("unreadable", 1)


def test_bucket_in_other_region_raises_store_error(proxy, write_object):
    uri = write_object("a.jpg", JPEG)
    proxy.inject_fault(301, "HEAD")
    with pytest.raises(StoreError, match="AWS_REGION"):
        read_bytes(uri)


@pytest.mark.parametrize(
    ("function", "method"),
    [
        (filesystem.file_exists, "HEAD"),
        (filesystem.read_head, "GET"),
        (filesystem.delete_file, "DELETE"),
        (lambda uri: filesystem.write_file(uri, b"new"), "PUT"),
        (lambda uri: filesystem.list_files(filesystem.get_parent(uri)), "GET"),
        (lambda uri: filesystem.list_names(filesystem.get_parent(uri)), "GET"),
    ],
    ids=["file_exists", "read_head", "delete_file", "write_file", "list_files", "list_names"],
)
def test_filesystem_function_raises_store_error(proxy, write_object, function, method):
    uri = write_object("a.csv.gz", gzip.compress(b"id\n1\n"))
    proxy.inject_fault(503, method)
    with pytest.raises(StoreError):
        function(uri)


@pytest.mark.parametrize("source_name", ["images", "photos.csv"])
def test_outage_at_any_request_never_rejects_a_photo(proxy, s3, write_object, source_name):
    write_object("images/a.jpg", JPEG)
    write_object("images/a.xmp", b"<x:xmpmeta xmlns:x='adobe:ns:meta/'/>")
    write_object("photos.csv", b"id,path\na,images/a.jpg\n")
    for method in ("HEAD", "GET"):
        for skip_count in itertools.count():
            proxy.fault_counts.clear()
            proxy.inject_fault(503, method, RETRY_COUNT + 1, skip_count)
            try:
                assert (get_rejections(f"{s3}/{source_name}"), proxy.fault_counts.total()) == ([], 0)
                break
            except StoreError:
                pass


@pytest.mark.parametrize("key", ["x//a.jpg", "x/../a.jpg", "x" * 1025], ids=["empty", "parent", "long"])
def test_invalid_listed_path_costs_one_row(s3, write_object, key):
    write_object("a.jpg", JPEG)
    table = write_object("photos.csv", f"id,path\ngood,{s3}/a.jpg\nbad,{s3}/{key}\n".encode())
    assert get_rejections(table) == [("bad", "unreadable")]


@pytest.mark.parametrize("name", ["x//b.jpg", "/a.jpg"], ids=["inner", "leading"])
def test_key_with_empty_component_costs_one_row(proxy, s3, write_object, name):
    write_object("a.jpg", JPEG)
    write_object("placeholder.jpg", JPEG)
    # SeaweedFS normalizes keys, unlike Amazon S3.
    proxy.rewrite_body = lambda body: body.replace(b"placeholder.jpg", name.encode())
    assert get_rejections(s3) == [(name, "unreadable")]


@pytest.mark.spark
@pytest.mark.slow
def test_build_survives_faulty_images_and_fails_on_outage(proxy, s3, write_object, tmp_path, monkeypatch):
    images = {f"{index}": encode_image(draw_scene(96 + index, 64)) for index in range(24)}
    images |= {"crash": encode_image(comment=CRASH_MARKER), "hang": encode_image(comment=HANG_MARKER)}
    paths = {name: write_object(f"{name}.jpg", data) for name, data in images.items()} | {"slashes": f"{s3}//0.jpg"}
    table = write_object("photos.csv", "\n".join(["id,path", *map(",".join, paths.items())]).encode())
    inject_decoder_faults(tmp_path, monkeypatch)
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", SHORT_RUN_JVM_OPTIONS)
    lake = tmp_path / "lake"
    options = ["--lake", lake, "--set", "features.set=classic", "--set", "source.max_decode_seconds=1"]
    request_counts, faults = Counter(), itertools.cycle(TRANSIENT_FAULTS)

    def fail_first_reads(request):
        request_counts[request.command, request.path] += 1
        max_count = 3 if request.path.endswith("/0.jpg") else 1
        is_selected = request.command == "GET" and request_counts[request.command, request.path] <= max_count
        return next(faults) if is_selected else None

    proxy.choose_fault = fail_first_reads
    run_command(*PHOTOGIST, "build", table, *options)
    rejections = {row["photo_id"]: row["reason"] for row in photogist.open_lake(lake).rows("rejects")}
    assert rejections == {"crash": "undecodable", "hang": "timeout", "slashes": "unreadable"}
    assert proxy.fault_counts.total() == len(images) + 4  # The table, the listing, and 0.jpg twice more.

    write_object("0.jpg", JPEG + b"changed")
    proxy.choose_fault = lambda request: 503 if request.command == "GET" and request.path.endswith("/0.jpg") else None
    result = run_command(*PHOTOGIST, "build", table, *options, expected_exit_code=1)
    assert re.search(r"Cannot access \S+/0\.jpg after \d attempts", result.stderr), result.stderr
    assert len(photogist.list_builds(lake)) == 1
