"""Writing the table `edits` with deltalake, under a lock of its own, so that an edit never waits for a build.

Each commit replaces all rows. The table then has one data file, however many commits made it.
"""

import io
import random
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import msgspec
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq
from deltalake import CommitProperties, DeltaTable, PostCommitHookProperties, Transaction
from deltalake.exceptions import DeltaError
from deltalake.transaction import AddAction

from photogist.errors import PhotogistError
from photogist.lake.directory import MARKER, LakeDirectory
from photogist.lake.edit_log import EditRow, get_edits_version
from photogist.lake.lock import BusyError
from photogist.lake.retention import vacuum_table
from photogist.storage.delta import create_delta_table, open_delta_table
from photogist.storage.object_store import explain_store_error
from photogist.tables import EDITS

LOCK_DIRECTORY = f"{MARKER}/edits"
LOCK_TIMEOUT_SECONDS = 120.0
LEASE_SECONDS = 20.0  # In an object store, edits wait this long after a writer was killed.
# Every this many commits, the versions before the last this many are deleted. A plain reader may be scanning those.
KEPT_VERSION_COUNT = 50
TABLE_PROPERTIES = {
    "delta.checkpointInterval": "10",
    "delta.dataSkippingNumIndexedCols": "0",  # For other writers, such as OPTIMIZE.
    "delta.deletedFileRetentionDuration": "interval 1 hours",  # A checkpoint lists the files removed in this period.
}


@contextmanager
def lock_edits(lake_uri: str) -> Iterator[LakeDirectory]:
    """Exclude other writers of `edits`, and yield the directory that holds the lock. Waits `LOCK_TIMEOUT_SECONDS`."""
    directory, deadline = LakeDirectory(lake_uri, LEASE_SECONDS), time.monotonic() + LOCK_TIMEOUT_SECONDS
    with ExitStack() as stack:
        while True:
            try:
                stack.enter_context(directory.hold_lock(LOCK_DIRECTORY))
                break
            except BusyError:
                if time.monotonic() > deadline:
                    raise PhotogistError(
                        f"Another process has been writing {directory.get_uri(EDITS.name)} for "
                        f"{LOCK_TIMEOUT_SECONDS:.0f} s. Try again when it has finished."
                    ) from None
                time.sleep(random.uniform(0.01, 0.05))
        yield directory


def write_edit_rows(directory: LakeDirectory, rows: Sequence[EditRow], app_id: str | None = None) -> DeltaTable:
    """Replace all rows of `edits` in one commit, and return the new version. `directory` is from `lock_edits`.

    With `app_id`, the table's `transaction_version(app_id)` becomes the version of this commit.
    """
    uri = directory.get_uri(EDITS.name)
    try:
        if get_edits_version(directory) is None:
            create_delta_table(uri, EDITS.schema, TABLE_PROPERTIES)
        table = open_delta_table(uri)
        version = table.version()
        if version >= KEPT_VERSION_COUNT and version % KEPT_VERSION_COUNT == 0:
            vacuum_table(directory, EDITS.name, range(version - KEPT_VERSION_COUNT, version), erases_history=False)
        add_action = _write_data_file(directory, rows)
        directory.check_lock()
        table.create_write_transaction(
            [add_action],
            "overwrite",
            table.schema(),
            commit_properties=CommitProperties(app_transactions=[Transaction(app_id, version + 1)] if app_id else None),
            post_commithook_properties=PostCommitHookProperties(cleanup_expired_logs=False),
        )
        table.update_incremental()
    except (DeltaError, OSError) as error:
        cause = explain_store_error(uri, error) or str(error).partition("\n")[0]
        raise PhotogistError(f"Cannot write {uri}: {cause}.") from error
    return table


def _write_data_file(directory: LakeDirectory, rows: Sequence[EditRow]) -> AddAction:
    """Write `rows` to a new Parquet file. `write_deltalake` panics if the path of the lake has a bracket."""
    name, buffer = f"part-{uuid.uuid4()}.zstd.parquet", io.BytesIO()
    pq.write_table(_convert_to_arrow(rows), buffer, compression="zstd")
    directory.write_file(f"{EDITS.name}/{name}", content := buffer.getvalue())
    statistics = f'{{"numRecords":{len(rows)}}}'  # Column statistics would copy photo ids to the log.
    return AddAction(name, len(content), {}, time.time_ns() // 10**6, data_change=True, stats=statistics)


def _convert_to_arrow(rows: Sequence[EditRow]) -> pa.Table:
    """Convert through JSON, because `from_pylist` imports pandas, which takes longer than an edit."""
    if not rows:
        return pa.Table.from_batches([], EDITS.schema)
    lines = pa.BufferReader(msgspec.json.Encoder().encode_lines(rows))
    return pa.json.read_json(lines, parse_options=pa.json.ParseOptions(explicit_schema=EDITS.schema))
