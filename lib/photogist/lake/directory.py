"""A lake's root directory: its marker, its lock, and its files that are not tables."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from photogist.errors import UsageError
from photogist.lake.lock import LEASE_SECONDS, DiskLock, Lease
from photogist.storage import filesystem
from photogist.storage.filesystem import FileStatus
from photogist.storage.object_store import SCHEMES, StoreError, diagnose_missing_bucket, explain_store_error

MARKER = "_photogist"
STAGING = "_staging"
SOURCE_CACHE = "_source_cache"
_MARKER_FILE = f"{MARKER}/README"  # An object store has no empty directories, and a copy of a lake may drop them.


def normalize_lake_uri(uri: str | Path) -> str:
    """Return an object store URI or an absolute path, since Spark's working directory can differ from the caller's."""
    location = str(uri)
    if re.match(r"file:(//(localhost)?|(?!//))/", location):
        location = filesystem.to_local_path(location)
    elif "://" in location:
        scheme, _, path = location.partition("://")
        if scheme.lower() not in SCHEMES:
            raise UsageError(f"The lake {location} must be a directory, file:///DIRECTORY or s3://BUCKET/PREFIX.")
        # Spark, deltalake and Arrow would each parse these differently.
        if not re.fullmatch(r"[\w.@:-]+(/(?!\.\.?(/|$))[^/?#%]+)*/*", path):
            raise UsageError(f"The lake {location} must name a bucket and a prefix without ?, #, %, //, . or .. in it.")
        return f"{scheme.lower()}://{path.rstrip('/')}"
    return str(Path(location).expanduser().resolve())


class LakeDirectory:
    """File operations by name relative to the lake's root."""

    def __init__(self, uri: str | Path, lease_seconds: float = LEASE_SECONDS) -> None:
        self.uri = normalize_lake_uri(uri)
        self.is_local = not filesystem.is_remote(self.uri)
        self._lease_seconds = lease_seconds
        self._lock: DiskLock | Lease | None = None

    def get_uri(self, name: str) -> str:
        return f"{self.uri}/{name}"

    def validate_directory(self) -> bool:
        """Return True for an existing lake and False for a new or empty directory. Raise UsageError for any other."""
        with self._translate_errors("read", is_usage_error=True):
            status = self._find_status(self.uri)
            entry_names = filesystem.list_names(self.uri) if status and status.is_directory else []
        if not entry_names and (cause := diagnose_missing_bucket(self.uri)):
            raise StoreError(f"Cannot read the lake {self.uri}: {cause}.")
        visible_names = {name for name in entry_names if not name.startswith((".", "lost+found"))}
        if (status and not status.is_directory) or (visible_names and MARKER not in visible_names):
            raise UsageError(
                f"--lake {self.uri} is not empty and has no {MARKER} marker. "
                "Pass an empty directory or an existing lake."
            )
        return bool(visible_names)

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        """Create the marker if the lake is new, and exclude other writers until the block or the process ends."""
        self.validate_directory()
        with self._translate_errors("write", is_usage_error=True):
            if not self.file_exists(_MARKER_FILE):
                self.write_file(_MARKER_FILE, b"This directory marks a photogist lake, and holds its lock.\n")
        with self.hold_lock(MARKER):
            yield

    @contextmanager
    def hold_lock(self, directory_name: str) -> Iterator[None]:
        """Hold the lock in `directory_name`, or raise BusyError. An instance holds one lock at a time."""
        lock_uri = self.get_uri(directory_name)
        lock = DiskLock(lock_uri, self.uri) if self.is_local else Lease(lock_uri, self.uri, self._lease_seconds)
        with self._translate_errors("write", is_usage_error=True):
            lock.acquire()
        self._lock = lock
        try:
            yield
        finally:
            self._lock = None
            lock.release()

    def check_lock(self) -> None:
        """Raise PhotogistError if another writer may hold the lock. Call it before each commit and deletion."""
        if isinstance(self._lock, Lease):
            with self._translate_errors("read"):
                self._lock.check()

    def get_file_status(self, name: str) -> FileStatus | None:
        """Return the status of `name`, or None if it does not exist."""
        with self._translate_errors("read"):
            return self._find_status(self.get_uri(name))

    def file_exists(self, name: str) -> bool:
        return self.get_file_status(name) is not None

    def read_file(self, name: str) -> bytes:
        with self._translate_errors("read"), filesystem.open_file(self.get_uri(name)) as file:
            return file.read()

    def write_file(self, name: str, content: bytes) -> None:
        """Create or replace `name` atomically."""
        with self._translate_errors("write"):
            filesystem.write_file(self.get_uri(name), content)

    def list_names(self, directory_name: str) -> list[str]:
        """Return the sorted names in `directory_name`. Unlike `list_files`, it imports no PyArrow for a local lake."""
        with self._translate_errors("read"):
            try:
                return filesystem.list_names(self.get_uri(directory_name))
            except FileNotFoundError:
                return []

    def list_files(self, directory_name: str) -> dict[str, FileStatus]:
        """Return every file below `directory_name`, by its name relative to that directory."""
        with self._translate_errors("read"):
            return filesystem.list_files(self.get_uri(directory_name))

    def delete_files(self, *names: str) -> None:
        with self._translate_errors("write"):
            list(filesystem.map_files(filesystem.delete_file, map(self.get_uri, names), not self.is_local))

    def delete_directory(self, name: str) -> None:
        with self._translate_errors("write"):
            filesystem.delete_directory(self.get_uri(name))

    @staticmethod
    def _find_status(uri: str) -> FileStatus | None:
        try:
            return filesystem.get_file_status(uri)
        except FileNotFoundError, NotADirectoryError:
            return None

    @contextmanager
    def _translate_errors(self, action: str, is_usage_error: bool = False) -> Iterator[None]:
        """Raise StoreError for a known S3 error. With `is_usage_error`, raise UsageError for any other OSError."""
        try:
            yield
        except OSError as error:
            if cause := explain_store_error(self.uri, error.__cause__ or error):
                raise StoreError(f"Cannot {action} the lake {self.uri}: {cause}.") from None
            if is_usage_error:
                raise UsageError(f"Cannot {action} the lake {self.uri}: {error}") from None
            raise
