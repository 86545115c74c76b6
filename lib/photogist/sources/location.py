"""The location, file listing and settings of a source."""

import errno
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from photogist.errors import UsageError
from photogist.settings.source import SourceSettings
from photogist.sources import listing
from photogist.sources.cache.plans import PlanCache
from photogist.sources.columns import ColumnMapping
from photogist.sources.file_patterns import get_format_suffix
from photogist.sources.tasks import FileStatuses, Task
from photogist.storage import filesystem
from photogist.storage.filesystem import FileStatus, get_suffix

MAX_ESTIMATED_BYTES = 100_000_000  # No decision depends on a source's size beyond this.
COMPRESSION_RATIO = 10


@dataclass(frozen=True)
class SourceLocation:
    location: str
    is_directory: bool
    settings: SourceSettings
    columns: ColumnMapping
    is_joined: bool = False
    plan_cache: PlanCache = field(default_factory=PlanCache)
    listed_statuses: dict[str, FileStatus] = field(default_factory=dict)  # By location, from a listing or a log.

    @property
    def directory(self) -> str:
        return self.location if self.is_directory else filesystem.get_parent(self.location)

    @property
    def image_root(self) -> str:
        """The directory of the images that the source refers to: `settings.root`, or else `directory`."""
        return filesystem.resolve_location(self.settings.root) if self.settings.root else self.directory

    @cached_property
    def file_names(self) -> list[str]:
        """Every file of the source, relative to `directory`. A subdirectory that cannot be listed ends in a slash."""
        if not self.is_directory:
            return [filesystem.get_base_name(self.location)]
        with filesystem.translate_read_errors(self.location):
            statuses = listing.walk_files(self.location)
        self.listed_statuses.update((f"{self.location}/{name}", status) for name, status in statuses.items() if status)
        return sorted(statuses)

    @property
    def listed_names(self) -> list[str]:
        """`file_names` if the directory has been listed, and otherwise none."""
        return vars(self).get("file_names", [])

    def get_file_status(self, location: str) -> FileStatus:
        """Return the status of `location`, without a request if it was listed. Raises OSError."""
        return self.listed_statuses.get(location) or filesystem.get_file_status(location)

    def get_file_size(self, location: str) -> int:
        """Return the size of `location`. Raises UsageError."""
        with filesystem.translate_read_errors(location):
            return self.get_file_status(location).size

    def get_file_statuses(self, locations: Iterable[str]) -> FileStatuses | None:
        """Return the status of each of `locations` that exists, or None if one is inaccessible or a directory."""
        statuses = {}
        for location in locations:
            try:
                statuses[location] = self.get_file_status(location)
            except FileNotFoundError:
                continue
            except OSError:  # The reader reports it.
                return None
        return None if any(status.is_directory for status in statuses.values()) else statuses

    def create_task[Result](self, function: Callable[[], Result], *locations: str) -> Task[Result]:
        """Return the task of `function`, which reads no file but `locations`."""
        return Task(function, self.get_file_statuses(locations))

    def estimate_size(self, locations: Iterable[str]) -> int:
        """Return the approximate decompressed size of `locations`, stopping once it exceeds `MAX_ESTIMATED_BYTES`."""
        total_size = 0
        for location in locations:
            ratio = COMPRESSION_RATIO if get_suffix(location) in filesystem.COMPRESSIONS else 1
            total_size += self.get_file_size(location) * ratio
            if total_size > MAX_ESTIMATED_BYTES:
                break
        return total_size

    def list_parts(self, *suffixes: str) -> list[str]:
        """Return the location of a single-file source, or those of the directory's files that have `suffixes`."""
        if not self.is_directory:
            return [self.location]
        if unreadable_name := next((name for name in self.file_names if name.endswith("/")), None):
            raise UsageError(
                f"Cannot list {filesystem.join_location(self.directory, unreadable_name)}, "
                "which can contain part of the source. Check its permissions."
            )
        return [
            filesystem.join_location(self.directory, name)
            for name in self.file_names
            if get_format_suffix(name) in suffixes and not _is_hadoop_internal(name)
        ]

    def list_top_level_tables(self) -> list[str]:
        """Return the names of the table files directly in `directory`."""
        table_suffixes = ("csv", "tsv", "jsonl", "parquet")
        return [name for name in self.file_names if "/" not in name and get_suffix(name) in table_suffixes]


def get_content_status(location: str) -> FileStatus | None:
    """Return the status of `location`, or None if it has no content: an empty file, a pipe or a dangling link.

    Raise UsageError for any other failure, because that file can have content.
    """
    with filesystem.translate_read_errors(location):
        try:
            status = filesystem.get_file_status(location)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EINVAL):
                return None
            raise
    return status if status.size or status.is_directory else None


def _is_hadoop_internal(name: str) -> bool:
    """Return whether `name` has a component that Spark and Hadoop reserve, such as `_temporary`."""
    return any(component[0] == "_" and "=" not in component for component in name.split("/"))
