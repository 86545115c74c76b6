import os
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from photogist.local import extraction, feature_cache
from photogist.local.feature_cache import FILE_NAME, FeatureCache
from tests.local.albums import draw_image, summarize_album

VALUES = {bytes([index]) * 16: bytes([index]) * 1000 for index in range(100)}
# The values exceed SQLite's page cache, so that the database file is modified before the commit.
KILLED_WRITER_SCRIPT = """
import os, pathlib, sys
from photogist.local import feature_cache

feature_cache._record_accesses = lambda *arguments: os._exit(9)
feature_cache.FeatureCache(pathlib.Path(sys.argv[1])).write_values({bytes([i]) * 16: bytes(40_000) for i in range(200)})
"""


def test_cache_files_are_private(cache_directory):
    FeatureCache(cache_directory).write_values(VALUES)
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (cache_directory, cache_directory / FILE_NAME)]
    assert modes == [0o700, 0o600]


def test_cache_evicts_least_recently_used_entries(tmp_path):
    cache, keys = FeatureCache(tmp_path, max_bytes=500_000), [bytes([index]) for index in range(60)]
    for key in keys:
        cache.write_values({key: bytes(20_000)})
        cache.read_values(keys[:1])
    stored_keys = sorted(cache.read_values(keys))
    assert stored_keys == [keys[0], *keys[1 - len(stored_keys) :]]
    assert 400_000 < (tmp_path / FILE_NAME).stat().st_size < 550_000


def test_corrupt_cache_returns_no_wrong_value(tmp_path):
    FeatureCache(tmp_path).write_values(VALUES)
    content, rng = np.fromfile(tmp_path / FILE_NAME, np.uint8), np.random.default_rng(0)
    for _ in range(30):
        np.where(rng.random(len(content)) < 0.0005, ~content, content).tofile(tmp_path / FILE_NAME)
        values = FeatureCache(tmp_path).read_values(list(VALUES))
        assert values.items() < VALUES.items()


def test_file_that_is_not_a_database_is_replaced(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(b"not a database" * 100)
    cache = FeatureCache(tmp_path)
    assert cache.read_values(list(VALUES)) == {}
    cache.write_values(VALUES)
    assert cache.read_values(list(VALUES)) == VALUES


def test_killed_writer_leaves_earlier_entries(tmp_path):
    FeatureCache(tmp_path).write_values(VALUES)
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER_SCRIPT, tmp_path]).returncode == 9
    assert FeatureCache(tmp_path).read_values(list(VALUES)) == VALUES


def test_concurrent_writers_lose_no_entry(tmp_path):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda key: FeatureCache(tmp_path).write_values({key: VALUES[key]}), VALUES))
    assert FeatureCache(tmp_path).read_values(list(VALUES)) == VALUES


def test_locked_cache_is_skipped_and_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(feature_cache, "LOCK_TIMEOUT_SECONDS", 0)
    FeatureCache(tmp_path).write_values(VALUES)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        assert FeatureCache(tmp_path).read_values(list(VALUES)) == {}
    assert FeatureCache(tmp_path).read_values(list(VALUES)) == VALUES


def test_summarize_works_if_cache_directory_cannot_be_created(album_directory, cache_directory):
    cache_directory.write_text("a file")
    assert len(summarize_album(album_directory).picks) == 2


def test_rerun_decodes_nothing_and_gives_the_same_summary(album_directory, extracted_ids):
    assert summarize_album(album_directory) == summarize_album(album_directory)
    assert list(map(len, extracted_ids)) == [4, 0]


def test_disabled_cache_is_not_written(album_directory, cache_directory):
    summarize_album(album_directory, use_cache=False)
    assert not cache_directory.exists()


@pytest.mark.parametrize("options", [{"use_cache": False}, {"overrides": {"features.thumbnail_px": 256}}])
def test_cache_is_not_read_if_disabled_or_for_another_extractor(album_directory, extracted_ids, options):
    summarize_album(album_directory)
    summarize_album(album_directory, **options)
    assert list(map(len, extracted_ids)) == [4, 4]


def test_edit_that_keeps_size_and_modification_time_is_seen(album_directory, extracted_ids):
    draw_image(8).save(path := album_directory / "edited.bmp")
    summarize_album(album_directory)
    status = path.stat()
    draw_image(9).save(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    summarize_album(album_directory)
    assert (path.stat().st_size, extracted_ids[1]) == (status.st_size, ["edited.bmp"])


def test_file_changed_within_one_timestamp_tick_is_not_cached(album_directory, extracted_ids, monkeypatch):
    monkeypatch.setattr(extraction, "FINE_TICK_NS", 10**12)
    summarize_album(album_directory)
    summarize_album(album_directory)
    assert list(map(len, extracted_ids)) == [4, 4]


def test_new_visibility_flag_withholds_cached_photo(album_directory, cache_directory):
    summarize_album(album_directory, 4)
    (album_directory / "p0.jpg.json").write_text('{"private": true}')
    assert {pick.photo_id for pick in summarize_album(album_directory, 4).picks} == {"p1.jpg", "p2.jpg", "p3.jpg"}
