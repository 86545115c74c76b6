"""The stages `topics`, `summaries` and `publish`. Each stages only what differs from the baseline."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from photogist.edits.corrections import Corrections
from photogist.features.precomputed import get_required_dimension
from photogist.lake.directory import STAGING
from photogist.lake.pending_topics import list_pending_topics
from photogist.lake.reader import Lake
from photogist.pipeline.compaction import StaleRowPolicy, apply_stale_row_policy
from photogist.pipeline.edit_steps import CORRECTED_MEMBERSHIPS, CORRECTED_TOPICS, apply_photo_edits
from photogist.pipeline.feature_tables import read_feature_table, update_feature_tables
from photogist.pipeline.lifecycle import Workspace
from photogist.pipeline.results import FeaturesResult, PublishResult, StaleRowCounts, SummariesResult, TopicsResult
from photogist.pipeline.reuse import INPUTS_CHECKSUM, Baseline, find_unchanged_topics
from photogist.pipeline.steps import NO_EXTRACTOR, SOURCE_NETWORK
from photogist.scoring.engagement import choose_signal
from photogist.scoring.resources import ScoringResources
from photogist.settings import Settings
from photogist.spark.arrow import create_dataframe, create_empty_dataframe
from photogist.stages.candidates import sample_candidates
from photogist.stages.covers import add_covers
from photogist.stages.erasure import Blocklist
from photogist.stages.features import join_features
from photogist.stages.photo_edits import replace_memberships
from photogist.stages.picks import describe_picks
from photogist.stages.row_counts import filter_kept_rows
from photogist.stages.shared_inputs import (
    SharedTopicInputs,
    collect_topic_subjects,
    fit_corpus_model,
    hash_training_config,
    hash_values,
)
from photogist.stages.signals import add_signal
from photogist.stages.summaries import (
    assign_tasks,
    choose_task_count,
    filter_kept_topics,
    split_summary_tables,
    summarize_topics,
)
from photogist.stages.summary_rows import SUMMARY_SCHEMA
from photogist.stages.text_refinement import create_text_space, prepare_text_model
from photogist.stages.topic_statistics import build_threshold_table, collect_topic_statistics
from photogist.stages.topics import PhotoVectors, build_topic_network, load_source_network
from photogist.tables import CANDIDATES, FEATURES, MODELS, PHOTOS, REJECTS, REPRESENTATIVES, THRESHOLDS, THUMBNAILS
from photogist.tables.network import MEMBERSHIPS, NETWORK_TABLES, TOPIC_LINKS, TOPIC_TAGS, TOPICS
from photogist.tables.schema import Table
from photogist.topic_constants import CORPUS_TOPIC, VISUAL_KIND

SUMMARIES = "summaries"  # The staged rows of `SUMMARY_SCHEMA`.
# All that a topic's summary reads of a photo, besides the features that `digest` selects.
SUMMARY_INPUT_COLUMNS = (*FEATURES.key, "owner", "tags", "signal", "date_taken", "location_key")

type Tables = Mapping[Table, DataFrame]


def run_topics(
    workspace: Workspace,
    photos: DataFrame,
    features: FeaturesResult,
    baseline: Baseline,
    inputs_checksums: Collection[int],
    corrections: Corrections,
    approved_names: Collection[str] | None,
    settings: Settings,
) -> TopicsResult:
    """Stage or reuse the network, and apply the photo edits to it. `settings` is from `get_network_settings`."""
    topics = _stage_network(workspace, photos, features, baseline, inputs_checksums, approved_names, settings)
    has_manual_rows = topics.is_reused and baseline.lake and baseline.lake.build.counts.get("manual")
    if not corrections.photo_edits and not has_manual_rows:
        return topics
    space, network = (features.extractor_version or NO_EXTRACTOR).space, _read_network(workspace, topics, baseline)
    return apply_photo_edits(workspace, photos, space, network, topics, corrections)


def _stage_network(
    workspace: Workspace,
    photos: DataFrame,
    features: FeaturesResult,
    baseline: Baseline,
    inputs_checksums: Collection[int],
    approved_names: Collection[str] | None,
    settings: Settings,
) -> TopicsResult:
    """Stage each of `NETWORK_TABLES`, unless the baseline has one of `inputs_checksums`."""
    staging, space = workspace.staging, (features.extractor_version or NO_EXTRACTOR).space
    images, stored_features = photos.where(F.col("digest").isNotNull()), read_feature_table(workspace, FEATURES)
    text_model = prepare_text_model(images, stored_features, baseline.models, space, settings)
    has_same_inputs = baseline.lake and (baseline.lake.build.checksums or {}).get(INPUTS_CHECKSUM) in inputs_checksums
    if baseline.lake and has_same_inputs and not (text_model and text_model.refitted):
        return TopicsResult(baseline.lake.build.counts["topics"], text_model, is_reused=True)

    vectors = None
    if features.counts.extracted_count:
        rows = join_features(images.select(*FEATURES.key), stored_features).select("photo_id", "embedding", "look")
        previous_ids = _list_previous_visual_ids(baseline.lake, settings) if baseline.lake else []
        vectors = PhotoVectors(rows, space, create_text_space(space, text_model), previous_ids)
    source = load_source_network(staging.read(SOURCE_NETWORK)) if features.has_source_network else None
    tables = build_topic_network(photos, settings, staging.write, source, vectors, approved_names)
    staging.write_all({name: rows for name, rows in tables.items() if name != MEMBERSHIPS.name})
    return TopicsResult(staging.read(TOPICS.name).count(), text_model)


def _list_previous_visual_ids(lake: Lake, settings: Settings) -> list[str]:
    """Return the ids of the visual topics of `lake`, and those that it may have had before its edits."""
    topics = lake.rows(TOPICS.name, ["topic_id"], kind=VISUAL_KIND)
    if settings.topics.require_approval:
        topics += (topic for topic in list_pending_topics(lake) if topic["kind"] == VISUAL_KIND)
    merged_ids = (source for sources in settings.topics.merge.values() for source in sources)
    return [*(topic["topic_id"] for topic in topics), *settings.topics.ban, *merged_ids]


def _read_network(workspace: Workspace, topics: TopicsResult, baseline: Baseline) -> Tables:
    """Return each of `NETWORK_TABLES` as `run_topics` left it."""
    staging = workspace.staging
    tables = {
        table: baseline.read_table(workspace.spark, table) if topics.is_reused else staging.read(table.name)
        for table in NETWORK_TABLES
    }
    if topics.is_corrected:
        tables[TOPICS] = staging.read(CORRECTED_TOPICS)
        tables[MEMBERSHIPS] = replace_memberships(tables[MEMBERSHIPS], staging.read(CORRECTED_MEMBERSHIPS))
    return tables


def run_summaries(
    workspace: Workspace,
    photos: DataFrame,
    features: FeaturesResult,
    topics: TopicsResult,
    baseline: Baseline,
    configuration_hash: str,
    resources: ScoringResources,
    settings: Settings,
) -> SummariesResult:
    """Stage `thresholds`, and `SUMMARIES` for each topic whose fingerprint differs from the baseline's."""
    spark, staging, version = workspace.spark, workspace.staging, features.extractor_version or NO_EXTRACTOR
    network = _read_network(workspace, topics, baseline)
    signal_name = choose_signal(features.counts.positive_signal_counts, settings)
    photos = add_signal(photos, signal_name, settings, staging.write)
    input_columns = [*SUMMARY_INPUT_COLUMNS, *(["embedding"] if get_required_dimension(version.space) else [])]
    statistics = collect_topic_statistics(network[MEMBERSHIPS], photos, input_columns)
    # If the corpus mean of the signal is null or 0, there are no positive labels, so the signal is disabled.
    if not (CORPUS_TOPIC in statistics and statistics[CORPUS_TOPIC].threshold):
        signal_name, photos = None, add_signal(photos, None, settings, staging.write)
    staging.write(THRESHOLDS.name, create_dataframe(spark, build_threshold_table(statistics, signal_name)))

    thresholds = {topic_id: topic.threshold for topic_id, topic in statistics.items() if signal_name}
    subjects = collect_topic_subjects(network[TOPICS], network[TOPIC_TAGS], network[TOPIC_LINKS])
    shared_hash = hash_values(configuration_hash, signal_name, topics.text_model and topics.text_model.parameters)
    fingerprints = {
        topic_id: hash_values(shared_hash, subjects[topic_id], topic, topics.corrections.get(topic_id))
        for topic_id, topic in statistics.items()
        if topic.extracted_count
    }
    kept_ids = find_unchanged_topics(baseline.read_table(spark, MODELS), fingerprints) if baseline.lake else []
    candidate_counts = {
        topic_id: min(statistics[topic_id].extracted_count, settings.selection.candidates)
        for topic_id in fingerprints.keys() - kept_ids
    }
    if not candidate_counts:
        return SummariesResult(kept_topic_ids=tuple(kept_ids))

    images = photos.where(F.col("digest").isNotNull()).select(*input_columns)
    stored_features = read_feature_table(workspace, FEATURES)
    inputs = SharedTopicInputs(
        version.space,
        hash_training_config(version, signal_name, resources, settings),
        fit_corpus_model(
            images, stored_features, version.space, thresholds.get(CORPUS_TOPIC), resources.prior, settings
        ),
        signal_name,
        thresholds,
        resources.ontology,
        subjects,
        fingerprints,
        create_text_space(version.space, topics.text_model) if topics.text_model else None,
        topics.corrections,
    )
    task_count = choose_task_count(
        sum(candidate_counts.values()), features.counts.extracted_count, workspace.parallelism
    )
    summaries = summarize_topics(
        sample_candidates(network[MEMBERSHIPS], images, statistics, topics.corrections, settings),
        images,
        stored_features,
        create_empty_dataframe(spark, MODELS.schema) if baseline.models is None else baseline.models,
        assign_tasks(candidate_counts, task_count, settings.selection.shortlist),
        inputs,
        settings,
    )
    is_refitted = F.col("models.refitted") & (F.col("models.kind") == "clusters")
    refitted_count = staging.write(SUMMARIES, summaries).where(is_refitted).count()
    return SummariesResult(len(candidate_counts), refitted_count, tuple(kept_ids))


