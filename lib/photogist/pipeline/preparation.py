"""Bringing a locked lake to a writable state: repair, migration, and the entries of `forgotten`."""

import logging
from dataclasses import replace

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from photogist.errors import PhotogistError
from photogist.lake.builds import translate_table_errors
from photogist.lake.directory import MARKER, SOURCE_CACHE, LakeDirectory
from photogist.lake.edit_erasure import erase_edits
from photogist.lake.erasure import ERASURE_FILE, KEYS_FILE, ensure_keys, get_key_id, read_keys, read_pending_erasure
from photogist.lake.integrity import LakeInspection
from photogist.lake.retention import get_checksum_name, vacuum_table
from photogist.lake.withdrawals import WithdrawalLog
from photogist.pipeline.lifecycle import Workspace
from photogist.spark.arrow import create_dataframe
from photogist.spark.reader import read_latest_table
from photogist.stages.erasure import Blocklist, ensure_keyed
from photogist.storage.delta import find_delta_table, open_delta_table
from photogist.tables import DATA_TABLES, FEATURES, FORGOTTEN, REJECTS, THUMBNAILS

logger = logging.getLogger(__name__)

KEYED_FORMAT_VERSION = 2  # The first lake format with keyed digests in `forgotten`.
ENTRY_COUNT_FILE = f"{MARKER}/forgotten-count"  # Written once `forgotten` has the current format.


def prepare_lake(workspace: Workspace, inspection: LakeInspection) -> LakeInspection:
    """Migrate and repair the lake, and return `inspection` with the migrated builds. Safe to interrupt and repeat."""
    _check_blocklist(workspace.directory)
    readable_builds = [build for build in inspection.builds if inspection.is_intact(build, REJECTS)]
    WithdrawalLog(workspace.directory).initialize(readable_builds)
    inspection = _migrate_builds(workspace, inspection)
    _repair_tables(workspace.directory, inspection)
    _migrate_forgotten(workspace)
    return inspection


def load_blocklist(workspace: Workspace, other_lake: LakeDirectory | None = None) -> Blocklist:
    """Add to `forgotten` the entries of an unfinished `forget` and those of `other_lake`, and return all entries.

    The edits of the forgotten photos are erased.
    """
    directory = workspace.directory
    if other_lake and not any(map(other_lake.file_exists, (FORGOTTEN.name, ENTRY_COUNT_FILE, ERASURE_FILE))):
        other_lake = None  # Its keys are not needed, and may not be readable.
    if other_lake:
        _check_blocklist(other_lake)
    keys = ensure_keys(directory, read_keys(other_lake) if other_lake else ())
    new_entries = [_read_pending_entries(workspace, directory)]
    if other_lake:
        new_entries.append(_read_pending_entries(workspace, other_lake))
        new_entries.append(_read_entries(workspace, other_lake, keys[0]))
    entries = _read_entries(workspace, directory, keys[0])
    for rows in new_entries:
        if rows is not None and entries is not None:
            rows = rows.join(entries, on="digest", how="anti")
        if rows is not None and not rows.isEmpty():
            workspace.staging.clear()  # Staged and cached rows were matched against the earlier entries only.
            directory.delete_directory(SOURCE_CACHE)
            workspace.writer.append_rows(FORGOTTEN, rows)
            _record_entry_count(directory)
            entries = _read_entries(workspace, directory, keys[0])
    if entries is not None:
        erase_edits(directory, set(_read_digests(directory)))
    return Blocklist(keys, entries)


def _check_blocklist(directory: LakeDirectory) -> None:
    """Raise PhotogistError if `forgotten` has lost entries or a key, since forgotten photos would then be published."""
    digests = _read_digests(directory)
    if directory.file_exists(ENTRY_COUNT_FILE) and len(digests) < int(directory.read_file(ENTRY_COUNT_FILE)):
        problem = f"{directory.get_uri(FORGOTTEN.name)} has lost entries"
    elif {digest.partition(":")[0] for digest in digests if ":" in digest} - set(map(get_key_id, read_keys(directory))):
        problem = f"{directory.get_uri(KEYS_FILE)} lacks the key of the table {FORGOTTEN.name}"
    else:
        return
    raise PhotogistError(f"{problem}, so forgotten photos would be published again. Restore it from a backup.")


