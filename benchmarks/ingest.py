"""Time per row of ingestion and of `photogist urls`, by format and row count: `python -m benchmarks.ingest`.

Each row refers to an existing file, and 1% of the ids are duplicates. The timed section of ingestion opens the source,
updates the source cache and writes all rows as Parquet, in a warm Spark session.
"""

import shutil
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

from benchmarks.timing import PHOTOGIST_EXECUTABLE, measure_command
from photogist.lake.directory import LakeDirectory
from photogist.settings import Settings
from photogist.sources import open_source
from photogist.spark.session import open_spark_session
from photogist.spark.staging import StagingArea
from photogist.stages.erasure import Blocklist
from photogist.stages.ingest import ingest_source

WARM_UP_ROW_COUNT = 20_000
IMAGE_COUNT = 1000


def generate_photo_table(row_count: int) -> pa.Table:
    rng = np.random.default_rng(0)
    photo_ids = np.arange(row_count)
    photo_ids[::100] += 1
    return pa.table(
        {
            "id": photo_ids + 10**10,
            "path": [f"{row_index % IMAGE_COUNT}.jpg" for row_index in range(row_count)],
            "owner": [f"{owner}@N00" for owner in rng.zipf(1.5, row_count)],
            "tags": [" ".join(f"tag{tag}" for tag in tags) for tags in rng.zipf(1.3, (row_count, 9)).tolist()],
            "faves": rng.geometric(0.3, row_count) - 1,
            "date_taken": rng.integers(10**9, 17 * 10**8, row_count).astype("datetime64[s]"),
            "public": rng.random(row_count) > 0.01,
        }
    )


def measure_ingest_seconds(spark: SparkSession, source_path: Path, lake_path: Path, expected_row_count: int) -> float:
    staging, start_time = StagingArea(spark, LakeDirectory(lake_path)), time.perf_counter()
    source = open_source(str(source_path), Settings(), str(lake_path / "cache"))
    rows = staging.write("rows", ingest_source(spark, source, Blocklist(["key"], None), staging.write))
    elapsed_seconds = time.perf_counter() - start_time
    assert rows.count() == expected_row_count
    return elapsed_seconds


def benchmark_ingest(directory: Path, row_counts: tuple[int, ...]) -> None:
    for image_index in range(IMAGE_COUNT):
        (directory / f"{image_index}.jpg").write_bytes(b"Ingest does not read images.")
    with open_spark_session(Settings().spark) as spark:
        for run_index, row_count in enumerate((WARM_UP_ROW_COUNT, *row_counts)):
            table, lake_path = generate_photo_table(row_count), directory / "lake"
            pyarrow.csv.write_csv(table, directory / "photos.csv")
            pq.write_table(table, directory / "photos.parquet", row_group_size=50_000)
            for suffix in ("csv", "parquet"):
                for label in ("first", "unchanged"):
                    seconds = measure_ingest_seconds(spark, directory / f"photos.{suffix}", lake_path, row_count)
                    if run_index:
                        per_row = f"{seconds / row_count * 1e6:6.1f} µs per row"
                        print(f"{suffix:8}{label:10}{row_count:>10,} rows {seconds:6.1f} s {per_row}", flush=True)
                shutil.rmtree(lake_path)


def benchmark_urls(directory: Path, row_counts: tuple[int, ...]) -> None:
    for row_count in row_counts:
        table = generate_photo_table(row_count).drop_columns("path")
        urls = [f"https://photos.invalid/{row_index}.jpg" for row_index in range(row_count)]
        pyarrow.csv.write_csv(table.append_column("url", pa.array(urls)), directory / "urls.csv")
        measurement = measure_command(PHOTOGIST_EXECUTABLE, "urls", directory / "urls.csv")
        print(f"urls{row_count:>24,} rows {measurement}", flush=True)


@click.command()
@click.option("--rows", "row_counts", multiple=True, default=(100_000, 1_000_000), show_default=True)
@click.option("--only", "name", type=click.Choice(["ingest", "urls"]))
def main(row_counts: tuple[int, ...], name: str | None) -> None:
    with tempfile.TemporaryDirectory() as directory:
        if name != "ingest":
            benchmark_urls(Path(directory), row_counts)
        if name != "urls":
            benchmark_ingest(Path(directory), row_counts)


if __name__ == "__main__":
    main()
