"""A model-based test of withdrawal and erasure: random operations on a real lake, checked against sets of ids.

After every step it checks, by scanning the tables, that withdrawn photos are hidden, that only real losses stop a
build, and that forgotten photos are gone.
"""

import csv
import itertools
import random
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from deltalake import DeltaTable
from PIL import Image
from pyspark.sql import SparkSession

import photogist
from photogist.lake.erasure import ERASURE_FILE
from photogist.lake.scan import read_table_rows
from photogist.pipeline.runner import STATE_FILE
from photogist.tables import TABLES
from tools.harness.fault_injection import find_files_containing, simulate_kill

INITIAL_PHOTO_COUNT, MIN_LOSSES, MAX_LOST_FRACTION = 24, 3, 0.2
MAX_KILL_POINT = 40  # About the number of commits and deletions in a run.
PHOTO_TABLE_NAMES = [table.name for table in TABLES if "photo_id" in table.column_names and table.name != "rejects"]
SETTING_OVERRIDES = {
    "features.set": "classic",
    "selection.budget": 8,
    "nightly.keep_builds": 4,
    "source.min_losses": MIN_LOSSES,
    "source.accept_disclosures": True,
}


@dataclass(frozen=True)
class SourcePhoto:
    image_seed: int
    is_public: bool = True


