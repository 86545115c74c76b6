"""Cost and pick stability over 30 incremental builds: `python -m benchmarks.incremental SOURCE WORK`."""

import time
from collections import Counter
from pathlib import Path

import click
import numpy as np
import pyarrow.parquet as pq

import photogist
from photogist.lake.reader import Lake
from photogist.settings import Settings
from photogist.sources.rows import convert_to_arrow
from photogist.sources.source import open_source, read_photo_rows
from photogist.spark.session import open_spark_session

LARGE_TOPIC_THRESHOLD = 50  # A topic with more photos than this counts as large.


@click.command()
@click.argument("source")
@click.argument("work_directory", metavar="WORK", type=click.Path(path_type=Path))
@click.option("--nights", "build_count", default=30, help="Number of builds after the first.")
def main(source: str, work_directory: Path, build_count: int) -> None:
    """Build a sliding window over SOURCE in one Spark session. Each build replaces 1% of the photos."""
    rows = convert_to_arrow(list(read_photo_rows(open_source(source, Settings()))))
    rows = rows.select(["photo_id", "path", "owner", "tags", "faves"])
    rows = rows.rename_columns({"photo_id": "id"}).take(np.random.default_rng(0).permutation(len(rows)))
    stride, previous_lake = len(rows) // (100 + build_count), None
    table_path, lake_path = work_directory / "photos.parquet", work_directory / "lake"
    work_directory.mkdir(parents=True)
    print("build  seconds  decoded  refitted  top 10 retained  in large topics  files     MB")
    with open_spark_session(Settings().spark) as spark:
        for build_index in range(build_count + 1):
            pq.write_table(rows.slice(build_index * stride, 100 * stride), table_path)
            start_time = time.perf_counter()
            photogist.build(spark, table_path, lake_path)
            seconds, lake = time.perf_counter() - start_time, photogist.open_lake(lake_path)
            retention, large_retention = _compute_retention(previous_lake, lake) if previous_lake else (0, 0)
            file_sizes = [path.stat().st_size for path in lake_path.rglob("*") if path.is_file()]
            print(
                f"{build_index:5}{seconds:9.1f}{lake.build.counts['decoded']:9}{lake.build.counts['refitted']:10}"
                f"{retention:17.1%}{large_retention:17.1%}{len(file_sizes):7}{sum(file_sizes) / 1e6:7.1f}",
                flush=True,
            )
            previous_lake = lake


def _compute_retention(previous_lake: Lake, current_lake: Lake) -> tuple[float, float]:
    """Return the mean fraction of a previous top 10 that is in the current one, over all topics and over large ones.

    A topic that was removed retains none of its picks.
    """
    previous_picks, current_picks = _read_top_picks(previous_lake), _read_top_picks(current_lake)
    pick_counts = Counter(topic_id for topic_id, _ in previous_picks)
    retained_counts = Counter(topic_id for topic_id, _ in previous_picks & current_picks)
    photo_counts = {topic["topic_id"]: topic["photo_count"] for topic in previous_lake.topics()}
    fractions = np.array([retained_counts[topic_id] / pick_count for topic_id, pick_count in pick_counts.items()])
    is_large = np.array([photo_counts[topic_id] > LARGE_TOPIC_THRESHOLD for topic_id in pick_counts])
    return fractions.mean(), fractions[is_large].mean()


def _read_top_picks(lake: Lake) -> set[tuple[str, str]]:
    """Return `(topic_id, photo_id)` for ranks 1 to 10 of every topic."""
    rows = lake.rows("representatives", ["topic_id", "photo_id"], rank=range(1, 11))
    return {(row["topic_id"], row["photo_id"]) for row in rows}


if __name__ == "__main__":
    main()
