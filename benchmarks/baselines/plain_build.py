"""Baseline: a plain Spark job that picks representative photos per tag.

Usage: plain_build.py JARS TABLE OUTPUT_DIRECTORY [mobilenet | dinov2]

It reads images with `binaryFile`, embeds them with MobileNetV3-small or DINOv2-small in a pandas UDF, runs k-means per
tag and picks the photo nearest to each centroid. Its limits equal photogist's defaults: 4,000 tags, and 200 picks each.
"""

import io
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from plain_session import start_session
from pyspark.sql import functions as F

MAX_TAG_COUNT, MAX_PICK_COUNT, BATCH_SIZE = 4000, 200, 32


def create_embedding_udf(model_name: str) -> Any:
    def compute_embeddings(images: pd.Series) -> pd.Series:
        from models import embed_images

        batches = (
            map(io.BytesIO, images[offset : offset + BATCH_SIZE]) for offset in range(0, len(images), BATCH_SIZE)
        )
        return pd.Series([vector for batch in batches for vector in embed_images(batch, model_name)])

    return F.pandas_udf(compute_embeddings, "array<float>")  # type: ignore[call-overload]


def select_representatives(photos: pd.DataFrame) -> pd.DataFrame:
    from sklearn.cluster import KMeans

    if len(photos) > MAX_PICK_COUNT:
        distances = KMeans(MAX_PICK_COUNT, random_state=0).fit_transform(np.stack(photos["embedding"]))
        photos = photos.iloc[np.unique(distances.argmin(axis=0))]
    return photos[["tag", "path"]]


def main(jars: str, table_path: str, output_directory: str, model_name: str = "mobilenet") -> None:
    with start_session(jars) as spark:
        spark.conf.set("spark.sql.files.openCostInBytes", "100k")  # The default creates one task per 32 files.
        spark.conf.set("spark.sql.adaptive.coalescePartitions.enabled", "false")
        spark.conf.set("spark.sql.parquet.columnarReaderBatchSize", "1024")
        start_time = time.perf_counter()
        files = spark.read.format("binaryFile").load(str(Path(table_path).with_name("images")))
        embedding = create_embedding_udf(model_name)("content")
        features = files.select(F.substring_index("path", "/", -2).alias("path"), embedding.alias("embedding"))
        features.write.format("delta").save(f"{output_directory}/features")
        features_end_time = time.perf_counter()

        photo_tags = spark.read.parquet(table_path).select("path", F.explode("tags").alias("tag"))
        top_tags = photo_tags.groupBy("tag").count().orderBy(F.desc("count"), "tag").limit(MAX_TAG_COUNT).select("tag")
        stored_features = spark.read.format("delta").load(f"{output_directory}/features")
        candidates = photo_tags.join(top_tags, on="tag", how="inner").join(stored_features, on="path", how="inner")
        picks = candidates.groupBy("tag").applyInPandas(select_representatives, "tag string, path string")
        picks.write.format("delta").save(f"{output_directory}/picks")
        kmeans_seconds = time.perf_counter() - features_end_time
        print(f"features {features_end_time - start_time:.0f} s, k-means {kmeans_seconds:.0f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
