"""Calls whose result depends only on their arguments and on known files, so that it can be cached."""

import hashlib
import io
import pickle
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from photogist.storage.filesystem import FileStatus

_NANOSECONDS_PER_SECOND = 10**9
# Two writes within one tick of a file system's clock have the same time. FAT has the longest tick.
_COARSE_TICK_NS, _FINE_TICK_NS = 2 * _NANOSECONDS_PER_SECOND, 20_000_000

type FileStatuses = Mapping[str, FileStatus]


@dataclass(frozen=True)
class Task[Result]:
    """A picklable call that reads the files in `file_statuses`. If they are unknown, its result is never cached."""

    function: Callable[[], Result]
    file_statuses: FileStatuses | None = None

    def __call__(self) -> Result:
        return self.function()

    def wrap[Wrapped](self, wrapper: Callable[[Callable[[], Result]], Wrapped]) -> Task[Wrapped]:
        """Return the task that passes `function` to `wrapper`."""
        return Task(partial(wrapper, self.function), self.file_statuses)

    def compute_key(self, salt: str) -> str | None:
        """Return a digest of the function, its arguments and its files, or None if the result must not be cached.

        Call it before the task runs. A file that was written just now can change again and keep its status.
        """
        if not self.file_statuses or any(map(_is_recent, self.file_statuses.values())):
            return None
        return hash_value((salt, self))


# Yields the result of each task, in order. It may run them lazily, or all at once on a cluster.
type TaskRunner = Callable[[Iterable[Task[Any]]], Iterator[Any]]


def run_serially(tasks: Iterable[Task[Any]]) -> Iterator[Any]:
    return (task() for task in tasks)


def hash_value(value: object) -> str:
    """Return a digest of `value`, which is picklable and has no cycles. It is stable unless `value` has a set."""
    pickler = pickle.Pickler(buffer := io.BytesIO(), protocol=5)
    pickler.fast = True  # Without the memo, the bytes do not depend on the identity of equal objects.
    pickler.dump(value)
    return hashlib.blake2b(buffer.getbuffer(), digest_size=16).hexdigest()


def _is_recent(status: FileStatus) -> bool:
    changed_ns = status.changed_ns or status.modified_ns
    tick_ns = _FINE_TICK_NS if status.modified_ns % _NANOSECONDS_PER_SECOND else _COARSE_TICK_NS
    return time.time_ns() < changed_ns + tick_ns
