"""The last step of every command that changes a lake: the commit to `builds`, followed by retention."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import msgspec
from pyspark.sql import functions as F

from photogist.lake.builds import Build
from photogist.lake.directory import SOURCE_CACHE
from photogist.lake.erasure import ERASURE_FILE, compute_digest, read_pending_erasure
from photogist.lake.integrity import LakeInspection
from photogist.lake.retention import vacuum_tables
from photogist.lake.verification import verify_erasure
from photogist.lake.withdrawals import WithdrawalLog
from photogist.pipeline.lifecycle import Workspace
from photogist.pipeline.registration import finish_registration, prepare_registration
from photogist.stages.erasure import Blocklist
from photogist.storage.delta import open_delta_table
from photogist.tables import DATA_TABLES


def commit_build(workspace: Workspace, draft: Build, inspection: LakeInspection, max_build_count: int) -> Build:
    """Publish the latest version of each table as `draft` with a new id, and keep the last `max_build_count` builds.

    Damaged builds expire. If a `forget` is unfinished, even one that was killed, all earlier builds expire.
    A failure to register `workspace.views` is raised last, so that it never delays a withdrawal or an erasure.
    """
    directory, erasure = workspace.directory, read_pending_erasure(workspace.directory)
    if erasure:
        directory.delete_directory(SOURCE_CACHE)
        workspace.writer.checkpoint_tables(DATA_TABLES)
    tables = {table.name: open_delta_table(directory.get_uri(table.name)) for table in DATA_TABLES}
    build = replace(
        draft,
        build_id=_create_build_id(inspection.builds),
        versions={name: table.version() for name, table in tables.items()},
        table_ids={name: str(table.metadata().id) for name, table in tables.items()},
    )
    kept_builds = [build] if erasure else [*inspection.intact_builds, build][-max_build_count:]
    if workspace.views and inspection.builds:  # The views read `builds`, which the first commit creates.
        prepare_registration(workspace.views, directory, kept_builds[-2:])
    workspace.writer.commit_builds(kept_builds)
    vacuum_tables(directory, kept_builds, erases_history=erasure is not None)
    WithdrawalLog(directory).prune(kept_builds[0])
    if erasure:
        verify_erasure(directory, erasure)
        directory.delete_files(ERASURE_FILE)
    if workspace.views:
        finish_registration(workspace.views, directory, build)
    return build


def redact_settings(settings_json: str, blocklist: Blocklist) -> str:
    """Remove forgotten photos from `selection.pin` and `selection.ban`, which a settings file may still list."""
    settings = msgspec.json.decode(settings_json)
    selection = settings["selection"]
    photo_ids = (*selection["pin"], *selection["ban"])
    ids_by_digest = {
        compute_digest(key, "photo", photo_id): photo_id for key in blocklist.keys for photo_id in photo_ids
    }
    if ids_by_digest and blocklist.entries is not None:
        matches = blocklist.entries.where(F.col("digest").isin(*ids_by_digest)).collect()
        forgotten_ids = {ids_by_digest[row.digest] for row in matches}
        for name in ("pin", "ban"):
            selection[name] = [photo_id for photo_id in selection[name] if photo_id not in forgotten_ids]
    return msgspec.json.encode(settings).decode()


def _create_build_id(previous_builds: Sequence[Build]) -> str:
    """Return the current UTC time, or an id after the last build's if that driver's clock was ahead."""
    build_id = datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%f")[:-3] + "Z"
    if previous_builds and build_id <= previous_builds[-1].build_id:
        return f"{previous_builds[-1].build_id}+"
    return build_id
