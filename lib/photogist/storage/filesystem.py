"""Files on a disk or in an object store. A location is an absolute path or a URI.

Transient errors are retried, and then raise StoreError. An OSError concerns only the given location.
pyarrow is imported inside functions, because importing it takes longer than `photogist show` runs.
"""

import errno
import io
import os
import posixpath
import re
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple
from urllib.parse import quote, unquote

from photogist.errors import UsageError
from photogist.storage.object_store import (
    URI_PATTERN,
    diagnose_missing_bucket,
    explain_store_error,
    is_remote,
    is_s3,
    open_store,
)
from photogist.storage.retry import RetryingReader, call_with_retries, raise_if_transient
from photogist.storage.threads import create_thread_pool

COMPRESSIONS = {"gz": "gzip", "bz2": "bz2", "zst": "zstd"}
REMOTE_THREAD_COUNT = 16


class FileStatus(NamedTuple):
    is_directory: bool
    size: int
    modified_ns: int
    changed_ns: int = 0  # The inode's change time, which advances even if a program restores `modified_ns`.

    @property
    def fingerprint(self) -> str:
        return f"{self.size}-{self.modified_ns}"


def resolve_location(location: str, base: str | None = None) -> str:
    """Make `location` absolute. A relative one starts at `base`, or at the working directory if `base` is None."""
    if location.startswith("file:/"):
        return location if _requires_uri(path := to_local_path(location)) else path
    if is_remote(location):
        return location.rstrip("/")
    if base is None:
        return os.path.normpath(Path(location).expanduser().absolute())
    if location.startswith("/") or not (base_uri := URI_PATTERN.match(base)):
        return os.path.normpath(os.path.join(base, location))  # noqa: PTH118 - pathlib is ten times slower.
    return f"{base_uri[1]}://{base_uri[2]}{posixpath.normpath(f'{base_uri[3]}/{location}')}"


def join_location(directory: str, name: str) -> str:
    """Return the location of `name` in `directory`. A path that is not valid UTF-8 becomes a file URI."""
    location = f"{directory.rstrip('/')}/{name}"
    is_escaped = _requires_uri(location) and not is_remote(directory)
    return f"file://{quote(os.fsencode(location))}" if is_escaped else location


def to_local_path(location: str) -> str:
    """Convert a file URI to a path. Return any other `location` unchanged."""
    if not location.startswith("file:/"):
        return location
    return unquote(re.sub("^file:(//(localhost)?)?", "", location), errors="surrogateescape")


def escape_undecodable(name: str) -> str:
    """Replace the bytes of `name` that are not valid UTF-8 by backslash escapes."""
    return name if name.isascii() else name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def get_parent(location: str) -> str:
    return location.rpartition("/")[0] or "/"


def get_base_name(location: str) -> str:
    return location.rpartition("/")[2]


def get_suffix(name: str) -> str:
    """Return the extension of `name` in lower case, without its dot."""
    _, dot, suffix = name.rpartition(".")
    return suffix.lower() if dot and "/" not in suffix else ""


