"""The source cache, with the steps of ingestion run in this process. `read_photo_rows` is the oracle."""

import os
import pickle
from compression import zstd

import pyarrow as pa
import pytest
from deltalake import write_deltalake
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from photogist.lake.erasure import FORGOTTEN_REASON, compute_digest
from photogist.sources import open_source, tasks
from photogist.sources.cache.entries import RowCache, evict_photos, list_entries
from photogist.sources.cache.redaction import RedactionPolicy
from photogist.sources.cache.shuffle import RESOLVED_SCHEMA, SPLIT_SCHEMA, IngestSteps
from photogist.storage import filesystem
from tests.images.samples import create_xmp
from tests.sources.corpora import (
    JPEG,
    create_parquet,
    create_settings,
    create_tar,
    create_workbook,
    create_yfcc_line,
    read_source,
    write_file,
    write_files,
)

KEY = "secret"
DOWNLOAD = {"key": "0", "url": "u", "status": "success", "original_width": 4, "original_height": 3}
SOURCES = {
    "csv": {"a.csv": 'id,tags\n1,"a\nb"\n2,c\n3,d\n', "b.csv": "id,tags\n4,e\n"},
    "jsonl": {"a.jsonl": '{"id": 1, "tags": "a"}\n{"id": 2}\n'},
    "parquet": {"a.parquet": create_parquet({"id": [1], "path": ["../a.jpg"]}), "../a.jpg": JPEG},
    "xlsx": {"a.xlsx": create_workbook({"Photos": [["id", "tags"], [1, "a"]]})},
    "webdataset": {"000.tar": create_tar({"a.jpg": JPEG, "a.json": {"tags": "a"}}), "notes.csv": "a,b\n"},
    "img2dataset": {"000.tar": create_tar({"0.jpg": JPEG, "0.json": DOWNLOAD})},
    "yfcc100m": {"yfcc100m_dataset": create_yfcc_line("1", "a") + create_yfcc_line("2", "b")},
    "folder": {"a.jpg": JPEG, "a.xmp": create_xmp(["boat"]), "b/c.jpg": JPEG, "b/metadata.json": {}, "notes": "x"},
}


class CachedReader:
    """Runs the passes of `ingest_source` with sorts in place of shuffles, and records the source files it opens."""

    def __init__(self, directory):
        self.directory, self.opened_names, self.pass_count, self.last_rows = directory, [], 0, []

    def read(self, path, forgotten=(), **options):
        """Return the rows as (id, reason, detail, location, tags) tuples, in order."""
        self.opened_names.clear()
        source = open_source(str(path), create_settings(**options), str(self.directory))
        digests = {compute_digest(KEY, kind, name) for kind, name in forgotten}
        cache = RowCache.open(str(self.directory), RedactionPolicy([KEY], digests, compute_digest, FORGOTTEN_REASON))
        steps, splits = IngestSteps(cache, source.settings), list(source.iter_splits())
        source.plan_cache.save()
        cache.delete_other_entries(splits)
        split_rows = pa.table([list(range(len(splits))), list(map(pickle.dumps, splits))], schema=SPLIT_SCHEMA)
        for self.pass_count in (1, 2):
            keyed_rows = pa.Table.from_batches(steps.read_keyed(split_rows.to_batches())).sort_by("key")
            rows = pa.Table.from_batches(steps.resolve_keyed(keyed_rows.to_batches()), RESOLVED_SCHEMA)
            reports = rows.filter(rows["report"].is_valid()).sort_by("split_index")
            person_digests = {digest for each in reports["person_digests"].to_pylist() for digest in each or ()}
            if not list(steps.write_entries(person_digests, reports.to_batches())):
                self.last_rows = [row for row in rows.to_pylist() if row["report"] is None]
                return summarize_rows(self.last_rows)
        pytest.fail("The second pass had stale rows.")

    def get_content(self):
        return b"".join(zstd.decompress(path.read_bytes()) for path in self.directory.iterdir())


def summarize_rows(rows):
    columns = ("photo_id", "reason", "detail", "location")
    return sorted(
        ((*(row[name] or "" for name in columns), None if row["reason"] else row["tags"]) for row in rows), key=repr
    )


def get_statuses(rows):
    return {photo_id: reason or "kept" for photo_id, reason, *_ in rows}


@pytest.fixture
def reader(tmp_path, monkeypatch):
    """A reader to which no file is too recent to cache."""
    reader, open_file = CachedReader(tmp_path / "cache"), filesystem.open_file

    def record_open(location, *arguments):
        if not location.startswith(str(reader.directory)):
            reader.opened_names.append(filesystem.get_base_name(location))
        return open_file(location, *arguments)

    monkeypatch.setattr(filesystem, "open_file", record_open)
    monkeypatch.setattr(tasks, "_is_recent", lambda status: False)
    return reader


