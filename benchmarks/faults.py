"""Fault injection into a build, by `kill -9` and by a full disk: `python -m benchmarks.faults WORK [SMALL_DISK]`.

Concurrent readers poll the lake throughout, and each rerun is compared with an uninterrupted build. SMALL_DISK is an
empty directory on a dedicated file system of about 100 MB.
"""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from pyspark.sql import SparkSession

import photogist
from photogist.demo import generate_corpus
from photogist.pipeline import STAGES
from photogist.settings import Settings
from photogist.spark.session import open_spark_session
from photogist.tables import BUILDS, FEATURES, TABLES
from tools.harness.fault_injection import (
    find_inconsistent_reads,
    hash_tables,
    kill_when,
    limit_free_space,
    record_reads,
    watch_next_commit,
)

STAGING_DATASETS = ("source_rows", "image_digests", "final_rows", "memberships", "summaries")
FREE_BYTE_COUNTS = (20_000, 1_500_000, 3_000_000, 4_500_000, 6_000_000)

type Predicate = Callable[[], bool]


class FaultScenario:
    """A lake of 60 photos, and a second build that adds 220 and removes 10, which triggers compaction."""

    def __init__(self, spark: SparkSession, work_directory: Path) -> None:
        self.spark, self.work_directory = spark, work_directory
        self.source = generate_corpus(work_directory / "corpus", 280)
        self.initial_lake, self.staged_lake = work_directory / "initial", work_directory / "staged"
        header, *rows = self.source.read_text().splitlines(keepends=True)
        self.source.write_text("".join([header, *rows[:60]]))
        self.initial_digests = self.build_lake(self.initial_lake)
        # Duplicate one row. Otherwise `rejects` stays empty and has no commit at which to kill the build.
        self.source.write_text("".join([header, *rows[10:], rows[-1]]))
        self.expected_digests = self.build_lake(shutil.copytree(self.initial_lake, work_directory / "uninterrupted"))
        shutil.copytree(self.initial_lake, self.staged_lake)
        for stage in STAGES[:-1]:
            photogist.build(spark, self.source, self.staged_lake, stage=stage)

    def build_lake(self, lake: Path) -> dict[str, str]:
        """Build the source into `lake`, and return a digest per table."""
        photogist.build(self.spark, self.source, lake)
        return hash_tables(photogist.open_lake(lake))

    @contextmanager
    def verify_recovery(self, label: str, template_lake: Path, parent_directory: Path) -> Iterator[Path]:
        """Yield a copy of `template_lake` for the fault. Then rebuild it, and check its tables and concurrent reads."""
        lake = shutil.copytree(template_lake, parent_directory / label.replace(" ", "-"))
        with record_reads(lake) as reads:
            yield lake
            is_equal = self.build_lake(lake) == self.expected_digests
        inconsistent_reads = find_inconsistent_reads(reads, self.initial_digests, self.expected_digests)
        decoded_count = photogist.open_lake(lake).build.counts["decoded"]
        print(
            f"{label:28} rerun equal: {is_equal}, decoded {decoded_count:3}; "
            f"{len(inconsistent_reads)} of {len(reads)} reads inconsistent",
            flush=True,
        )
        assert is_equal and not inconsistent_reads, inconsistent_reads[:1]
        shutil.rmtree(lake)

    def kill_build(self, label: str, create_trigger: Callable[[Path], Predicate], publish_only: bool = False) -> None:
        """Kill a build once the predicate `create_trigger(lake)` is true. `publish_only` skips the earlier stages."""
        template_lake, options = (self.staged_lake, ["--stage=publish"]) if publish_only else (self.initial_lake, [])
        with self.verify_recovery(label, template_lake, self.work_directory) as lake:
            kill_when(create_trigger(lake), "build", self.source, "--lake", lake, *options)

    def exhaust_disk(self, small_disk: Path, free_byte_count: int) -> None:
        """Run a build with only `free_byte_count` bytes free on `small_disk`."""
        with (
            self.verify_recovery(f"{free_byte_count:,} bytes free", self.initial_lake, small_disk) as lake,
            limit_free_space(small_disk, free_byte_count),
        ):
            try:
                self.build_lake(lake)
                print(f"The build succeeded with {free_byte_count:,} bytes free.")
            except photogist.PhotogistError as error:
                assert "No space left on device" in str(error), error


def _watch_staging_dataset(lake: Path, dataset_name: str) -> Predicate:
    return (lake / "_staging" / dataset_name / "_SUCCESS").exists


def main(work_directory: Path, small_disk: Path | None) -> None:
    with open_spark_session(Settings().spark) as spark:
        scenario = FaultScenario(spark, work_directory)
        if small_disk:
            for free_byte_count in FREE_BYTE_COUNTS:
                scenario.exhaust_disk(small_disk, free_byte_count)
        scenario.kill_build("one task extracted", lambda lake: lambda: any(lake.glob("_pending/*/part-*")))
        scenario.kill_build("features appended", lambda lake: watch_next_commit(lake, FEATURES.name))
        for name in STAGING_DATASETS:
            scenario.kill_build(f"{name} staged", partial(_watch_staging_dataset, dataset_name=name))
        for name in (*(table.name for table in TABLES if table not in (FEATURES, BUILDS)), BUILDS.name):
            scenario.kill_build(f"{name} committed", partial(watch_next_commit, table_name=name), publish_only=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else None)
