import os

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from photogist.lake.builds import Build
from photogist.lake.directory import LakeDirectory
from photogist.lake.retention import vacuum_tables
from photogist.storage.delta import list_data_files
from photogist.tables import TABLES

VERSION_COUNT = 5


@pytest.fixture
def lake(tmp_path):
    """A lake in which every version of `photos` has one data file of its own."""
    for table in TABLES:
        for version in range(VERSION_COUNT if table.name == "photos" else 1):
            write_deltalake(tmp_path / table.name, pa.table({"version": [version]}), mode="overwrite")
    return tmp_path


def vacuum_lake(lake, *photos_versions):
    builds = [Build("", 1, {"photos": version}, "", {}, {}, {}) for version in photos_versions]
    vacuum_tables(LakeDirectory(lake), builds)


def test_only_files_of_kept_or_recent_versions_remain(lake):
    file_names = [list_data_files(str(lake / "photos"), version)[0] for version in range(VERSION_COUNT)]
    vacuum_lake(lake, 1, 4)
    assert [(lake / "photos" / name).exists() for name in file_names] == [False, True, False, True, True]


def test_log_entries_before_the_oldest_needed_checkpoint_are_deleted(lake):
    DeltaTable(lake / "photos", version=2).create_checkpoint()
    vacuum_lake(lake, 4)
    assert sorted(int(path.stem) for path in (lake / "photos" / "_delta_log").glob("*.json")) == [2, 3, 4]


@pytest.mark.parametrize(
    ("name", "is_old", "is_kept"),
    [("part-0-orphan.parquet", False, True), ("part-0-orphan.parquet", True, False), ("notes.txt", True, True)],
)
def test_unreferenced_file_is_deleted_only_if_it_is_an_old_data_file(lake, name, is_old, is_kept):
    (path := lake / "photos" / name).write_bytes(b"content")
    if is_old:
        os.utime(path, (0, 0))
    vacuum_lake(lake, 4)
    assert path.exists() is is_kept
