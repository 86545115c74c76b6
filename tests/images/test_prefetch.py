import itertools
from contextlib import closing

import pytest

from photogist.images import prefetch
from photogist.images.formats import ImageError
from photogist.images.loader import format_tar_path, read_image_bytes
from photogist.images.prefetch import MAX_GAP_BYTES, prefetch_images
from photogist.settings.source import SourceSettings

CONTENT = bytes(range(251)) * 1000


def read_all(paths, **settings):
    """Return the bytes of each of `paths`, or the reason for its rejection."""
    results = []
    for read_image in prefetch_images(map(str, paths), SourceSettings(**settings), read_count=2):
        try:
            results.append(read_image())
        except ImageError as error:
            results.append(error.reason)
    return results


@pytest.fixture
def shard(tmp_path):
    (tmp_path / "0.tar").write_bytes(CONTENT)
    return str(tmp_path / "0.tar")


@pytest.fixture
def read_sizes(monkeypatch):
    """The size of each completed read."""
    sizes = []

    def record_read(path, settings):
        sizes.append(len(data := read_image_bytes(path, settings)))
        return data

    monkeypatch.setattr(prefetch, "read_image_bytes", record_read)
    return sizes


def test_prefetch_images_reads_adjacent_tar_members_together(shard, read_sizes):
    offsets = [0, 1000, 2000, 3000 + MAX_GAP_BYTES]
    paths = [format_tar_path(shard, offset, 300, "a.jpg") for offset in offsets]
    assert read_all(paths) == [CONTENT[offset : offset + 300] for offset in offsets]
    assert sorted(read_sizes) == [300, 2300]


def test_prefetch_images_reports_each_failure_in_order(shard, tmp_path):
    paths = [
        format_tar_path(shard, 0, 5, "a.jpg"),
        format_tar_path(shard, 512, 0, "b.jpg"),
        format_tar_path(shard, 1024, 101, "c.jpg"),
        format_tar_path(f"{shard}.absent", 0, 5, "a.jpg"),
        tmp_path,
        shard,
        "",
    ]
    expected = [CONTENT[:5], "empty", "too_large", "missing", "unreadable", "too_large", "missing"]
    assert read_all(paths, max_bytes=100) == expected


def test_prefetch_images_defers_images_above_read_limit(shard, read_sizes, monkeypatch):
    monkeypatch.setattr(prefetch, "MAX_READ_BYTES", 100)
    readers = list(prefetch_images([shard, format_tar_path(shard, 0, 101, "a.jpg")], SourceSettings(), read_count=2))
    assert read_sizes == []
    assert [read_image() for read_image in readers] == [CONTENT, CONTENT[:101]]


def test_prefetch_images_bounds_reads_ahead(shard):
    counter = itertools.count()
    with closing(prefetch_images((shard for _ in counter), SourceSettings(), read_count=3)) as readers:
        assert next(readers)() == CONTENT
    assert next(counter) == 4
