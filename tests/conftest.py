import os
from pathlib import Path
from unittest import mock

import pytest
from filelock import FileLock
from hypothesis import settings

from photogist.settings.spark import SparkSettings
from tests.processes import SHORT_RUN_JVM_OPTIONS

# As on an executor. Two test processes fill the cores, so more threads would only contend.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Send the tests that use the Spark session to one xdist process, and all others to the second.

    `demo_lake` is built first and read late, so that no process waits for it. This affects only the wall time.
    """
    for item in items:
        if "spark" in item.fixturenames or "demo_lake" in item.fixturenames:
            item.add_marker(pytest.mark.spark)
        item.add_marker(pytest.mark.xdist_group("session" if "spark" in item.fixturenames else "rest"))
    # Whole modules are reordered, so that a module's fixtures are set up once.
    priorities = {}
    for item in items:
        if "demo_lake" in item.fixturenames:
            priorities[item.path] = min(priorities.get(item.path, 1), -1 if "spark" in item.fixturenames else 1)
    items.sort(key=lambda item: priorities.get(item.path, 0))


@pytest.fixture(scope="session", autouse=True)
def feature_cache_directory(tmp_path_factory):
    """Keep `summarize`, also in subprocesses, away from the user's feature cache."""
    directory = tmp_path_factory.mktemp("feature-cache")
    with mock.patch.dict(os.environ, PHOTOGIST_FEATURE_CACHE=str(directory)):
        yield directory


@pytest.fixture(scope="session")
def spark():
    """A local session with the product's SQL properties."""
    from photogist.spark.session import open_spark_session

    conf = {
        "spark.sql.shuffle.partitions": 2,
        "spark.databricks.delta.snapshotPartitions": 1,  # The default is 50 tasks per read of a Delta log.
        "spark.driver.extraJavaOptions": SHORT_RUN_JVM_OPTIONS,
    }
    with open_spark_session(SparkSettings(master="local[2]", driver_memory="2g", conf=conf), "", True) as session:
        yield session


@pytest.fixture
def materializer(tmp_path):
    def materialize_frame(name, frame):
        path = str(tmp_path / "staging" / name)
        frame.write.mode("overwrite").parquet(path)
        return frame.sparkSession.read.schema(frame.schema).parquet(path)

    return materialize_frame


@pytest.fixture(scope="session")
def create_shared_directory(tmp_path_factory, worker_id):
    """A function that returns the directory `name`, which the first xdist process to request it populates.

    Consecutive runs on the same code share these directories if SHARED_TEST_DIRECTORY names their parent.
    """
    base_directory = tmp_path_factory.getbasetemp()
    base_directory = base_directory if worker_id == "master" else base_directory.parent
    base_directory = Path(os.environ.get("SHARED_TEST_DIRECTORY", base_directory))

    def create_directory(name, populate):
        with FileLock(base_directory / f"{name}.lock"):
            if not (done_marker := base_directory / f"{name}.done").exists():
                populate(base_directory / name)
                done_marker.touch()
        return base_directory / name

    return create_directory


@pytest.fixture(scope="session")
def demo_source(create_shared_directory):
    """The sample dataset's photos.csv."""
    from photogist.demo import generate_corpus

    return create_shared_directory("corpus", generate_corpus) / "photos.csv"


@pytest.fixture(scope="session")
def demo_lake(create_shared_directory, demo_source, request):
    """A build of the sample dataset with the Spark properties of a large build. Tests must not write to it."""
    import photogist

    def build_lake(lake):
        production_settings = photogist.load_settings(None, {"spark.small_build_rows": 0})
        photogist.build(request.getfixturevalue("spark"), demo_source, lake, settings=production_settings)

    return create_shared_directory("my lake [1]", build_lake)


@pytest.fixture(scope="session")
def demo_dataset(demo_source):
    """The sample dataset with learned features, as `summarize` loads it."""
    from photogist.local.loader import load_dataset
    from photogist.settings import Settings

    return load_dataset(str(demo_source), Settings())
