"""How the rows of a build differ from those of earlier builds, compared by photo id."""

import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from photogist.lake.withdrawals import WITHDRAWAL_REASONS
from photogist.spark.arrow import create_dataframe
from photogist.stages.row_counts import filter_kept_rows, has_image


@dataclass(frozen=True)
class PhotoChanges:
    """Counts of the previous build's photos."""

    lost_photo_count: int = 0  # Neither kept nor withdrawn now.
    lost_image_count: int = 0  # Not withdrawn, and without the image that they had.
    withdrawn_count: int = 0
    flagged_count: int = 0  # Withheld by a visibility flag then.
    disclosed_count: int = 0  # Of those, the ones that are kept now.


def create_withdrawal_rows(spark: SparkSession, reasons: Mapping[str, str]) -> DataFrame:
    """Convert `reasons`, keyed by photo id, to rows of `photo_id` and `withdrawal`."""
    columns = {"photo_id": list(reasons), "withdrawal": list(reasons.values())}
    return create_dataframe(spark, pa.table(columns, pa.schema(dict.fromkeys(columns, pa.string()))))


def filter_flagged_rows(rows: DataFrame, reasons: Collection[str] = WITHDRAWAL_REASONS) -> DataFrame:
    return rows.where(F.col("reason").isin(*reasons) & F.col("photo_id").isNotNull()).select("photo_id", "reason")


def union_photo_ids(frames: Sequence[DataFrame]) -> DataFrame:
    return functools.reduce(DataFrame.union, (frame.select("photo_id") for frame in frames))


def count_photo_changes(
    rows: DataFrame,
    previous_photos: DataFrame,
    previous_rejects: DataFrame,
    withdrawals: DataFrame,
    admitted_reasons: Collection[str],
) -> PhotoChanges:
    """Compare `rows` with the previous build, in one job that shuffles only ids.

    `withdrawals` are the `create_withdrawal_rows` of that build. A flag in `admitted_reasons` is ignored.
    """
    old_photos = previous_photos.select("photo_id", has_image(previous_photos).alias("had_image"))
    new_photos = filter_kept_rows(rows).select("photo_id", has_image(rows).alias("has_image"))
    joined_rows = (
        old_photos.join(filter_flagged_rows(previous_rejects), on="photo_id", how="full")
        .join(withdrawals, on="photo_id", how="left")
        .join(new_photos, on="photo_id", how="left")
    )
    was_kept, is_kept = F.col("had_image").isNotNull(), F.col("has_image").isNotNull()
    is_withdrawn = F.col("withdrawal").isNotNull()
    was_flagged = F.coalesce("reason", "withdrawal").isin(list(set(WITHDRAWAL_REASONS) - set(admitted_reasons)))
    counts = joined_rows.agg(
        F.count_if(was_kept & ~is_withdrawn & ~is_kept),
        F.count_if(F.col("had_image") & ~is_withdrawn & ~F.col("has_image").eqNullSafe(True)),
        F.count_if(was_kept & is_withdrawn & ~is_kept),
        F.count_if(was_flagged),
        F.count_if(was_flagged & is_kept),
    )
    return PhotoChanges(*counts.collect()[0])
