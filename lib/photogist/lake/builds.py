"""The `builds` table: the finished builds of a lake, read without a JVM."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from deltalake import DeltaTable

from photogist.errors import PhotogistError
from photogist.lake.directory import normalize_lake_uri
from photogist.lake.scan import read_table_rows
from photogist.storage.delta import find_delta_table, open_delta_table

FORMAT_VERSION = 4
# The operations that rearrange or delete files without changing a table's rows.
_MAINTENANCE_OPERATIONS = frozenset({"OPTIMIZE", "VACUUM START", "VACUUM END"})


class UnreadableError(PhotogistError):
    """Files that a build references are missing, damaged or unreachable."""


@dataclass(frozen=True)
class Build:
    """A row of `builds`. The fields are its columns."""

    build_id: str
    format_version: int
    versions: dict[str, int]
    settings: str
    counts: dict[str, int]
    set_aside: dict[str, int]
    seconds: dict[str, float]
    kind: str = "build"
    restores: str | None = None
    space: str | None = None
    recipe: str | None = None
    table_ids: dict[str, str] | None = None
    checksums: dict[str, int] | None = None


def list_builds(uri: str | Path) -> list[Build]:
    """Return the finished builds of the lake at `uri`, oldest first. Raises PhotogistError for a newer lake format."""
    table_uri = f"{normalize_lake_uri(uri)}/builds"
    with translate_table_errors(table_uri):
        table = find_delta_table(table_uri)
        rows = read_table_rows(table, None) if table else []
    format_version = max((row["format_version"] for row in rows), default=FORMAT_VERSION)
    if format_version > FORMAT_VERSION:
        raise PhotogistError(
            f"{uri} has lake format {format_version}, and this photogist reads formats up to {FORMAT_VERSION}. "
            "Upgrade it."
        )
    for row in rows:  # Arrow returns a map as a list of pairs.
        row.update({name: dict(pairs) for name, pairs in row.items() if isinstance(pairs, list)})
    return sorted((Build(**row) for row in rows), key=lambda build: build.build_id)


def get_builds_version(uri: str | Path) -> tuple[str, int]:
    """Return a token that changes whenever `list_builds(uri)` would, without reading a data file."""
    table_uri = f"{normalize_lake_uri(uri)}/builds"
    with translate_table_errors(table_uri):
        table = open_delta_table(table_uri)
        return str(table.metadata().id), table.version()


def open_build_table(lake_uri: str, build: Build, name: str) -> DeltaTable:
    """Open the table `name` with the rows that it has in `build`.

    If only OPTIMIZE and VACUUM followed, open the latest version, since they may have deleted the build's own files.
    """
    table, version = open_delta_table(f"{lake_uri}/{name}"), build.versions[name]
    if build.table_ids and build.table_ids.get(name) != str(table.metadata().id):
        raise UnreadableError(f"The table {name} of {lake_uri} was recreated after the build {build.build_id}.")
    later_commit_count = table.version() - version
    if later_commit_count > 0:
        operations = [commit.get("operation") for commit in table.history(later_commit_count)]
        if len(operations) == later_commit_count and _MAINTENANCE_OPERATIONS.issuperset(operations):
            return table
    return open_delta_table(f"{lake_uri}/{name}", version) if later_commit_count else table


def find_previous_build(builds: Sequence[Build], build_id: str) -> Build | None:
    """Return the latest of `builds` that precedes `build_id`."""
    return next((build for build in reversed(builds) if build.build_id < build_id), None)


@contextmanager
def translate_table_errors(table_uri: str) -> Iterator[None]:
    """Raise UnreadableError for any failure to read the table at `table_uri`."""
    try:
        yield
    except PhotogistError:
        raise
    except Exception as error:  # A failure inside an Arrow stream has no narrower type.
        cause = str(error).partition("\n")[0]  # The rest can be a native backtrace.
        raise UnreadableError(
            f"Cannot read {table_uri}; it may have been vacuumed, moved or damaged. {cause}"
        ) from error