@pytest.mark.parametrize("split_bytes", [10, 100_000])
@pytest.mark.parametrize("source_format", [*SOURCES, "delta"])
def test_unchanged_source_is_not_opened(reader, tmp_path, source_format, split_bytes):
    (directory := tmp_path / "source").mkdir()
    if source_format == "delta":
        write_deltalake(directory, pa.table({"id": ["1", "2"], "tags": ["a", "b"]}))
    write_files(directory, SOURCES.get(source_format, {}))
    expected = summarize_rows(read_source(directory, split_bytes=split_bytes))
    assert reader.read(directory, split_bytes=split_bytes) == expected
    assert reader.opened_names
    assert reader.read(directory, split_bytes=split_bytes, accept_losses=True) == expected
    assert reader.opened_names == []


def test_only_the_changed_shots_of_a_directory_are_opened(reader, tmp_path):
    directory = write_files(tmp_path / "source", {f"{index:02}.jpg": JPEG for index in range(60)})
    reader.read(directory, split_bytes=10_000)
    write_files(directory, {"00a.jpg": JPEG, "40.xmp": create_xmp(["Private"])})
    assert get_statuses(reader.read(directory, split_bytes=10_000))["40.jpg"] == "private"
    assert {"00a.jpg", "40.jpg", "40.xmp"} <= set(reader.opened_names)
    assert len(reader.opened_names) <= 10  # The new file can move one boundary.


def test_rewritten_file_of_equal_size_and_time_is_read_again(reader, tmp_path):
    path = write_file(tmp_path / "a.csv", "id,tags,private\n1,secret-tag,0\n")
    old_status = path.stat()
    reader.read(path)
    while path.stat().st_ctime_ns == old_status.st_ctime_ns:
        write_file(path, "id,tags,private\n1,secret-tag,1\n")
        os.utime(path, ns=(old_status.st_atime_ns, old_status.st_mtime_ns))
    assert get_statuses(reader.read(path)) == {"1": "private"}
    assert b"secret-tag" not in reader.get_content()


@pytest.mark.parametrize("source_format", ["csv", "yfcc100m"])
def test_rows_that_were_cached_without_an_attribute_are_parsed_again(reader, tmp_path, source_format):
    files = {"a.csv": 'id,title\n1,"""Title"\n'} if source_format == "csv" else SOURCES[source_format]
    directory = write_files(tmp_path / "source", files)
    reader.read(directory)
    for opens_files in (True, False):
        reader.read(directory, attributes=["title"])
        assert {row["attributes"] for row in reader.last_rows} == {r'{"title":"\"Title"}'}
        assert bool(reader.opened_names) == opens_files
    reader.read(directory)
    assert b'"Title' not in reader.get_content()


def test_attributes_of_withheld_and_forgotten_photos_are_neither_returned_nor_cached(reader, tmp_path):
    path = write_file(
        tmp_path / "a.csv", "id,title,private\n1,public-title,0\n2,secret-2,1\n3,secret-3,0\n4,secret-4,0\n"
    )
    flags = write_file(tmp_path / "b.csv", "id,title,private\n3,,1\n5,secret-5,0\n")
    reader.read(path, forgotten=[("photo", "4")], attributes=["title"], join=str(flags))
    assert {row["attributes"] for row in reader.last_rows} == {None, '{"title":"public-title"}'}
    assert b"public-title" in reader.get_content() and b"secret-" not in reader.get_content()


