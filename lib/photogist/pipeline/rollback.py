"""`photogist.rollback`."""

import logging
import time
from dataclasses import replace
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from photogist.errors import PhotogistError, UsageError
from photogist.lake.builds import FORMAT_VERSION, Build, find_previous_build
from photogist.lake.directory import LakeDirectory
from photogist.lake.edit_log import read_edits
from photogist.lake.erasure import ensure_keys, read_pending_erasure
from photogist.lake.integrity import LakeInspection, get_stored_checksums
from photogist.lake.reader import Lake, open_lake
from photogist.pipeline.commit import commit_build
from photogist.pipeline.lifecycle import Workspace, execute_command, lock_lake
from photogist.pipeline.preparation import load_blocklist, prepare_lake
from photogist.pipeline.republish import has_withdrawn_photos, read_build_settings, recompute_build
from photogist.pipeline.reuse import EDITS_CHECKSUM, compute_edits_checksum
from photogist.pipeline.validation import compute_net_loss
from photogist.pipeline.withdrawal import read_previous_table
from photogist.settings import Settings
from photogist.spark.conf import is_small_build, tune_for_row_count
from photogist.spark.progress import report_progress
from photogist.spark.reader import read_build_table, read_latest_table
from photogist.stages.erasure import ensure_keyed
from photogist.tables import DATA_TABLES, FEATURES, PHOTOS, REJECTS, THUMBNAILS

logger = logging.getLogger(__name__)


def rollback(
    spark: SparkSession | None, lake: str | Path, build_id: str | None = None, *, settings: Settings | None = None
) -> Build:
    """Restore every table to the kept build `build_id`, by default the previous one, and publish that as a new build.

    Photos that were withdrawn since that build stay out, and the next-best photos replace them. The current edits
    apply.
    """
    settings = settings or Settings()
    directory = LakeDirectory(open_lake(lake, build_id).uri)
    with lock_lake(directory) as inspection:
        target = _choose_target(directory, build_id, inspection)
        row_count = target.counts["read"]

        def restore_target(workspace: Workspace) -> Build:
            with tune_for_row_count(workspace.spark, row_count, settings.spark):
                return _publish_target(workspace, target, prepare_lake(workspace, inspection), settings)

        return execute_command("rollback", spark, directory, settings.spark, row_count, restore_target)


def _choose_target(directory: LakeDirectory, build_id: str | None, inspection: LakeInspection) -> Build:
    if read_pending_erasure(directory):
        raise UsageError("A `forget` has not finished, and earlier builds hold what it removes. Run it again.")
    current_id = inspection.builds[-1].restores or inspection.builds[-1].build_id
    target = (
        open_lake(directory.uri, build_id).build if build_id else find_previous_build(inspection.builds, current_id)
    )
    if target is None:
        raise UsageError(f"{directory.uri} keeps no build from before {current_id}.")
    if table_names := inspection.damaged_tables.get(target.build_id):
        raise PhotogistError(
            f"The build {target.build_id} has missing or damaged files in {', '.join(sorted(table_names))}. "
            "Nothing was changed. Name another build, or run a new one."
        )
    return target


def _publish_target(workspace: Workspace, target: Build, inspection: LakeInspection, settings: Settings) -> Build:
    logger.info("Restoring %s", target.build_id)
    edits_checksum = compute_edits_checksum(read_edits(workspace.directory))
    has_other_edits = (target.checksums or {}).get(EDITS_CHECKSUM, 0) != edits_checksum
    if has_other_edits or has_withdrawn_photos(workspace.directory, target, inspection):
        build_settings = read_build_settings(target, settings)
        draft = recompute_build(workspace, "rollback", target, inspection, load_blocklist(workspace), build_settings)
    else:
        draft = _restore_build(workspace, target, inspection, settings)
    photos = read_latest_table(workspace.spark, workspace.directory.uri, PHOTOS)
    assert photos is not None
    restored_count = photos.join(read_previous_table(workspace, inspection, PHOTOS), on="photo_id", how="anti").count()
    net_loss = min(compute_net_loss(draft.counts["kept"], 0, inspection.builds), 0)
    draft = replace(
        draft,
        kind="rollback",
        restores=target.restores or target.build_id,
        counts=draft.counts | {"restored": restored_count, "net_lost": net_loss},
    )
    return commit_build(workspace, draft, inspection, max_build_count=len(inspection.builds) + 1)


def _restore_build(workspace: Workspace, target: Build, inspection: LakeInspection, settings: Settings) -> Build:
    """Make every data table equal to its version in `target`, and return a draft of the build."""
    started_at, checksums = time.monotonic(), target.checksums or {}
    workspace.staging.clear()  # Both were computed from tables that are about to change.
    workspace.pending.clear()
    with report_progress(workspace.spark, "rollback"):
        # RESTORE copies no data, but it runs a dozen jobs per table, and would bring back an earlier format's schema.
        if target.format_version == FORMAT_VERSION and not is_small_build(target.counts["read"], settings.spark):
            workspace.writer.restore_tables(DATA_TABLES, target)
        else:
            workspace.writer.restore_tables((FEATURES, THUMBNAILS), target)
            checksums = checksums | _copy_tables(workspace, Lake(workspace.directory.uri, target), inspection)
    return replace(
        target,
        format_version=FORMAT_VERSION,
        counts=target.counts | {"decoded": 0, "summarized": 0, "refitted": 0, "withdrawn": 0},
        seconds={"rollback": round(time.monotonic() - started_at, 2)},
        checksums=checksums,
    )


def _copy_tables(workspace: Workspace, lake: Lake, inspection: LakeInspection) -> dict[str, int]:
    """Overwrite all but the feature tables with their rows in `lake`, and return their checksums."""
    tables = (table for table in DATA_TABLES if table not in (FEATURES, THUMBNAILS))
    outputs = {table: read_build_table(workspace.spark, lake, table) for table in tables}
    owner_digests = ensure_keyed(ensure_keys(workspace.directory)[0], F.col("owner_digest"))
    outputs[REJECTS] = outputs[REJECTS].withColumn("owner_digest", owner_digests)
    return workspace.writer.overwrite_tables(outputs, get_stored_checksums(workspace.directory, inspection))
