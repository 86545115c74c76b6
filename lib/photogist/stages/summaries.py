"""Topics summarized in parallel, by the function that `summarize` calls."""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, GroupedData
from pyspark.sql import functions as F

from photogist.array_types import IntArray
from photogist.features.feature_set import INPUT_COLUMNS, OPTIONAL_COLUMNS, FeatureSet
from photogist.selection.summary import summarize_collection
from photogist.selection.topic_models import TopicModels
from photogist.settings import Settings
from photogist.spark.arrow import create_lookup, to_spark_schema
from photogist.stages.features import join_features
from photogist.stages.shared_inputs import SharedTopicInputs
from photogist.stages.summary_rows import SUMMARY_SCHEMA, SUMMARY_TABLES, convert_to_summary_rows
from photogist.tables import DUPLICATES, MODELS
from photogist.tables.schema import Table
from photogist.topic_constants import CORPUS_TOPIC

# The time to summarize a topic, in units of the time for one candidate outside the shortlist.
TOPIC_COST, SHORTLIST_PHOTO_COST = 500, 10
DUPLICATE_SEARCH_COST = 3  # Per candidate of `CORPUS_TOPIC`.
PHOTOS_PER_TASK = 150_000  # A task holds its photos in memory, at about 4 kB each.


def assign_tasks(candidate_counts: Mapping[str, int], task_count: int, shortlist_size: int) -> dict[str, int]:
    """Return a task index for each topic. The costliest topic goes first, each to the task with the least work."""
    costs = {
        topic_id: TOPIC_COST
        + SHORTLIST_PHOTO_COST * min(count, shortlist_size)
        + count * (1 + DUPLICATE_SEARCH_COST * (topic_id == CORPUS_TOPIC))
        for topic_id, count in candidate_counts.items()
    }
    task_loads, task_indices = [(0, index) for index in range(task_count)], {}
    for topic_id in sorted(costs, key=lambda topic_id: (-costs[topic_id], topic_id)):
        load, task_indices[topic_id] = task_loads[0]
        heapq.heapreplace(task_loads, (load + costs[topic_id], task_indices[topic_id]))
    return task_indices


def choose_task_count(candidate_count: int, image_count: int, parallelism: int) -> int:
    """Return `parallelism`, or more if a task would hold over `PHOTOS_PER_TASK` of the corpus's `image_count`."""
    return max(parallelism, math.ceil(candidate_count / PHOTOS_PER_TASK) if image_count > PHOTOS_PER_TASK else 1)


def summarize_topics(
    candidates: DataFrame,
    images: DataFrame,
    features: DataFrame,
    previous_models: DataFrame,
    task_indices: Mapping[str, int],
    inputs: SharedTopicInputs,
    settings: Settings,
) -> DataFrame:
    """Return rows of `SUMMARY_SCHEMA` for the topics in `task_indices`.

    `candidates` has `topic_id` and `photo_id`; `selection.candidates` bounds each topic. A photo's vectors are
    shuffled once to each task that needs them, however many of the task's topics it is in.
    """

    def summarize_task(photo_rows: pa.Table, topic_rows: pa.Table) -> pa.Table:
        if not len(photo_rows):
            return SUMMARY_SCHEMA.empty_table()
        photos = FeatureSet.from_arrow(inputs.space, photo_rows.combine_chunks(), settings.seed)
        parameters = _group_parameters(topic_rows)
        return pa.concat_tables(
            _summarize_topic(topic_id, photos[indices], parameters.get(topic_id), inputs, settings)
            for topic_id, indices in _group_candidates(topic_rows, photos)
        )

    def group_by_task(rows: DataFrame, *column_names: str) -> GroupedData:
        rows = rows.select(F.col("task_index").cast("int"), *column_names)
        return rows.repartitionById(max(task_indices.values()) + 1, "task_index").groupBy("task_index")

    tasks = create_lookup(candidates.sparkSession, task_indices, "task_index")
    candidates = candidates.join(tasks, on="topic_id", how="inner")
    task_images = candidates.select("task_index", "photo_id").distinct().join(images, on="photo_id", how="inner")
    models = previous_models.where(F.col("basis") == inputs.training_hash).join(tasks, on="topic_id", how="inner")
    # Each of these rows is either a candidate or a model. `cogroup` finds a column that both sides share ambiguous.
    topic_rows = candidates.withColumnRenamed("photo_id", "candidate_id").unionByName(models, allowMissingColumns=True)
    return (
        group_by_task(join_features(task_images, features), *INPUT_COLUMNS, *OPTIONAL_COLUMNS)
        .cogroup(group_by_task(topic_rows, "topic_id", "candidate_id", "kind", "parameters"))
        .applyInArrow(summarize_task, to_spark_schema(SUMMARY_SCHEMA))
    )


def _summarize_topic(
    topic_id: str,
    photos: FeatureSet,
    parameters: Mapping[str, str] | None,
    inputs: SharedTopicInputs,
    settings: Settings,
) -> pa.Table:
    context = inputs.create_context(topic_id, TopicModels.decode(parameters) if parameters else None)
    topic_settings = inputs.apply_corrections(topic_id, settings)
    selection = summarize_collection(photos, context, topic_settings, settings.selection.budget)
    return convert_to_summary_rows(topic_id, photos, selection, inputs, settings.nightly.store_vectors)


def _group_parameters(topic_rows: pa.Table) -> dict[str, dict[str, str]]:
    """Return the `parameters` of the models in `topic_rows`, by topic and kind."""
    parameters = defaultdict[str, dict[str, str]](dict)
    for model in topic_rows.select(["topic_id", "kind", "parameters"]).drop_null().to_pylist():
        parameters[model["topic_id"]][model["kind"]] = model["parameters"]
    return parameters


def _group_candidates(topic_rows: pa.Table, photos: FeatureSet) -> Iterator[tuple[str, IntArray]]:
    """Yield each topic of `topic_rows` that has any of `photos`, with their indices in ascending order."""
    indices = pc.index_in(topic_rows["candidate_id"], pa.array(photos.photo_ids, pa.string()))
    members = pa.table({"topic_id": topic_rows["topic_id"], "index": indices}).drop_null()
    groups = members.group_by("topic_id").aggregate([("index", "list")])
    for topic_id, topic_indices in zip(groups["topic_id"].to_pylist(), groups["index_list"], strict=True):
        yield topic_id, np.sort(topic_indices.values.to_numpy())


def split_summary_tables(summaries: DataFrame) -> dict[Table, DataFrame]:
    """Return each of `SUMMARY_TABLES` from rows of `SUMMARY_SCHEMA`."""
    return {table: summaries.where(F.col(table.name).isNotNull()).select(f"{table.name}.*") for table in SUMMARY_TABLES}


def filter_kept_topics(table: Table, previous_rows: DataFrame, topic_ids: Collection[str]) -> DataFrame:
    """Return the rows of the previous build's `table` that belong to `topic_ids`."""
    if table == DUPLICATES:
        return previous_rows.where(F.lit(CORPUS_TOPIC in topic_ids))
    kept_topics = create_lookup(previous_rows.sparkSession, dict.fromkeys(topic_ids, 0), "unused")
    rows = previous_rows.join(kept_topics, on="topic_id", how="semi")
    if table == MODELS:  # A row without a fingerprint belongs to no topic's summary.
        return rows.where(F.col("fingerprint").isNotNull()).withColumn("refitted", F.lit(False))
    return rows
