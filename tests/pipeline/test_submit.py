"""The wheel, installed outside the checkout, and stages that run one at a time."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import photogist
from photogist.pipeline import STAGES
from tests.processes import PATH, ROOT, run_command


@pytest.fixture(scope="module")
def site_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", directory], cwd=ROOT, check=True)
    zipfile.ZipFile(next(directory.glob("*.whl"))).extractall(directory / "site")
    return directory / "site"


@pytest.fixture
def imageless_source(tmp_path):
    rows = [
        f"{index},owner{index % 9},{'river bridge' if index % 2 else 'forest moss'},{index % 5}" for index in range(60)
    ]
    (tmp_path / "photos.csv").write_text("\n".join(["id,owner,tags,faves", *rows]))
    return tmp_path / "photos.csv"


def test_wheel_holds_every_file_of_the_package(site_directory):
    def list_files(directory):
        return {path.relative_to(directory) for path in directory.rglob("*.*") if "__pycache__" not in path.parts}

    assert list_files(site_directory / "photogist") == list_files(ROOT / "lib" / "photogist")


@pytest.mark.slow
def test_stage_launcher_exits_with_2_before_its_predecessors(site_directory, imageless_source, tmp_path):
    command = [Path(sys.executable).with_name("spark-submit"), ROOT / "jobs" / "publish_stage.py", imageless_source]
    environment = os.environ | {"PYTHONPATH": str(site_directory), "PATH": PATH}
    result = subprocess.run(
        [*command, "--lake", tmp_path / "lake"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 2 and "ingest must run before publish" in result.stdout + result.stderr


def test_stages_run_separately_publish_a_corpus_without_images(spark, imageless_source, tmp_path):
    results = [photogist.build(spark, imageless_source, tmp_path / "lake", stage=stage) for stage in STAGES]
    lake = photogist.open_lake(tmp_path / "lake")
    assert results == [None, None, None, None, lake.build]
    assert {"river", "moss"} < {topic["label"] for topic in lake.topics()}
    assert lake.rows("topic_links") and lake.rows("thresholds", topic_id="_all")[0]["threshold"] == 2
    result = run_command(sys.executable, "-m", "photogist", "show", "river", "--lake", lake.uri)
    assert "no images" in result.stdout + result.stderr


def test_stage_refuses_settings_that_differ_from_its_predecessors(spark, imageless_source, tmp_path):
    photogist.build(spark, imageless_source, tmp_path / "lake", stage="ingest")
    settings = photogist.load_settings(None, {"seed": 1})
    with pytest.raises(photogist.UsageError, match="other settings"):
        photogist.build(spark, imageless_source, tmp_path / "lake", settings=settings, stage="features")


def test_build_leaves_the_callers_session_unchanged(spark, imageless_source, tmp_path):
    conf, environment = spark.conf.getAll, dict(os.environ)
    photogist.build(spark, imageless_source, tmp_path / "lake", stage="ingest")
    assert (spark.conf.getAll, dict(os.environ)) == (conf, environment)
    assert spark.getActiveSession().conf.getAll == conf
