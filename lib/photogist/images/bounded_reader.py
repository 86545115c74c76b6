"""A limit on the reads of a header parser, which bounds its time and memory."""

import io
import os
from typing import IO

MAX_READ_COUNT = 100_000
MAX_BYTE_COUNT = 16_000_000


class ReadLimitExceeded(BaseException):
    """It is not an Exception, so that it passes through the parsers' handlers for corrupt data."""


class BoundedReader(io.BufferedIOBase):
    """Reads `file`, and raises ReadLimitExceeded after `MAX_READ_COUNT` reads or `MAX_BYTE_COUNT` bytes."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._remaining_read_count, self._remaining_byte_count = file, MAX_READ_COUNT, MAX_BYTE_COUNT

    def read(self, size: int | None = -1) -> bytes:
        max_size = self._remaining_byte_count + 1
        data = self._file.read(max_size if size is None or not 0 <= size <= max_size else size)
        self._remaining_read_count -= 1
        self._remaining_byte_count -= len(data)
        if self._remaining_read_count < 0 or self._remaining_byte_count < 0:
            raise ReadLimitExceeded
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def tell(self) -> int:
        return self._file.tell()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
