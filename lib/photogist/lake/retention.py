"""Deleting the data files and log entries that no kept build needs.

deltalake's `vacuum` selects the data files, as a dry run so that it adds no commit. Its log cleanup goes by age and
cannot keep a version, so log entries are selected here.
"""

import re
from collections.abc import Collection, Sequence

from deltalake import DeltaTable

from photogist.lake.builds import Build
from photogist.lake.directory import LakeDirectory
from photogist.storage.delta import open_delta_table
from photogist.tables import FEATURES, TABLES, THUMBNAILS

# A younger file that no commit references may belong to another writer's transaction, such as a user's OPTIMIZE.
MIN_ORPHAN_AGE_HOURS = 24

# Any other file was not written by a Delta writer, and stays.
DATA_FILE = re.compile(r"(_change_data/)?(part|cdc)-[^/]+\.parquet")
LOG_FILE = re.compile(r"_delta_log/(?:\.tmp/)?\.*(\d{20})\.(.+)")


def vacuum_tables(directory: LakeDirectory, builds: Sequence[Build], erases_history: bool = False) -> None:
    """Keep the table versions of `builds` and each table's latest version. Safe to interrupt and to repeat."""
    for table in TABLES:
        versions = [build.versions[table.name] for build in builds if table.name in build.versions]
        vacuum_table(directory, table.name, versions, erases_history)


def vacuum_table(directory: LakeDirectory, name: str, versions: Sequence[int], erases_history: bool) -> None:
    """Delete the files of the table `name` that neither `versions` nor its latest version needs.

    `versions` has one entry per kept build. Unless `erases_history` is true, keep young unreferenced files, and also
    the version before the latest, which a plain reader may be scanning. That version can hold a withdrawn photo, so it
    is kept for one build only, and never for `features` or `thumbnails`.
    """
    table = open_delta_table(directory.get_uri(name))
    kept_versions = {*versions, table.version()}
    is_new_version = table.version() not in versions[:-1]
    if is_new_version and not erases_history and name not in (FEATURES.name, THUMBNAILS.name):
        kept_versions.add(table.version() - 1)
    file_names = directory.list_files(name).keys()
    log_matches = filter(None, map(LOG_FILE.fullmatch, file_names))
    log_files = {match[0]: (int(match[1]), match[2]) for match in log_matches}
    kept_versions &= {version for version, _ in log_files.values()}
    expired_names = _find_expired_data_files(table, kept_versions, 0 if erases_history else MIN_ORPHAN_AGE_HOURS)
    expired_names |= _find_expired_log_files(log_files, min(kept_versions))
    directory.check_lock()
    directory.delete_files(*(f"{name}/{file_name}" for file_name in sorted(expired_names & file_names)))


def get_checksum_name(file_name: str) -> str:
    """Return the name of the checksum file that Hadoop writes beside `file_name` on a local disk."""
    directory_name, slash, base_name = file_name.rpartition("/")
    return f"{directory_name}{slash}.{base_name}.crc"


def _find_expired_data_files(table: DeltaTable, versions: Collection[int], min_orphan_age_hours: int) -> set[str]:
    """Return the data files that none of `versions` references, and their checksum files."""
    removed_names = table.vacuum(0, enforce_retention_duration=False, keep_versions=list(versions))
    orphan_names = table.vacuum(
        min_orphan_age_hours, enforce_retention_duration=False, full=True, keep_versions=list(versions)
    )
    data_names = set(filter(DATA_FILE.fullmatch, removed_names + orphan_names))
    return data_names | set(map(get_checksum_name, data_names))


def _find_expired_log_files(log_files: dict[str, tuple[int, str]], oldest_version: int) -> set[str]:
    """Return the temporary files, and the files that precede the last checkpoint at or before `oldest_version`.

    `log_files` has the version and the extension of each file.
    """
    checkpoint_versions = (version for version, extension in log_files.values() if extension == "checkpoint.parquet")
    first_version = max((version for version in checkpoint_versions if version <= oldest_version), default=0)
    return {name for name, (version, _) in log_files.items() if version < first_version or re.search(r"\.tmp\b", name)}
