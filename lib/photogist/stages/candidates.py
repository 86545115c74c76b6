"""The photos that each topic's summary is chosen from, and the images that are decoded for them.

Both are prefixes of one order per topic: pins first, then a hash sample interleaved with the photos of highest signal.
Every topic uses the same hash, so their samples overlap as far as possible, and change little between builds.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from photogist.edits.corrections import PhotoCorrections
from photogist.photo_ids import expand_id_forms
from photogist.settings import Settings
from photogist.spark.arrow import Materializer, create_dataframe, create_lookup
from photogist.stages.topic_statistics import TopicStatistics
from photogist.tables.network import MEMBERSHIPS
from photogist.topic_constants import CORPUS_TOPIC, REST_TOPIC

TOP_SIGNAL_FRACTION = 0.1  # Of any prefix of a topic's order. The rest is the hash sample.
HISTOGRAM_RESOLUTION = 2000  # Bins per unit of log position, so at most 0.05% of `features.max_images` stays unused.
PIN_POSITION = 2.0**-40  # Below every other position, and above 0 for its logarithm.


def compute_sample_hash(seed: int) -> Column:
    """Return `features.feature_set.compute_sample_hash` of `photo_id`, from 0 to 2³²."""
    return F.crc32(F.concat(F.col("photo_id"), F.lit(f":{seed}")).cast("binary"))


def sample_candidates(
    memberships: DataFrame,
    images: DataFrame,
    statistics: Mapping[str, TopicStatistics],
    corrections: Mapping[str, PhotoCorrections],
    settings: Settings,
) -> DataFrame:
    """Return `topic_id` and `photo_id` of `memberships`, with each large topic cut to `selection.candidates` images.

    The photos in a topic's `corrections` are always kept. Only ids and signals are shuffled, so that fewer vectors
    are later.
    """
    max_candidates, memberships = settings.selection.candidates, memberships.select("topic_id", "photo_id")
    large_sizes = {
        topic_id: topic.image_count for topic_id, topic in statistics.items() if topic.extracted_count > max_candidates
    }
    if not large_sizes:
        return memberships
    sizes = create_lookup(memberships.sparkSession, large_sizes, "size")
    positions = _compute_positions(memberships, images, sizes, (), settings)
    samples = positions.where(F.col("position") < max_candidates).select("topic_id", "photo_id")
    edited_rows = [
        {"topic_id": topic_id, "photo_id": photo_id}
        for topic_id in large_sizes.keys() & corrections.keys()
        for photo_id in corrections[topic_id].bans.union(corrections[topic_id].pins, corrections[topic_id].added)
    ]
    if edited_rows:
        edited_members = create_dataframe(
            memberships.sparkSession, pa.Table.from_pylist(edited_rows, MEMBERSHIPS.schema)
        )
        samples = samples.union(edited_members.drop("origin"))
    return memberships.join(sizes, on="topic_id", how="anti").union(samples.distinct())


def choose_images(
    memberships: DataFrame, images: DataFrame, settings: Settings, materialize: Materializer
) -> DataFrame:
    """Return the `photo_id` of at most `features.max_images` of `images`: an equally long prefix of every topic."""
    topic_sizes: dict[str, int] = dict(map(tuple, memberships.groupBy("topic_id").count().collect()))
    if REST_TOPIC in topic_sizes:
        # These photos have many subjects and may form visual topics, so they count as their share of the topics.
        topic_sizes[REST_TOPIC] = min(topic_sizes[REST_TOPIC], topic_sizes[CORPUS_TOPIC] // len(topic_sizes) + 1)
    sizes = create_lookup(memberships.sparkSession, topic_sizes, "size")
    photo_bins = (
        _compute_positions(memberships, images, sizes, settings.selection.pin, settings)
        .groupBy("photo_id")
        .agg(F.floor(HISTOGRAM_RESOLUTION * F.log(F.min("position"))).alias("bin"))
        .join(images, on="photo_id", how="semi")
    )
    # A histogram replaces a global sort and limit, which would pass every id through one task.
    photo_bins = materialize("photo_bins", photo_bins)
    bins, photo_counts = np.array(sorted(photo_bins.groupBy("bin").count().collect())).T
    bin_count = int(np.count_nonzero(np.cumsum(photo_counts) <= settings.features.max_images))
    # If the pins alone exceed the limit, they are all kept.
    return photo_bins.where(F.col("bin") <= int(bins[max(bin_count - 1, 0)])).select("photo_id")


def _compute_positions(
    memberships: DataFrame, images: DataFrame, sizes: DataFrame, pinned_ids: Sequence[str], settings: Settings
) -> DataFrame:
    """Return `topic_id`, `photo_id` and the expected `position` in the topic's order, for the topics in `sizes`.

    A photo of high signal has a second row. No task sorts a whole topic, so the largest is spread like any other.
    """
    members = memberships.select("topic_id", "photo_id").join(sizes, on="topic_id", how="inner")
    fraction = (compute_sample_hash(settings.seed) + 1) / 2**32
    is_pinned = F.col("photo_id").isin(expand_id_forms(pinned_ids))
    sample_position = F.when(is_pinned, PIN_POSITION).otherwise(fraction * F.col("size") / (1 - TOP_SIGNAL_FRACTION))
    by_signal = Window.partitionBy("topic_id").orderBy(F.desc("signal"), fraction, "photo_id")
    top_members = (
        members.join(images.where(F.col("signal") > 0).select("photo_id", "signal"), on="photo_id", how="inner")
        .withColumn("rank", F.row_number().over(by_signal))
        .where(F.col("rank") <= int(TOP_SIGNAL_FRACTION * settings.selection.candidates))
    )
    return members.select("topic_id", "photo_id", sample_position.alias("position")).union(
        top_members.select("topic_id", "photo_id", (F.col("rank") - fraction + PIN_POSITION) / TOP_SIGNAL_FRACTION)
    )
