"""Helpers for tests that run external programs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import photogist
from tools.harness.processes import find_free_ports as find_free_ports
from tools.harness.processes import wait_until as wait_until

ROOT = Path(__file__).parents[1]
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
PHOTOGIST = (sys.executable, "-m", "photogist")

# These options minimize the CPU time of a short-lived JVM.
SHORT_RUN_JVM_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def skip_or_fail(requirement):
    """Skip the test because `requirement` is missing, or fail it if the CI variable is set."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"This test requires {requirement}. See .ci/run.")


def require_program(program):
    """Return the path of `program`, or call `skip_or_fail` if it is not installed."""
    return shutil.which(program, path=PATH) or skip_or_fail(program)


def run_command(*command, expected_exit_code=0, timeout=600, **options):
    """Run `command`, assert `expected_exit_code`, and return the CompletedProcess with text output."""
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=False, timeout=timeout, **options
    )
    assert result.returncode == expected_exit_code, (result.stdout + result.stderr)[-6000:]
    return result


def read_picks(lake):
    """Return the sorted rows of `representatives` in `lake`, without the columns that depend on image paths."""
    columns = ["topic_id", "rank", "photo_id", "cluster_id", "reason"]
    return sorted(tuple(row.values()) for row in photogist.open_lake(lake).rows("representatives", columns))
