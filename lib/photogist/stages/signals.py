"""Each photo's engagement signal."""

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from photogist.scoring.engagement import count_award_tags
from photogist.settings import Settings
from photogist.spark.arrow import Batches, Materializer, to_spark_schema

_SIGNAL_SCHEMA = pa.schema({"photo_id": pa.string(), "signal": pa.float64()})


def add_signal(photos: DataFrame, signal_name: str | None, settings: Settings, materialize: Materializer) -> DataFrame:
    """Add the column `signal` to `photos`. It is null where unknown; 0 would bias the thresholds downward."""

    def count_awards(batches: Batches) -> Batches:
        for batch in batches:
            award_counts = count_award_tags(batch["tags"].to_pylist(), settings)
            yield pa.record_batch([batch["photo_id"], award_counts], schema=_SIGNAL_SCHEMA)

    if signal_name != "awards":
        return photos.withColumn("signal", (F.col(signal_name) if signal_name else F.lit(None)).cast("double"))
    signals = photos.select("photo_id", "tags").mapInArrow(count_awards, to_spark_schema(_SIGNAL_SCHEMA))
    return photos.join(materialize("signals", signals), on="photo_id", how="left")
