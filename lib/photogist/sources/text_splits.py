"""Byte ranges of text files, which are read independently."""

import io
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO
from urllib.parse import unquote

from photogist.errors import UsageError
from photogist.storage import bzip2, filesystem

MAX_RECORD_BYTES = 16_000_000  # Of a line, or of a CSV row that spans lines.


@dataclass(frozen=True)
class FileSplit:
    """A byte range of complete records. If `byte_count` is None, it extends to the end of the file."""

    location: str
    offset: int = 0
    byte_count: int | None = None
    first_line_number: int = 1

    @property
    def name(self) -> str:
        """The prefix of each line's location."""
        return self.location

    @contextmanager
    def open_stream(self) -> Iterator[IO[bytes]]:
        with filesystem.translate_read_errors(self.location), filesystem.open_decompressed(self.location) as file:
            if self.offset:
                file.seek(self.offset)
            yield file if self.byte_count is None else io.BytesIO(file.read(self.byte_count))

    def iter_lines(self) -> Iterator[tuple[str, bytes]]:
        """Yield the location and content of each non-blank line. Raise UsageError above `MAX_RECORD_BYTES`."""
        with self.open_stream() as file:
            lines = iter(partial(file.readline, MAX_RECORD_BYTES), b"")
            for line_number, line in enumerate(lines, self.first_line_number):
                if len(line) == MAX_RECORD_BYTES:
                    raise create_long_record_error(self.name, line_number)
                if not line.isspace():
                    yield f"{self.name}:{line_number}", line.removeprefix(BOM_UTF8)


class Bzip2Split(FileSplit):
    """The lines that start in the blocks of a bzip2 file that start in a range of its compressed bytes."""

    @property
    def name(self) -> str:
        """The number of earlier lines is unknown, so lines are numbered within the split."""
        return f"{self.location}@{self.offset}" if self.offset else self.location

    @contextmanager
    def open_stream(self) -> Iterator[IO[bytes]]:
        with filesystem.translate_read_errors(self.location), filesystem.open_file(self.location, 1 << 20) as file:
            yield bzip2.open_line_range(file, self.offset, self.offset + (self.byte_count or 0))


def create_long_record_error(location: str, line_number: int) -> UsageError:
    return UsageError(
        f"{location}:{line_number}: the row that starts on this line exceeds the limit of {MAX_RECORD_BYTES:,} bytes. "
        "Shorten it, or check it for a quote that is not closed."
    )


def parse_partition_values(location: str, directory: str) -> dict[str, str | None]:
    """Return the Hive partition columns of `location` below `directory`, as in `public=false/part-0.parquet`."""
    components = (component.partition("=") for component in location.removeprefix(directory).split("/")[:-1])
    return {
        unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, separator, value in components
        if separator
    }