def _read_digests(directory: LakeDirectory) -> list[str]:
    with translate_table_errors(directory.get_uri(FORGOTTEN.name)):
        forgotten = find_delta_table(directory.get_uri(FORGOTTEN.name))
        return pa.table(forgotten.scan(["digest"]))["digest"].to_pylist() if forgotten else []


def _record_entry_count(directory: LakeDirectory) -> None:
    directory.write_file(ENTRY_COUNT_FILE, str(len(_read_digests(directory))).encode())


def _read_entries(workspace: Workspace, directory: LakeDirectory, key: str) -> DataFrame | None:
    """Return the table `forgotten` of `directory` in the current format, with `key` applied to unkeyed digests."""
    rows = read_latest_table(workspace.spark, directory.uri, FORGOTTEN)
    if rows is None or "recipe" in rows.columns:
        return rows
    return rows.select(ensure_keyed(key, F.col("digest")).alias("digest"), F.lit(None).cast("string").alias("recipe"))


def _read_pending_entries(workspace: Workspace, directory: LakeDirectory) -> DataFrame | None:
    erasure = read_pending_erasure(directory)
    if erasure is None:
        return None
    columns = [list(erasure.recipes_by_digest), list(erasure.recipes_by_digest.values())]
    return create_dataframe(workspace.spark, pa.table(columns, schema=FORGOTTEN.schema))


def _migrate_builds(workspace: Workspace, inspection: LakeInspection) -> LakeInspection:
    """Mark builds of lake format 1 as `KEYED_FORMAT_VERSION`, since their release would not match keyed digests.

    Later formats only add tables and columns, which the next build writes.
    """
    if all(build.format_version >= KEYED_FORMAT_VERSION for build in inspection.builds):
        return inspection
    logger.info("Migrating %s from lake format 1.", workspace.directory.uri)
    names = (table.name for table in DATA_TABLES if table.name not in inspection.damaged_logs)
    tables = {name: find_delta_table(workspace.directory.get_uri(name)) for name in names}
    table_ids = {name: str(table.metadata().id) for name, table in tables.items() if table}
    builds = [replace(build, format_version=KEYED_FORMAT_VERSION, table_ids=table_ids) for build in inspection.builds]
    workspace.writer.commit_builds(builds)
    return replace(inspection, builds=builds)


def _migrate_forgotten(workspace: Workspace) -> None:
    """Key the digests of lake format 1, and delete the versions that hold the unkeyed ones."""
    directory = workspace.directory
    if find_delta_table(directory.get_uri(FORGOTTEN.name)) and not directory.file_exists(ENTRY_COUNT_FILE):
        entries = _read_entries(workspace, directory, ensure_keys(directory)[0])
        assert entries is not None
        workspace.writer.replace_table(FORGOTTEN, entries)
        workspace.writer.checkpoint_tables([FORGOTTEN])
        vacuum_table(directory, FORGOTTEN.name, (), erases_history=True)
        _record_entry_count(directory)


def _repair_tables(directory: LakeDirectory, inspection: LakeInspection) -> None:
    """Remove what is damaged, so that this run writes it again. The other data tables are overwritten anyway."""
    directory.check_lock()
    for name in inspection.damaged_logs:
        logger.warning("The log of the table %s is damaged. Recreating the table.", name)
        directory.delete_directory(name)
    for name in inspection.damaged_files.keys() & {FEATURES.name, THUMBNAILS.name}:
        file_names = [f"{name}/{file_name}" for file_name in inspection.damaged_files[name]]
        logger.warning(
            "%d files of the table %s are missing or damaged. Their rows are dropped.", len(file_names), name
        )
        directory.delete_files(*file_names, *map(get_checksum_name, file_names))
        open_delta_table(directory.get_uri(name)).repair()  # delta-spark has no command for this.
