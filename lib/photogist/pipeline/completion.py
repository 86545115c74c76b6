"""The stages that follow feature extraction, which every command that computes picks shares."""

import logging

from pyspark.sql import DataFrame

from photogist.lake.builds import FORMAT_VERSION, Build
from photogist.lake.directory import LakeDirectory
from photogist.lake.erasure import read_pending_erasure
from photogist.lake.integrity import LakeInspection, count_stored_rows, get_stored_checksums
from photogist.lake.reader import Lake
from photogist.lake.scan import read_table_rows
from photogist.pipeline import steps
from photogist.pipeline.change_control import check_changes, has_change_limits
from photogist.pipeline.compaction import StaleRowPolicy
from photogist.pipeline.edit_steps import get_network_settings
from photogist.pipeline.lifecycle import Workspace
from photogist.pipeline.results import (
    EditSnapshot,
    FeaturesResult,
    PublishResult,
    StaleRowCounts,
    SummariesResult,
    TopicsResult,
)
from photogist.pipeline.reuse import (
    EDITS_CHECKSUM,
    INPUTS_CHECKSUM,
    Baseline,
    compute_inputs_checksums,
    hash_configuration,
)
from photogist.pipeline.runner import StageRunner
from photogist.pipeline.summary_steps import run_publish, run_summaries, run_topics
from photogist.pipeline.withdrawal import find_urgent_ids
from photogist.scoring.resources import ScoringResources
from photogist.settings import Settings
from photogist.spark.conf import is_small_build
from photogist.stages.erasure import Blocklist
from photogist.stages.row_counts import filter_kept_rows
from photogist.storage.delta import open_delta_table
from photogist.tables import REPRESENTATIVES
from photogist.tables.network import DROPPED_TAGS, TOPICS
from photogist.topic_constants import PENDING_REASON

logger = logging.getLogger(__name__)


def open_predecessor(directory: LakeDirectory, inspection: LakeInspection, latest: Build | None = None) -> Lake | None:
    """Return the last build whose table `topics` is intact, up to `latest`."""
    builds = (build for build in reversed(inspection.builds) if not latest or build.build_id <= latest.build_id)
    return next((Lake(directory.uri, build) for build in builds if inspection.is_intact(build, TOPICS)), None)


def compute_tables(
    workspace: Workspace,
    runner: StageRunner,
    kind: str,
    features: FeaturesResult,
    edits: EditSnapshot,
    predecessor: Lake | None,
    baseline: Baseline,
    inspection: LakeInspection,
    blocklist: Blocklist,
    resources: ScoringResources,
    settings: Settings,
    last_stage: str = "publish",
) -> Build | None:
    """Run the stages from `topics` to `last_stage` on the staged `FINAL_ROWS`.

    The topics of `predecessor` need no approval, and the guards compare with them.
    After `publish`, return the row of `builds` for the caller to commit.
    """
    row_count, version = features.counts.row_count, features.extractor_version
    rows, erasure = workspace.staging.read(steps.FINAL_ROWS), read_pending_erasure(workspace.directory)
    photos = filter_kept_rows(rows)
    # A `forget` refits every topic, because each topic's model includes the corpus-wide model's coefficients.
    baseline = Baseline() if erasure else baseline
    configuration_hash = hash_configuration(features, resources, settings)
    corrections, approved_names = edits.corrections, None
    inputs_checksums = compute_inputs_checksums(features, configuration_hash, corrections, settings)
    if settings.topics.require_approval:
        previous_topics = predecessor.rows(TOPICS.name, ["topic_id"]) if predecessor else []
        approved_names = corrections.approved.union(topic["topic_id"] for topic in previous_topics)
    network_settings = get_network_settings(corrections, settings)

    topics = runner.run(
        "topics",
        TopicsResult,
        row_count,
        lambda: run_topics(
            workspace, photos, features, baseline, inputs_checksums, corrections, approved_names, network_settings
        ),
    )
    if last_stage == "topics":
        return None

    summaries = runner.run(
        "summaries",
        SummariesResult,
        row_count,
        lambda: run_summaries(workspace, photos, features, topics, baseline, configuration_hash, resources, settings),
    )
    if last_stage == "summaries":
        return None

    def check_topics(new_topics: DataFrame) -> None:
        if kind == "build" and predecessor and has_change_limits(settings.nightly):
            old_rows, new_rows = predecessor.rows(TOPICS.name), new_topics.toArrow().to_pylist()
            check_changes(old_rows, new_rows, corrections, topics.corrections, settings.nightly)

    def publish_tables() -> PublishResult:
        # An unfinished `forget` of lake format 1 did not record its ids.
        deletes_all = is_small_build(row_count, settings.spark) or (erasure and not erasure.photo_ids)
        last_counts = inspection.builds[-1].counts if inspection.builds else {}
        policy = StaleRowPolicy(
            None if deletes_all else find_urgent_ids(workspace, rows, inspection, bool(erasure and erasure.has_owners)),
            allows_compaction=kind == "build",
            previous_counts=StaleRowCounts(*(last_counts.get(name, 0) for name in ("stale", "unswept", "unsorted"))),
        )
        checksums = get_stored_checksums(workspace.directory, inspection)
        return run_publish(
            workspace, rows, features, topics, summaries, baseline, policy, checksums, blocklist, check_topics, settings
        )

    publish = runner.run("publish", PublishResult, row_count, publish_tables)
    workspace.staging.clear()
    return Build(
        build_id="",
        format_version=FORMAT_VERSION,
        versions={},
        settings=edits.settings_json,
        counts={
            "read": row_count,
            "kept": features.counts.photo_count,
            "pictures": features.counts.image_count,
            "extracted": features.counts.extracted_count,
            "decoded": features.decoded_count,
            "stale": publish.stale_rows.stale_row_count,
            "unswept": publish.stale_rows.builds_since_cleanup,
            "unsorted": publish.stale_rows.unsorted_row_count,
            "topics": topics.topic_count,
            "summarized": summaries.summarized_topic_count,
            "refitted": summaries.refitted_topic_count,
            "picks": count_stored_rows(workspace.directory, REPRESENTATIVES),
            "manual": topics.manual_count,
            "pending": _count_pending_topics(workspace.directory) if settings.topics.require_approval else 0,
        },
        set_aside=features.counts.rejection_counts,
        seconds=runner.seconds_by_stage,
        kind=kind,
        space=version.space if version else None,
        recipe=version.name if version else None,
        checksums=publish.checksums | {INPUTS_CHECKSUM: inputs_checksums[-1], EDITS_CHECKSUM: edits.checksum},
    )


def _count_pending_topics(directory: LakeDirectory) -> int:
    """Return and log the number of pending topics in the latest version of `dropped_tags`."""
    table = open_delta_table(directory.get_uri(DROPPED_TAGS.name))
    if pending_count := len(read_table_rows(table, ["tag"], reason=PENDING_REASON)):
        logger.warning("Topics that await approval: %d. `photogist edit pending` lists them.", pending_count)
    return pending_count
