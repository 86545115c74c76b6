"""The requests that prefetching sends to S3, counted by a proxy in front of a real server."""

from collections import Counter

import pytest

from photogist.images.loader import format_tar_path
from photogist.storage import filesystem, retry
from photogist.storage.object_store import StoreError
from tests.images.test_prefetch import CONTENT, read_all
from tools.harness.s3_proxy import run_fault_proxy


@pytest.fixture
def proxy(store, s3, monkeypatch):
    monkeypatch.setattr(retry, "BACKOFF_SECONDS", (0, 0))
    with run_fault_proxy(store.port) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        yield proxy


@pytest.fixture
def uri(s3, proxy):
    filesystem.write_file(f"{s3}/a", CONTENT)
    return f"{s3}/a"


def test_prefetch_sends_one_get_per_object_or_tar_run(proxy, uri):
    request_counts = Counter()
    proxy.choose_fault = lambda request: request_counts.update([request.command])
    results = read_all([uri, format_tar_path(uri, 0, 9, "a.jpg"), format_tar_path(uri, 512, 9, "b.jpg")])
    assert (results, request_counts) == ([CONTENT, CONTENT[:9], CONTENT[512:521]], {"HEAD": 2, "GET": 2})


def test_prefetch_tells_rejection_reasons_apart(s3, uri):
    filesystem.write_file(f"{s3}/empty", b"")
    paths = [f"{s3}/empty", f"{s3}/absent", f"{s3}//a", uri]
    assert read_all(paths, max_bytes=100) == ["empty", "missing", "unreadable", "too_large"]


def test_prefetch_raises_store_error_after_last_retry(proxy, uri):
    proxy.inject_fault(503, "GET")
    with pytest.raises(StoreError):
        read_all([uri])
