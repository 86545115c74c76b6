"""Reading a part of a bzip2 file, whose blocks are independent and start with a marker at any bit offset."""

import bz2
import io
from collections.abc import Buffer, Iterable, Iterator
from typing import IO

_BLOCK_MARKER, _END_MARKER, _MARKER_BITS = 0x314159265359, 0x177245385090, 48
_CRC_BITS = 32
_HEADER = b"BZh9"  # The largest block size, which accepts any block.
_CHUNK_BYTES = 1 << 20
_MAX_BLOCK_BYTES = 4_000_000  # A block has at most 900,000 symbols of up to 20 bits.


class _ChunkReader(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._pending = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        self._pending = self._pending or memoryview(next(self._chunks, b""))
        byte_count = min(len(view := memoryview(buffer)), len(self._pending))
        view[:byte_count], self._pending = self._pending[:byte_count], self._pending[byte_count:]
        return byte_count


def open_line_range(file: IO[bytes], start_offset: int, stop_offset: int) -> IO[bytes]:
    """Return the whole lines of the blocks that start in a byte range of `file`. A read raises OSError on damage.

    Consecutive ranges return each line once: a range skips its first line, and reads the first line of the next one.
    """
    return io.BufferedReader(_ChunkReader(_iter_line_chunks(file, start_offset, stop_offset)))


def _iter_line_chunks(file: IO[bytes], start_offset: int, stop_offset: int) -> Iterator[bytes]:
    is_skipping = start_offset > 0
    for block_offset, stream in _iter_blocks(file, start_offset):
        if block_offset >= stop_offset and is_skipping:
            return
        try:
            data = bz2.decompress(stream)
        except (OSError, ValueError) as error:
            raise OSError(f"the bzip2 block at byte {block_offset:,} is damaged ({error})") from None
        first_line, line_break, other_lines = data.partition(b"\n")
        if block_offset >= stop_offset:
            yield first_line + line_break
            if line_break:
                return
        else:
            yield other_lines if is_skipping else data
            is_skipping = is_skipping and not line_break


def _iter_blocks(file: IO[bytes], offset: int) -> Iterator[tuple[int, bytes]]:
    """Yield the byte offset of each block that starts at or after `offset`, and that block as a stream of its own."""
    file.seek(offset)
    buffer, marker = b"", None  # `buffer` starts at `offset`, and holds the last `marker`.
    expected_bit = 8 * len(_HEADER) if offset == 0 else None  # Where the first marker of a stream has to be.
    while chunk := file.read(_CHUNK_BYTES):
        buffer += chunk
        for bit, value in _find_markers(buffer):
            if marker and bit <= marker[0]:
                continue
            if expected_bit not in (None, 8 * offset + bit):
                raise OSError(f"the bzip2 stream before byte {offset + bit // 8:,} is damaged")
            if marker and marker[1] == _BLOCK_MARKER:
                yield offset + marker[0] // 8, _create_stream(buffer, marker[0], bit)
            stream_stop = offset + (bit + _MARKER_BITS + _CRC_BITS + 7) // 8
            marker, expected_bit = (bit, value), 8 * (stream_stop + len(_HEADER)) if value == _END_MARKER else None
        if marker:
            skipped_count, bit = divmod(marker[0], 8)
            buffer, offset, marker = buffer[skipped_count:], offset + skipped_count, (bit, marker[1])
        if len(buffer) > _MAX_BLOCK_BYTES:
            raise OSError(f"no bzip2 block ends after byte {offset:,}")
    if (marker or offset == 0) and expected_bit != 8 * (offset + len(buffer) + len(_HEADER)):
        raise OSError("the bzip2 file is truncated, or has other data at its end")


def _find_markers(data: bytes) -> list[tuple[int, int]]:
    """Return the bit offset and value of each marker in `data`, in order."""
    markers = []
    for value in (_BLOCK_MARKER, _END_MARKER):
        for shift in range(8):
            whole_bytes = (value << 8 - shift).to_bytes(7)[1:6]  # The first and last byte have other bits too.
            index = 0
            while (index := data.find(whole_bytes, index + 1)) > 0:
                bit = 8 * (index - 1) + shift
                if bit + _MARKER_BITS <= 8 * len(data) and _read_bits(data, bit, bit + _MARKER_BITS) == value:
                    markers.append((bit, value))
    return sorted(markers)


def _create_stream(data: bytes, start_bit: int, stop_bit: int) -> bytes:
    """Wrap one block in a header and a trailer. The CRC of a stream of one block is that of the block."""
    crc = _read_bits(data, start_bit + _MARKER_BITS, start_bit + _MARKER_BITS + _CRC_BITS)
    bits = (_read_bits(data, start_bit, stop_bit) << _MARKER_BITS | _END_MARKER) << _CRC_BITS | crc
    bit_count = stop_bit - start_bit + _MARKER_BITS + _CRC_BITS
    return _HEADER + (bits << -bit_count % 8).to_bytes((bit_count + 7) // 8)


def _read_bits(data: bytes, start_bit: int, stop_bit: int) -> int:
    value = int.from_bytes(data[start_bit // 8 : (stop_bit + 7) // 8])
    return value >> -stop_bit % 8 & (1 << stop_bit - start_bit) - 1
