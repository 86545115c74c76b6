"""A simulated cluster node: a network namespace with only loopback, and a mount namespace that hides the repository."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyspark

import photogist
from photogist.cache import get_cache_directory
from tests.processes import ROOT, SHORT_RUN_JVM_OPTIONS, require_program, run_command, skip_or_fail


@dataclass(frozen=True)
class Sandbox:
    command_prefix: list[str]  # Runs the rest of a command line in the namespaces.
    environment: dict[str, str]  # The complete environment of such a command.

    def run_command(self, *command, extra_environment=None, **options):
        return run_command(*self.command_prefix, *command, env=self.environment | (extra_environment or {}), **options)


@contextmanager
def open_sandbox(directory, store):
    """Yield a Sandbox that has Java, Python, Spark, `directory`, a read-only home directory and a relay to `store`."""
    is_root = os.geteuid() == 0
    unshare_command = [require_program("unshare"), *([] if is_root else ["--user", "--map-root-user"])]
    unshare_command += ["--net", "--mount"]
    if subprocess.run([*unshare_command, "true"], capture_output=True, check=False).returncode:
        skip_or_fail("permission to create namespaces")
    spark_home, home_directory, bin_directory = directory / "spark", directory / "home", directory / "bin"
    for path in (spark_home, home_directory, bin_directory):
        path.mkdir()
    # Spark unpacks the archive 3 times, and pigz is faster than gzip.
    (bin_directory / "gzip").symlink_to(require_program("pigz"))
    hidden_paths = {home_directory, ROOT, Path(sys.prefix), get_cache_directory(), Path.home() / ".cache"}
    hidden_paths = sorted(filter(Path.exists, hidden_paths), reverse=True)
    relay_address = f"TCP-LISTEN:{store.port},bind=127.0.0.1,fork,nodelay,backlog=128"
    setup_commands = [
        [require_program("ip"), "link", "set", "lo", "up"],
        ["mount", "--bind", pyspark.__path__[0], spark_home],
        *(["mount", "-t", "tmpfs", "-o", "ro", "none", path] for path in hidden_paths),
        ["echo", "ready"],
        ["exec", require_program("socat"), relay_address, f"UNIX:{store.socket_path}"],
    ]
    script = " && ".join(shlex.join(map(str, command)) for command in setup_commands)
    environment = {
        "PATH": f"{bin_directory}:/usr/bin:/bin",
        "HOME": str(home_directory),
        "LANG": "C.UTF-8",
        "JAVA_HOME": os.environ.get("JAVA_HOME") or str(Path(shutil.which("java")).resolve().parents[1]),
        "JAVA_TOOL_OPTIONS": SHORT_RUN_JVM_OPTIONS,
        "SPARK_HOME": str(spark_home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    # Use the BLAS kernels of this process: others round sums differently, which can change the winner of a near tie.
    environment |= {name: value for name, value in os.environ.items() if name.startswith("OPENBLAS_")}
    with subprocess.Popen(
        [*unshare_command, "sh", "-c", script], cwd=directory, stdout=subprocess.PIPE, process_group=0
    ) as relay_process:
        try:
            assert relay_process.stdout.readline() == b"ready\n"
            command_prefix = [require_program("nsenter"), f"--target={relay_process.pid}"]
            command_prefix += [*([] if is_root else ["--user", "--preserve-credentials"]), "--net", "--mount", "--wd"]
            sandbox = Sandbox(command_prefix, environment)
            _assert_isolated(sandbox)
            yield sandbox
        finally:
            os.killpg(relay_process.pid, signal.SIGKILL)


def _assert_isolated(sandbox):
    """Assert that `sandbox` has no external route, no repository and no writable home directory."""
    routes = json.loads(sandbox.run_command(require_program("ip"), "-json", "route", "show", "table", "all").stdout)
    assert {route["dev"] for route in routes} == {"lo"}
    for path in (ROOT, sandbox.environment["HOME"]):
        assert sandbox.run_command("ls", "-A", path).stdout == ""
    sandbox.run_command("test", "-e", photogist.__file__, expected_exit_code=1)
    sandbox.run_command("touch", f"{sandbox.environment['HOME']}/file", expected_exit_code=1)
