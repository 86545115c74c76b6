"""The rows of a build, counted by outcome."""

from collections import Counter
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from photogist.features.precomputed import choose_embedding_dimension
from photogist.lake.erasure import FORGOTTEN_REASON
from photogist.scoring.engagement import COUNT_SIGNALS
from photogist.spark.checksums import convert_to_checksum, hash_row, sum_hashes

NETWORK_COLUMNS = ("photo_id", "owner", "tags", "context", "digest", "embedding")  # All that topics depend on.


@dataclass(frozen=True)
class RowCounts:
    photo_count: int  # Rows that are kept.
    image_count: int  # Kept rows that have an image.
    rejection_counts: dict[str, int]  # By reason, most frequent first.
    positive_signal_counts: dict[str, int]  # Kept rows with a value above 0, for each of `COUNT_SIGNALS`.
    embedding_dimension: int | None  # Of the source's precomputed embeddings.
    rejection_details: dict[str, str]  # One example for each reason.
    extracted_count: int = 0  # Kept rows that have features.
    network_checksum: int = 0  # Of the `NETWORK_COLUMNS` of the kept rows.

    @property
    def row_count(self) -> int:
        return self.photo_count + sum(self.rejection_counts.values())

    @property
    def forgotten_count(self) -> int:
        return self.rejection_counts.get(FORGOTTEN_REASON, 0)


def count_rows(rows: DataFrame) -> RowCounts:
    """Count `rows` in one job, which collects a row per rejection reason and embedding dimension."""
    groups = (
        rows.groupBy("reason", F.length("embedding").alias("dimension"))
        .agg(
            F.count("*").alias("row_count"),
            F.count_if(has_image(rows)).alias("image_count"),
            F.count("digest" if "digest" in rows.columns else F.lit(None)).alias("extracted_count"),
            F.min("detail").alias("detail"),
            sum_hashes(hash_row(name for name in NETWORK_COLUMNS if name in rows.columns)).alias("hash_sum"),
            *(F.count_if(F.col(name) > 0).alias(name) for name in COUNT_SIGNALS),
        )
        .collect()
    )
    kept_groups = [group for group in groups if group.reason is None]
    rejection_counts = Counter[str]()
    for group in groups:
        if group.reason:
            rejection_counts[group.reason] += group.row_count
    image_counts = {
        group.dimension: group.image_count for group in kept_groups if group.dimension and group.image_count
    }
    return RowCounts(
        photo_count=sum(group.row_count for group in kept_groups),
        image_count=sum(group.image_count for group in kept_groups),
        rejection_counts=dict(rejection_counts.most_common()),
        positive_signal_counts={name: sum(group[name] for group in kept_groups) for name in COUNT_SIGNALS},
        embedding_dimension=choose_embedding_dimension(image_counts),
        rejection_details={group.reason: group.detail or "" for group in groups if group.reason},
        extracted_count=sum(group.extracted_count for group in kept_groups),
        network_checksum=convert_to_checksum(sum(group.hash_sum for group in kept_groups)),
    )


def has_image(rows: DataFrame) -> Column:
    """Return whether a row has an image. One that a DataFrame source held as bytes is published without a path."""
    return (F.coalesce("digest", "path") if "digest" in rows.columns else F.col("path")).isNotNull()


def filter_kept_rows(rows: DataFrame) -> DataFrame:
    return rows.where(F.col("reason").isNull())
