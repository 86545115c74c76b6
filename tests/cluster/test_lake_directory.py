"""A lake's directory on a disk and in an object store, and the errors when it cannot be reached."""

import subprocess
import sys
from urllib.parse import quote

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from photogist import PhotogistError, UsageError, open_lake
from photogist.lake.builds import FORMAT_VERSION
from photogist.lake.directory import LakeDirectory, normalize_lake_uri
from photogist.pipeline.lifecycle import lock_lake
from photogist.settings import Settings
from photogist.sources import open_source
from photogist.sources.source import read_photo_rows
from photogist.storage import filesystem, retry
from photogist.storage.object_store import get_delta_options
from tests.processes import find_free_ports


@pytest.fixture(params=["path", "file", "s3", "s3a"])
def directory(request, tmp_path):
    if request.param.startswith("s3"):
        return LakeDirectory(request.getfixturevalue("s3").replace("s3:", f"{request.param}:") + "/my lake")
    return LakeDirectory((tmp_path / "my lake").as_uri() if request.param == "file" else tmp_path / "my lake")


def get_file_sizes(directory, name):
    return {name: status.size for name, status in directory.list_files(name).items()}


def test_first_lock_marks_the_directory_as_a_lake(directory):
    assert not directory.validate_directory()
    with directory.acquire_lock():
        directory.check_lock()
    assert directory.validate_directory()


def test_write_file_replaces_the_content(directory):
    directory.write_file("a/b/c.gz", b"first")
    directory.write_file("a/b/c.gz", b"new")
    assert directory.read_file("a/b/c.gz") == b"new" and get_file_sizes(directory, "a") == {"b/c.gz": 3}


def test_deletion_removes_only_the_named_entry(directory):
    for name in ("a/b/c", "a/d", "ab"):
        directory.write_file(name, b"")
    directory.delete_files("a/d")
    assert directory.file_exists("a") and not directory.file_exists("a/d")
    directory.delete_directory("a")
    directory.delete_directory("a")
    assert not directory.file_exists("a") and directory.file_exists("ab") and directory.list_files("a") == {}


def test_delete_directory_accepts_an_empty_directory_that_the_store_still_lists(s3, store):
    store.filesystem.create_dir(f"{s3.removeprefix('s3://')}/a/b/_temporary/0")  # As Spark leaves it.
    directory = LakeDirectory(s3)
    directory.write_file("a/b/c", b"")
    directory.delete_directory("a")
    directory.delete_directory("a")
    assert directory.list_files("a") == {}


@pytest.mark.parametrize("message", ["no _photogist marker", "Upgrade it"])
def test_foreign_directory_or_newer_lake_is_refused_untouched(directory, message):
    if message == "Upgrade it":
        directory.write_file("_photogist/new", b"")
        uri = directory.get_uri("builds")
        rows, options = pa.table({"format_version": [FORMAT_VERSION + 1]}), get_delta_options(uri) or None
        write_deltalake(uri if directory.is_local else quote(uri, "/:"), rows, storage_options=options)
    else:
        directory.write_file("holiday.jpg", b"mine")
    files = filesystem.list_files(directory.uri)
    with pytest.raises(PhotogistError, match=message), lock_lake(directory):
        pytest.fail("The lock was acquired.")
    assert files and filesystem.list_files(directory.uri) == files


@pytest.mark.parametrize("prefix", ["file:///", "file:/"])
def test_file_uri_is_normalized_to_its_path(tmp_path, prefix):
    path = tmp_path / "a b#%"
    assert normalize_lake_uri(path.as_uri().replace("file:///", prefix)) == str(path)


@pytest.mark.parametrize("uri", ["ftp://b/lake", "file://host/lake", "s3://", "s3://b/a?x=1", "s3://b/a/../c"])
def test_ambiguous_lake_uri_is_refused(uri):
    with pytest.raises(UsageError, match="lake"):
        normalize_lake_uri(uri)


@pytest.mark.parametrize("cause", ["no bucket", "refused access", "does not answer"])
def test_store_error_names_its_cause(s3, monkeypatch, cause):
    if cause == "no bucket":
        s3 = "s3://elsewhere/lake"
    elif cause == "refused access":
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    else:
        monkeypatch.setattr(retry, "BACKOFF_SECONDS", ())
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{find_free_ports(1)[0]}")
    operations = (LakeDirectory(s3).validate_directory, lambda: open_lake(s3), lambda: open_source(s3, Settings()))
    for operation in operations:
        with pytest.raises(PhotogistError, match=cause) as error_info:
            operation()
        assert "vacuumed" not in str(error_info.value)


def test_delta_table_on_s3_is_a_source(s3):
    write_deltalake(s3, pa.table({"id": ["1", "2"], "tags": ["sea", "sky"]}), storage_options=get_delta_options(s3))
    assert sorted(row.photo_id for row in read_photo_rows(open_source(s3, Settings()))) == ["1", "2"]


def test_lake_reader_does_not_import_pyarrow():
    script = "import sys, photogist.lake.reader; sys.exit('pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
