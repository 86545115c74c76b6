"""An error that is detected before any work gives one message on stderr and an exit code."""

import gzip
import os
import socket
import subprocess
import sys

import pytest
from click.testing import CliRunner

from photogist.cli.main import main
from photogist.lake.directory import LakeDirectory


def invoke_cli(*arguments, **environment):
    """Run the CLI in this process, and return its exit code and stderr."""
    result = CliRunner().invoke(main, list(map(str, arguments)), env=environment, catch_exceptions=False)
    assert not result.stdout
    return result.exit_code, result.stderr


def run_cli_subprocess(*arguments, **environment):
    """Run the CLI in a new process, which has no JVM or loaded model, and return its exit code and stderr."""
    command = [sys.executable, "-m", "photogist", *map(str, arguments)]
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)
    assert "Traceback" not in result.stderr and not result.stdout
    return result.returncode, result.stderr


@pytest.fixture
def refused_url():
    with socket.socket() as bound_socket:  # Bound but not listening, so no other process can use the port.
        bound_socket.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound_socket.getsockname()[1]}"


@pytest.mark.parametrize(
    ("options", "expected_fragments"),
    [
        (["--set", "selection.budget=0"], ["selection.budget = 0"]),
        (["--config", "missing.toml"], ["missing.toml"]),
        (["--set", "features.model=./missing"], ["./missing", "model.safetensors"]),
        (["--set", "semantics.ontology=missing.ttl"], ["missing.ttl"]),
        (["--set", "topics.column=city"], ["topics.column", "'city'"]),
    ],
)
def test_build_rejects_invalid_setting_before_checking_java(demo_source, tmp_path, options, expected_fragments):
    exit_code, stderr = invoke_cli("build", demo_source, "--lake", tmp_path / "lake", *options, JAVA_HOME=str(tmp_path))
    assert exit_code == 2 and all(fragment in stderr for fragment in expected_fragments)
    assert not (tmp_path / "lake").exists()


@pytest.mark.parametrize("command", [["build", "--lake", "lake"], ["summarize"]])
def test_missing_source_error_names_the_path(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exit_code, stderr = invoke_cli(*command, "missing-source")
    assert exit_code == 2 and "missing-source" in stderr


def test_summarize_exits_with_2_for_a_broken_source_file(tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "source" / "part-0.jsonl.gz").write_bytes(gzip.compress(b'{"id": "first"}\n'))
    # Truncated after the rows that are sampled to open the source, so that the error comes from reading a split.
    content = gzip.compress("".join(f'{{"id": "{index}"}}\n' for index in range(100_000)).encode())
    (tmp_path / "source" / "part-1.jsonl.gz").write_bytes(content[:-100])
    exit_code, stderr = invoke_cli("summarize", tmp_path / "source")
    assert exit_code == 2 and "part-1.jsonl.gz" in stderr and "source.accept_losses" in stderr


def test_build_refuses_a_non_empty_directory_that_is_not_a_lake(demo_source, tmp_path):
    (tmp_path / "photos").mkdir()
    exit_code, stderr = invoke_cli("build", demo_source, "--lake", tmp_path)
    assert exit_code == 2 and str(tmp_path) in stderr and "empty" in stderr
    assert [path.name for path in tmp_path.rglob("*")] == ["photos"]


def test_build_refuses_a_locked_lake(demo_source, tmp_path):
    with LakeDirectory(str(tmp_path)).acquire_lock():
        exit_code, stderr = run_cli_subprocess("build", demo_source, "--lake", tmp_path)
    assert exit_code == 1 and "another build" in stderr.lower()


def test_missing_java_error_names_the_required_version(demo_source, tmp_path):
    exit_code, stderr = run_cli_subprocess("build", demo_source, "--lake", tmp_path / "lake", JAVA_HOME=str(tmp_path))
    assert exit_code == 1 and "Install Java 25" in stderr


def test_empty_jars_directory_error_names_the_missing_artifact(demo_source, tmp_path):
    options = ["--lake", tmp_path / "lake", "--set", f"spark.jars={tmp_path}"]
    exit_code, stderr = run_cli_subprocess("build", demo_source, *options)
    assert exit_code == 2 and "io.delta:delta-spark_" in stderr


@pytest.mark.slow
@pytest.mark.spark
def test_unreachable_maven_mirror_error_suggests_spark_jars(demo_source, tmp_path, refused_url):
    environment = {
        "DEFAULT_ARTIFACT_REPOSITORY": refused_url,
        "JAVA_TOOL_OPTIONS": f"-Duser.home={tmp_path}",
        "PHOTOGIST_CACHE": str(tmp_path),
    }
    exit_code, stderr = run_cli_subprocess("build", demo_source, "--lake", tmp_path / "lake", **environment)
    assert exit_code == 1 and "JARs" in stderr and "spark.jars" in stderr


def test_unreachable_model_fails_instead_of_falling_back(demo_source, tmp_path):
    environment = {"PHOTOGIST_CACHE": str(tmp_path), "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    exit_code, stderr = run_cli_subprocess("summarize", demo_source, **environment)
    assert exit_code == 1 and "facebook/dinov2-small" in stderr and "features.set=classic" in stderr
