"""Erasing the edits of forgotten photos and owners, with the history of the table `edits`.

An edit checks its photos while it holds the edit lock, and `erase_edits` takes that lock after a `forget` is recorded.
So an edit that races with a `forget` is either erased or refused.
"""

from collections.abc import Collection, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from photogist.lake.directory import LakeDirectory
from photogist.lake.edit_log import EditRow, get_edits_version, read_edit_rows
from photogist.lake.edit_writer import lock_edits, write_edit_rows
from photogist.lake.erasure import Erasure, compute_digest, ensure_keyed_digest, read_keys, read_pending_erasure
from photogist.lake.retention import LOG_FILE
from photogist.storage.delta import find_delta_table, get_file_names
from photogist.tables import EDITS

ERASURE_APP_ID = "photogist-forget"  # Its transaction version is the last commit that erased edits.


def erase_edits(lake: LakeDirectory, digests: Collection[str]) -> None:
    """Delete each edit whose photo or owner is in `digests`, the entries of `forgotten`, and all earlier versions.

    An unfinished `forget` deletes those versions in any case, since they hold undone edits. Safe to repeat.
    """
    keys = read_keys(lake)
    if not (read_pending_erasure(lake) or any(_is_forgotten(row, keys, digests) for row in read_edit_rows(lake))):
        return
    with lock_edits(lake.uri) as directory:
        rows = [row for row in read_edit_rows(directory) if not _is_forgotten(row, keys, digests)]
        if get_edits_version(directory) is None:
            return
        table = write_edit_rows(directory, rows, ERASURE_APP_ID)
        table.create_checkpoint()
        kept_names = {*get_file_names(table), "_delta_log/_last_checkpoint"}
        other_names = directory.list_files(EDITS.name).keys() - kept_names  # With those of killed writers.
        expired_names = (name for name in other_names if _get_log_version(name) < table.version())
        directory.check_lock()
        directory.delete_files(*(f"{EDITS.name}/{name}" for name in expired_names))


def list_edit_leftovers(lake: LakeDirectory, erasure: Erasure) -> list[str]:
    """Return the files of `edits` that may hold a photo of `erasure`. Edits of other photos may have followed it."""
    keys, leftover_names = read_keys(lake), []
    with lock_edits(lake.uri) as directory:
        table = find_delta_table(directory.get_uri(EDITS.name))
        erasure_version = (table and table.transaction_version(ERASURE_APP_ID)) or 0
        for name in directory.list_files(EDITS.name):
            if name.startswith("_delta_log/"):
                is_leftover = 0 <= _get_log_version(name) < erasure_version
            else:
                is_leftover = _may_hold_photos(directory.read_file(f"{EDITS.name}/{name}"), keys, erasure)
            if is_leftover:
                leftover_names.append(f"{EDITS.name}/{name}")
    return leftover_names


def _is_forgotten(row: EditRow, keys: Sequence[str], digests: Collection[str]) -> bool:
    return any(
        (row["photo_id"] and compute_digest(key, "photo", row["photo_id"]) in digests)
        or (row["owner_digest"] and ensure_keyed_digest(key, row["owner_digest"]) in digests)
        for key in keys
    )


def _may_hold_photos(content: bytes, keys: Sequence[str], erasure: Erasure) -> bool:
    """Return whether the data file `content` has an edit that `erasure` covers, or cannot be read."""
    try:
        rows = pq.ParquetFile(pa.BufferReader(content)).read(["photo_id", "owner_digest"]).to_pylist()
    except OSError, pa.ArrowException:
        return True
    digests = erasure.recipes_by_digest
    return any(row["photo_id"] in erasure.photo_ids or _is_forgotten(row, keys, digests) for row in rows)


def _get_log_version(file_name: str) -> int:
    """Return the version of the log entry `file_name`, or -1 for any other file."""
    return int(match[1]) if (match := LOG_FILE.fullmatch(file_name)) else -1
