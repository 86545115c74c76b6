"""The topics that await approval, as rows of `dropped_tags`."""

import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from photogist.stages.candidates import compute_sample_hash
from photogist.tables.network import DROPPED_TAGS
from photogist.topic_constants import CORPUS_TOPIC, PENDING_REASON, REST_TOPIC
from photogist.topics.network import TopicNetwork

SAMPLE_SIZE = 12


def describe_pending_topics(network: TopicNetwork, memberships: DataFrame, seed: int) -> pa.Table:
    """Return a row for each topic of `network` that has `memberships`. The driver collects `SAMPLE_SIZE` ids each."""
    by_topic = Window.partitionBy("topic_id")
    rank = F.row_number().over(by_topic.orderBy(compute_sample_hash(seed), "photo_id"))
    samples = (
        memberships.where(~F.col("topic_id").isin(CORPUS_TOPIC, REST_TOPIC))
        .select("topic_id", "photo_id", F.count("*").over(by_topic).alias("photo_count"), rank.alias("rank"))
        .where(F.col("rank") <= SAMPLE_SIZE)
        .groupBy("topic_id", "photo_count")
        .agg(F.sort_array(F.collect_list("photo_id")).alias("photo_ids"))
    )
    samples_by_topic = {row.topic_id: row for row in samples.collect()}
    rows = [
        {"tag": topic.topic_id, "reason": PENDING_REASON, "votes": vote_count, "label": topic.label, "kind": topic.kind}
        | {"photo_count": sample.photo_count, "sample_photo_ids": sample.photo_ids}
        for topic, vote_count in zip(network.topics, network.vote_counts, strict=True)
        if (sample := samples_by_topic.get(topic.topic_id))
    ]
    return pa.Table.from_pylist(rows, DROPPED_TAGS.schema)
