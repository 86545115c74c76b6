"""An incremental build and `forget` on a lake in S3, run as commands that share one JVM."""

import csv
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from pyarrow import fs

import photogist
from photogist.cli.main import main
from tools.harness.fault_injection import find_files_containing
from tools.harness.object_store import BUCKET

pytestmark = [pytest.mark.spark, pytest.mark.slow]

LAKE_URI = f"s3://{BUCKET}/incremental"
ERASED_PHOTO_ID = "zz-erased"  # It sorts last, so it appears in Delta's column statistics.


@dataclass(frozen=True)
class LakeSnapshot:
    build_counts: list[dict]  # The `counts` of each build.
    directory: Path  # A copy of the lake's files.


def invoke_command(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(scope="module")
def snapshots(store, demo_source, tmp_path_factory):
    """The lake's state after each step: a build of 30 photos, a build of 33, and `forget`."""
    directory = tmp_path_factory.mktemp("incremental")
    rows = [
        {"id": row["id"], "path": str(demo_source.parent / row["path"]), "tags": row["tags"]}
        for row in list(csv.DictReader(demo_source.read_text().splitlines()))[:33]
    ]
    rows[0]["id"] = ERASED_PHOTO_ID

    def run_step(step_name, *arguments):
        executor.submit(invoke_command, *arguments, "--lake", LAKE_URI).result()
        fs.copy_files(LAKE_URI.removeprefix("s3://"), str(directory / step_name), source_filesystem=store.filesystem)
        build_counts = [build.counts for build in photogist.list_builds(LAKE_URI)]
        return step_name, LakeSnapshot(build_counts, directory / step_name)

    def run_build(step_name, photo_count):
        pq.write_table(pa.Table.from_pylist(rows[:photo_count]), directory / "photos.parquet")
        return run_step(step_name, "build", directory / "photos.parquet")

    # A new process, because the JVM of the `spark` fixture lacks the S3A JARs.
    executor = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with executor, pytest.MonkeyPatch.context() as monkeypatch:
        store.set_environment(monkeypatch)
        builds = [run_build("initial", 30), run_build("incremental", 33)]
        return dict([*builds, run_step("forget", "forget", ERASED_PHOTO_ID, "--yes")])


def test_incremental_build_decodes_only_new_images(snapshots):
    assert [counts["decoded"] for counts in snapshots["incremental"].build_counts] == [30, 3]


def test_forget_removes_the_photo_id_from_every_file(snapshots):
    assert find_files_containing(snapshots["incremental"].directory, ERASED_PHOTO_ID.encode())[0]
    assert find_files_containing(snapshots["forget"].directory, ERASED_PHOTO_ID.encode())[0] == []


def test_forget_replaces_all_earlier_builds(snapshots):
    assert [counts["kept"] for counts in snapshots["forget"].build_counts] == [32]
