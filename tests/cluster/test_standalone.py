"""An end-to-end deployment: pack.sh, standalone.sh and `spark-submit`, with the source and the lake on S3.

The driver and the workers have no network, repository or cache, and the workers have no credentials. One worker is
killed during the build.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil
import pyspark
import pytest
from pyarrow import fs

import photogist
from tests.cluster.namespace_sandbox import open_sandbox
from tests.processes import PATH, PHOTOGIST, ROOT, read_picks, require_program, run_command, wait_until
from tools.harness.object_store import BUCKET

# tests/conftest.py sorts tests by their use of `demo_lake`. If it split this module, the cluster would be built twice.
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("demo_lake")]

MASTER_URL = "spark://127.0.0.1:7077"
LAKE_URI = f"s3://{BUCKET}/lake"


@pytest.fixture(scope="module")
def pack_directory(tmp_path_factory):
    """The output directory of pack.sh, and the working directory of the sandbox."""
    require_program("uv")
    directory = tmp_path_factory.mktemp("cluster")
    variables = {"PATH": PATH, "PYTHON": sys._base_executable, "SPARK_HOME": pyspark.__path__[0]}
    variables["COMPRESS"] = f"{require_program('pigz')} -0"  # The archives stay on this machine.
    run_command(ROOT / "deploy" / "pack.sh", directory, env=os.environ | variables)
    yield directory
    # pytest retains its temporary directories, and these paths take several gigabytes.
    for path in [directory / "environment", *directory.glob("*.tar.gz"), *directory.glob("nodes/worker-?")]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


@pytest.fixture(scope="module")
def sandbox(store, pack_directory):
    with open_sandbox(pack_directory, store) as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def driver_variables(store):
    return store.environment | {"PYSPARK_PYTHON": "./environment/bin/python"}


@pytest.fixture(scope="module")
def source_uri(store, demo_source):
    fs.copy_files(str(demo_source.parent), f"{BUCKET}/corpus", destination_filesystem=store.filesystem)
    return f"s3://{BUCKET}/corpus/photos.csv"


@pytest.fixture(scope="module")
def build_events(sandbox, pack_directory, driver_variables, source_uri):
    """The Spark event log of a build in which a worker and its executor were killed during feature extraction."""
    script = shutil.copy(ROOT / "deploy" / "standalone.sh", pack_directory)
    event_directory = pack_directory / "events"
    event_directory.mkdir()
    conf = {
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": event_directory,
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
        "spark.ui.enabled": "false",
        "spark.files.useFetchCache": "false",  # Avoids one copy of the archive.
        "spark.sql.shuffle.partitions": 2,  # The cluster's core count.
        "spark.shuffle.io.maxRetries": 0,  # Recomputes the killed worker's shuffle files without a delay.
    }
    command = [
        *sandbox.command_prefix,
        *("spark/bin/spark-submit", f"--master={MASTER_URL}", "--archives=executors.tar.gz#environment"),
        *(f"--conf={key}={value}" for key, value in conf.items()),
        *("environment/jobs/build.py", source_uri, "--lake", LAKE_URI),
        *("--set", "spark.small_build_rows=0"),  # Keeps adaptive execution and code generation on, as in production.
    ]
    try:
        assert sandbox.run_command(script, "start", "nodes").stdout == f"{MASTER_URL}\n"
        worker = psutil.Process(int((pack_directory / "nodes" / "worker-1.pid").read_text()))
        run_build_killing_worker(command, sandbox.environment | driver_variables, worker, pack_directory / "driver.log")
    finally:
        sandbox.run_command(script, "stop", "nodes")
    return [json.loads(line) for line in next(event_directory.glob("app-*")).read_text().splitlines()]


def run_build_killing_worker(command, environment, worker, log_path):
    """Run `command`, kill the `worker` process once one of its tasks loads ONNX Runtime, and assert exit code 0."""

    def is_extracting_features():
        assert driver.poll() is None, log_path.read_text()[-6000:]
        with suppress(OSError):
            child_pids = [child.pid for child in worker.children(recursive=True)]
            return any("onnxruntime" in Path(f"/proc/{pid}/maps").read_text() for pid in child_pids)

    with (
        log_path.open("w") as log_file,
        subprocess.Popen(command, env=environment, stdout=log_file, stderr=log_file) as driver,
    ):
        try:
            wait_until(is_extracting_features, timeout=300)
            kill_process_tree(worker)
            assert driver.wait(600) == 0, log_path.read_text()[-6000:]
        finally:
            if driver.poll() is None:
                kill_process_tree(psutil.Process(driver.pid))


def kill_process_tree(root_process):
    for process in [root_process, *root_process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def filter_events(events, event_type):
    return [event for event in events if event["Event"].endswith(event_type)]


def list_archive_packages(archive_path):
    """Return the top-level names in the site-packages directory of the archived environment."""
    with tarfile.open(archive_path) as archive:
        return {path.name for path in map(Path, archive.getnames()) if path.parent.name == "site-packages"}


def test_only_the_driver_archive_has_driver_packages(pack_directory):
    driver_packages = {"fastapi", "fontTools", "huggingface_hub", "matplotlib", "onnx", "pydantic_core", "sklearn"}
    assert driver_packages <= list_archive_packages(pack_directory / "environment.tar.gz")
    assert driver_packages.isdisjoint(list_archive_packages(pack_directory / "executors.tar.gz"))


def test_build_with_a_killed_worker_matches_a_local_build(build_events, s3, demo_lake):
    end_reasons = [event["Task End Reason"]["Reason"] for event in filter_events(build_events, "SparkListenerTaskEnd")]
    assert len(filter_events(build_events, "SparkListenerExecutorAdded")) >= 2 and "ExecutorLostFailure" in end_reasons
    assert read_picks(LAKE_URI) == read_picks(demo_lake) != []


@pytest.mark.parametrize("table_name", ["features", "thumbnails"])
def test_retried_task_writes_no_duplicate_rows(build_events, s3, table_name):
    lake = photogist.open_lake(LAKE_URI)
    assert lake.table(table_name, ["photo_id"]).num_rows == lake.build.counts["kept"] == 300


def test_build_uses_production_spark_settings(build_events):
    executions = filter_events(build_events, "SparkListenerSQLExecutionStart")
    overridden_keys = {key for execution in executions for key in execution["modifiedConfigs"]}
    assert executions and overridden_keys.isdisjoint({"spark.sql.codegen.wholeStage", "spark.sql.codegen.factoryMode"})
    assert filter_events(build_events, "SparkListenerSQLAdaptiveExecutionUpdate")


@pytest.mark.parametrize("directory", ["_photogist/leases", "_staging"])
def test_build_deletes_its_temporary_files(build_events, store, directory):
    assert not store.list_files(f"{LAKE_URI}/{directory}")


def test_event_log_has_no_secret_key(build_events, store):
    assert store.environment["AWS_SECRET_ACCESS_KEY"] not in json.dumps(build_events)


def test_onnx_runtime_telemetry_is_disabled(build_events, pack_directory):
    # If it were enabled, it would log a warning about the read-only home directory.
    assert "telemetry" not in (pack_directory / "driver.log").read_text()


@pytest.mark.parametrize("scheme", ["s3:", "s3a:"])
def test_show_reads_a_lake_on_s3(build_events, s3, demo_lake, scheme):
    result = run_command(*PHOTOGIST, "show", "_all", "--json", "--lake", LAKE_URI.replace("s3:", scheme))
    expected_ids = [pick["photo_id"] for pick in photogist.open_lake(demo_lake).picks("_all", 10)]
    expected_paths = [f"s3://{BUCKET}/corpus/images/{photo_id}.jpg" for photo_id in expected_ids]
    assert [pick["path"] for pick in json.loads(result.stdout)] == expected_paths


def test_explorer_serves_a_lake_on_s3(build_events, s3, demo_lake):
    opener = build_opener(ProxyHandler({}))
    with subprocess.Popen([*PHOTOGIST, "explore", "--lake", LAKE_URI, "--port=0"], stdout=subprocess.PIPE) as explorer:
        try:
            base_url = explorer.stdout.readline().decode().strip()
            photo_id = json.load(opener.open(f"{base_url}api/topic?topic=_all"))["picks"][0]["photo_id"]
            thumbnail = opener.open(f"{base_url}api/thumbnail?photo={photo_id}").read()
        finally:
            explorer.kill()
    local_lake = photogist.open_lake(demo_lake)
    assert photo_id == local_lake.picks("_all")[0]["photo_id"]
    assert thumbnail == local_lake.thumbnails([photo_id])[photo_id]


def test_doctor_passes_under_spark_submit_with_the_packed_model(sandbox, driver_variables, source_uri):
    # The master is local, because standalone workers would have to unpack the archive again.
    command = ["spark/bin/spark-submit", "--master=local[1]", "environment/jobs/doctor.py", source_uri]
    result = sandbox.run_command(*command, "--set=features.model=environment/model", extra_environment=driver_variables)
    assert " INFO " not in result.stdout + result.stderr
    outcomes = {line[8:28].strip(): line[:8].strip() for line in result.stdout.splitlines()}
    assert outcomes["executors' model"] == outcomes["executors' source"] == "ok"
    assert "environment/model (" in result.stdout
