"""Baseline: embed a directory of images with Ray Data and MobileNetV4 in PyTorch. Run it through `frameworks.py`.

Usage: ray_embeddings.py IMAGE_DIRECTORY

It prints the seconds that the query takes, after a warm-up that starts the workers and loads the model.
"""

import io
import os
import sys
import time
from pathlib import Path
from typing import Any

import ray

BATCH_SIZE, WARMUP_COUNT, BLOCKS_PER_CORE = 8, 64, 4


def compute_embeddings(batch: dict[str, Any]) -> dict[str, Any]:
    from models import embed_images

    return {"path": batch["path"], "embedding": embed_images(map(io.BytesIO, batch["bytes"]), "mobilenetv4")}


def run_query(paths: list[str]) -> None:
    block_count = BLOCKS_PER_CORE * (os.process_cpu_count() or 1)
    files = ray.data.read_binary_files(paths, include_paths=True, override_num_blocks=block_count)
    assert files.map_batches(compute_embeddings, batch_size=BATCH_SIZE).materialize().count() == len(paths)


if __name__ == "__main__":
    ray.init(address="local", num_gpus=0, include_dashboard=False, object_store_memory=500_000_000)
    image_paths = sorted(map(str, Path(sys.argv[1]).iterdir()))
    run_query(image_paths[:WARMUP_COUNT])
    start_time = time.perf_counter()
    run_query(image_paths)
    print(time.perf_counter() - start_time)
