"""The metadata chunks of a PNG file. Pillow reads those after the pixel data only by decoding the image."""

import os
import struct
import zlib
from collections.abc import Iterator
from typing import IO

from photogist.images.formats import ImageError
from photogist.images.metadata_block import MAX_BLOCK_BYTES

XMP_KEY, EXIF_KEY = b"XML:com.adobe.xmp", b"eXIf"

_METADATA_CHUNK_TYPES = (b"tEXt", b"zTXt", b"iTXt", EXIF_KEY)
# ImageMagick and Exiv2 write these as a name, a length and hexadecimal digits.
_RAW_PROFILE_KEYS = {
    b"Raw profile type xmp": XMP_KEY,
    b"Raw profile type exif": EXIF_KEY,
    b"Raw profile type APP1": EXIF_KEY,
}
_TEXT_KEYS = frozenset({XMP_KEY, *_RAW_PROFILE_KEYS, b"Author", b"Creation Time", b"Keywords"})
_SIGNATURE_BYTES, _CHUNK_OVERHEAD_BYTES = 8, 12
_TAIL_BYTES = 70_000  # Most encoders write IDAT chunks of at most 64 KiB.


def iter_png_metadata(file: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Yield the key and content of each text chunk that is in `_TEXT_KEYS`, and of each EXIF chunk."""
    for chunk_type, data in _iter_metadata_chunks(file):
        key, _, content = data.partition(b"\0")
        if chunk_type == EXIF_KEY:
            yield EXIF_KEY, data
        elif key in _TEXT_KEYS:
            text = _decompress_text(chunk_type, content)
            if key in _RAW_PROFILE_KEYS:
                yield _RAW_PROFILE_KEYS[key], bytes.fromhex(b"".join(text.split()[2:]).decode())
            else:
                yield key, text


def _iter_metadata_chunks(file: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    last_chunk_types = (b"IDAT", b"IEND") if _ends_with_pixel_data(file) else (b"IEND",)
    file.seek(_SIGNATURE_BYTES)
    while len(header := file.read(8)) == 8 and header[4:] not in last_chunk_types:
        length, chunk_type = struct.unpack(">I4s", header)
        if chunk_type not in _METADATA_CHUNK_TYPES:
            file.seek(length + 4, os.SEEK_CUR)
            continue
        data = file.read(min(length, MAX_BLOCK_BYTES))
        if len(data) < length:
            raise ImageError("unreadable", f"Its {chunk_type.decode()} chunk is cut short or too large")
        file.read(4)
        yield chunk_type, data


def _ends_with_pixel_data(file: IO[bytes]) -> bool:
    """Return whether only IEND follows the last IDAT chunk, so that the pixel data need not be traversed."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
    tail = file.read()
    offset = tail.rfind(b"IDAT") - 4
    return offset >= 0 and offset + int.from_bytes(tail[offset : offset + 4]) + 2 * _CHUNK_OVERHEAD_BYTES == len(tail)


def _decompress_text(chunk_type: bytes, content: bytes) -> bytes:
    """Return the text in `content`, which follows a chunk's key."""
    if chunk_type == b"iTXt":  # A compression flag and method, a language and a translated key precede the text.
        is_compressed, text = content[0] != 0, content[2:].split(b"\0", 2)[2]
    else:
        is_compressed = chunk_type == b"zTXt"
        text = content[1:] if is_compressed else content
    if not is_compressed:
        return text
    decompressor = zlib.decompressobj()
    text = decompressor.decompress(text, MAX_BLOCK_BYTES)
    if not decompressor.eof:
        raise ImageError("unreadable", f"Its {chunk_type.decode()} chunk is cut short or too large")
    return text
