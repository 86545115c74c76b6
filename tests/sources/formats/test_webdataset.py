import gzip
import tarfile

import pytest

from photogist.images.loader import get_image_filename
from photogist.sources import read_picture
from tests.sources.corpora import (
    JPEG,
    create_settings,
    create_tar,
    get_usage_error,
    read_column,
    read_statuses,
    write_file,
    write_files,
)


@pytest.fixture
def shard_directory(tmp_path):
    members = {"./a.seg.png": b"mask", "./a.jpg": JPEG, "./a.json": {"tags": ["boat"], "faves": 2}}
    members |= {"b.jpg": JPEG, "b.json": {"id": "x", "is_private": True}}
    shards = {"000.tar": create_tar(members), "001.tar": create_tar({"a.jpg": JPEG, "a.txt": "Red barn."})}
    return write_files(tmp_path, shards)


def test_webdataset_reader_groups_members_by_key_within_shard(shard_directory):
    assert read_column(shard_directory, "tags") == {"000.tar/a": ["boat"], "001.tar/a": ["Red", "barn"]}


def test_webdataset_reader_applies_visibility_flags(shard_directory):
    assert ("x", "private") in read_statuses(shard_directory)


def test_webdataset_path_refers_to_photo_instead_of_mask(shard_directory):
    paths = read_column(shard_directory, "path").values()
    assert {read_picture(path, create_settings().source) for path in paths} == {JPEG}


def test_webdataset_paths_never_leave_shard(tmp_path):
    external_path = write_file(tmp_path / "external.jpg", JPEG)
    symlink = tarfile.TarInfo("a.jpg")
    symlink.type, symlink.linkname = tarfile.SYMTYPE, str(external_path)
    members = {"a.jpg": symlink, "a.json": {"id": "a", "path": str(external_path)}}
    members |= {"../../b.jpg": JPEG, "../../b.json": {"id": "b"}}
    paths = read_column(write_file(tmp_path / "000.tar", create_tar(members)), "path")
    assert paths["a"] is None
    assert get_image_filename(paths["b"]) == "b.jpg"


def test_truncated_shard_keeps_only_complete_public_samples(tmp_path):
    members = {}
    for key in "abc":
        members |= {f"{key}.jpg": JPEG, f"{key}.json": {"id": key, "public": key != "c"}}
    data = create_tar(members)
    sample_bytes = len(data.rstrip(b"\0")) // 512 // 3 * 512 + 512
    for byte_count in range(sample_bytes, 3 * sample_bytes, 97):
        statuses = read_statuses(write_file(tmp_path / "000.tar", data[:byte_count]))
        assert ("", "truncated") in statuses
        assert {photo_id for photo_id, status in statuses if status == "kept"} in ({"a"}, {"a", "b"})
        assert byte_count < 2 * sample_bytes or ("b", "kept") in statuses


def test_compressed_shard_raises_usage_error(tmp_path):
    path = write_file(tmp_path / "000.tar.gz", gzip.compress(create_tar({"a.jpg": JPEG})))
    assert "Decompress" in get_usage_error(path)
