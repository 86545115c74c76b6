"""Observing a lake while its builds are killed or run out of disk space."""

import hashlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from compression import zstd
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable

from photogist.lake.directory import SOURCE_CACHE, LakeDirectory
from photogist.lake.reader import Lake, open_lake
from photogist.tables import BUILDS, TABLES

PROVENANCE_COLUMNS = ("fingerprint", "refitted", "owner_digest")  # These depend on the lake's history and its key.
READ_INTERVAL_SECONDS = 2

# The digests of all tables through `open_lake` and of `representatives` alone, or the error that prevented the read.
type LakeRead = tuple[dict[str, str], str] | Exception


def hash_tables(lake: Lake) -> dict[str, str]:
    """Return a digest of each data table that does not depend on row order."""
    return {table.name: _hash_rows(lake.table(table.name)) for table in TABLES if table != BUILDS}


def hash_current_table(lake_directory: Path, table_name: str) -> str:
    """Return the digest of the latest version of `table_name`, as a plain Delta reader sees it."""
    return _hash_rows(pa.table(DeltaTable(lake_directory / table_name).scan()))


def _hash_rows(rows: pa.Table) -> str:
    columns = [name for name in rows.column_names if name not in PROVENANCE_COLUMNS]
    return hashlib.sha256("".join(sorted(map(repr, rows.select(columns).to_pylist()))).encode()).hexdigest()


@contextmanager
def record_reads(lake_directory: Path) -> Iterator[list[LakeRead]]:
    """Read the lake at the start of the block, at its end, and periodically in between."""
    reads: list[LakeRead] = []
    finished = threading.Event()

    def read_lake() -> None:
        try:
            table_digests = hash_tables(open_lake(lake_directory))
            reads.append((table_digests, hash_current_table(lake_directory, "representatives")))
        except Exception as error:
            reads.append(error)

    def read_until_finished() -> None:
        while not finished.wait(READ_INTERVAL_SECONDS):
            read_lake()

    read_lake()
    thread = threading.Thread(target=read_until_finished)
    thread.start()
    try:
        yield reads
    finally:
        finished.set()
        thread.join()
    read_lake()


def find_inconsistent_reads(reads: Sequence[LakeRead], *build_digests: dict[str, str]) -> list[LakeRead]:
    """Return the `reads` that match none of `build_digests`, which `digest_tables` returned for complete builds."""
    pick_digests = [digests["representatives"] for digests in build_digests]
    return [
        read
        for read in reads
        if isinstance(read, Exception) or read[0] not in build_digests or read[1] not in pick_digests
    ]


def kill_when(condition: Callable[[], bool], *arguments: object, signal_number: int = signal.SIGKILL) -> None:
    """Run photogist with `arguments`, and signal its Python process and its JVM as soon as `condition` is true."""
    command = [sys.executable, "-m", "photogist", *map(str, arguments)]
    driver = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, start_new_session=True)
    while not condition():
        if driver.poll() is not None:
            raise AssertionError(f"The command ended before it could be killed: {driver.communicate()[1].decode()}")
        time.sleep(0.005)
    os.killpg(driver.pid, signal_number)
    driver.communicate()


class SimulatedKill(BaseException):
    """Ends a run in this process without its cleanup."""


@contextmanager
def simulate_kill(condition: Callable[[], bool]) -> Iterator[None]:
    """Abort the run in the block at the first commit or deletion before which `condition` is true.

    Every later one aborts too, so the lake is left as `kill -9` would leave it, at a fraction of the cost of a new JVM.
    """
    is_killed = False

    def check_lock(directory: LakeDirectory) -> None:
        nonlocal is_killed
        if is_killed := is_killed or condition():
            raise SimulatedKill

    with mock.patch.object(LakeDirectory, "check_lock", check_lock), suppress(SimulatedKill):
        yield


def watch_next_commit(lake_directory: Path, table_name: str) -> Callable[[], bool]:
    """Return a predicate that is true once `table_name` has a new commit."""
    next_version = DeltaTable(lake_directory / table_name).version() + 1
    return (lake_directory / table_name / "_delta_log" / f"{next_version:020}.json").exists


@contextmanager
def limit_free_space(directory: Path, free_bytes: int) -> Iterator[None]:
    """Fill the file system of `directory`, which should be small, until `free_bytes` remain."""
    statistics, filler_path = os.statvfs(directory), directory / "filler"
    with filler_path.open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, statistics.f_bavail * statistics.f_frsize - free_bytes)
    try:
        yield
    finally:
        filler_path.unlink()


def find_files_containing(lake_directory: Path, *patterns: bytes) -> list[list[Path]]:
    """Return, for each of `patterns`, the files that hold it in their name, their bytes or any Parquet value."""

    def flatten_value(value: object) -> bytes:
        if isinstance(value, dict | list | tuple):
            return b"\0".join(map(flatten_value, value.values() if isinstance(value, dict) else value))
        return value if isinstance(value, bytes) else str(value).encode()

    def read_content(path: Path) -> bytes:
        rows = pq.read_table(path).to_pylist() if path.suffix == ".parquet" else []
        content = zstd.decompress(path.read_bytes()) if SOURCE_CACHE in path.parts else path.read_bytes()
        return flatten_value([path.name, content, rows])

    contents = {path: read_content(path) for path in lake_directory.rglob("*") if path.is_file()}
    return [[path for path, content in contents.items() if pattern in content] for pattern in patterns]
