"""Thread-safe reads of zip members and Parquet cells.

Zip directories, Parquet footers and row groups are cached, but no file stays open between reads. Each cache key
includes the file's status, so that a rewritten file is read again.
"""

import bisect
import functools
import itertools
import os
import threading
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any

from photogist.images.formats import ImageError
from photogist.storage import filesystem
from photogist.storage.filesystem import FileStatus

if TYPE_CHECKING:
    import pyarrow as pa


class _ThreadLocalFile(threading.local):
    """A file object that delegates to the calling thread's `file`, so that a cached ZipFile holds no descriptor."""

    file: IO[bytes]

    def read(self, size: int = -1) -> bytes:
        return self.file.read(size)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self.file.seek(offset, whence)

    def tell(self) -> int:
        return self.file.tell()

    def seekable(self) -> bool:
        return True


_current_zip = _ThreadLocalFile()


@contextmanager
def open_zip_member(location: str, status: FileStatus, member_name: str) -> Iterator[tuple[IO[bytes], int]]:
    """Yield a stream of `member_name` and its uncompressed size. Raise ImageError if the archive lacks it."""
    with filesystem.open_file(location) as _current_zip.file:
        archive = _read_zip_directory(location, status)
        try:
            member = archive.getinfo(member_name)
        except KeyError:
            raise ImageError("missing", f"{location} does not hold {member_name}") from None
        with archive.open(member_name) as stream:
            yield stream, member.file_size


def read_parquet_cell(location: str, status: FileStatus, column_name: str, row_index: int) -> Any:
    _, group_offsets = _read_parquet_footer(location, status)
    group_index = bisect.bisect_right(group_offsets, row_index) - 1
    column = _read_column_chunk(location, status, column_name, group_index)
    return column[row_index - group_offsets[group_index]].as_py()


def _cache_with_key_locks[*Key, Value](max_size: int) -> Callable[[Callable[[*Key], Value]], Callable[[*Key], Value]]:
    """Return an LRU cache decorator under which threads share the load of one key and load other keys in parallel."""

    def wrap_loader(load_value: Callable[[*Key], Value]) -> Callable[[*Key], Value]:
        cache_lock = threading.Lock()

        @functools.lru_cache(max_size)
        def get_entry(key: tuple[*Key]) -> tuple[threading.Lock, list[Value]]:
            return threading.Lock(), []

        def get_value(*key: *Key) -> Value:
            with cache_lock:
                entry_lock, values = get_entry(key)
            with entry_lock:
                if not values:
                    values.append(load_value(*key))
                return values[0]

        return get_value

    return wrap_loader


@_cache_with_key_locks(max_size=4)
def _read_zip_directory(location: str, status: FileStatus) -> zipfile.ZipFile:
    """Parse the central directory of the archive at `location`, which must be open as `_current_zip.file`."""
    return zipfile.ZipFile(_current_zip)


@_cache_with_key_locks(max_size=4)
def _read_parquet_footer(location: str, status: FileStatus) -> tuple[Any, list[int]]:
    """Return the Parquet metadata of `location` and the index of the first row of each row group."""
    import pyarrow.parquet as pq

    with filesystem.open_file(location) as file:
        metadata = pq.read_metadata(file)
    row_counts = (metadata.row_group(index).num_rows for index in range(metadata.num_row_groups))
    return metadata, list(itertools.accumulate(row_counts, initial=0))


@_cache_with_key_locks(max_size=2)
def _read_column_chunk(location: str, status: FileStatus, column_name: str, group_index: int) -> pa.ChunkedArray:
    import pyarrow.parquet as pq

    metadata, _ = _read_parquet_footer(location, status)
    with filesystem.open_file(location) as file:
        row_group = pq.ParquetFile(file, metadata=metadata).read_row_group(
            group_index, [column_name], use_threads=False
        )
    return row_group.column(0)
