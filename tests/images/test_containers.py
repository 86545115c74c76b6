import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from photogist.images.loader import format_parquet_path, format_zip_path, read_image_bytes
from photogist.settings.source import SourceSettings
from photogist.storage import filesystem
from tests.sources.corpora import create_zip, write_file

TIMEOUT_SECONDS = 60
CONTENTS = [bytes([index]) * (1000 + index) for index in range(40)]


def write_zip_container(path, contents):
    write_file(path, create_zip({f"{index}.jpg": data for index, data in enumerate(contents)}))
    return [format_zip_path(str(path), f"{index}.jpg") for index in range(len(contents))]


def write_parquet_container(path, contents):
    pq.write_table(pa.table({"image": contents}), path, row_group_size=10)
    return [format_parquet_path(str(path), "image", index) for index in range(len(contents))]


def read_bytes(path):
    return read_image_bytes(path, SourceSettings())


@pytest.fixture(params=[write_zip_container, write_parquet_container])
def write_container(request):
    return request.param


@pytest.fixture
def opened_files(monkeypatch):
    """Every file that `filesystem.open_file` returns during the test."""
    files, open_file = [], filesystem.open_file

    def track_open_file(location):
        files.append(file := open_file(location))
        return file

    monkeypatch.setattr(filesystem, "open_file", track_open_file)
    return files


def test_container_reads_are_thread_safe(tmp_path, write_container):
    paths = write_container(tmp_path / "container", CONTENTS)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(read_bytes, paths * 10)) == CONTENTS * 10


def test_container_is_closed_after_each_read(tmp_path, write_container, opened_files):
    for path in write_container(tmp_path / "container", CONTENTS):
        read_bytes(path)
        assert opened_files
        assert all(file.closed for file in opened_files)


def test_replaced_container_is_read_again(tmp_path, write_container):
    (path,) = write_container(tmp_path / "container", [b"old"])
    assert read_bytes(path) == b"old"
    write_container(tmp_path / "replacement", [b"new and longer"])
    (tmp_path / "replacement").replace(tmp_path / "container")
    assert read_bytes(path) == b"new and longer"


def test_parquet_path_can_name_struct_field(tmp_path):
    pq.write_table(pa.table({"image": [{"col-1": b"data", "col-2": "a.jpg"}]}), tmp_path / "container")
    assert read_bytes(format_parquet_path(str(tmp_path / "container"), "image.col-1", 0)) == b"data"


def test_parquet_row_group_is_read_once_by_concurrent_threads(tmp_path, opened_files):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(read_bytes, write_parquet_container(tmp_path / "container", CONTENTS[:10])))
    assert len(opened_files) == 2  # Once for the footer and once for the row group.


def test_different_containers_are_read_concurrently(tmp_path, write_container, monkeypatch):
    paths = [write_container(tmp_path / name, [b"data"])[0] for name in "ab"]
    barrier, open_file = threading.Barrier(2, timeout=TIMEOUT_SECONDS), filesystem.open_file

    def open_file_at_barrier(location):
        barrier.wait()
        return open_file(location)

    monkeypatch.setattr(filesystem, "open_file", open_file_at_barrier)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(read_bytes, paths)) == [b"data", b"data"]
