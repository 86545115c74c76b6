"""Feature extraction on the executors, for the images that the tables do not yet hold."""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from itertools import islice

import msgspec
import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from photogist.features.extractor import ExtractorVersion, FeatureExtractor, ImageRequest, Row, load_extractor_model
from photogist.features.model_cache import EmbeddingModel
from photogist.features.precomputed import NO_EMBEDDING_DETAIL, NO_EMBEDDING_REASON
from photogist.images.loader import CONTAINER_PATTERN
from photogist.settings import Settings
from photogist.spark.arrow import Batches, to_spark_schema
from photogist.tables import FEATURES, THUMBNAILS
from photogist.tables.schema import Table

EXTRACTION_SCHEMA = pa.schema(
    [*FEATURES.schema, ("jpeg", pa.binary()), ("reason", pa.string()), ("detail", pa.string())]
)
# An extracted row belongs to each table whose payload column is not null.
PAYLOAD_COLUMNS = {FEATURES: "handmade", THUMBNAILS: "jpeg"}

MIN_IMAGES_PER_TASK = 100
# About a minute of work, which is also the most that one core loses when a build is killed.
MAX_IMAGES_PER_TASK = {"default": 2000, "fast": 8000}
MAX_TASK_COUNT = 50_000  # Overrides the above in a huge build, since the driver lists every task's file.
IMAGES_PER_BATCH = 64  # Bounds the thumbnails that a task holds in memory.


def compute_fingerprint(version: ExtractorVersion) -> Column:
    """Return a hash of `path`, the file's `fingerprint` and `version`, or null for a row without a path."""
    return F.when(F.col("path").isNotNull(), F.md5(F.concat_ws("\n", "path", "fingerprint", F.lit(version.name))))


def reject_rows(rows: DataFrame, reason: Column, detail: Column) -> DataFrame:
    """Set `reason` and `detail` of each row that has no reason yet."""
    new_detail = F.when(F.col("reason").isNull(), detail).otherwise(F.col("detail"))
    return rows.withColumns({"reason": F.coalesce("reason", reason), "detail": new_detail})


def check_embeddings(rows: DataFrame, required_dimension: int | None) -> DataFrame:
    """Reject each image whose `embedding` lacks `required_dimension`. If that is None, drop the embeddings."""
    if required_dimension is None:
        return rows.withColumn("embedding", F.lit(None).cast("binary"))
    is_invalid = F.col("path").isNotNull() & ~F.length("embedding").eqNullSafe(F.lit(required_dimension))
    return reject_rows(rows, F.when(is_invalid, NO_EMBEDDING_REASON), F.when(is_invalid, NO_EMBEDDING_DETAIL))


def join_existing_digests(
    images: DataFrame, stored_tables: Mapping[Table, DataFrame], previous_photos: DataFrame | None
) -> DataFrame:
    """Left-join `images` to `stored_tables` on `photo_id`. Only ids and digests are shuffled.

    `digest` is non-null only if the fingerprint matches and every table has that digest; null marks an image to
    extract. A column per table lists the photo's digests in it. `previous_photos` supplies the fingerprint of a file
    that moved, or was touched, after its features were stored.
    """
    labeled_rows = [rows.withColumn("table", F.lit(table.name)) for table, rows in stored_tables.items()]
    if previous_photos is not None:
        labeled_rows.append(previous_photos.withColumn("table", F.lit("")))
    key_rows = (rows.select("photo_id", "fingerprint", "digest", "table") for rows in labeled_rows)
    digest_lists = (
        F.collect_set(F.when(F.col("table") == table.name, F.col("digest"))).alias(table.name)
        for table in stored_tables
    )
    stored_digests = (
        functools.reduce(DataFrame.union, key_rows)
        .groupBy("photo_id")
        .agg(F.collect_set(F.struct("fingerprint", "digest")).alias("versions"), *digest_lists)
    )
    digest = F.get(F.filter("versions", lambda version: version["fingerprint"] == F.col("fingerprint")), 0)["digest"]
    is_stored = functools.reduce(operator.and_, (F.array_contains(table.name, digest) for table in stored_tables))
    return images.join(stored_digests, on="photo_id", how="left").select(
        "photo_id",
        "path",
        "fingerprint",
        F.when(is_stored, digest).alias("digest"),
        *(F.coalesce(table.name, F.array().cast("array<string>")).alias(table.name) for table in stored_tables),
    )


def extract_features(
    images: DataFrame,
    image_count: int,
    parallelism: int,
    settings: Settings,
    version: ExtractorVersion,
    check_content: Callable[[bytes], None] | None,
) -> DataFrame:
    """Return one row of `EXTRACTION_SCHEMA` per row of `join_existing_digests`. Only paths are shuffled."""
    settings_json = msgspec.json.encode(settings)
    model = load_extractor_model(settings, version) if FEATURES.name in images.columns else None  # Sent with the task.

    def extract_batches(batches: Batches) -> Batches:
        extractor = _get_extractor(settings_json, version, model)
        for batch in batches:
            results = extractor.extract_images(_create_requests(batch), check_content=check_content)
            with closing(results):
                for offset in range(0, len(batch), IMAGES_PER_BATCH):
                    keys = batch.slice(offset, IMAGES_PER_BATCH)
                    yield _create_extraction_batch(keys, list(islice(results, len(keys))), version)

    # An archive is read sequentially. Loose files are ordered by id, so that each output file covers a range of ids.
    sort_key = F.when(F.col("path").rlike(CONTAINER_PATTERN), F.col("path")).otherwise(F.col("photo_id"))
    max_images_per_task = MAX_IMAGES_PER_TASK[settings.features.encoder]
    images_per_task = np.clip(image_count / (2 * parallelism), MIN_IMAGES_PER_TASK, max_images_per_task)
    task_count = min(2 * math.ceil(image_count / images_per_task / 2), MAX_TASK_COUNT)
    return (
        images.repartitionByRange(task_count, sort_key)
        .sortWithinPartitions(sort_key)
        .mapInArrow(extract_batches, to_spark_schema(EXTRACTION_SCHEMA))
    )


def join_features(photos: DataFrame, features: DataFrame) -> DataFrame:
    """Add the columns of `features` that `photos` lacks, so a precomputed `embedding` in `photos` is kept."""
    return photos.join(features.drop(*set(photos.columns) - set(FEATURES.key)), on=list(FEATURES.key), how="inner")


def _create_requests(batch: pa.RecordBatch) -> Iterator[ImageRequest]:
    stored_digests = (
        batch[table.name].to_pylist() if table.name in batch.column_names else [None] * len(batch)
        for table in (FEATURES, THUMBNAILS)
    )
    return map(ImageRequest, batch["path"].to_pylist(), *stored_digests, strict=True)


def _create_extraction_batch(keys: pa.RecordBatch, rows: list[Row], version: ExtractorVersion) -> pa.RecordBatch:
    """Combine the extractor's `rows` with the `photo_id` and `fingerprint` of `keys`."""
    columns = {field.name: pa.array([row.get(field.name) for row in rows], field.type) for field in EXTRACTION_SCHEMA}
    columns |= {name: keys[name] for name in ("photo_id", "fingerprint")}
    return pa.record_batch(columns | {"recipe": pa.repeat(version.name, len(rows))}, EXTRACTION_SCHEMA)


@functools.lru_cache(maxsize=1)
def _get_extractor(settings_json: bytes, version: ExtractorVersion, model: EmbeddingModel | None) -> FeatureExtractor:
    """Return a cached extractor. Spark reuses its Python workers, so each loads the model once."""
    return FeatureExtractor(msgspec.json.decode(settings_json, type=Settings), version, model)
