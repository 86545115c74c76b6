"""Whole processes with default settings, each against a baseline. A ratio is baseline time / photogist time."""

import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.builds import join_delta_jars, measure_build
from benchmarks.inputs import Inputs
from benchmarks.timing import PHOTOGIST_EXECUTABLE, compare_with_baseline, measure_command


def benchmark_summarize(inputs: Inputs) -> Iterator[str]:
    """Time `summarize --no-cache` against SemHash's image example."""
    baseline_command = inputs.prepare_baseline_command("semhash_images")
    for label, directory, pair_count, warmup_count in (
        ("100 images", inputs.prepare_image_directory(100), 3, 1),
        ("1,500 images", inputs.prepare_image_directory(1500), 3, 1),
        ("20,000 images", inputs.prepare_image_directory(20_000), 1, 0),
        ("100 images of 12 megapixels", inputs.prepare_mosaic_directory(100), 3, 1),
    ):
        measure_photogist = partial(measure_command, PHOTOGIST_EXECUTABLE, "summarize", directory, "--no-cache")
        measure_baseline = partial(measure_command, *baseline_command, directory, 10)
        yield f"{label}: {compare_with_baseline(measure_photogist, measure_baseline, pair_count, warmup_count)}"


def benchmark_small_build(inputs: Inputs) -> Iterator[str]:
    """Time a build of `--small` against starting Spark and writing one small Delta table."""
    source, baseline_command = inputs.prepare_small_source(), inputs.prepare_baseline_command("plain_session")
    yield compare_with_baseline(
        lambda: measure_build(source, inputs.clear_directory("lake")),
        lambda: measure_command(*baseline_command, join_delta_jars(), inputs.clear_directory("table")),
        pair_count=3,
    )


def benchmark_startup(inputs: Inputs) -> Iterator[str]:
    """Time `--help` and `show` against importing deltalake."""
    measure_build(inputs.prepare_small_source(), lake := inputs.clear_directory("lake"))
    measure_import = partial(measure_command, sys.executable, "-c", "import deltalake")
    for command, options in {"--help": [], "show": ["--lake", lake], "show _all": ["--lake", lake]}.items():
        measure_photogist = partial(measure_command, PHOTOGIST_EXECUTABLE, *command.split(), *options)
        yield f"{command}: {compare_with_baseline(measure_photogist, measure_import, pair_count=15)}"
