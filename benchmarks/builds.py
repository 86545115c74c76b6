"""Large builds, each against a plain Spark job or an earlier release. A ratio is baseline time / photogist time."""

import functools
import json
import re
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.inputs import Inputs
from benchmarks.timing import PHOTOGIST_EXECUTABLE, Measurement, measure_command
from photogist.lake.directory import MARKER
from photogist.spark.jars import find_jars, get_delta_library

FAST_ENCODER = "features.encoder=fast"
SAMPLED_CORPUS_FACTOR, SAMPLED_TOPIC_COUNT = 20, 100
DINOV2_SAMPLE_SIZE = 1500


def benchmark_fast_build(inputs: Inputs) -> Iterator[str]:
    """Time a build with the fast encoder against a tenth of its rows, and against the plain MobileNetV3-small job."""
    photo_counts = inputs.large_photo_count // 10, inputs.large_photo_count
    small_run, large_run = (
        measure_build(inputs.prepare_table(photo_count), inputs.clear_directory("fast-lake"), FAST_ENCODER)
        for photo_count in photo_counts
    )
    yield _describe_build(large_run)
    for stage, small_seconds in _get_stage_seconds(small_run).items():
        large_seconds = _get_stage_seconds(large_run)[stage]
        worker_sizes = " and ".join(f"{run.worker_megabytes.get(stage, 0):.0f}" for run in (small_run, large_run))
        yield (
            f"{stage}: {small_seconds:.1f} and {large_seconds:.1f} s, {large_seconds / small_seconds:.1f}x; "
            f"largest worker {worker_sizes} MB"
        )
    yield _compare_with_mobilenet(inputs, large_run)


def benchmark_default_build(inputs: Inputs) -> Iterator[str]:
    """Time a default build against the plain DINOv2-small job, then the next night against that of `--released`."""
    source, lake = inputs.prepare_table(inputs.large_photo_count), inputs.clear_directory("default-lake")
    run = measure_build(source, lake)
    yield _describe_build(run)
    yield _compare_with_mobilenet(inputs, run)
    sample_run = _measure_plain_build(inputs, DINOV2_SAMPLE_SIZE, "dinov2")
    extraction_seconds = _get_plain_seconds(sample_run)[0] * inputs.large_photo_count / DINOV2_SAMPLE_SIZE
    yield f"plain DINOv2-small, {_describe_extrapolation(extraction_seconds, run)}"

    released_lake = inputs.clear_directory("released-lake")
    if inputs.released_checkout:
        # The release reuses these features, which saves decoding every image a second time.
        for name in (MARKER, "features", "thumbnails"):
            shutil.copytree(lake / name, released_lake / name)
        _measure_released_build(inputs.released_checkout, source, released_lake)
    yield f"nothing changed: {_describe_build(measure_build(source, lake))}"
    inputs.write_images(source, range(0, inputs.large_photo_count, 100), seed=time.time_ns())
    night_run = measure_build(source, lake)
    yield f"1% changed: {_describe_build(night_run)}"
    if inputs.released_checkout:
        released_run = _measure_released_build(inputs.released_checkout, source, released_lake)
        yield f"the release: {_describe_build(released_run)}, {released_run.seconds / night_run.seconds:.2f}x"


def benchmark_sampled_build(inputs: Inputs) -> Iterator[str]:
    """Time a default build of 20 times `features.max_images` rows against the plain job, extrapolated."""
    source = inputs.prepare_linked_table(SAMPLED_CORPUS_FACTOR * inputs.large_photo_count)
    overrides = f"features.max_images={inputs.large_photo_count}", f"topics.max_topics={SAMPLED_TOPIC_COUNT}"
    run = measure_build(source, inputs.clear_directory("sampled-lake"), *overrides)
    yield f"{_describe_build(run)}; largest worker {max(run.worker_megabytes.values()):.0f} MB"
    plain_run = _measure_plain_build(inputs, inputs.large_photo_count, "mobilenet")
    extraction_seconds = SAMPLED_CORPUS_FACTOR * _get_plain_seconds(plain_run)[0]
    yield f"plain MobileNetV3-small, {_describe_extrapolation(extraction_seconds, run)}"


def measure_build(source: Path, lake: Path, *overrides: str) -> Measurement:
    options = (f"--set={override}" for override in overrides)
    return measure_command(PHOTOGIST_EXECUTABLE, "build", source, "--lake", lake, "--json", *options)


def join_delta_jars() -> str:
    """Return the paths of Delta's JARs as a value for `spark.jars`."""
    return ",".join(map(str, find_jars(get_delta_library(), None)))


def _measure_released_build(checkout: Path, source: Path, lake: Path) -> Measurement:
    command = ("env", f"PYTHONPATH={checkout / 'lib'}", sys.executable, "-m", "photogist")
    return measure_command(*command, "build", source, "--lake", lake, "--json")


@functools.cache
def _measure_plain_build(inputs: Inputs, photo_count: int, model_name: str) -> Measurement:
    command, source = inputs.prepare_baseline_command("plain_build"), inputs.prepare_table(photo_count)
    return measure_command(*command, join_delta_jars(), source, inputs.clear_directory("table"), model_name)


def _compare_with_mobilenet(inputs: Inputs, run: Measurement) -> str:
    plain_run = _measure_plain_build(inputs, inputs.large_photo_count, "mobilenet")
    return (
        f"plain MobileNetV3-small: {plain_run}, {plain_run.seconds / run.seconds:.2f}x; {_get_plain_seconds(plain_run)}"
    )


def _get_plain_seconds(run: Measurement) -> list[float]:
    """Return the seconds of extraction and of k-means that the plain job printed."""
    return list(map(float, re.findall(r"([\d.]+) s", run.stdout.splitlines()[-1])))


def _get_stage_seconds(run: Measurement) -> dict[str, float]:
    return json.loads(run.stdout)["seconds"]


def _describe_extrapolation(baseline_seconds: float, run: Measurement) -> str:
    return f"extraction alone, extrapolated: {baseline_seconds:.0f} s, {baseline_seconds / run.seconds:.2f}x"


def _describe_build(run: Measurement) -> str:
    return f"{run}; {_get_stage_seconds(run)}; {json.loads(run.stdout)['counts']}"
