"""The table `edits`: concurrency, retention, damage and erasure."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable

from photogist import PhotogistError, UsageError, edit_photos, edit_topics, list_edits, open_lake, undo_edits
from photogist.lake import edit_writer, editing
from photogist.lake.directory import LakeDirectory
from photogist.lake.edit_erasure import erase_edits, list_edit_leftovers
from photogist.lake.edit_log import read_edit_rows, read_edits
from photogist.lake.edit_writer import lock_edits, write_edit_rows
from photogist.lake.erasure import commit_erasure, ensure_keys
from photogist.lake.erasure_plan import ErasureTargets, resolve_targets
from photogist.lake.integrity import LakeInspection, inspect_lake
from photogist.lake.retention import vacuum_tables
from photogist.lake.withdrawals import WithdrawalLog
from photogist.tables import EDITS
from tests.lake.edited_lakes import PHOTO_IDS, write_lake
from tools.harness.fault_injection import find_files_containing


@pytest.fixture
def directory(editable_lake):
    return LakeDirectory(editable_lake.uri)


def list_edited_ids(directory):
    return [edit.photo_id for edit in read_edits(directory)]


def start_forget(directory, photo_ids=(), owners=()):
    """Record a `forget` up to its commit point, and return its `Erasure`."""
    targets = resolve_targets(directory, inspect_lake(directory), photo_ids, owners)
    # Every synthetic image has the same digest, which would make all photos exact copies.
    own_ids = {*photo_ids} | {row["photo_id"] for row in open_lake(directory.uri).rows("photos", owner=owners)}
    erasure = ErasureTargets(frozenset(own_ids), targets.owners, {}).to_erasure(ensure_keys(directory)[0])
    commit_erasure(directory, erasure)
    return erasure


def test_plain_deltalake_reads_the_declared_schema_at_reader_version_1(directory):
    (edit,) = edit_photos(directory.uri, "pin", "p01", "cat")
    table = DeltaTable(directory.get_uri("edits"))
    rows = pa.table(table.scan()).cast(EDITS.schema)
    assert table.protocol().min_reader_version == 1
    assert rows.select(["edit_id", "created_at"]).to_pylist() == [
        {"edit_id": edit.edit_id, "created_at": edit.created_at}
    ]


def test_concurrent_edits_are_all_stored_while_a_build_holds_its_lock(directory):
    directory.write_file("_photogist/README", b"")
    with directory.acquire_lock(), ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda photo_id: edit_photos(directory.uri, "pin", photo_id, "cat"), PHOTO_IDS[:8]))
    assert sorted(list_edited_ids(directory)) == PHOTO_IDS[:8]


def test_edit_reports_a_lock_that_is_never_released(directory, monkeypatch):
    monkeypatch.setattr(edit_writer, "LOCK_TIMEOUT_SECONDS", 0)
    with lock_edits(directory.uri), pytest.raises(PhotogistError, match="Another process has been writing"):
        edit_topics(directory.uri, "hide", "cat")


def test_new_edit_follows_one_from_a_clock_that_is_ahead(directory):
    edit_photos(directory.uri, "pin", "p01", "cat")
    with lock_edits(directory.uri) as locked_directory:
        rows = [row | {"created_at": datetime(2100, 1, 1, tzinfo=UTC)} for row in read_edit_rows(directory)]
        write_edit_rows(locked_directory, rows)
    edit_photos(directory.uri, "ban", "p01")
    assert [edit.action for edit in read_edits(directory)] == ["pin", "ban"]


def test_file_count_is_bounded_and_recent_versions_stay_readable(directory, monkeypatch):
    monkeypatch.setattr(edit_writer, "KEPT_VERSION_COUNT", 10)
    edit_topics(directory.uri, "hide", "cat")
    (row,) = read_edit_rows(directory)
    for index in range(32):
        write_edit_rows(directory, [row | {"edit_id": str(number)} for number in range(index + 1)])
    assert len(directory.list_files("edits")) < 40
    assert len(DeltaTable(directory.get_uri("edits")).file_uris()) == 1 and len(read_edits(directory)) == 32
    assert pa.table(DeltaTable(directory.get_uri("edits"), version=25).scan()).num_rows == 24


def test_edits_past_the_limit_are_refused(directory, monkeypatch):
    monkeypatch.setattr(editing, "MAX_EDIT_COUNT", 2)
    edit_photos(directory.uri, "ban", ["p01", "p04"])
    with pytest.raises(UsageError, match="at most 2 edits"):
        edit_photos(directory.uri, "ban", "p03")
    edit_photos(directory.uri, "ban", "p01")
    assert list_edited_ids(directory) == ["p04", "p01"]


def test_inspection_and_retention_leave_the_table_alone(directory):
    edit_photos(directory.uri, "ban", "p01")
    files, inspection = directory.list_files("edits"), inspect_lake(directory)
    vacuum_tables(directory, inspection.builds)
    assert inspection == LakeInspection(inspection.builds, {}, {}, []) and directory.list_files("edits") == files


@pytest.mark.parametrize("pattern", ["*.parquet", "_delta_log/*.json"])
def test_damaged_table_stops_readers_until_it_is_deleted(directory, pattern):
    edit_photos(directory.uri, "ban", "p00")
    for path in Path(directory.get_uri("edits")).glob(pattern):
        path.unlink()
    with pytest.raises(PhotogistError, match="delete it to discard all edits"):
        open_lake(directory.uri).picks("cat")
    shutil.rmtree(directory.get_uri("edits"))
    assert open_lake(directory.uri).picks("cat")[0]["photo_id"] == "p00"


def test_withdrawn_photo_is_neither_listed_nor_accepted(editable_lake, directory):
    edit_photos(editable_lake, "ban", "p01")
    WithdrawalLog(directory).record(editable_lake.build, {"p01": "private"})
    with pytest.raises(UsageError, match="No photo has the id or path 'p01'"):
        edit_photos(editable_lake, "pin", "p01", "cat")
    assert list_edited_ids(directory) == ["p01"]
    assert [edit.photo_id for edit in [*list_edits(editable_lake), *undo_edits(editable_lake)]] == [None, None]


@pytest.mark.parametrize("has_key", [False, True])
def test_erasure_leaves_no_file_with_the_photos(directory, has_key):
    if has_key:
        ensure_keys(directory)
    edit_photos(directory.uri, "pin", ["p01", "p03", "p04"], "cat")
    edit_photos(directory.uri, "ban", "p19")
    undo_edits(directory.uri)
    directory.write_file("edits/part-0.parquet.tmp", b"p19")  # As a killed writer leaves it.
    erasure = start_forget(directory, ["p03", "p19"], ["zz-owner"])
    assert len(list_edit_leftovers(directory, erasure)) == 4

    erase_edits(directory, erasure.recipes_by_digest)
    assert find_files_containing(Path(directory.get_uri("edits")), b"p01", b"p03", b"p19") == [[], [], []]
    edit_photos(directory.uri, "ban", "p05")
    assert list_edit_leftovers(directory, erasure) == [] and list_edited_ids(directory) == ["p04", "p05"]


@pytest.mark.parametrize("arguments", [{"photo_ids": ["p01"]}, {"owners": ["zz-owner"]}])
def test_erasure_finds_the_edit_of_a_photo_that_no_kept_build_holds(directory, tmp_path, arguments):
    edit_photos(directory.uri, "ban", ["p01", "p04"])
    later_path = write_lake(tmp_path / "later", absent_ids=["p01", "p11"])
    shutil.copytree(directory.get_uri("edits"), later_path / "edits")
    directory = LakeDirectory(later_path)
    erase_edits(directory, start_forget(directory, **arguments).recipes_by_digest)
    assert list_edited_ids(directory) == ["p04"]


@pytest.mark.parametrize(("photo_id", "expected_listed_ids"), [("p02", ["p06", "p09"]), ("p06", ["p02"])])
def test_erasure_keeps_the_bans_of_the_other_near_duplicates(directory, photo_id, expected_listed_ids):
    edit_photos(directory.uri, "ban", "p02")
    erase_edits(directory, start_forget(directory, [photo_id]).recipes_by_digest)
    assert set(list_edited_ids(directory)) == {"p02", "p06", "p09"} - {photo_id}
    assert sorted(edit.photo_id for edit in list_edits(directory.uri) if edit.value is None) == expected_listed_ids


def test_log_entry_from_before_the_erasure_is_a_leftover(directory):
    edit_photos(directory.uri, "ban", "p01")
    log_name = f"edits/_delta_log/{0:020}.json"
    content, erasure = directory.read_file(log_name), start_forget(directory, ["p01"])
    erase_edits(directory, erasure.recipes_by_digest)
    directory.write_file(log_name, content)
    assert list_edit_leftovers(directory, erasure) == [log_name]


def test_edit_is_refused_if_a_forget_erases_between_its_validation_and_its_commit(directory, monkeypatch):
    def forget_then_lock(lake_uri):
        erase_edits(directory, start_forget(directory, ["p01"]).recipes_by_digest)
        return lock_edits(lake_uri)

    monkeypatch.setattr(editing, "lock_edits", forget_then_lock)
    with pytest.raises(UsageError, match="No photo has"):
        edit_photos(directory.uri, "pin", "p01", "cat")
    assert not directory.file_exists("edits")
