"""Validate the files in deploy/ and conf/ against each tool's parser or schema, and against the photogist CLI."""

import json
import os
import re
import shlex
import sys
from importlib.metadata import packages_distributions

import dockerfile
import pytest
import yaml
from kubeflow_spark_api.models import SparkV1beta2ScheduledSparkApplication
from packaging.utils import canonicalize_name

from photogist.cli.main import main
from photogist.settings.loader import load_settings
from tests.processes import ROOT, require_program, run_command

DEPLOY_DIRECTORY = ROOT / "deploy"
ENVIRONMENT_PREFIX = "/opt/photogist/environment/"

# Load the DAG file, render its templates, check its timeouts, and print the `spark-submit` command.
AIRFLOW_SCRIPT = """
import json, sys
from datetime import timedelta
from airflow.dag_processing.dagbag import DagBag
dag_bag = DagBag(sys.argv[1])
assert not dag_bag.import_errors, dag_bag.import_errors
dag = dag_bag.dags["photogist"]
task = dag.get_task("build")
max_duration = (task.retries + 1) * task.execution_timeout + task.retries * task.retry_delay
assert max_duration <= dag.dagrun_timeout < timedelta(days=1), max_duration
task.render_template_fields({"params": dag.params.dump()})
print(json.dumps(task._get_hook()._build_spark_submit_command(task.application)))
"""

# Import every module that a task can use, and print the top-level packages that this loads.
TASK_IMPORTS_SCRIPT = """
import importlib, pkgutil, sys
import photogist.doctor.runner, photogist.sources, photogist.stages
for package in (photogist.sources, photogist.stages):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
print(*{name.partition(".")[0] for name in sys.modules})
"""


@pytest.fixture(scope="module")
def dockerfile_steps():
    return dockerfile.parse_file(str(DEPLOY_DIRECTORY / "Dockerfile"))


@pytest.fixture(scope="module")
def kubernetes_manifest():
    return yaml.safe_load((DEPLOY_DIRECTORY / "kubernetes.yaml").read_text())


def assert_valid_build_command(job_path, arguments):
    """Assert that `job_path` and `arguments` run a build on S3 with the jobs/ and conf/ that pack.sh copies."""
    assert job_path == f"{ENVIRONMENT_PREFIX}jobs/build.py"
    parameters = main.get_command(None, "build").make_context("build", list(arguments)).params
    assert parameters["source"].startswith("s3://") and parameters["lake_uri"].startswith("s3://")
    assert load_settings(ROOT / parameters["config_path"].removeprefix(ENVIRONMENT_PREFIX)).spark.conf


def test_scripts_pass_shellcheck():
    assert not run_command(require_program("shellcheck"), *DEPLOY_DIRECTORY.glob("*.sh"), ROOT / ".ci" / "run").stdout


def test_tasks_import_no_package_that_the_executor_archive_omits():
    omitted_names = re.search(r"DRIVER_PACKAGES=\((.*?)\)", (DEPLOY_DIRECTORY / "pack.sh").read_text(), re.DOTALL)[1]
    distributions = packages_distributions()
    module_names = run_command(sys.executable, "-c", TASK_IMPORTS_SCRIPT).stdout.split()
    imported_names = {canonicalize_name(name) for module in module_names for name in distributions.get(module, ())}
    assert "pyarrow" in imported_names and imported_names & set(omitted_names.split()) == set()


def test_dockerfile_has_only_valid_instructions(dockerfile_steps):
    assert {step.cmd.lower() for step in dockerfile_steps} <= set(dockerfile.all_cmds())


def test_dockerfile_copies_only_paths_in_the_build_context(dockerfile_steps):
    ignore_lines = (DEPLOY_DIRECTORY / "Dockerfile.dockerignore").read_text().splitlines()
    context_paths = {line[1:] for line in ignore_lines if line.startswith("!")}
    copy_steps = [step for step in dockerfile_steps if step.cmd == "COPY" and not step.flags]
    copied_paths = [path for step in copy_steps for path in step.value[:-1]]
    assert copied_paths
    assert all((ROOT / path).exists() and path.partition("/")[0] in context_paths for path in copied_paths)


def test_dockerfile_commands_pass_shellcheck(dockerfile_steps):
    script = "\n".join(step.value[0] for step in dockerfile_steps if step.cmd == "RUN")
    run_command(require_program("shellcheck"), "--shell=sh", "-", input=script)


def test_dockerfile_packs_the_environment_where_the_schedules_expect_it(dockerfile_steps):
    pack_command = [step.value[0] for step in dockerfile_steps if step.cmd == "RUN"][-1]
    assert f"{shlex.split(pack_command)[-1]}/environment/" == ENVIRONMENT_PREFIX


def test_kubernetes_manifest_matches_the_operator_schema(kubernetes_manifest):
    # The round trip drops any field that the schema does not define.
    assert SparkV1beta2ScheduledSparkApplication.from_dict(kubernetes_manifest).to_dict() == kubernetes_manifest


def test_kubernetes_manifest_runs_a_valid_build_command(kubernetes_manifest):
    template = kubernetes_manifest["spec"]["template"]
    assert_valid_build_command(template["mainApplicationFile"].removeprefix("local://"), template["arguments"])


def test_kubernetes_manifest_has_the_spark_version_of_the_image(kubernetes_manifest):
    spark_version = kubernetes_manifest["spec"]["template"]["sparkVersion"]
    assert f"spark:{spark_version}-" in (DEPLOY_DIRECTORY / "Dockerfile").read_text()


@pytest.mark.slow
def test_airflow_dag_renders_a_valid_build_command(tmp_path):
    uv, python = require_program("uv"), tmp_path / "venv" / "bin" / "python"
    run_command(uv, "venv", "--python", sys.executable, tmp_path / "venv")
    run_command(uv, "pip", "install", "--python", python, "--requirements", ROOT / "tests" / "cluster" / "airflow.txt")
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW_CONN_SPARK_DEFAULT": json.dumps({"conn_type": "spark", "host": "spark://127.0.0.1", "port": 7077}),
    }
    dag_path = DEPLOY_DIRECTORY / "airflow_dag.py"
    result = run_command(python, "-c", AIRFLOW_SCRIPT, dag_path, env=environment, cwd=tmp_path)
    command = json.loads(result.stdout.splitlines()[-1])
    assert command[:3] == ["spark-submit", "--master", "spark://127.0.0.1:7077"]
    assert command[command.index("--archives") + 1] == "/opt/photogist/executors.tar.gz#environment"
    assert_valid_build_command(command[-4], command[-3:])


@pytest.mark.parametrize("file_name", ["cluster.toml", "laptop.toml"])
def test_example_settings_use_only_known_spark_properties(spark, file_name):
    # `load_settings` rejects an unknown setting, but Spark silently ignores an unknown property.
    properties = load_settings(ROOT / "conf" / file_name).spark.conf
    find_entry = spark.sparkContext._jvm.org.apache.spark.internal.config.ConfigEntry.findEntry
    assert properties and [key for key in properties if find_entry(key) is None] == []
