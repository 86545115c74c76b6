"""Baseline: embed a directory of images with Daft's native runner and MobileNetV4 in PyTorch.

Usage: daft_embeddings.py IMAGE_DIRECTORY

It prints the seconds that the query takes, after a warm-up.
"""

import io
import sys
import time
from pathlib import Path
from typing import Any

import daft
from models import embed_images

BATCH_SIZE, WARMUP_COUNT = 8, 64


def compute_embeddings(encoded_images: Any) -> Any:
    return list(embed_images(map(io.BytesIO, encoded_images.to_pylist()), "mobilenetv4"))


def run_query(paths: list[str]) -> None:
    udf = daft.func.batch(return_dtype=daft.DataType.list(daft.DataType.float32()), batch_size=BATCH_SIZE)
    files = daft.from_pydict({"path": paths}).into_batches(BATCH_SIZE)
    embeddings = files.with_column("embedding", udf(compute_embeddings)(daft.col("path").download()))
    assert len(embeddings.to_arrow()) == len(paths)


if __name__ == "__main__":
    image_paths = sorted(map(str, Path(sys.argv[1]).iterdir()))
    run_query(image_paths[:WARMUP_COUNT])
    start_time = time.perf_counter()
    run_query(image_paths)
    print(time.perf_counter() - start_time)
