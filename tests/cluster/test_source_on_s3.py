"""The requests and bytes that reading a source from S3 costs."""

import pytest

from photogist.sources import open_source
from photogist.sources.formats.webdataset import read_samples
from photogist.storage import filesystem, s3_listing
from tests.sources.corpora import JPEG, create_settings, create_tar, read_column, read_kept_rows
from tools.harness.s3_proxy import run_fault_proxy

PAGE_LENGTH = 20


@pytest.fixture
def proxy(store, s3, monkeypatch):
    with run_fault_proxy(store.port) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        yield proxy


@pytest.fixture
def image_uris(store, s3):
    uris = [f"{s3}/my images/{index:02}.jpg" for index in range(40)]
    filesystem.map_files(lambda uri: filesystem.write_file(uri, JPEG), uris, use_threads=True)
    return uris


def write_table(s3, uris):
    filesystem.write_file(f"{s3}/photos.csv", "\n".join(["path", *uris]).encode())
    return f"{s3}/photos.csv"


def test_listed_fingerprints_equal_those_of_head_requests(proxy, s3, image_uris):
    expected = {uri: filesystem.get_file_status(uri).fingerprint for uri in image_uris}
    table = write_table(s3, [*image_uris, f"{s3}/my images/20-absent.jpg"])
    proxy.request_counts.clear()
    assert read_column(table, "fingerprint") == expected
    assert proxy.request_counts["HEAD"] < len(image_uris) / 2
    assert set(read_column(f"{s3}/my images", "fingerprint").values()) == set(expected.values())


def test_listing_stops_at_a_page_with_few_requested_objects(proxy, s3, image_uris, monkeypatch):
    monkeypatch.setattr(s3_listing, "PAGE_LENGTH", PAGE_LENGTH)
    proxy.request_counts.clear()
    assert s3_listing.list_statuses(image_uris[::2]).keys() == set(image_uris[:PAGE_LENGTH:2])
    assert proxy.request_counts["LIST"] == 1


def test_images_are_looked_up_individually_if_listing_is_denied(proxy, s3, image_uris):
    table = write_table(s3, image_uris)
    proxy.choose_fault = lambda request: 403 if "start-after" in request.path else None
    assert read_kept_rows(table).keys() == set(image_uris)
    assert proxy.fault_counts[403] == 1


def test_plan_reports_loose_images_on_s3(proxy, s3):
    assert open_source(write_table(s3, ["images/a.jpg"]), create_settings()).lists_s3_images
    assert not open_source(write_table(s3, ["/images/a.jpg"]), create_settings()).lists_s3_images


def test_shard_is_read_once(proxy, s3):
    members = {f"{index}.{suffix}": data for index in range(50) for suffix, data in (("jpg", JPEG), ("json", {"a": 1}))}
    filesystem.write_file(f"{s3}/0.tar", shard := create_tar(members))
    proxy.response_bytes = 0
    assert len(list(read_samples(f"{s3}/0.tar", read_ahead_bytes=10_000))) == 50
    assert proxy.response_bytes <= 1.05 * len(shard)
