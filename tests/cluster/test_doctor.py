"""The results of `photogist doctor`. test_standalone.py also runs it under `spark-submit`."""

import os
import shutil

import pytest
from huggingface_hub import hf_hub_download

from photogist import load_settings
from photogist.doctor.runner import Doctor
from photogist.features.model_cache import WEIGHTS_FILE, prepare_model
from photogist.settings.features import FeatureSettings
from tests.processes import PHOTOGIST, run_command


@pytest.fixture
def doctor():
    return Doctor(load_settings(overrides=["features.set=classic"]), timeout=120)


@pytest.fixture(scope="module")
def failed_run(tmp_path_factory):
    """The result of the command with invalid Java, model, source and lake, and the directory passed as --lake."""
    directory = tmp_path_factory.mktemp("doctor")
    (directory / "photos.csv").write_text("id,path\n1,missing.jpg\n")
    arguments = ["doctor", directory / "photos.csv", "--lake", directory, "--set", "features.model=./missing"]
    environment = os.environ | {"JAVA_HOME": str(directory)}
    return run_command(*PHOTOGIST, *arguments, env=environment, expected_exit_code=1), directory


def format_results(results):
    return {result.name: f"{result.status} {result.message}" for result in results}


def test_doctor_prints_a_fix_for_each_failed_check(failed_run):
    result, _ = failed_run
    failed_lines = {line.split()[1]: line for line in result.stdout.splitlines() if line.startswith("FAILED")}
    expected_fixes = {
        "Java": "Install Java",
        "model": "--set features.model=",
        "source": "source.root",
        "lake": "empty",
    }
    assert failed_lines.keys() == expected_fixes.keys()
    assert all(fix in failed_lines[subject] for subject, fix in expected_fixes.items())
    assert "Java, model, source, lake." in result.stderr


def test_doctor_does_not_write_to_a_directory_that_is_not_a_lake(failed_run):
    _, directory = failed_run
    assert [path.name for path in directory.iterdir()] == ["photos.csv"]


def test_executor_checks_pass_without_creating_the_lake(doctor, spark, demo_source, tmp_path):
    list(doctor.check_driver(str(demo_source), str(tmp_path / "new" / "lake")))
    results = format_results(doctor.check_executors(spark))
    assert results["executors' source"].startswith("ok decoded") and results["executors' lake"].startswith("ok wrote")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("source_name", "deleted_name"), [("images", "images/photo-0001.jpg"), ("photos.csv", "photos.csv")]
)
def test_source_check_fails_if_only_the_driver_can_read_a_file(
    doctor, spark, demo_source, tmp_path, source_name, deleted_name
):
    (tmp_path / "images").mkdir()
    shutil.copy(demo_source.parent / "images" / "photo-0001.jpg", tmp_path / "images")
    (tmp_path / "photos.csv").write_text("id,path\n1,images/photo-0001.jpg\n")
    assert format_results(doctor.check_driver(str(tmp_path / source_name), None))["source"].startswith("ok")
    (tmp_path / deleted_name).unlink()
    assert format_results(doctor.check_executors(spark))["executors' source"].startswith("FAILED")


@pytest.mark.parametrize(("access_key", "expected"), [("user", "ok"), ("reader", "FAILED Cannot write")])
def test_lake_check_probes_s3_write_permission_without_leaving_files(
    doctor, s3, store, monkeypatch, access_key, expected
):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", access_key)
    assert format_results(doctor.check_driver(None, s3))["lake"].startswith(expected)
    assert not store.list_files(s3)


def test_prepare_model_converts_a_relative_directory_without_a_cache(tmp_path, monkeypatch):
    default_model = prepare_model(FeatureSettings())
    weights_directory = tmp_path / "environment" / "weights"
    weights_directory.mkdir(parents=True)
    (weights_directory / WEIGHTS_FILE).symlink_to(hf_hub_download(default_model.name, WEIGHTS_FILE))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PHOTOGIST_CACHE", os.devnull)  # Even root cannot create a file under it.
    model = prepare_model(FeatureSettings(model="environment/weights"))
    assert (model.digest, model.graph) == (default_model.digest, default_model.graph)