def get_file_status(location: str) -> FileStatus:
    """Raise OSError unless `location` is a regular file or a directory. Reading a pipe or a device could block."""
    if is_remote(location):
        return _get_remote_status(location)
    try:
        # pathlib is ten times slower.
        status = call_with_retries(location, lambda: os.stat(to_local_path(location)))  # noqa: PTH116
    except ValueError as error:  # The path holds a null character.
        raise FileNotFoundError(errno.ENOENT, str(error), location) from None
    if not stat.S_ISREG(status.st_mode) and not stat.S_ISDIR(status.st_mode):
        raise OSError(errno.EINVAL, "Not a plain file", location)
    return FileStatus(stat.S_ISDIR(status.st_mode), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def find_local_file(location: str) -> FileStatus | None:
    """Return the status of `location` if it is the path of a regular file. `get_file_status` explains a None."""
    try:
        status = os.stat(location) if location.startswith("/") else None  # noqa: PTH116
    except OSError, ValueError:
        return None
    if status is None or not stat.S_ISREG(status.st_mode):
        return None
    return FileStatus(False, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def file_exists(location: str) -> bool:
    """Return whether `location` is an accessible regular file or directory."""
    try:
        get_file_status(location)
    except OSError:
        return False
    return True


def open_file(location: str, buffer_size: int = 1 << 16) -> IO[bytes]:
    """Open a seekable reader. Call `get_file_status` first. Each request to a store reads `buffer_size` bytes."""
    if is_remote(location):
        file = _call_store(location, lambda store, path: store.open_input_file(path))
        return io.BufferedReader(RetryingReader(location, file), buffer_size)
    return call_with_retries(location, lambda: Path(to_local_path(location)).open("rb"))


def open_decompressed(location: str) -> IO[bytes]:
    """Open a sequential reader, which decompresses if the suffix of `location` is in `COMPRESSIONS`."""
    from pyarrow import CompressedInputStream

    file, compression = open_file(location, 1 << 20), COMPRESSIONS.get(get_suffix(location))
    return io.BufferedReader(CompressedInputStream(file, compression)) if compression else file


def read_head(location: str, size: int = 1 << 16) -> bytes:
    """Return the first `size` decompressed bytes. Raises UsageError."""
    with translate_read_errors(location):
        get_file_status(location)
        with open_decompressed(location) as file:
            return file.read(size)


def write_file(location: str, content: bytes) -> None:
    """Create or replace `location` atomically, with any missing parent directories."""

    def write_once(store: Any, path: str) -> None:
        temporary_path = path if is_s3(location) else f"{path}.tmp"  # An S3 object is visible only when it is complete.
        if temporary_path != path:
            store.create_dir(get_parent(path))
        with store.open_output_stream(temporary_path, compression=None) as file:
            file.write(content)
        if temporary_path != path:
            store.move(temporary_path, path)

    _call_store(location, write_once)


def delete_file(location: str) -> None:
    """Delete the file `location` if it exists."""
    with suppress(FileNotFoundError):
        if is_remote(location):
            _call_store(location, lambda store, path: store.delete_file(path))
        else:
            Path(location).unlink()


def delete_directory(location: str) -> None:
    """Delete `location` recursively if it exists.

    An existence check would not suffice: a store can list an emptied directory that Arrow then fails to find.
    """
    with suppress(FileNotFoundError):
        if is_remote(location):
            _call_store(location, lambda store, path: store.delete_dir(path))
        else:
            shutil.rmtree(location)


def list_names(directory: str) -> list[str]:
    """Return the sorted names of the direct children of `directory`."""
    if not is_remote(directory):
        return call_with_retries(
            directory, lambda: sorted(path.name for path in Path(to_local_path(directory)).iterdir())
        )
    from pyarrow.fs import FileSelector

    entries = _call_store(directory, lambda store, path: store.get_file_info(FileSelector(path)))
    return sorted(entry.base_name for entry in entries)


def list_files(directory: str) -> dict[str, FileStatus]:
    """Return every file below `directory` by its relative name. A missing directory has none."""
    from pyarrow.fs import FileSelector

    def list_once(store: Any, path: str) -> dict[str, FileStatus]:
        # Only one slash is removed, because `directory//a` and `directory/a` are different S3 keys.
        return {
            entry.path[len(path) :].removeprefix("/"): FileStatus(False, entry.size, entry.mtime_ns)
            for entry in store.get_file_info(FileSelector(path, allow_not_found=True, recursive=True))
            if entry.is_file
        }

    return _call_store(directory, list_once)


def map_files[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], use_threads: bool
) -> Iterable[Result]:
    """Apply `function` to `items` in order. `use_threads` overlaps the latency of requests to an object store."""
    if not use_threads:
        return map(function, items)
    with create_thread_pool(REMOTE_THREAD_COUNT) as pool:
        return list(pool.map(function, items))


@contextmanager
def translate_read_errors(location: str) -> Iterator[None]:
    """Raise UsageError for a failure to read `location`, a file that lists photos, unless it is transient."""
    from pyarrow import ArrowException

    try:
        yield
    except (OSError, UnicodeError, ArrowException) as error:
        raise_if_transient(location, error)
        cause = explain_store_error(location, error) or (isinstance(error, OSError) and error.strerror) or error
        raise UsageError(f"Cannot read {location}: {cause}") from None


def _call_store[Result](location: str, operation: Callable[[Any, str], Result]) -> Result:
    """Call `operation` with retries, passing the Arrow file system of `location` and the path within it."""
    from pyarrow import ArrowInvalid
    from pyarrow.fs import LocalFileSystem

    try:
        if is_remote(location):
            return call_with_retries(location, lambda: operation(*open_store(location)))
        return call_with_retries(location, lambda: operation(LocalFileSystem(), location))
    except (ArrowInvalid, UnicodeError) as error:  # Arrow refuses the path.
        raise OSError(errno.EINVAL, str(error), location) from None


def _get_remote_status(uri: str) -> FileStatus:
    try:
        entry = _call_store(uri, lambda store, path: store.get_file_info(path))
        if entry.type.name != "NotFound":
            return FileStatus(not entry.is_file, entry.size or 0, entry.mtime_ns or 0)
    except OSError as error:
        if cause := explain_store_error(uri, error):
            raise OSError(errno.EACCES, cause, uri) from error
        raise
    raise FileNotFoundError(errno.ENOENT, diagnose_missing_bucket(uri) or os.strerror(errno.ENOENT), uri)


def _requires_uri(path: str) -> bool:
    """Return whether `path` is not valid UTF-8, or holds `#!`, which would be parsed as a path into an archive."""
    return "#!" in path or escape_undecodable(path) != path
