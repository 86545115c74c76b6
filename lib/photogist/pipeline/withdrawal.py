"""Recording which stored photos a build has read with a visibility flag, and comparing its rows with the last build."""

from collections.abc import Collection
from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from photogist.lake.erasure import FORGOTTEN_REASON
from photogist.lake.integrity import LakeInspection
from photogist.lake.reader import Lake
from photogist.lake.withdrawals import WITHDRAWAL_REASONS, WithdrawalLog
from photogist.pipeline.feature_tables import read_feature_table
from photogist.pipeline.lifecycle import Workspace
from photogist.spark.arrow import create_empty_dataframe
from photogist.spark.reader import read_build_table, read_latest_table
from photogist.stages.changes import (
    PhotoChanges,
    count_photo_changes,
    create_withdrawal_rows,
    filter_flagged_rows,
    union_photo_ids,
)
from photogist.stages.erasure import Blocklist, find_forgotten_ids
from photogist.stages.features import EXTRACTION_SCHEMA
from photogist.stages.row_counts import RowCounts
from photogist.tables import FEATURES, PHOTOS, REJECTS
from photogist.tables.schema import Table


def read_previous_table(workspace: Workspace, inspection: LakeInspection, table: Table) -> DataFrame:
    """Return `table` of the last build, or an empty DataFrame if there is no build or that table is damaged."""
    if inspection.builds and inspection.is_intact(inspection.builds[-1], table):
        return read_build_table(workspace.spark, Lake(workspace.directory.uri, inspection.builds[-1]), table)
    return create_empty_dataframe(workspace.spark, table.schema)


def record_withdrawals(workspace: Workspace, rows: DataFrame, inspection: LakeInspection) -> None:
    """Withdraw each flagged photo of `rows` that the lake stores. The driver collects one id per withdrawal."""
    last_build, flagged_rows = inspection.builds[-1], filter_flagged_rows(rows)
    # A build that read the source has already withdrawn its flagged photos. Only lake format 1 lacks this count.
    if last_build.kind == "build" and "withdrawn" in last_build.counts:
        checked_rows = filter_flagged_rows(read_previous_table(workspace, inspection, REJECTS))
        flagged_rows = flagged_rows.join(checked_rows, on="photo_id", how="anti")
    if flagged_rows.isEmpty():
        return
    # In a damaged lake the stored ids are unknown, so every flagged photo is recorded.
    if not inspection.damaged_tables and not inspection.damaged_files:
        # An id that is not ASCII may be stored in another Unicode normalization form, so it is always recorded.
        stored_rows = flagged_rows.join(_read_stored_ids(workspace, inspection), on="photo_id", how="semi")
        flagged_rows = stored_rows.union(flagged_rows.where(F.col("photo_id").rlike(r"\P{ASCII}")))
    WithdrawalLog(workspace.directory).record(last_build, dict(map(tuple, flagged_rows.collect())))


def withdraw_forgotten_photos(workspace: Workspace, inspection: LakeInspection, blocklist: Blocklist) -> None:
    """Withdraw the photos of kept builds that `blocklist` names, as it can after entries came from another lake."""
    photos = [frame.select("photo_id", "owner", "digest") for frame in _read_kept_tables(workspace, inspection, PHOTOS)]
    if photos and blocklist.entries is not None:
        rows = union_photo_ids([find_forgotten_ids(frame, blocklist) for frame in photos]).distinct().collect()
        reasons = {row.photo_id: FORGOTTEN_REASON for row in rows}
        WithdrawalLog(workspace.directory).record(inspection.builds[-1], reasons)


def compare_with_last_build(
    workspace: Workspace,
    rows: DataFrame,
    counts: RowCounts,
    inspection: LakeInspection,
    admitted_reasons: Collection[str],
) -> PhotoChanges:
    """Compare `rows` with the last build by id. Where one of its tables is damaged, estimate from the counts."""
    if not inspection.builds:
        return PhotoChanges()
    last_build = inspection.builds[-1]
    withdrawals = create_withdrawal_rows(workspace.spark, WithdrawalLog(workspace.directory).get_reasons(last_build))
    photos, rejects = (read_previous_table(workspace, inspection, table) for table in (PHOTOS, REJECTS))
    changes = count_photo_changes(rows, photos, rejects, withdrawals, admitted_reasons)
    old_flagged_count, flagged_count = (
        sum(rejection_counts.get(reason, 0) for reason in WITHDRAWAL_REASONS if reason not in admitted_reasons)
        for rejection_counts in (last_build.set_aside, counts.rejection_counts)
    )
    if not inspection.is_intact(last_build, PHOTOS):
        changes = replace(changes, withdrawn_count=max(flagged_count - old_flagged_count, 0))
    if not inspection.is_intact(last_build, REJECTS):
        disclosed_count = max(old_flagged_count - flagged_count, 0)
        changes = replace(changes, flagged_count=old_flagged_count, disclosed_count=disclosed_count)
    return changes


def find_urgent_ids(workspace: Workspace, rows: DataFrame, inspection: LakeInspection, has_owners: bool) -> DataFrame:
    """Return the ids whose stale rows in `features` and `thumbnails` must not wait for a compaction.

    These are the rejected and withdrawn photos. With `has_owners`, for the `forget` of an owner, they include the
    photos of no kept build, whose owner is unknown.
    """
    reasons = WithdrawalLog(workspace.directory).get_reasons(inspection.builds[0]) if inspection.builds else {}
    frames = [rows.where("reason != 'duplicate'"), create_withdrawal_rows(workspace.spark, reasons)]
    if has_owners:
        known_ids = union_photo_ids([rows, *_read_kept_tables(workspace, inspection, PHOTOS)])
        frames.append(read_feature_table(workspace, FEATURES).join(known_ids, on="photo_id", how="anti"))
    return union_photo_ids(frames)


def _read_stored_ids(workspace: Workspace, inspection: LakeInspection) -> DataFrame:
    """Return the ids in any kept build, and those that killed builds have written."""
    frames = [*_read_kept_tables(workspace, inspection, PHOTOS), read_feature_table(workspace, FEATURES)]
    if (latest_photos := read_latest_table(workspace.spark, workspace.directory.uri, PHOTOS)) is not None:
        frames.append(latest_photos)
    stale_lakes = (Lake(workspace.directory.uri, build) for build in inspection.builds if build.counts["stale"])
    frames += (read_build_table(workspace.spark, lake, FEATURES) for lake in stale_lakes)
    frames += (workspace.pending.read(batch_id, EXTRACTION_SCHEMA) for batch_id in workspace.pending.list_batch_ids())
    return union_photo_ids(frames)


def _read_kept_tables(workspace: Workspace, inspection: LakeInspection, table: Table) -> list[DataFrame]:
    builds = (build for build in inspection.builds if inspection.is_intact(build, table))
    return [read_build_table(workspace.spark, Lake(workspace.directory.uri, build), table) for build in builds]
