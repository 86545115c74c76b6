from dataclasses import replace
from types import SimpleNamespace

import pytest

import photogist
from photogist.spark.conf import SMALL_BUILD_CONF, override_conf
from tests.pipeline.scenario import OWNER, PHOTO, PRIVATE_PHOTO, TAG, BuildScenario
from tools.harness.fault_injection import find_files_containing


@pytest.fixture(scope="session")
def two_builds(spark, demo_source, create_shared_directory):
    """A lake of two builds, which tests must not change. The second ran as a large build, so it left stale rows."""

    def change_source(scenario):
        scenario.rows["p001"]["faves"] += 1
        scenario.rows["p002"]["tags"] = ["lighthouse"]
        scenario.rows["p005"]["image"] = scenario.unused_rows.pop()["image"]
        del scenario.rows["p006"]
        # Prepending rows changes the path of every other image.
        scenario.rows = {"new": scenario.unused_rows.pop(), "newer": scenario.unused_rows.pop()} | scenario.rows
        return scenario

    def build_twice(directory):
        directory.mkdir()
        scenario = BuildScenario.create(spark, directory, demo_source)
        scenario.build()
        change_source(scenario).build("spark.small_build_rows=0")

    return change_source(BuildScenario.create(spark, create_shared_directory("scenario", build_twice), demo_source))


@pytest.fixture
def scenario(two_builds, tmp_path):
    """A private copy of `two_builds`."""
    return two_builds.copy_to(tmp_path)


@pytest.fixture(scope="session")
def rolled_back(two_builds, tmp_path_factory):
    """A copy of `two_builds` after a rollback. Tests must not change it."""
    scenario = two_builds.copy_to(tmp_path_factory.mktemp("rollback"))
    settings = photogist.load_settings(None, {"spark.small_build_rows": 0})  # A large lake is restored, not copied.
    with override_conf(scenario.spark, SMALL_BUILD_CONF):
        photogist.rollback(scenario.spark, scenario.lake, settings=settings)
    return scenario


@pytest.fixture(scope="session")
def erasure(two_builds, create_shared_directory):
    """A lake from which a photo and an owner were forgotten while the source was absent. Tests must not change it."""

    def forget_photos(directory):
        lake = two_builds.copy_to(directory).lake
        photogist.edit_photos(lake, "pin", [PHOTO, f"{OWNER}-1"], "_all")
        photogist.edit_topics(lake, "rename", "_all", "Everything")
        photogist.forget(two_builds.spark, lake, photos=[PHOTO], owners=[OWNER])

    patterns = [name.encode() for name in (PHOTO, OWNER, TAG, PRIVATE_PHOTO)]
    patterns += two_builds.open_lake().thumbnails([PHOTO]).values()
    files_before = find_files_containing(two_builds.lake, *patterns)
    scenario = replace(two_builds, directory=create_shared_directory("erasure", forget_photos))
    return SimpleNamespace(scenario=scenario, patterns=patterns, files_before=files_before)
