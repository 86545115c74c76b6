"""Computing a kept build again without its withdrawn and forgotten photos, and without reading the source's rows."""

from dataclasses import replace

import msgspec
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from photogist.errors import PhotogistError
from photogist.features.extractor import ExtractorVersion
from photogist.lake.builds import Build
from photogist.lake.directory import LakeDirectory
from photogist.lake.integrity import LakeInspection, open_versions
from photogist.lake.reader import Lake
from photogist.lake.scan import read_table_rows
from photogist.lake.withdrawals import WithdrawalLog
from photogist.pipeline import steps
from photogist.pipeline.completion import compute_tables, open_predecessor
from photogist.pipeline.edit_steps import load_edits
from photogist.pipeline.feature_tables import read_feature_table, update_feature_tables
from photogist.pipeline.lifecycle import Workspace
from photogist.pipeline.results import FeaturesResult
from photogist.pipeline.reuse import create_baseline
from photogist.pipeline.runner import StageRunner
from photogist.scoring.resources import load_scoring_resources
from photogist.settings import Settings
from photogist.sources.rows import ROW_SCHEMA
from photogist.spark.arrow import add_missing_columns
from photogist.spark.reader import read_build_table
from photogist.stages.changes import create_withdrawal_rows
from photogist.stages.erasure import Blocklist
from photogist.stages.features import reject_rows
from photogist.stages.row_counts import filter_kept_rows
from photogist.tables import FEATURES, PHOTOS, REJECTS, THUMBNAILS
from photogist.tables.schema import Table


def read_build_settings(build: Build, run_settings: Settings) -> Settings:
    """Return the settings of `build`, with the `spark` section of `run_settings`."""
    return msgspec.structs.replace(msgspec.json.decode(build.settings, type=Settings), spark=run_settings.spark)


def check_republishable(build: Build, inspection: LakeInspection) -> None:
    if not inspection.is_intact(build, PHOTOS, REJECTS):
        raise PhotogistError(
            f"The table photos or rejects of the build {build.build_id} is damaged. Nothing was changed. "
            "Run a build first, which recomputes both."
        )


def has_withdrawn_photos(
    directory: LakeDirectory, build: Build, inspection: LakeInspection, includes_latest: bool = False
) -> bool:
    """Return whether `build` holds a withdrawn photo, even in a stale row. `open_versions` takes `includes_latest`."""
    photo_ids = WithdrawalLog(directory).get_reasons(build).keys()
    return bool(photo_ids) and any(
        read_table_rows(version, ["photo_id"], photo_id=photo_ids)
        for table in (PHOTOS, FEATURES, THUMBNAILS)
        for version in open_versions(directory, inspection, table, [build], includes_latest)
    )


def recompute_build(
    workspace: Workspace, kind: str, build: Build, inspection: LakeInspection, blocklist: Blocklist, settings: Settings
) -> Build:
    """Overwrite the data tables with those of `build`, recomputed with its models and the current edits.

    Return a draft of `kind`.
    """
    check_republishable(build, inspection)
    resources, lake = load_scoring_resources(settings), Lake(workspace.directory.uri, build)
    workspace.staging.clear()
    workspace.pending.clear()
    runner = StageRunner(workspace, settings, {})
    features = runner.run(
        "features",
        FeaturesResult,
        build.counts["read"],
        lambda: _reuse_rows(workspace, lake, inspection, blocklist, settings),
    )
    baseline = create_baseline(workspace.spark, lake, inspection, settings)
    edits = load_edits(workspace, steps.FINAL_ROWS, blocklist, settings)
    predecessor = open_predecessor(workspace.directory, inspection, build)
    draft = compute_tables(
        workspace, runner, kind, features, edits, predecessor, baseline, inspection, blocklist, resources, settings
    )
    assert draft
    counts = {"withdrawn": build.counts["kept"] - draft.counts["kept"], "net_lost": 0}
    return replace(draft, counts=draft.counts | counts | {"flag_columns": build.counts.get("flag_columns", 0)})


def _reuse_rows(
    workspace: Workspace, lake: Lake, inspection: LakeInspection, blocklist: Blocklist, settings: Settings
) -> FeaturesResult:
    """Stage the rows of `lake` as `FINAL_ROWS`, with its withdrawn photos rejected, instead of the first two stages."""
    spark, build = workspace.spark, lake.build
    photos, rejects = (read_build_table(spark, lake, table) for table in (PHOTOS, REJECTS))
    withdrawals = create_withdrawal_rows(spark, WithdrawalLog(workspace.directory).get_reasons(build))
    detail = F.when(F.col("withdrawal").isNotNull(), f"Withdrawn after the build {build.build_id}")
    rows = add_missing_columns(photos.unionByName(rejects, allowMissingColumns=True), ROW_SCHEMA)
    rows = rows.join(withdrawals, on="photo_id", how="left")
    rows = reject_rows(rows, F.col("withdrawal"), detail).drop("withdrawal")
    version = ExtractorVersion(build.space, build.recipe) if build.space and build.recipe else None
    counts = steps.stage_rows(workspace, steps.FINAL_ROWS, rows, blocklist)
    kept_photos = filter_kept_rows(workspace.staging.read(steps.FINAL_ROWS)).where(F.col("digest").isNotNull())
    damaged_tables = []
    for table in (FEATURES, THUMBNAILS):
        if inspection.is_intact(build, table):
            _restore_deleted_rows(workspace, lake, table, kept_photos)
        elif table == FEATURES or settings.features.thumbnails == "all":
            damaged_tables.append(table)
    if damaged_tables:  # An image that cannot be read keeps its photo, and the next build tries it again.
        extractor_version = version or steps.NO_EXTRACTOR
        update_feature_tables(workspace, damaged_tables, kept_photos, photos, extractor_version, blocklist, settings)
    return FeaturesResult(counts, version)


def _restore_deleted_rows(workspace: Workspace, lake: Lake, table: Table, photos: DataFrame) -> None:
    """Append the rows of `photos` that `table` had in `lake` and now lacks. RESTORE would revive withdrawn rows."""
    key, old_rows = list(table.key), read_build_table(workspace.spark, lake, table)
    deleted_keys = (
        old_rows.select(key)
        .join(photos, on=key, how="semi")
        .join(read_feature_table(workspace, table), on=key, how="anti")
    )
    if not deleted_keys.isEmpty():
        workspace.writer.append_rows(table, old_rows.join(deleted_keys, on=key, how="semi"))