class LakeModel:
    """The real source and lake in `directory`, and the sets of ids that predict them."""

    def __init__(self, spark: SparkSession, directory: Path, seed: int) -> None:
        self.outcome_counts = Counter[str]()
        self._spark, self._directory, self._lake, self._rng = spark, directory, directory / "lake", random.Random(seed)
        self._serial_numbers = itertools.count(1)
        self._source: dict[str, SourcePhoto] = {}
        self._ids_by_build: dict[str, set[str]] = {}  # What each kept build may show.
        self._private_ids: set[str] = set()  # Private when a build last read them.
        self._forgotten_ids: set[str] = set()
        self._forgotten_seeds: set[int] = set()
        self._deleted_count = 0
        self._accepts_losses = False
        self._steps: dict[str, tuple[int, Callable[[], None]]] = {  # With their relative frequencies.
            "add": (5, self._add_photos),
            "change": (3, self._change_image),
            "delete": (4, self._delete_photos),
            "make private": (5, partial(self._set_visibility, False)),
            "make public": (2, partial(self._set_visibility, True)),
            "rename forgotten": (1, self._rename_forgotten_photo),
            "build": (6, self._build_lake),
            "rollback": (2, self._roll_back),
            "forget": (1, self._forget_photo),
            "killed build": (2, partial(self._build_lake, is_killed=True)),
            "killed rollback": (1, partial(self._roll_back, is_killed=True)),
            "killed forget": (1, partial(self._forget_photo, is_killed=True)),
        }
        self._add_photos(INITIAL_PHOTO_COUNT)
        self._build_lake()

    def draw_steps(self, step_count: int) -> list[str]:
        return self._rng.choices(list(self._steps), [weight for weight, _ in self._steps.values()], k=step_count)

    def run_step(self, name: str) -> None:
        """Run the step `name`, and raise AssertionError if the lake then differs from the model."""
        self.outcome_counts[name] += 1
        self._steps[name][1]()
        self._check_kept_builds()

    def _add_photos(self, photo_count: int = 3) -> None:
        for _ in range(photo_count):
            self._source[self._create_id()] = SourcePhoto(next(self._serial_numbers))

    def _change_image(self) -> None:
        for photo_id in self._sample_ids(self._source, 1):
            self._source[photo_id] = replace(self._source[photo_id], image_seed=next(self._serial_numbers))

    def _delete_photos(self) -> None:
        for photo_id in self._sample_ids(self._source, self._rng.randint(1, 4)):
            del self._source[photo_id]
            self._deleted_count += 1

    def _set_visibility(self, is_public: bool) -> None:
        photo_ids = [photo_id for photo_id, photo in self._source.items() if photo.is_public != is_public]
        for photo_id in self._sample_ids(photo_ids, self._rng.choice((1, 1, 2, 8))):
            self._source[photo_id] = replace(self._source[photo_id], is_public=is_public)

    def _rename_forgotten_photo(self) -> None:
        if self._forgotten_seeds:
            self._source[self._create_id()] = SourcePhoto(self._rng.choice(sorted(self._forgotten_seeds)))

    def _build_lake(self, is_killed: bool = False) -> None:
        private_ids = {photo_id for photo_id, photo in self._source.items() if not photo.is_public}
        expected_ids = {
            photo_id
            for photo_id, photo in self._source.items()
            if photo.is_public and photo_id not in self._forgotten_ids and photo.image_seed not in self._forgotten_seeds
        }
        current_ids = self._get_current_ids()
        lost_count = len(current_ids - private_ids - expected_ids)
        previous_count = photogist.open_lake(self._lake).build.counts["kept"] if self._ids_by_build else 0
        must_stop = lost_count >= MIN_LOSSES and lost_count > MAX_LOST_FRACTION * previous_count
        overrides = SETTING_OVERRIDES | {"source.accept_losses": self._accepts_losses}
        # A quarter of the builds leave stale rows, as a large one does.
        settings = photogist.load_settings(
            None, overrides | {"spark.small_build_rows": self._rng.choice((0, 20_000, 20_000, 20_000))}
        )
        source, started_ns, build_ids = self._write_source(), time.time_ns(), set(self._ids_by_build)
        is_stopped = False
        try:
            is_finished = self._run_command(
                partial(photogist.build, self._spark, source, self._lake, settings=settings), is_killed
            )
        except photogist.PhotogistError as error:
            assert "max_lost_share" in str(error) and self._deleted_count >= MIN_LOSSES, error
            is_stopped = is_finished = True
            self.outcome_counts["builds stopped by a guard"] += 1
        last_build = photogist.open_lake(self._lake).build
        is_published = last_build.build_id not in build_ids
        assert not (must_stop and is_published and last_build.kind == "build" and not self._accepts_losses)
        self._accepts_losses = is_stopped

        state_file = self._lake / STATE_FILE
        self._private_ids -= self._source.keys() - private_ids
        has_ingested = state_file.exists() and state_file.stat().st_mtime_ns > started_ns
        # A build that is killed during ingest withdraws either all of the private photos or none.
        if is_finished or is_published or has_ingested or self._has_hidden_photo(private_ids):
            self._private_ids |= private_ids
            self._ids_by_build = {build_id: ids - private_ids for build_id, ids in self._ids_by_build.items()}
        if is_published and last_build.kind == "build":
            self._ids_by_build[last_build.build_id] = expected_ids
        elif is_published:
            self._ids_by_build[last_build.build_id] = current_ids - private_ids
        if is_finished:
            self._check_plain_tables()

    def _roll_back(self, is_killed: bool = False) -> None:
        target_id = self._rng.choice([build.build_id for build in photogist.list_builds(self._lake)])
        try:
            is_finished = self._run_command(partial(photogist.rollback, self._spark, self._lake, target_id), is_killed)
        except photogist.UsageError:
            assert (self._lake / ERASURE_FILE).exists()
            self.outcome_counts["rollbacks refused during a forget"] += 1
            return
        self._ids_by_build.setdefault(photogist.open_lake(self._lake).build.build_id, self._ids_by_build[target_id])
        if is_finished:
            self._check_plain_tables()

    def _forget_photo(self, is_killed: bool = False) -> None:
        lake, current_ids = photogist.open_lake(self._lake), self._get_current_ids()
        photo_ids = self._sample_ids(current_ids, 1)
        if not photo_ids:
            return
        (image_path,) = (Path(row["path"]) for row in lake.rows("photos", photo_id=photo_ids))
        is_finished = self._run_command(partial(photogist.forget, self._spark, self._lake, photos=photo_ids), is_killed)
        last_build_id = photogist.open_lake(self._lake).build.build_id
        erasure_file = self._lake / ERASURE_FILE
        if last_build_id != lake.build.build_id or (erasure_file.exists() and photo_ids[0] in erasure_file.read_text()):
            self._forgotten_ids.update(photo_ids)
            self._forgotten_seeds.add(int(image_path.stem))
            self._ids_by_build[last_build_id] = current_ids
            self._ids_by_build = {key: ids - self._forgotten_ids for key, ids in self._ids_by_build.items()}
        if is_finished:
            assert {row["refitted"] for row in photogist.open_lake(self._lake).rows("models")} <= {True}
            self._check_plain_tables()

    def _run_command(self, command: Callable[[], object], is_killed: bool) -> bool:
        """Return whether `command` finished. With `is_killed`, it is killed at a random commit or deletion."""
        remaining_points = itertools.count(self._rng.randrange(MAX_KILL_POINT), -1)
        with simulate_kill(lambda: next(remaining_points) <= 0) if is_killed else nullcontext():
            command()
            return True
        self.outcome_counts["runs killed"] += 1
        return False

    def _check_kept_builds(self) -> None:
        """Check that each kept build shows exactly the model's photos."""
        build_ids = [build.build_id for build in photogist.list_builds(self._lake)]
        self._ids_by_build = {build_id: self._ids_by_build[build_id] for build_id in build_ids}
        hidden_ids = self._private_ids | self._forgotten_ids
        for build_id, expected_ids in self._ids_by_build.items():
            lake = photogist.open_lake(self._lake, build_id)
            ids_by_table = {
                name: {row["photo_id"] for row in lake.rows(name, ["photo_id"])} for name in PHOTO_TABLE_NAMES
            }
            assert ids_by_table["photos"] == expected_ids, (build_id, ids_by_table["photos"] ^ expected_ids)
            assert lake.thumbnails(expected_ids | hidden_ids).keys() == expected_ids, build_id
            assert {name: ids & hidden_ids for name, ids in ids_by_table.items() if ids & hidden_ids} == {}, build_id
            self.outcome_counts["table scans"] += len(ids_by_table)

    def _check_plain_tables(self) -> None:
        """Check the latest version of each table, and every file, after a command that finished."""
        for name in PHOTO_TABLE_NAMES:
            assert not read_table_rows(DeltaTable(self._lake / name), ["photo_id"], photo_id=self._private_ids), name
        assert not any(find_files_containing(self._lake, *map(str.encode, self._forgotten_ids)))

    def _has_hidden_photo(self, photo_ids: set[str]) -> bool:
        """Return whether a build lacks one of `photo_ids` that the model expects in it."""
        for build_id, expected_ids in self._ids_by_build.items():
            rows = photogist.open_lake(self._lake, build_id).rows("photos", ["photo_id"])
            if (expected_ids & photo_ids) - {row["photo_id"] for row in rows}:
                return True
        return False

    def _get_current_ids(self) -> set[str]:
        return self._ids_by_build[max(self._ids_by_build)] if self._ids_by_build else set()

    def _create_id(self) -> str:
        return f"photo-{next(self._serial_numbers):05}"

    def _sample_ids(self, photo_ids: Iterable[str], max_count: int) -> list[str]:
        sorted_ids = sorted(photo_ids)
        return self._rng.sample(sorted_ids, min(max_count, len(sorted_ids)))

    def _write_source(self) -> Path:
        with (self._directory / "photos.csv").open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["id", "path", "tags", "faves", "public"])
            for photo_id, photo in self._source.items():
                seed, path = photo.image_seed, self._directory / f"{photo.image_seed}.jpg"
                if not path.exists():
                    colors = np.random.default_rng(seed).integers(0, 256, (4, 6, 3), np.uint8)
                    Image.fromarray(colors).resize((96, 64), Image.Resampling.BICUBIC).save(path)
                writer.writerow([photo_id, path.name, ("river", "forest")[seed % 2], seed % 5, photo.is_public])
        return self._directory / "photos.csv"
