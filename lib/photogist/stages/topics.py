"""The topics stage: builds the topic network and assigns each photo to its topics."""

import functools
import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from photogist.settings import Settings
from photogist.settings.topics import TopicSettings
from photogist.spark.arrow import Materializer, create_dataframe, join_tags, to_spark_schema
from photogist.stages.candidates import compute_sample_hash
from photogist.stages.pending_topics import describe_pending_topics
from photogist.stages.tag_counts import create_tag_counter
from photogist.tables.network import DROPPED_TAGS, MEMBERSHIPS
from photogist.tags.normalization import MAX_TAG_LENGTH
from photogist.text.space import TextSpace, get_unavailable_reason
from photogist.topic_constants import COLUMN_ORIGIN, CORPUS_TOPIC, REST_TOPIC
from photogist.topics.assignment import TopicAssigner, TopicInference, compute_memberships
from photogist.topics.column_topics import MAX_TAGS_PER_VALUE, build_column_network, escape_value
from photogist.topics.editing import edit_network
from photogist.topics.inference import InferredNetwork, infer_topics
from photogist.topics.network import build_network_tables, build_tag_network
from photogist.topics.photo_sample import MAX_SAMPLE_SIZE
from photogist.topics.source_network import SourceNetwork
from photogist.topics.tag_counts import MAX_TAGS_PER_SET

logger = logging.getLogger(__name__)

type TopicIds = Sequence[str | None]  # See `compute_memberships`.


@dataclass(frozen=True)
class PhotoVectors:
    """What the stage needs to infer topics from pixels."""

    rows: DataFrame  # `photo_id`, `embedding` and `look` of the photos that have features. It is evaluated twice.
    space: str  # The feature space of `rows`.
    text_space: TextSpace | None
    previous_topic_ids: Collection[str] = ()  # Of the previous build's visual topics.


def build_source_network(photos: DataFrame, settings: Settings, materialize: Materializer) -> SourceNetwork:
    """Return the network that the tags or `topics.column` of `photos` define. It needs no image."""
    if settings.topics.column:
        return _build_from_column(photos, settings.topics)
    counter = create_tag_counter(photos.select("owner", join_tags()), settings.topics, materialize)
    return SourceNetwork(*build_tag_network(counter, settings))


def store_source_network(source: SourceNetwork, spark: SparkSession) -> DataFrame:
    """Return `source` as a DataFrame of one row, for staging."""
    return create_dataframe(spark, pa.table({"network": pa.array([source.encode()], pa.binary())}))


def load_source_network(frame: DataFrame) -> SourceNetwork:
    """Return the network in `frame`, which `store_source_network` returned."""
    return SourceNetwork.decode(frame.toArrow()["network"][0].as_py())


def assign_photos(photos: DataFrame, source: SourceNetwork, topic_ids: TopicIds | None = None) -> DataFrame:
    """Return the `memberships` of `photos` by their tags or column alone. This starts no job."""
    topic_ids = source.network.topic_ids if topic_ids is None else topic_ids
    if source.assigner is None:
        pairs = zip(source.values, topic_ids, strict=True)
        return _assign_by_column(photos, {value: topic_id for value, topic_id in pairs if topic_id})
    return _map_memberships(photos.select("photo_id", join_tags()), source.assigner, topic_ids)


def build_topic_network(
    photos: DataFrame,
    settings: Settings,
    materialize: Materializer,
    source: SourceNetwork | None = None,
    vectors: PhotoVectors | None = None,
    approved_names: Collection[str] | None = None,
) -> dict[str, DataFrame]:
    """Return one DataFrame for each of `NETWORK_TABLES`, by table name.

    `source` is the result of `build_source_network`, if the caller has it. `memberships` has already been passed to
    `materialize` under its table name. The other tables are on the driver. `edit_network` takes `approved_names`.
    """
    source = source or build_source_network(photos, settings, materialize)
    network, assign = source.network, functools.partial(assign_photos, photos, source)
    if vectors and source.assigner and settings.topics.infer:
        if vectors.text_space:
            sample = _collect_sample(photos, vectors.rows, settings.seed)
            inferred = infer_topics(
                network, source.assigner, sample, vectors.text_space, vectors.previous_topic_ids, settings
            )
            network = inferred.network
            assign = functools.partial(_assign_by_tags_and_pixels, photos, vectors.rows, inferred)
        else:
            logger.info("No topics are inferred from pixels. %s", get_unavailable_reason(vectors.space))
    edited = edit_network(network, settings.topics, approved_names)
    memberships = materialize(MEMBERSHIPS.name, assign(edited.published_ids))
    count_rows = memberships.groupBy("topic_id").count().collect()  # About `topics.max_topics` rows.
    tables = build_network_tables(edited.network, dict(map(tuple, count_rows)), settings)
    if edited.pending.topics:
        pending_rows = describe_pending_topics(edited.pending, assign(edited.pending_ids), settings.seed)
        tables[DROPPED_TAGS.name] = pa.concat_tables([tables[DROPPED_TAGS.name], pending_rows])
    frames = {name: create_dataframe(photos.sparkSession, table) for name, table in tables.items()}
    return frames | {MEMBERSHIPS.name: memberships}


