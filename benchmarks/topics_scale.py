"""Time the topics stage on 1 and 10 million photos, against a Spark self-join plus gensim LSA over all photos.

    python -m benchmarks.topics_scale WORK_DIRECTORY [--one-step]

Each step runs in its own process and saves its result in WORK_DIRECTORY, so a second run skips the finished steps.
"""

import argparse
import json
import multiprocessing
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from benchmarks.topics_corpus import write_corpus
from photogist.settings import Settings
from photogist.settings.spark import SparkSettings
from photogist.spark.session import open_spark_session
from photogist.stages.topics import build_topic_network

SPARK_SETTINGS = SparkSettings(driver_memory="4g")
SIZES_IN_MILLIONS = (1, 10)
TOPIC_COUNT = 4000


def time_corpus_generation(work_directory: Path) -> float:
    start_time = time.perf_counter()
    for size_in_millions in SIZES_IN_MILLIONS:
        write_corpus(work_directory / f"photos-{size_in_millions}", size_in_millions * 10**6)
    return time.perf_counter() - start_time


def time_topics_stage(work_directory: Path, size_in_millions: int) -> float:
    """Return the seconds for the whole stage. Unlike the baseline, it also writes memberships and computes a layout."""
    with open_spark_session(SPARK_SETTINGS) as spark:

        def materialize_frame(name: str, frame: DataFrame) -> DataFrame:
            frame.write.mode("overwrite").parquet(str(work_directory / name))
            return spark.read.schema(frame.schema).parquet(str(work_directory / name))

        start_time = time.perf_counter()
        photos = spark.read.parquet(str(work_directory / f"photos-{size_in_millions}"))
        frames = build_topic_network(photos, Settings(), materialize_frame)
        elapsed_seconds = time.perf_counter() - start_time
        print({name: frame.count() for name, frame in frames.items()})
        return elapsed_seconds


def time_self_join(work_directory: Path) -> float:
    """Return the seconds to count the photos of each pair of frequent tags and select 8 neighbors per tag."""
    with open_spark_session(SPARK_SETTINGS) as spark:
        start_time = time.perf_counter()
        photos = spark.read.parquet(str(work_directory / "photos-10"))
        photo_tags = photos.select("photo_id", F.explode("tags").alias("tag"))
        top_tags = photo_tags.groupBy("tag").count().orderBy(F.desc("count")).limit(TOPIC_COUNT).select("tag").toArrow()
        pq.write_table(top_tags, work_directory / "vocabulary.parquet")
        tag_indices = spark.createDataFrame(top_tags.append_column("index", pa.array(range(TOPIC_COUNT), pa.int32())))
        photo_tags = photo_tags.join(F.broadcast(tag_indices), on="tag", how="inner")
        sources, targets = (photo_tags.select("photo_id", F.col("index").alias(name)) for name in ("source", "target"))
        pairs = sources.join(targets, on="photo_id", how="inner").where(F.col("source") < F.col("target"))
        pair_counts = pairs.groupBy("source", "target").count().toArrow()
        matrix = np.zeros((TOPIC_COUNT, TOPIC_COUNT))
        matrix[pair_counts["source"].to_numpy(), pair_counts["target"].to_numpy()] = pair_counts["count"].to_numpy()
        np.save(work_directory / "links.npy", np.argpartition(-(matrix + matrix.T), 8)[:, :8])
        return time.perf_counter() - start_time


def time_gensim_lsa(work_directory: Path) -> float:
    script_path = Path(__file__).with_name("baselines") / "gensim_lsa.py"
    command = [sys.executable, "-m", "uv", "run", "--quiet", "--script", str(script_path)]
    return float(
        subprocess.check_output([*command, work_directory / "photos-10", work_directory / "vocabulary.parquet"])
    )


STEPS: dict[str, Callable[[Path], float]] = {
    "generate": time_corpus_generation,
    **{f"photogist-{size}": partial(time_topics_stage, size_in_millions=size) for size in SIZES_IN_MILLIONS},
    "self-join": time_self_join,
    "lsa": time_gensim_lsa,
}


def measure_step(step_name: str, work_directory: Path) -> dict[str, float]:
    """Run `STEPS[step_name]`, and return its duration and the peak resident memory of this process."""
    seconds = STEPS[step_name](work_directory)
    return {"seconds": seconds, "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work_directory", type=Path)
    parser.add_argument("--one-step", action="store_true", help="stop after the next unfinished step")
    arguments = parser.parse_args()
    seconds_by_step = {}
    for step_name in STEPS:
        result_path = arguments.work_directory / f"{step_name}.json"
        if is_pending := not result_path.exists():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
                result = executor.submit(measure_step, step_name, arguments.work_directory).result()
            result_path.write_text(json.dumps(result))
        result = json.loads(result_path.read_text())
        seconds_by_step[step_name] = result["seconds"]
        memory_text = (
            f", Python driver's peak {result['megabytes']:.0f} MB" if step_name.startswith("photogist") else ""
        )
        print(f"{step_name}: {result['seconds']:.0f} s{memory_text}")
        if is_pending and arguments.one_step:
            return
    baseline_seconds = seconds_by_step["self-join"] + seconds_by_step["lsa"]
    speedup = baseline_seconds / seconds_by_step["photogist-10"]
    print(f"self-join and LSA: {baseline_seconds:.0f} s; photogist is {speedup:.1f}x faster")


if __name__ == "__main__":
    main()
