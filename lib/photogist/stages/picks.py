"""The columns that let a page show a pick with no join."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from photogist.tables import FEATURES
from photogist.tables.summaries import PICK_FEATURE_COLUMNS, PICK_PHOTO_COLUMNS


def describe_picks(picks: DataFrame, topics: DataFrame, photos: DataFrame, features: DataFrame) -> DataFrame:
    """Return `representatives`: `picks` with the current values of the columns that it copies from other tables.

    They are joined in every build, so a changed title reaches a topic that is not summarized again. The broadcasts
    have at most `selection.budget` rows per topic.
    """
    images = photos.where(F.col("digest").isNotNull()).select(*FEATURES.key, *PICK_PHOTO_COLUMNS)
    pick_ids = F.broadcast(picks.select("photo_id"))
    sizes = features.select(*FEATURES.key, *PICK_FEATURE_COLUMNS).join(pick_ids, on="photo_id", how="semi")
    return (
        picks.drop("label", *PICK_PHOTO_COLUMNS, *PICK_FEATURE_COLUMNS)
        .join(F.broadcast(topics.select("topic_id", "label")), on="topic_id", how="inner")
        .join(images, on="photo_id", how="inner")
        .join(F.broadcast(sizes), on=list(FEATURES.key), how="left")
    )
