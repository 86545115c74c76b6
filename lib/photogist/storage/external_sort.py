"""Sorting of more records than fit in memory, through one temporary file."""

import heapq
import os
import tempfile
from collections.abc import Iterable, Iterator
from itertools import batched
from typing import IO

import msgspec

MAX_RUN_BYTES = 100_000_000
_RECORD_COST_BYTES = 200  # The Python objects of one record.
_BLOCK_LENGTH = 256  # The merge holds one block of each run.

type Record = tuple[str, bytes]  # A key and a value.

_decode_block = msgspec.msgpack.Decoder(list[tuple[str, bytes]]).decode


def sort_records(records: Iterable[Record]) -> Iterator[Record]:
    """Yield `records` in order, after consuming all of them."""
    with tempfile.TemporaryFile() as file:  # It has no name, so nothing remains after a crash.
        stored_runs, run, run_bytes = [], [], 0
        for record in records:
            run.append(record)
            run_bytes += len(record[0]) + len(record[1]) + _RECORD_COST_BYTES
            if run_bytes >= MAX_RUN_BYTES:
                stored_runs.append(_read_run(file, _write_run(file, sorted(run))))
                run, run_bytes = [], 0
        file.flush()
        run.sort()
        yield from heapq.merge(run, *stored_runs)


def _write_run(file: IO[bytes], run: list[Record]) -> list[tuple[int, int]]:
    """Append `run` to `file`, and return the offset and size of each block."""
    blocks = map(msgspec.msgpack.encode, batched(run, _BLOCK_LENGTH, strict=False))
    return [(file.tell(), file.write(block)) for block in blocks]


def _read_run(file: IO[bytes], blocks: list[tuple[int, int]]) -> Iterator[Record]:
    for offset, size in blocks:
        yield from _decode_block(os.pread(file.fileno(), size, offset))