def run_publish(
    workspace: Workspace,
    rows: DataFrame,
    features: FeaturesResult,
    topics: TopicsResult,
    summaries: SummariesResult,
    baseline: Baseline,
    policy: StaleRowPolicy,
    stored_checksums: Mapping[str, int],
    blocklist: Blocklist,
    check_topics: Callable[[DataFrame], None],
    settings: Settings,
) -> PublishResult:
    """Apply `policy` to `features` and `thumbnails`, and overwrite each other data table that changed.

    `check_topics` is called with the new `topics` before any write, and can raise to prevent all of them.
    """
    photos, network = filter_kept_rows(rows), _read_network(workspace, topics, baseline)
    summary_tables = _read_summary_tables(workspace, summaries, baseline)
    # A DataFrame source is copied to staging, so a path into that copy is invalid after the build.
    is_staged_path = F.col("path").contains(f"/{STAGING}/source/")
    published_photos = photos.withColumn("path", F.when(~is_staged_path, F.col("path")))
    cover_ids = {topic_id: topic.cover for topic_id, topic in topics.corrections.items() if topic.cover}
    outputs = {
        PHOTOS: published_photos,
        REJECTS: rows.where(F.col("reason").isNotNull()),
        **network,
        TOPICS: add_covers(network[TOPICS], summary_tables[CANDIDATES], cover_ids),
        THRESHOLDS: workspace.staging.read(THRESHOLDS.name),
        **summary_tables,
        REPRESENTATIVES: describe_picks(
            summary_tables[REPRESENTATIVES], network[TOPICS], published_photos, read_feature_table(workspace, FEATURES)
        ),
    }
    check_topics(outputs[TOPICS])
    if topics.text_model:
        text_rows = pa.Table.from_pylist([asdict(topics.text_model)], MODELS.schema)
        outputs[MODELS] = outputs[MODELS].unionByName(create_dataframe(workspace.spark, text_rows))

    images = photos.where(F.col("digest").isNotNull())
    referenced_photos = {FEATURES: images, THUMBNAILS: images}
    if settings.features.thumbnails == "picks":  # The image of a new pick or cover is read a second time.
        shown_ids = summary_tables[REPRESENTATIVES].select("photo_id").union(outputs[TOPICS].select("cover_photo_id"))
        picks = referenced_photos[THUMBNAILS] = images.join(shown_ids, on="photo_id", how="semi")
        version = features.extractor_version or NO_EXTRACTOR
        update_feature_tables(workspace, [THUMBNAILS], picks, picks, version, blocklist, settings)

    stale_rows = StaleRowCounts()
    if not features.created_tables:
        stale_rows = apply_stale_row_policy(workspace, referenced_photos, policy, features.decoded_count)
    return PublishResult(stale_rows, workspace.writer.overwrite_tables(outputs, stored_checksums))


def _read_summary_tables(workspace: Workspace, summaries: SummariesResult, baseline: Baseline) -> Tables:
    """Return each of `SUMMARY_TABLES`: the staged rows, and the baseline's rows of the kept topics."""
    spark, kept_ids = workspace.spark, summaries.kept_topic_ids
    has_rows = summaries.summarized_topic_count
    tables = split_summary_tables(
        workspace.staging.read(SUMMARIES) if has_rows else create_empty_dataframe(spark, SUMMARY_SCHEMA)
    )
    if not kept_ids:
        return tables
    return {
        table: rows.unionByName(filter_kept_topics(table, baseline.read_table(spark, table), kept_ids))
        for table, rows in tables.items()
    }
