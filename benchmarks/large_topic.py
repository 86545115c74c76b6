"""A build with one topic of a million photos and 4,000 small topics: `python -m benchmarks.large_topic WORK`.

Spark limits each Python worker to 2 GB of address space. Synthetic features are written as the pending output of a
killed build, so that no image is decoded.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import functions as F

import photogist
from photogist.features.encoding import RECORD_DTYPE
from photogist.features.extractor import choose_extractor_version
from photogist.lake.directory import STAGING
from photogist.numerics.vectors import quantize_rows
from photogist.pipeline import STAGES
from photogist.pipeline.steps import SOURCE_ROWS
from photogist.spark.arrow import to_spark_schema
from photogist.spark.session import open_spark_session
from photogist.spark.staging import PENDING
from photogist.stages.features import EXTRACTION_SCHEMA, compute_fingerprint

LARGE_TOPIC_SIZE, SMALL_TOPIC_SIZE, SMALL_TOPIC_COUNT = 1_000_000, 25, 4000
EMBEDDING_DIMENSION, CLUSTER_COUNT = 384, 60


def write_source(work_directory: Path) -> Path:
    """Write a Parquet source whose `subject` column is the topic, and return its path."""
    small_subjects = [f"small{index // SMALL_TOPIC_SIZE}" for index in range(SMALL_TOPIC_SIZE * SMALL_TOPIC_COUNT)]
    row_count, rng = LARGE_TOPIC_SIZE + len(small_subjects), np.random.default_rng(0)
    (work_directory / "image.jpg").write_bytes(b"Never read.")
    columns = {
        "id": rng.permutation(row_count),
        "path": ["image.jpg"] * row_count,
        "owner": rng.zipf(1.3, row_count).astype(str),
        "tags": [" ".join(f"tag{tag}" for tag in tags) for tags in rng.zipf(1.3, (row_count, 8)).tolist()],
        "faves": rng.geometric(0.3, row_count) - 1,
        "subject": ["large"] * LARGE_TOPIC_SIZE + small_subjects,
    }
    pq.write_table(pa.table(columns), work_directory / "photos.parquet", row_group_size=50_000)
    return work_directory / "photos.parquet"


def generate_features(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Extend each batch of `photo_id`, `fingerprint` and `recipe` with random features, as extraction would."""
    centers = np.random.default_rng(0).standard_normal((CLUSTER_COUNT, EMBEDDING_DIMENSION), np.float32)
    for batch in batches:
        row_count, rng = len(batch), np.random.default_rng(int(batch["photo_id"][0].as_py()))
        row_centers = centers[rng.integers(CLUSTER_COUNT, size=row_count)]
        vectors = quantize_rows(row_centers + rng.standard_normal(row_centers.shape, np.float32))
        records = np.zeros(row_count, RECORD_DTYPE)
        for field_name in ("color", "texture", "traits", "layout"):
            records[field_name] = rng.random(records[field_name].shape) * (256 if field_name == "layout" else 0.2)
        records["strongest_edge"] = records["shading"] = 0.5
        packed_vectors = vectors.view(f"V{EMBEDDING_DIMENSION}").ravel().tolist()
        columns = batch.to_pydict() | {
            "digest": batch["photo_id"].to_pylist(),
            "embedding": packed_vectors,
            "look": packed_vectors,
            "jpeg": [b"Never shown."] * row_count,
            "handmade": [record.tobytes() for record in records],
        }
        columns |= {name: [500] * row_count for name in ("width", "height", "byte_count")}
        yield pa.record_batch(
            {name: columns.get(name, [None] * row_count) for name in EXTRACTION_SCHEMA.names}, EXTRACTION_SCHEMA
        )


def read_task_seconds(event_log_directory: Path) -> list[list[float]]:
    """Return the task durations of each Spark stage in the event logs under `event_log_directory`."""
    seconds_by_stage = defaultdict[int, list[float]](list)
    for log_path in event_log_directory.rglob("events*"):
        for event in map(json.loads, log_path.read_text().splitlines()):
            if event["Event"] == "SparkListenerTaskEnd":
                task_info = event["Task Info"]
                seconds_by_stage[event["Stage ID"]].append((task_info["Finish Time"] - task_info["Launch Time"]) / 1000)
    return list(seconds_by_stage.values())


def main(work_directory: Path) -> None:
    event_log_directory, lake_path = work_directory / "event-logs", work_directory / "lake"
    event_log_directory.mkdir(parents=True)
    spark_conf = {"spark.executor.pyspark.memory": "2g", "spark.eventLog.enabled": True}
    spark_conf |= {"spark.eventLog.dir": str(event_log_directory), "spark.eventLog.compress": False}
    overrides = {"topics.column": "subject", "topics.max_topics": SMALL_TOPIC_COUNT + 1, "spark.conf": spark_conf}
    settings, source = photogist.load_settings(None, overrides), write_source(work_directory)
    version = choose_extractor_version(settings, None)
    with open_spark_session(settings.spark) as spark:
        photogist.build(spark, source, lake_path, settings=settings, stage="ingest")
        rows = spark.read.parquet(str(lake_path / STAGING / SOURCE_ROWS))
        keys = rows.select(
            "photo_id", compute_fingerprint(version).alias("fingerprint"), F.lit(version.name).alias("recipe")
        )
        features = keys.mapInArrow(generate_features, to_spark_schema(EXTRACTION_SCHEMA))
        features.write.parquet(str(lake_path / PENDING / "synthetic"))
        for stage in STAGES[1:]:
            photogist.build(spark, source, lake_path, settings=settings, stage=stage)
    lake = photogist.open_lake(lake_path)
    print(lake.build.seconds, lake.build.counts)
    assert len(lake.picks("large")) == settings.selection.budget
    for task_seconds in sorted(read_task_seconds(event_log_directory), key=max)[-5:]:
        print(f"{len(task_seconds)} tasks: median {np.median(task_seconds):.1f} s, longest {max(task_seconds):.1f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
