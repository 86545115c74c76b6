"""Wall time and peak memory of a subprocess, and paired comparisons with a baseline."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

BIN_DIRECTORY = Path(sys.executable).parent
PHOTOGIST_EXECUTABLE = BIN_DIRECTORY / "photogist"
STAGE_HEADING = re.compile(r"^\[\d/\d\] (\w+)", re.MULTILINE)  # A build logs "[2/5] features" to stderr.


@dataclass
class Measurement:
    seconds: float = 0
    peak_megabytes: float = 0  # Resident memory, summed over the process tree.
    worker_megabytes: dict[str, float] = field(default_factory=dict)  # Peak of the largest Python worker, by stage.
    stdout: str = ""

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s" + (f", {self.peak_megabytes:,.0f} MB" if self.peak_megabytes else "")


def measure_command(*command: object) -> Measurement:
    """Run `command` and measure it. Raise `RuntimeError` if its exit code is not 0.

    Memory is sampled at intervals of 5% of the elapsed time, and at least twice per second.
    """
    measurement, exit_event = Measurement(), threading.Event()
    # `spark-submit` needs the virtual environment on PATH. Without bytecode, each worker recompiles its imports.
    environment = os.environ | {
        "PATH": f"{BIN_DIRECTORY}{os.pathsep}{os.environ['PATH']}",
        "PYTHONDONTWRITEBYTECODE": "",
    }
    with tempfile.NamedTemporaryFile("w") as log_file:

        def monitor_memory() -> None:
            while not exit_event.wait(min(0.5, 0.01 + (time.perf_counter() - start_time) / 20)):
                with suppress(psutil.Error):
                    _sample_memory(psutil.Process(process.pid), log_path, measurement)

        log_path, arguments, start_time = Path(log_file.name), [*map(str, command)], time.perf_counter()
        process = subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=log_file, text=True, env=environment)
        monitor_thread = threading.Thread(target=monitor_memory)
        monitor_thread.start()
        measurement.stdout = process.communicate()[0]
        measurement.seconds = time.perf_counter() - start_time
        exit_event.set()
        monitor_thread.join()
        if process.returncode:
            output_tail = measurement.stdout[-3000:] + log_path.read_text()[-3000:]
            raise RuntimeError(f"{arguments} exited with code {process.returncode}: {output_tail}")
    return measurement


def compare_with_baseline(
    measure_photogist: Callable[[], Measurement],
    measure_baseline: Callable[[], Measurement],
    pair_count: int,
    warmup_count: int = 1,
) -> str:
    """Return a report line with both median times and the median over pairs of baseline time / photogist time.

    The two alternate, so that drift in the machine's speed affects both. The first `warmup_count` pairs are discarded.
    """
    pairs = [(measure_photogist(), measure_baseline()) for _ in range(warmup_count + pair_count)][warmup_count:]
    ratios = sorted(baseline_run.seconds / photogist_run.seconds for photogist_run, baseline_run in pairs)
    photogist_median, baseline_median = map(_aggregate_measurements, zip(*pairs, strict=True))
    ratio_range = f" ({ratios[0]:.2f} to {ratios[-1]:.2f})" if pair_count > 1 else ""
    return f"{photogist_median} against {baseline_median}: {statistics.median(ratios):.2f}x{ratio_range}"


def _aggregate_measurements(runs: Sequence[Measurement]) -> Measurement:
    """Return the median time and the maximum memory of `runs`."""
    return Measurement(statistics.median(run.seconds for run in runs), max(run.peak_megabytes for run in runs))


def _sample_memory(process: psutil.Process, log_path: Path, measurement: Measurement) -> None:
    """Update the peaks in `measurement` from the process tree of `process` and the last stage in `log_path`."""
    # Filter by name: between fork and exec, a child of the JVM reports all of the JVM's memory as resident.
    children = (child for child in process.children(recursive=True) if child.name().startswith(("java", "python")))
    megabytes_by_process = {member: member.memory_info().rss / 1e6 for member in (process, *children)}
    measurement.peak_megabytes = max(measurement.peak_megabytes, sum(megabytes_by_process.values()))
    worker_megabytes = [
        megabytes
        for member, megabytes in megabytes_by_process.items()
        if member != process and member.name().startswith("python")
    ]
    for stage in STAGE_HEADING.findall(log_path.read_text())[-1:]:
        measurement.worker_megabytes[stage] = max([measurement.worker_megabytes.get(stage, 0), *worker_megabytes])
