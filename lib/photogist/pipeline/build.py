"""`photogist.build`: the stages in order, together or one at a time."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

from photogist.errors import PhotogistError, UsageError
from photogist.features.model_cache import check_model_name
from photogist.lake.builds import Build
from photogist.lake.directory import LakeDirectory
from photogist.lake.erasure import read_pending_erasure
from photogist.lake.integrity import LakeInspection
from photogist.lake.reader import Lake, open_lake
from photogist.pipeline import STAGES
from photogist.pipeline.change_control import ChangeLimitError, log_changed_settings
from photogist.pipeline.commit import commit_build
from photogist.pipeline.completion import compute_tables, open_predecessor
from photogist.pipeline.edit_steps import get_network_settings, load_edits
from photogist.pipeline.extraction import (
    Corpus,
    estimate_row_count,
    extract_and_validate,
    ingest_and_validate,
    open_corpus,
)
from photogist.pipeline.lifecycle import Workspace, execute_command, lock_lake
from photogist.pipeline.preparation import load_blocklist, prepare_lake
from photogist.pipeline.republish import has_withdrawn_photos, read_build_settings, recompute_build
from photogist.pipeline.results import EditSnapshot, FeaturesResult, IngestResult
from photogist.pipeline.reuse import Baseline, create_baseline
from photogist.pipeline.runner import STATE_FILE, FinishedStage, StageRunner, load_finished_stages, serialize_settings
from photogist.pipeline.steps import SOURCE_ROWS
from photogist.pipeline.validation import compute_net_loss
from photogist.pipeline.withdrawal import withdraw_forgotten_photos
from photogist.scoring.resources import ScoringResources, load_scoring_resources
from photogist.settings import Settings
from photogist.spark.reader import read_build_table
from photogist.stages.erasure import Blocklist, find_forgotten_ids
from photogist.tables import MODELS, PHOTOS

logger = logging.getLogger(__name__)

PHOTO_LIST_KEYS = ("selection.pin", "selection.ban")  # They can be compared only after their paths are resolved.


@dataclass(frozen=True)
class _BuildRequest:
    """The validated arguments of `build`."""

    corpus: Corpus
    settings: Settings
    resources: ScoringResources
    model_source: Lake | None  # From `nightly.models_from`.
    last_stage: str


def build(
    spark: SparkSession | None,
    source: str | Path | DataFrame,
    lake: str | Path,
    *,
    settings: Settings | None = None,
    stage: str | None = None,
) -> Build | None:
    """Summarize the corpus `source` into `lake`, and return the published build.

    `spark` needs Delta's extension, and is left running and unchanged. If it is None, a session is started and stopped.
    With `stage`, only that stage runs, and the result is None unless it is `publish`. Invalid arguments raise
    UsageError before Spark starts.
    """
    settings = settings or Settings()
    if stage not in (None, *STAGES):
        raise UsageError(f"There is no stage {stage!r}. Choose from {', '.join(STAGES)}.")
    directory = LakeDirectory(lake)
    corpus = open_corpus(source, directory, settings)
    check_model_name(settings.features)
    model_source = open_lake(settings.nightly.models_from) if settings.nightly.models_from else None
    request = _BuildRequest(corpus, settings, load_scoring_resources(settings), model_source, stage or STAGES[-1])
    with lock_lake(directory) as inspection:
        finished_stages = load_finished_stages(directory, stage, settings)
        return execute_command(
            "build",
            spark,
            directory,
            settings.spark,
            estimate_row_count(corpus),
            lambda workspace: _run_stages(workspace, request, prepare_lake(workspace, inspection), finished_stages),
            keeps_staging=stage is not None,  # A scheduler will run the next stage, or retry this one.
        )


def _run_stages(
    workspace: Workspace, request: _BuildRequest, inspection: LakeInspection, finished_stages: dict[str, FinishedStage]
) -> Build | None:
    settings, model_source = request.settings, request.model_source
    blocklist = load_blocklist(workspace, LakeDirectory(model_source.uri) if model_source else None)
    if model_source and inspection.builds:
        withdraw_forgotten_photos(workspace, inspection, blocklist)
    if finished_stages and not workspace.directory.file_exists(STATE_FILE):
        raise UsageError("Photos were forgotten after the earlier stages ran. Restart from ingest.")
    if read_pending_erasure(workspace.directory):
        workspace.pending.clear()
    runner = StageRunner(workspace, settings, finished_stages)
    try:
        ingest, edits = runner.run(
            "ingest",
            tuple[IngestResult, EditSnapshot],
            estimate_row_count(request.corpus),
            lambda: _read_inputs(workspace, request, inspection, blocklist),
        )
        if request.last_stage == "ingest":
            return None
        network_settings = get_network_settings(edits.corrections, settings)
        features = runner.run(
            "features",
            FeaturesResult,
            ingest.counts.row_count,
            lambda: extract_and_validate(workspace, ingest, inspection, blocklist, network_settings),
        )
    except PhotogistError:
        if inspection.builds:
            _publish_withdrawals(workspace, inspection, blocklist, settings)
        raise
    if request.last_stage == "features":
        return None

    try:
        draft = compute_tables(
            workspace,
            runner,
            "build",
            features,
            edits,
            open_predecessor(workspace.directory, inspection),
            _choose_baseline(workspace, model_source, inspection, blocklist, settings),
            inspection,
            blocklist,
            request.resources,
            settings,
            request.last_stage,
        )
    except ChangeLimitError:
        _publish_withdrawals(workspace, inspection, blocklist, settings)
        raise
    if draft is None:
        return None
    net_loss = compute_net_loss(draft.counts["kept"], ingest.changes.withdrawn_count, inspection.builds)
    counts = draft.counts | {
        "withdrawn": ingest.changes.withdrawn_count,
        "net_lost": min(net_loss, 0) if features.accepts_losses else net_loss,
        "flag_columns": ingest.flag_column_count,
    }
    return commit_build(workspace, replace(draft, counts=counts), inspection, settings.nightly.keep_builds)


def _read_inputs(
    workspace: Workspace, request: _BuildRequest, inspection: LakeInspection, blocklist: Blocklist
) -> tuple[IngestResult, EditSnapshot]:
    """Ingest the source, read the edits, and log the settings that changed."""
    settings = request.settings
    log_changed_settings(inspection.builds, serialize_settings(settings), lambda key: key not in PHOTO_LIST_KEYS)
    ingest = ingest_and_validate(workspace, request.corpus, inspection, blocklist, settings)
    edits = load_edits(workspace, SOURCE_ROWS, blocklist, settings)
    log_changed_settings(inspection.builds, edits.settings_json, lambda key: key in PHOTO_LIST_KEYS)
    return ingest, edits


def _choose_baseline(
    workspace: Workspace,
    model_source: Lake | None,
    inspection: LakeInspection,
    blocklist: Blocklist,
    settings: Settings,
) -> Baseline:
    """Return the last build, or the models of `model_source` unless they may be trained on a forgotten photo."""
    if model_source is None:
        if not inspection.builds:
            return Baseline()
        return create_baseline(
            workspace.spark, Lake(workspace.directory.uri, inspection.builds[-1]), inspection, settings
        )
    if not find_forgotten_ids(read_build_table(workspace.spark, model_source, PHOTOS), blocklist).isEmpty():
        logger.warning("nightly.models_from = %s holds forgotten photos, so all models are refitted.", model_source.uri)
        return Baseline()
    return Baseline(read_build_table(workspace.spark, model_source, MODELS))


def _publish_withdrawals(
    workspace: Workspace, inspection: LakeInspection, blocklist: Blocklist, settings: Settings
) -> None:
    """After a stopped build, publish the last build without its withdrawn photos, so that SQL readers lose them."""
    directory, last_build = workspace.directory, inspection.builds[-1]
    try:
        if read_pending_erasure(directory) or has_withdrawn_photos(
            directory, last_build, inspection, includes_latest=True
        ):
            logger.warning("The build stopped. Publishing %s without its withdrawn photos.", last_build.build_id)
            build_settings = read_build_settings(last_build, settings)
            draft = recompute_build(workspace, "withdrawal", last_build, inspection, blocklist, build_settings)
            draft = replace(draft, restores=last_build.restores or last_build.build_id)
            commit_build(workspace, draft, inspection, settings.nightly.keep_builds)
    except PhotogistError as error:  # The caller raises the error that stopped the build.
        logger.error("The withdrawn photos remain in the tables until the next build: %s", error)
