"""The first run of `summarize` against reruns with another -n, pin or ban, as whole processes with an empty cache.

Usage: python -m benchmarks.summarize_cache IMAGE_DIRECTORY
"""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import PHOTOGIST_EXECUTABLE, measure_command


def measure_reruns(image_directory: Path) -> Iterator[str]:
    command = PHOTOGIST_EXECUTABLE, "summarize", image_directory, "--json"
    first_run = measure_command(*command)
    yield f"first run: {first_run}"
    picks = json.loads(first_run.stdout)
    for label, options in {
        "the same": (),
        "-n 50": ("-n", 50),
        "a ban": ("--set", f"selection.ban={picks[0]['photo_id']}"),
        "a pin": ("--set", f"selection.pin={min(path.name for path in image_directory.glob('*.jpg'))}"),
    }.items():
        rerun = measure_command(*command, *options)
        yield f"{label}: {rerun}, {first_run.seconds / rerun.seconds:.1f}x"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache_directory:
        os.environ["PHOTOGIST_FEATURE_CACHE"] = cache_directory
        for line in measure_reruns(Path(sys.argv[1])):
            print(line, flush=True)