def _collect_sample(photos: DataFrame, vector_rows: DataFrame, seed: int) -> pa.Table:
    """Return the `MAX_SAMPLE_SIZE` of `vector_rows` with the lowest hash, and their joined `tags`."""
    sample = vector_rows.orderBy(compute_sample_hash(seed), "photo_id").limit(MAX_SAMPLE_SIZE)
    return photos.select("photo_id", join_tags()).join(F.broadcast(sample), on="photo_id", how="inner").toArrow()


def _assign_by_tags_and_pixels(
    photos: DataFrame, vector_rows: DataFrame, inferred: InferredNetwork, topic_ids: TopicIds
) -> DataFrame:
    photos = photos.select("photo_id", join_tags())
    if inferred.visual_assigner is None:
        return _map_memberships(photos, inferred.assigner, topic_ids)
    photos = photos.join(vector_rows, on="photo_id", how="left")
    return _map_memberships(photos, inferred.assigner, topic_ids, inferred.visual_assigner.assign_topics)


def _map_memberships(
    photos: DataFrame, assigner: TopicAssigner, topic_ids: TopicIds, infer: TopicInference | None = None
) -> DataFrame:
    assign_batches = functools.partial(compute_memberships, assigner=assigner, topic_ids=topic_ids, infer_topics=infer)
    return photos.mapInArrow(assign_batches, to_spark_schema(MEMBERSHIPS.schema))


def _assign_by_column(photos: DataFrame, value_to_topic: dict[str, str]) -> DataFrame:
    """Return the `memberships` of `photos` by `context`. A value outside `value_to_topic` goes to `_rest`."""
    memberships = photos.select(
        F.lit(CORPUS_TOPIC).alias("topic_id"), "photo_id", F.lit(None).cast("string").alias("origin")
    )
    if not value_to_topic:
        return memberships
    origin = F.when(F.col("topic_id").isNotNull(), COLUMN_ORIGIN)
    assignments = _join_topic_ids(photos, value_to_topic)
    return memberships.union(assignments.select(F.coalesce("topic_id", F.lit(REST_TOPIC)), "photo_id", origin))


def _join_topic_ids(photos: DataFrame, value_to_topic: dict[str, str]) -> DataFrame:
    """Add `topic_id` to `photos`. It is null if `context` is not in `value_to_topic`."""
    lookup_table = pa.table(
        {"context": pa.array(value_to_topic, pa.string()), "topic_id": pa.array(value_to_topic.values(), pa.string())}
    )
    return photos.join(F.broadcast(create_dataframe(photos.sparkSession, lookup_table)), on="context", how="left")


def _build_from_column(photos: DataFrame, settings: TopicSettings) -> SourceNetwork:
    """Return the network of the most frequent values of `context`, and of the promoted ones."""
    value_counts = photos.where(F.trim("context") != "").groupBy("context").count()
    order = (F.desc("count"), F.col("context"))
    values = value_counts.where(F.col("count") >= (settings.min_votes or 1)).orderBy(*order).limit(settings.max_topics)
    if settings.promote:
        is_promoted = F.lower("context").isin([name.lower() for name in settings.promote])
        values = values.union(value_counts.where(is_promoted)).orderBy(*order)
    photo_counts: dict[str, int] = dict(map(tuple, values.collect()))
    members = _join_topic_ids(photos, {value: escape_value(value) for value in photo_counts})
    tag_votes = _count_top_tags(members.where(F.col("topic_id").isNotNull())).toArrow()
    network = build_column_network(photo_counts, zip(*tag_votes.to_pydict().values(), strict=True), settings)
    return SourceNetwork(network, values=list(photo_counts))


def _count_top_tags(photos: DataFrame) -> DataFrame:
    """Return `context`, `tag` and `votes` for the `MAX_TAGS_PER_VALUE` most frequent tags of each `context` value."""
    contributor = F.coalesce("owner", "photo_id").alias("contributor")
    rank = F.row_number().over(Window.partitionBy("context").orderBy(F.desc("votes"), "tag"))
    return (
        photos.select("context", contributor, F.explode(F.slice("tags", 1, MAX_TAGS_PER_SET)).alias("tag"))
        .where(F.length("tag") <= MAX_TAG_LENGTH)
        .groupBy("context", "tag")
        .agg(F.count_distinct("contributor").alias("votes"))
        .withColumn("rank", rank)
        .where(F.col("rank") <= MAX_TAGS_PER_VALUE)
        .drop("rank")
    )
