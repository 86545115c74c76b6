"""Retries of transient storage errors.

An OSError that leaves this module concerns one file, and can reject one photo. Any other failure is a StoreError,
which is not an OSError and fails the task.
"""

import errno
import io
import logging
import os
import random
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from photogist.storage.object_store import StoreError, explain_store_error, is_remote
from photogist.storage.threads import check_cancellation

if TYPE_CHECKING:
    from collections.abc import Buffer

logger = logging.getLogger(__name__)

BACKOFF_SECONDS: tuple[float, ...] = (0.25, 0.5, 1, 2, 4, 8)  # The maximum delay before each retry.

# Failures of a network file system, and exhausted resources. EIO is absent: a bad sector affects one file permanently.
_TRANSIENT_ERRNOS = frozenset({
    errno.EAGAIN, errno.ECONNABORTED, errno.ECONNREFUSED, errno.ECONNRESET, errno.EHOSTDOWN, errno.EHOSTUNREACH,
    errno.EMFILE, errno.ENETDOWN, errno.ENETRESET, errno.ENETUNREACH, errno.ENFILE, errno.ENOMEM, errno.ENOTCONN,
    errno.ESTALE, errno.ETIMEDOUT,
})  # fmt: skip
# The errors of an object store that concern the path. Arrow reports most of them only in the message.
_PATH_ERRNOS = frozenset({
    errno.EACCES, errno.EINVAL, errno.EISDIR, errno.ENOENT, errno.ENOTDIR, errno.ENOTSUP, errno.EPERM,
})  # fmt: skip
_PATH_ERROR = re.compile(
    r"AWS Error (?:ACCESS_DENIED|NO_SUCH_(?:BUCKET|KEY)|RESOURCE_NOT_FOUND|INVALID_OBJECT_STATE)"
    r"|\(HTTP status (?:403|404|414|416)\)|^Not a regular file|^Path does not exist|^Bucket '.*' not found"
)
_jitter = random.SystemRandom()  # Leaves the caller's global generator unchanged, and differs between forked workers.


def call_with_retries[Result](location: str, operation: Callable[[], Result]) -> Result:
    """Return the result of the idempotent `operation` on `location`. Raise StoreError if a transient error persists."""
    retry_count = 0
    while True:
        try:
            return operation()
        except OSError as error:
            if not _is_transient(location, error):
                raise
            if retry_count == len(BACKOFF_SECONDS):
                cause = f"{explanation}. " if (explanation := explain_store_error(location, error)) else ""
                raise StoreError(
                    f"Cannot access {location} after {retry_count + 1} attempts: {cause}{str(error).rstrip('.')}."
                ) from None
            logger.debug("Retrying %s: %s", location, error)
        check_cancellation(BACKOFF_SECONDS[retry_count] * _jitter.uniform(0.5, 1))
        retry_count += 1


def raise_if_transient(location: str | None, error: BaseException) -> None:
    """Raise StoreError if `error` is a transient error of the operating system, as in a read from NFS."""
    if isinstance(error, OSError) and error.errno in _TRANSIENT_ERRNOS:
        raise StoreError(f"Cannot read {location or error.filename or 'a file'}: {error.strerror}.") from None


class RetryingReader(io.RawIOBase):
    """A seekable reader of the Arrow file `file`, which repeats a failed read from the same offset."""

    def __init__(self, location: str, file: Any) -> None:
        self._location, self._file, self._size, self._offset = location, file, file.size(), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        offset += {os.SEEK_SET: 0, os.SEEK_CUR: self._offset, os.SEEK_END: self._size}[whence]
        if offset < 0:
            raise OSError(errno.EINVAL, f"Negative offset {offset}", self._location)
        self._offset = offset
        return offset

    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer).cast("B")
        data = self._read_range(len(view))
        view[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._read_range(self._size)

    def close(self) -> None:
        self._file.close()
        super().close()

    def _read_range(self, max_byte_count: int) -> bytes:
        byte_count = min(max_byte_count, self._size - self._offset)

        def read_once() -> bytes:
            data = self._file.read_at(byte_count, self._offset)
            if len(data) != byte_count:
                raise OSError(f"The response has {len(data):,} bytes instead of {byte_count:,}")
            return data

        data = call_with_retries(self._location, read_once) if byte_count > 0 else b""
        self._offset += len(data)
        return data


def _is_transient(location: str, error: OSError) -> bool:
    """An unrecognized error of an object store counts as transient, so that it never rejects a photo."""
    if is_remote(location):
        return error.errno not in _PATH_ERRNOS and not _PATH_ERROR.search(str(error))
    return error.errno in _TRANSIENT_ERRNOS
