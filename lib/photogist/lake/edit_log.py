"""Reading the table `edits`, which takes no lock. Like `photogist show`, it imports neither NumPy nor PyArrow."""

from typing import Any

import msgspec

from photogist.edits.records import Edit
from photogist.lake.builds import UnreadableError, translate_table_errors
from photogist.lake.directory import LakeDirectory
from photogist.lake.scan import read_table_rows
from photogist.storage.delta import open_delta_table

TABLE_NAME = "edits"
LOG_DIRECTORY = f"{TABLE_NAME}/_delta_log"

type EditRow = dict[str, Any]


def read_edits(directory: LakeDirectory) -> list[Edit]:
    """Return the edits of the lake, oldest first, including those of photos that no build holds."""
    return convert_to_edits(read_edit_rows(directory))


def convert_to_edits(rows: list[EditRow]) -> list[Edit]:
    return msgspec.convert(rows, list[Edit])


def read_edit_rows(directory: LakeDirectory) -> list[EditRow]:
    """Return the rows of `edits`, oldest first. Damage raises UnreadableError, since it would cancel the bans."""
    while True:
        version = get_edits_version(directory)
        try:
            with translate_table_errors(directory.get_uri(TABLE_NAME)):
                # The first commit precedes the first data file, so a data file without a log is damage.
                exists = version or any(name.endswith(".parquet") for name in directory.list_names(TABLE_NAME))
                rows = read_table_rows(open_delta_table(directory.get_uri(TABLE_NAME)), None) if exists else []
                convert_to_edits(rows)  # Another program may have written them.
            return sorted(rows, key=lambda row: (row["created_at"], row["edit_id"]))
        except UnreadableError as error:
            if get_edits_version(directory) == version:  # Otherwise a writer may have deleted the open version.
                raise UnreadableError(f"{error}\nRestore it, or delete it to discard all edits.") from error


def get_edits_version(directory: LakeDirectory) -> object:
    """Return a token that changes whenever `read_edits` would, without reading a file. It is None without the table."""
    commit_names = [name for name in directory.list_names(LOG_DIRECTORY) if name[0].isdigit() and name.endswith("json")]
    if not commit_names:
        return None
    return commit_names[-1], directory.get_file_status(f"{LOG_DIRECTORY}/{commit_names[-1]}")
