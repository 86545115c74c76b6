"""What the driver knows of each topic's photos. `topics.max_topics` bounds it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from photogist.spark.checksums import convert_to_checksum, hash_row, sum_hashes
from photogist.stages.row_counts import has_image
from photogist.tables import THRESHOLDS


@dataclass(frozen=True)
class TopicStatistics:
    threshold: float | None  # The mean of the known signals.
    rated_count: int
    image_count: int
    extracted_count: int  # Less than `image_count` if `features.max_images` left images out.
    checksum: int  # Of the extracted photos.


def collect_topic_statistics(
    memberships: DataFrame, photos: DataFrame, checksum_columns: Sequence[str]
) -> dict[str, TopicStatistics]:
    """Return the statistics of each topic in one job, which shuffles ids and hashes. `photos` has `signal`."""
    row_hash = F.when(F.col("digest").isNotNull(), hash_row(checksum_columns))
    members = memberships.join(
        photos.select("photo_id", "signal", has_image(photos).alias("has_image"), row_hash.alias("hash")),
        on="photo_id",
        how="inner",
    )
    rows = members.groupBy("topic_id").agg(
        F.avg("signal"), F.count("signal"), F.count_if("has_image"), F.count("hash"), sum_hashes(F.col("hash"))
    )
    return {
        topic_id: TopicStatistics(threshold, rated_count, image_count, extracted_count, convert_to_checksum(hash_sum))
        for topic_id, threshold, rated_count, image_count, extracted_count, hash_sum in rows.collect()
    }


def build_threshold_table(statistics: Mapping[str, TopicStatistics], signal_name: str | None) -> pa.Table:
    """Return the table `thresholds`. Without a signal, no photo is rated."""
    rows = [
        {"topic_id": topic_id, "threshold": topic.threshold, "rated_photos": topic.rated_count, "signal": signal_name}
        if signal_name
        else {"topic_id": topic_id, "rated_photos": 0}
        for topic_id, topic in statistics.items()
    ]
    return pa.Table.from_pylist(rows, THRESHOLDS.schema)
