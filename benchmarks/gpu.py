"""Extraction with `features.device = "cuda"` against a PyTorch DataLoader. It needs a GPU, timm and transformers.

Usage: python -m benchmarks.gpu ORIGINALS WORK
"""

import multiprocessing
import os
import sys
from collections.abc import Iterator
from multiprocessing.pool import Pool
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks.extraction import create_extractor, list_images, time_extraction
from benchmarks.inputs import BASELINES_DIRECTORY, Inputs
from benchmarks.timing import measure_command
from photogist import load_settings
from photogist.array_types import FloatArray
from photogist.features.extractor import ImageRequest
from photogist.features.model_cache import find_weights
from photogist.numerics.vectors import normalize_rows
from photogist.settings import Settings

BASELINE_MODELS = {"default": "dinov2", "fast": "mobilenetv4"}
SMALL_IMAGE_COUNT, CAMERA_IMAGE_COUNT, COMPARED_IMAGE_COUNT = 40_000, 4096, 200
DISTINCT_CAMERA_IMAGE_COUNT = 16


def benchmark_gpu(inputs: Inputs) -> Iterator[str]:
    """Time both encoders on a GPU against a DataLoader with the same model, and check their vectors on the CPU."""
    for encoder in BASELINE_MODELS:
        yield from compare_on_gpu(inputs, load_settings(None, [f"features.encoder={encoder}", "features.device=cuda"]))


def compare_on_gpu(inputs: Inputs, settings: Settings) -> Iterator[str]:
    encoder, core_count = settings.features.encoder, os.process_cpu_count() or 1
    originals = sorted(map(str, inputs.originals_directory.rglob("*.jpg")))[:COMPARED_IMAGE_COUNT]
    gpu_vectors = _extract_vectors(originals, settings)
    for precision in ("float32", "int8"):
        cpu_settings = replace(settings, features=replace(settings.features, device="cpu", precision=precision))
        cosines = (gpu_vectors * _extract_vectors(originals, cpu_settings)).sum(axis=1)
        yield f"{encoder}: cosine to {precision} on the CPU: mean {cosines.mean():.4f}, least {cosines.min():.4f}"
    batch_difference = np.abs(gpu_vectors[::-1] - _extract_vectors(originals[::-1], settings)).max()
    yield f"{encoder}: largest difference after reordering the images: {batch_difference}"

    weights_variable = f"BASELINE_WEIGHTS={find_weights(settings.features)}"
    script = BASELINES_DIRECTORY / "plain_dataloader.py"
    directories = {
        "500 x 375": inputs.prepare_image_directory(SMALL_IMAGE_COUNT),
        "12 megapixels": _link_camera_images(inputs),
    }
    with multiprocessing.get_context("spawn").Pool(core_count) as pool:
        for label, directory in directories.items():
            paths = list_images(directory)
            run = measure_command("env", weights_variable, sys.executable, script, BASELINE_MODELS[encoder], directory)
            baseline_seconds = float(run.stdout.splitlines()[-1])
            yield f"{encoder}, {label}, DataLoader: {len(paths) / baseline_seconds:.0f} images per second"
            for mode, seconds in {
                "a process per core": _time_processes(pool, core_count, paths, settings, with_thumbnails=False),
                "the same with thumbnails": _time_processes(pool, core_count, paths, settings, with_thumbnails=True),
                "one process": time_extraction(paths, settings, with_thumbnails=False),
            }.items():
                yield f"  {mode}: {len(paths) / seconds:.0f} images per second, {baseline_seconds / seconds:.2f}x"


def _time_processes(pool: Pool, count: int, paths: list[str], settings: Settings, with_thumbnails: bool) -> float:
    """Return the seconds that `count` processes take together, each with one thread like a Spark task."""
    with multiprocessing.get_context("spawn").Manager() as manager:
        barrier = manager.Barrier(count)
        tasks = [(paths[index::count], settings, with_thumbnails, 1, barrier) for index in range(count)]
        return max(pool.starmap(time_extraction, tasks, chunksize=1))


def _link_camera_images(inputs: Inputs) -> Path:
    originals = list_images(inputs.prepare_mosaic_directory(DISTINCT_CAMERA_IMAGE_COUNT))
    (directory := inputs.clear_directory("camera-links")).mkdir()
    for index in range(CAMERA_IMAGE_COUNT):
        (directory / f"{index}.jpg").hardlink_to(originals[index % len(originals)])
    return directory


def _extract_vectors(paths: list[str], settings: Settings) -> FloatArray:
    rows = create_extractor(settings).extract_images(map(ImageRequest, paths))
    return normalize_rows(np.stack([np.frombuffer(row["embedding"], np.int8) for row in rows]))


if __name__ == "__main__":
    for line in benchmark_gpu(Inputs(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())):
        print(line, flush=True)
