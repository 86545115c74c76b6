"""Tag counting on Spark. For a large corpus, the executors count and the driver collects only bounded sums."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from photogist.array_types import IntArray
from photogist.settings.topics import TopicSettings
from photogist.spark.arrow import Batches, Materializer, to_spark_schema
from photogist.tags.normalization import TAG_SEPARATOR
from photogist.topics.assignment import TopicAssigner
from photogist.topics.tag_counts import (
    MAX_TAG_SETS_PER_CONTRIBUTOR,
    MAX_TAGS_PER_SET,
    SPELLING_VOTES_SCHEMA,
    ArrowTagCounter,
    TagCounter,
    count_pair_votes,
    count_spelling_votes,
    should_count_by_owner,
)

# Up to this size of all tags, three passes on the driver take less time than starting their Spark jobs.
MAX_DRIVER_TAG_BYTES = 32 << 20

# A count matrix is shuffled as blocks of its flattened cells: sparse from each task, and dense after summing.
CELLS_PER_BLOCK = 1 << 19
SPARSE_BLOCK_SCHEMA = pa.schema([("start", pa.int64()), ("offsets", pa.binary()), ("counts", pa.binary())])
DENSE_BLOCK_SCHEMA = pa.schema([("start", pa.int64()), ("counts", pa.binary())])


def create_tag_counter(photos: DataFrame, settings: TopicSettings, materialize: Materializer) -> TagCounter:
    """Return a counter for `photos`, which has the columns `owner` and `tags`, joined by `TAG_SEPARATOR`."""
    tagged_photos = photos.where(F.col("tags") != "")
    photo_count, owner_count, unowned_photo_count, byte_count = tagged_photos.agg(
        F.count("*"), F.count_distinct("owner"), F.count_if(F.col("owner").isNull()), F.sum(F.octet_length("tags"))
    ).collect()[0]
    if not photo_count:
        return ArrowTagCounter(pa.array([], pa.list_(pa.string())), 0, 0)
    tags = F.substring_index("tags", TAG_SEPARATOR, MAX_TAGS_PER_SET).alias("tags")
    single_tag_set = F.array(tags).alias("tag_sets")
    if should_count_by_owner(owner_count, settings):
        contributor_count = owner_count + unowned_photo_count
        contributors = _group_tag_sets_by_owner(tagged_photos.where(F.col("owner").isNotNull()).select("owner", tags))
        if unowned_photo_count:
            contributors = contributors.union(tagged_photos.where(F.col("owner").isNull()).select(single_tag_set))
    else:
        contributor_count, contributors = photo_count, tagged_photos.select(single_tag_set)
    if byte_count <= MAX_DRIVER_TAG_BYTES:
        return ArrowTagCounter(contributors.toArrow()["tag_sets"].combine_chunks(), contributor_count, photo_count)
    return SparkTagCounter(materialize("tag_sets", contributors), contributor_count, photo_count)


@dataclass
class SparkTagCounter:
    """A `TagCounter` that counts on the executors."""

    contributors: DataFrame  # The column `tag_sets`, with one row per contributor.
    contributor_count: int
    tagged_photo_count: int

    def count_spellings(self, limit: int) -> dict[str, int]:
        def count_partition(batches: Batches) -> Batches:
            return (count_spelling_votes(batch["tag_sets"]) for batch in batches)

        top_spellings = (
            self.contributors.mapInArrow(count_partition, to_spark_schema(SPELLING_VOTES_SCHEMA))
            .groupBy("spelling")
            .agg(F.sum("votes").alias("votes"))
            .orderBy(F.desc("votes"), "spelling")
            .limit(limit)
        )
        return dict(zip(*top_spellings.toArrow().to_pydict().values(), strict=True))

    def count_pairs(self, assigner: TopicAssigner) -> IntArray:
        def count_partition(batches: Batches) -> Batches:
            return _encode_sparse_blocks(count_pair_votes((batch["tag_sets"] for batch in batches), assigner))

        sparse_blocks = self.contributors.mapInArrow(count_partition, to_spark_schema(SPARSE_BLOCK_SCHEMA))
        dense_blocks = sparse_blocks.groupBy("start").applyInArrow(_sum_blocks, to_spark_schema(DENSE_BLOCK_SCHEMA))
        flat_counts = np.zeros(assigner.column_count**2, np.int32)
        for batch in dense_blocks.toArrow().to_batches():
            for start, counts in zip(batch["start"].to_pylist(), batch["counts"], strict=True):
                block = flat_counts[start : start + CELLS_PER_BLOCK]
                block[:] = np.frombuffer(counts.as_buffer(), np.int32, len(block))
        pair_counts = flat_counts.reshape(assigner.column_count, assigner.column_count)
        for row_index in range(assigner.column_count):  # Mirror the upper triangle.
            pair_counts[row_index, :row_index] = pair_counts[:row_index, row_index]
        return pair_counts


def _group_tag_sets_by_owner(photos: DataFrame) -> DataFrame:
    """Return one row per `owner`, with at most `MAX_TAG_SETS_PER_CONTRIBUTOR` distinct `tag_sets`, chosen by hash."""
    # Spark also applies a window limit before the shuffle, so an owner with a million photos does not skew one task.
    rank = F.row_number().over(Window.partitionBy("owner").orderBy(F.crc32("tags"), "tags"))
    return (
        photos.distinct()
        .withColumn("rank", rank)
        .where(F.col("rank") <= MAX_TAG_SETS_PER_CONTRIBUTOR)
        .groupBy("owner")
        .agg(F.collect_list("tags").alias("tag_sets"))
        .select("tag_sets")
    )


def _encode_sparse_blocks(pair_counts: IntArray) -> Batches:
    """Yield the upper triangle of symmetric `pair_counts` as sparse blocks. Zero the lower triangle in place."""
    for row_index in range(len(pair_counts)):
        pair_counts[row_index, :row_index] = 0
    for start in range(0, pair_counts.size, CELLS_PER_BLOCK):
        block = pair_counts.ravel()[start : start + CELLS_PER_BLOCK]
        offsets = np.flatnonzero(block).astype(np.int32)
        yield pa.record_batch([[start], [offsets.tobytes()], [block[offsets].tobytes()]], schema=SPARSE_BLOCK_SCHEMA)


def _sum_blocks(group_key: tuple[pa.Scalar, ...], batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Yield one dense block: the sum of the sparse blocks in `batches`, which all start at `group_key[0]`."""
    total_counts = np.zeros(CELLS_PER_BLOCK, np.int32)
    for batch in batches:
        for offsets, counts in zip(batch["offsets"].to_pylist(), batch["counts"].to_pylist(), strict=True):
            total_counts[np.frombuffer(offsets, np.int32)] += np.frombuffer(counts, np.int32)
    yield pa.record_batch([[group_key[0].as_py()], [total_counts.tobytes()]], schema=DENSE_BLOCK_SCHEMA)
