"""Edits of a lake in an object store."""

from concurrent.futures import ThreadPoolExecutor

from pyarrow import fs

from photogist import edit_photos, list_edits, open_lake
from photogist.lake import edit_writer
from photogist.lake.directory import LakeDirectory
from photogist.lake.edit_erasure import erase_edits, list_edit_leftovers
from photogist.lake.erasure import Erasure, commit_erasure, compute_digest, ensure_keys
from tests.lake.edited_lakes import list_pick_ids, write_lake


def test_concurrent_edits_are_all_stored_and_can_be_erased(s3, store, tmp_path, monkeypatch):
    monkeypatch.setattr(edit_writer, "LEASE_SECONDS", 8)  # A shorter lease is polled more often.
    uri, photo_ids = f"{s3}/my lake [1]", ["p00", "p01", "p02", "p10"]
    fs.copy_files(str(write_lake(tmp_path)), uri.removeprefix("s3://"), destination_filesystem=store.filesystem)
    lake, directory = open_lake(uri), LakeDirectory(uri)
    assert list_pick_ids(lake, "cat") == ["p00", "p01", "p02", "p03"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda photo_id: edit_photos(uri, "ban", photo_id), photo_ids))
    assert list_pick_ids(lake, "cat") == ["p03"] and sorted(edit.photo_id for edit in list_edits(uri)) == photo_ids

    erasure = Erasure(frozenset(["p01"]), {compute_digest(ensure_keys(directory)[0], "photo", "p01"): None})
    commit_erasure(directory, erasure)
    assert list_edit_leftovers(directory, erasure)
    erase_edits(directory, erasure.recipes_by_digest)
    assert list_edit_leftovers(directory, erasure) == [] and len(list_edits(uri)) == 3
