"""Checking that a `forget` left no file that can hold its photos."""

from photogist.errors import PhotogistError
from photogist.lake.directory import SOURCE_CACHE, STAGING, LakeDirectory
from photogist.lake.edit_erasure import list_edit_leftovers
from photogist.lake.erasure import Erasure
from photogist.lake.retention import DATA_FILE, LOG_FILE
from photogist.lake.scan import read_table_rows
from photogist.storage.delta import list_data_files, open_delta_table
from photogist.tables import DATA_TABLES


def verify_erasure(directory: LakeDirectory, erasure: Erasure) -> None:
    """Raise PhotogistError unless each table consists of its latest version alone, without the photos of `erasure`.

    A search of the files for the ids would not do, because a short id occurs by chance.
    """
    leftover_names = [f"{parent}/{name}" for parent in (STAGING, SOURCE_CACHE) for name in directory.list_files(parent)]
    for table in DATA_TABLES:
        uri = directory.get_uri(table.name)
        delta_table, current_names = open_delta_table(uri), set(list_data_files(uri))
        if "photo_id" in table.column_names and read_table_rows(delta_table, ["photo_id"], photo_id=erasure.photo_ids):
            leftover_names.append(table.name)
        for name in directory.list_files(table.name):
            if log_match := LOG_FILE.fullmatch(name):
                is_leftover = int(log_match[1]) < delta_table.version()
            else:
                is_leftover = name not in current_names and (
                    DATA_FILE.fullmatch(name) is not None or "_sidecars/" in name
                )
            if is_leftover:
                leftover_names.append(f"{table.name}/{name}")
    leftover_names += list_edit_leftovers(directory, erasure)
    if leftover_names:
        raise PhotogistError(
            f"The photos are no longer published, but {directory.get_uri(leftover_names[0])} may still hold them "
            f"({len(leftover_names):,} such entries). Stop any other writer of these tables, and run `forget` again."
        )