def test_file_written_within_a_clock_tick_has_no_cache_key():
    def compute_key(age_seconds):
        modified_ns = (tasks.time.time_ns() // 10**9 - age_seconds) * 10**9
        return tasks.Task(list, {"a": filesystem.FileStatus(False, 1, modified_ns)}).compute_key("")

    assert compute_key(0) is None
    assert compute_key(3)


def test_joined_flag_removes_values_from_an_unchanged_entry(reader, tmp_path):
    path = write_file(tmp_path / "a.csv", "id,tags,owner\n1,secret-tag,secret-owner\n2,public-tag,\n")
    join = write_file(tmp_path / "b.csv", "id,private\n1,no\n")
    reader.read(path, join=str(join))
    assert b"secret-tag" in reader.get_content()
    write_file(join, "id,private\n1,yes\n")
    assert get_statuses(reader.read(path, join=str(join))) == {"1": "private", "2": "kept"}
    assert set(reader.opened_names) == {"b.csv"}
    assert b"secret" not in reader.get_content()
    assert b"public-tag" in reader.get_content()
    write_file(join, "id,private\n1,false\n")
    assert reader.read(path, join=str(join))[0][-1] == ["secret-tag"]
    assert reader.pass_count == 2


@pytest.mark.parametrize("forgotten", [("photo", "secret-id"), ("owner", "secret-owner")])
def test_forgotten_photo_is_not_stored(reader, tmp_path, forgotten):
    path = write_file(tmp_path / "a.csv", "id,tags,owner\nsecret-id,secret-tag,secret-owner\n2,public-tag,\n")
    join = str(write_file(tmp_path / "b.csv", "id,tags\nsecret-id,secret-joined\n"))
    reader.read(path, join=join)
    for _ in range(2):
        assert get_statuses(reader.read(path, [forgotten], join=join)) == {"": "forgotten", "2": "kept"}
        assert b"secret" not in reader.get_content()
    assert reader.opened_names == []


def test_evict_photos_keeps_other_segments(reader, tmp_path):
    directory = write_files(tmp_path / "source", {"secret.jpg": JPEG, "b.jpg": JPEG})
    reader.read(directory)
    evict_photos(*list_entries(str(reader.directory)), ["secret.jpg"])
    assert b"secret" not in reader.get_content()
    assert b"b.jpg" in reader.get_content()


def test_names_and_unpublished_coordinates_are_not_stored(reader, tmp_path):
    position = 'exif:GPSLatitude="33,30.0S" exif:GPSLongitude="70,30.0W"'
    sidecars = {"a.xmp": create_xmp(["People|Pat Example", "boat"], position), "b.xmp": create_xmp(["Pat Example"])}
    reader.read(write_files(tmp_path / "source", {"a.jpg": JPEG, "b.jpg": JPEG} | sidecars))
    assert b"location_key" in reader.get_content()
    assert b"Pat" not in reader.get_content()
    assert b"latitude" not in reader.get_content()


def test_unreadable_result_is_not_stored(reader, tmp_path, monkeypatch):
    directory = write_files(tmp_path / "source", {"a.jpg": JPEG, "a.xmp": create_xmp(["boat"])})
    open_file = filesystem.open_file

    def deny_sidecar(location, *arguments):
        if location.endswith(".xmp"):
            raise PermissionError(13, "Permission denied")
        return open_file(location, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(filesystem, "open_file", deny_sidecar)
        assert get_statuses(reader.read(directory)) == {"a.jpg": "unreadable"}
    assert get_statuses(reader.read(directory)) == {"a.jpg": "kept"}


def test_images_of_an_unchanged_table_are_looked_up_again(reader, tmp_path):
    path = write_file(tmp_path / "a.csv", "id,path\n1,a.jpg\n")
    assert get_statuses(reader.read(path)) == {"1": "missing"}
    write_file(tmp_path / "a.jpg", JPEG)
    assert (get_statuses(reader.read(path)), reader.opened_names) == ({"1": "kept"}, [])


def test_entries_of_removed_files_are_deleted(reader, tmp_path):
    directory = write_files(tmp_path / "source", {"a.csv": "id\nfirst\n", "b.csv": "id\nsecond\n"})
    reader.read(directory)
    (directory / "b.csv").unlink()
    reader.read(directory)
    assert b"second" not in reader.get_content()


def test_damaged_cache_is_replaced(reader, tmp_path):
    path = write_file(tmp_path / "a.csv", "id,tags\n1,boat\n")
    expected = reader.read(path)
    for cache_path in reader.directory.iterdir():
        cache_path.write_bytes(cache_path.read_bytes().replace(b"boat", b"goat")[:-1] + b"?")
    assert reader.read(path) == expected
    assert (reader.read(path), reader.opened_names) == (expected, [])


TABLES = st.lists(st.tuples(st.sampled_from("123"), st.sampled_from(["", "CC0", "by-nc"]), st.booleans()), max_size=3)


@settings(max_examples=15, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.sampled_from(["source/a.csv", "source/b.csv", "join.csv"]), TABLES), max_size=6),
    st.booleans(),
)
def test_cached_rows_equal_uncached_rows_after_any_changes(reader, tmp_path_factory, changes, filters_licenses):
    directory, header = tmp_path_factory.mktemp("model"), "id,license,private,tags\n0,CC0,0,\n"
    options = {"join": str(directory / "join.csv"), "allow_unmatched_flags": True}
    options |= {"licenses": ["CC0"]} if filters_licenses else {}
    write_files(directory, {"source/a.csv": header, "join.csv": header})
    for index, (name, rows) in enumerate(changes):
        lines = (
            f"{photo_id},{license},{int(is_private)},tag-of-{photo_id}\n" for photo_id, license, is_private in rows
        )
        write_file(directory / name, header + "".join(lines) + "\n" * 100 * index)  # Each version has another size.
        actual = reader.read(directory / "source", **options)
        assert actual == summarize_rows(read_source(directory / "source", **options))
        kept_ids = {photo_id for photo_id, reason, *_ in actual if not reason}
        assert all(f"tag-of-{photo_id}".encode() not in reader.get_content() for photo_id in set("123") - kept_ids)
