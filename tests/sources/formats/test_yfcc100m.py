import bz2
import re

import pytest

from photogist.sources.formats.yfcc100m import compute_image_hash
from tests.sources.corpora import (
    JPEG,
    create_yfcc_line,
    get_usage_error,
    read_column,
    read_kept_rows,
    read_statuses,
    write_file,
)

DIGEST = compute_image_hash("http://example.invalid/1.jpg")


@pytest.fixture(params=[None, DIGEST], ids=["23 fields", "25 fields"])
def digest(request):
    return request.param


@pytest.fixture(params=["yfcc100m_dataset-0", "yfcc100m_dataset.bz2", "renamed.txt"])
def dataset_path(request, tmp_path, digest):
    """A file with a photo, a video and a truncated line."""
    lines = [
        create_yfcc_line("1", "b%26w,bridge%2C+stone,%E5%99%B4", "4501-01-01 00:00:00.0", digest=digest),
        create_yfcc_line("2", is_video=True, digest=digest),
        create_yfcc_line("3", digest=digest)[:90],
    ]
    compress = bz2.compress if request.param.endswith("bz2") else bytes
    # One bzip2 stream per line, because pbzip2 writes multiple streams.
    return write_file(tmp_path / request.param, b"".join(compress(line.encode()) for line in lines))


def test_compute_image_hash_omits_leading_zeros():
    assert compute_image_hash("a") == "cc175b9c0f1b6a831c399e269772661"  # The MD5 digest starts with 0cc175b9.


def test_yfcc_reader_rejects_video_or_truncated_line(dataset_path):
    assert read_statuses(dataset_path) == [("", "malformed"), ("1", "kept"), ("2", "video")]


def test_yfcc_reader_parses_fields(dataset_path):
    photo = read_kept_rows(dataset_path, coordinates=True)["1"]
    assert (photo["tags"], photo["date_taken"], photo["path"]) == (["b&w", "bridge, stone", "噴"], None, None)
    assert (photo["latitude"], photo["longitude"], photo["license"], photo["faves"]) == (41.9, 12.5, "CC BY 2.0", None)


def test_yfcc_reader_locates_image_by_hash(dataset_path, tmp_path):
    image_path = write_file(tmp_path / f"data/images/{DIGEST[:3]}/{DIGEST[3:6]}/{DIGEST}.jpg", JPEG)
    source_path = dataset_path if dataset_path.name == "renamed.txt" else tmp_path
    assert read_column(source_path, "path") == {"1": str(image_path)}


def test_truncated_bz2_raises_usage_error(tmp_path):
    path = write_file(tmp_path / "yfcc100m_dataset.bz2", bz2.compress(create_yfcc_line("1").encode())[:-9])
    assert "Cannot read" in get_usage_error(path)


def test_bz2_splits_return_every_line(tmp_path):
    streams = (bz2.compress(create_yfcc_line(str(index)).encode()) for index in range(9))
    path = write_file(tmp_path / "yfcc100m_dataset.bz2", b"".join(streams))
    locations = read_column(path, "location", split_bytes=500)
    assert list(locations) == list("012345678")
    assert re.fullmatch(r".*\.bz2@\d+:[1-3]", locations["8"])
