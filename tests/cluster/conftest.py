"""An S3 server on loopback."""

import pytest

from tests.processes import require_program
from tools.harness.object_store import BUCKET, run_object_store


@pytest.fixture(scope="package")
def store(tmp_path_factory):
    with run_object_store(require_program("weed"), tmp_path_factory.mktemp("s3")) as store:
        yield store


@pytest.fixture
def s3(store, monkeypatch, request):
    """An unused URI in `store`. The AWS_* variables of this process and its children are set to connect to it."""
    store.set_environment(monkeypatch)
    return f"s3://{BUCKET}/{request.node.name}"
