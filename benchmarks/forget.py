"""The bytes of `features` and `thumbnails` that `forget` rewrites for one photo.

python -m benchmarks.forget WORK_DIRECTORY IMAGE_DIRECTORY [PHOTO_COUNT]

The lake is built from copies of the JPEG files in IMAGE_DIRECTORY, each made unique by a trailer. Precomputed
embeddings replace the model, which does not affect `thumbnails`.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import photogist
from photogist.settings.spark import SparkSettings
from photogist.spark.session import open_spark_session

EMBEDDING_DIMENSION = 384


def write_source(work_directory: Path, image_directory: Path, photo_count: int) -> Path:
    jpegs = [path.read_bytes() for path in sorted(image_directory.rglob("*.jpg"))]
    photo_ids = [f"photo-{index:07}" for index in range(photo_count)]
    for index, photo_id in enumerate(photo_ids):
        (work_directory / f"{photo_id}.jpg").write_bytes(jpegs[index % len(jpegs)] + photo_id.encode())
    embeddings = np.random.default_rng(0).standard_normal((photo_count, EMBEDDING_DIMENSION), np.float32)
    columns = {"id": photo_ids, "path": [f"{photo_id}.jpg" for photo_id in photo_ids], "embedding": list(embeddings)}
    pq.write_table(pa.table(columns), work_directory / "photos.parquet")
    return work_directory / "photos.parquet"


def list_file_sizes(table_directory: Path) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in table_directory.glob("*.parquet")}


def measure_forget(work_directory: Path, image_directory: Path, photo_count: int = 20_000) -> None:
    work_directory.mkdir(parents=True)
    source, lake = write_source(work_directory, image_directory, photo_count), work_directory / "lake"
    with open_spark_session(SparkSettings()) as spark:
        photogist.build(spark, source, lake)
        old_sizes = {name: list_file_sizes(lake / name) for name in ("features", "thumbnails")}
        started_at = time.monotonic()
        photogist.forget(spark, lake, photos=[f"photo-{photo_count // 3:07}"])
        print(f"forget: {time.monotonic() - started_at:.0f} s")
    for name, sizes in old_sizes.items():
        new_bytes = sum(size for file_name, size in list_file_sizes(lake / name).items() if file_name not in sizes)
        total_bytes = sum(sizes.values())
        print(f"{name}: {new_bytes:,} of {total_bytes:,} bytes rewritten ({new_bytes / total_bytes:.1%})")


if __name__ == "__main__":
    measure_forget(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), *map(int, sys.argv[3:]))
