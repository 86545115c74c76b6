"""Finding missing and damaged files in a lake, from its logs and a listing. No JVM is needed."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError

from photogist.errors import PhotogistError
from photogist.lake.builds import Build, UnreadableError, list_builds, open_build_table
from photogist.lake.directory import LakeDirectory
from photogist.storage.delta import find_delta_table, open_delta_table
from photogist.tables import DATA_TABLES
from photogist.tables.schema import Table


class _AddedFile(NamedTuple):
    name: str
    size: int
    written_ms: int


@dataclass(frozen=True)
class LakeInspection:
    builds: list[Build]  # Oldest first, including damaged ones.
    damaged_tables: dict[str, set[str]]  # The table names, by the id of each damaged build.
    damaged_files: dict[str, list[str]]  # The missing or damaged data files of each table's latest version.
    damaged_logs: list[str]  # The names of the tables that cannot be opened.

    @property
    def intact_builds(self) -> list[Build]:
        return [build for build in self.builds if build.build_id not in self.damaged_tables]

    def is_intact(self, build: Build, *tables: Table) -> bool:
        return self.damaged_tables.get(build.build_id, set()).isdisjoint(table.name for table in tables)


def inspect_lake(directory: LakeDirectory) -> LakeInspection:
    """Check every table of every kept build. Raises PhotogistError for a table that photogist must not write."""
    try:
        builds = list_builds(directory.uri)
    except UnreadableError as error:
        raise UnreadableError(f"{error}\nRestore it, or delete it to start a new history of builds.") from error
    inspection = LakeInspection(builds, {}, {}, [])
    for table in DATA_TABLES:
        _inspect_table(directory, table.name, inspection)
    return inspection


def open_versions(
    directory: LakeDirectory, inspection: LakeInspection, table: Table, builds: Sequence[Build], includes_latest: bool
) -> list[DeltaTable]:
    """Open each distinct, intact version of `table` in `builds`.

    With `includes_latest`, also open its latest version, which a killed run can have written.
    """
    intact_builds = (build for build in builds if inspection.is_intact(build, table))
    versions: list[DeltaTable | None] = [open_build_table(directory.uri, build, table.name) for build in intact_builds]
    if includes_latest and table.name not in (*inspection.damaged_files, *inspection.damaged_logs):
        versions.append(find_delta_table(directory.get_uri(table.name)))
    return list({version.version(): version for version in versions if version}.values())


def get_stored_checksums(directory: LakeDirectory, inspection: LakeInspection) -> dict[str, int]:
    """Return the checksum of each table whose latest version is intact and is that of the last build."""
    if not inspection.builds:
        return {}
    build = inspection.builds[-1]
    checksums = build.checksums or {}
    names = (table.name for table in DATA_TABLES if table.name in checksums and inspection.is_intact(build, table))
    return {
        name: checksums[name]
        for name in names
        if open_delta_table(directory.get_uri(name)).version() == build.versions[name]
    }


def count_stored_rows(directory: LakeDirectory, table: Table) -> int:
    """Return the row count of the latest version of `table`, from the statistics in its log."""
    add_actions = pa.table(open_delta_table(directory.get_uri(table.name)).get_add_actions())
    return sum(filter(None, add_actions["num_records"].to_pylist()))


def is_file_damaged(directory: LakeDirectory, file_name: str) -> bool:
    """Read the Parquet file `file_name` completely, and return whether its structure or a page checksum is wrong."""
    content = directory.read_file(file_name)  # Outside the `try`, so that an I/O error is not mistaken for damage.
    try:
        for _ in pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True).iter_batches(256):
            pass
    except OSError, pa.ArrowException:
        return True
    return False


def _inspect_table(directory: LakeDirectory, name: str, inspection: LakeInspection) -> None:
    """Add the damage of the table `name` to `inspection`."""
    uri, file_statuses = directory.get_uri(name), directory.list_files(name)
    last_build_ns = _get_commit_time_ns(inspection.builds[-1]) if inspection.builds else 0

    @functools.cache
    def is_damaged(file: _AddedFile) -> bool:
        status = file_statuses.get(file.name)
        if status is None or status.size != file.size:
            return True
        # Only a file that changed after its commit is read, and only by the first run after the change.
        is_modified = status.modified_ns > max(last_build_ns, (file.written_ms + 1) * 10**6)
        return is_modified and is_file_damaged(directory, f"{name}/{file.name}")

    latest_files = _list_added_files(directory, name, lambda: find_delta_table(uri))
    if latest_files is None and any(file_name.startswith("_delta_log/") for file_name in file_statuses):
        inspection.damaged_logs.append(name)
    if damaged_names := [file.name for file in latest_files or () if is_damaged(file)]:
        inspection.damaged_files[name] = damaged_names
    for build in (build for build in inspection.builds if name in build.versions):  # Earlier formats had fewer tables.
        open_table = functools.partial(open_build_table, directory.uri, build, name)
        files = None if latest_files is None else _list_added_files(directory, name, open_table)
        if files is None or any(map(is_damaged, files)):
            inspection.damaged_tables.setdefault(build.build_id, set()).add(name)


def _list_added_files(
    directory: LakeDirectory, name: str, open_table: Callable[[], DeltaTable | None]
) -> list[_AddedFile] | None:
    """Return the data files of the table that `open_table` returns, or None if its log is missing or damaged.

    deltalake does not distinguish damage from a storage failure. So a log counts as damaged only if it fails again
    after each of its files was read.
    """
    for is_retry in (False, True):
        try:
            if (table := open_table()) is None:
                return None
            _check_protocol(table, directory.get_uri(name))
            actions = pa.table(table.get_add_actions()).select(["path", "size_bytes", "modification_time"])
            return [
                _AddedFile(unquote(path), *values) for path, *values in zip(*actions.to_pydict().values(), strict=True)
            ]
        except DeltaError, OSError, UnreadableError:
            for log_name in () if is_retry else directory.list_files(f"{name}/_delta_log"):
                directory.read_file(f"{name}/_delta_log/{log_name}")
    return None


def _check_protocol(table: DeltaTable, uri: str) -> None:
    """Refuse reader features, with which deleted rows can stay in data files or in checkpoints."""
    protocol = table.protocol()
    if protocol.min_reader_version > 1:
        features = ", ".join(protocol.reader_features or ["columnMapping"])
        raise PhotogistError(
            f"{uri} has Delta reader version {protocol.min_reader_version} ({features}), and a lake's tables must have "
            "version 1. Nothing was changed. Drop those features, or delete that directory; a build recreates it."
        )


def _get_commit_time_ns(build: Build) -> int:
    return int(datetime.fromisoformat(build.build_id.rstrip("+")).timestamp() * 1e9)
