"""Extraction with the fast encoder against Daft and Ray Data, which run its weights at its input size in PyTorch."""

import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.extraction import list_images, time_extraction
from benchmarks.inputs import BASELINES_DIRECTORY, Inputs
from benchmarks.timing import measure_command
from photogist import load_settings
from photogist.features.model_cache import find_weights

REQUIREMENTS = {"daft": "daft", "ray": "ray[data]"}
CORPUS_FRACTION, ROUND_COUNT = 0.015, 2
OFFLINE_VARIABLES = (
    "DO_NOT_TRACK=1",
    "RAY_USAGE_STATS_ENABLED=0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0",  # On any system, Ray then binds to loopback and looks up no route.
    "AWS_EC2_METADATA_DISABLED=true",
)
# A network namespace that has only loopback.
NAMESPACE_COMMAND = ("unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")


def benchmark_frameworks(inputs: Inputs) -> Iterator[str]:
    """Time `fast` extraction of 1.5% of `--photos` on all cores against Daft and Ray Data. Start-up is excluded."""
    directory = inputs.prepare_image_directory(round(inputs.large_photo_count * CORPUS_FRACTION))
    paths, settings = list_images(directory), load_settings(None, ["features.encoder=fast"])
    timers: dict[str, Callable[[], float]] = {
        "photogist": partial(time_extraction, paths, settings, with_thumbnails=False),
        "photogist with thumbnails": partial(time_extraction, paths, settings, with_thumbnails=True),
    }
    for name in REQUIREMENTS:
        timers[name] = partial(
            _time_baseline, _prepare_command(inputs, name, find_weights(settings.features)), directory
        )
    rounds = [{name: timer() for name, timer in timers.items()} for _ in range(ROUND_COUNT)]
    seconds = {name: statistics.mean(times[name] for times in rounds) for name in timers}
    baseline_seconds = min(seconds[name] for name in REQUIREMENTS)
    for name, value in seconds.items():
        yield f"{name}: {len(paths) / value:.0f} images per second, {baseline_seconds / value:.2f}x the faster baseline"


def _prepare_command(inputs: Inputs, name: str, weights_path: Path) -> list[object]:
    """Install the framework `name` in its own environment, and return the command that runs its baseline offline."""
    directory, uv_command = inputs.work_directory / name, [sys.executable, "-m", "uv", "--quiet"]
    python_path = directory / "bin" / "python"
    if not python_path.exists():
        subprocess.run([*uv_command, "venv", directory], check=True)
    subprocess.run([*uv_command, "pip", "install", "--python", python_path, REQUIREMENTS[name], "timm"], check=True)
    # Unless this file exists, Ray queries the clouds' metadata services, even with usage reporting off.
    (directory / "ray_bootstrap_config.yaml").write_text("{}")
    variables = (f"HOME={directory}", f"PYTHONPATH={BASELINES_DIRECTORY}", f"BASELINE_WEIGHTS={weights_path}")
    script = BASELINES_DIRECTORY / f"{name}_embeddings.py"
    return [*NAMESPACE_COMMAND, "env", *OFFLINE_VARIABLES, "OMP_NUM_THREADS=1", *variables, python_path, script]


def _time_baseline(command: list[object], directory: Path) -> float:
    return float(measure_command(*command, directory).stdout.splitlines()[-1])
