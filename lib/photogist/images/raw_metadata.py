"""The EXIF data in RAW containers. LibRaw is optional, reads the whole file, and exposes no keywords or ratings.

The layouts follow ExifTool's FujiFilm.pm and MinoltaRaw.pm, and LibRaw's ciff.cpp.
"""

import io
import os
import struct
from datetime import datetime, timedelta
from typing import IO

from PIL import Image

from photogist.images.exif import parse_exif_directories
from photogist.images.formats import read_tiff_tags
from photogist.images.metadata_block import MetadataBlock

_HEAD_BYTES = 1 << 18
_RAF_PREVIEW_POINTER = 84
_CIFF_TIMESTAMP = 0x180E
_CIFF_HEAP_TYPES = (0x2800, 0x3000)
_MAX_CIFF_HEAP_COUNT = 64


def read_raw_tiff_tags(file: IO[bytes]) -> Image.Exif | None:
    """Return the main directory of a TIFF-based or MRW `file`, or None for another container."""
    file.seek(0)
    header = file.read(8)
    if header.startswith(b"\0MRM"):  # Its TTW block is a TIFF file.
        return read_tiff_tags(io.BytesIO(file.read(_HEAD_BYTES).partition(b"\0TTW")[2][4:]))
    if header[:2] not in (b"II", b"MM") or header.endswith(b"HE"):  # CRW has "HEAPCCDR" at offset 6.
        return None
    # ORF, RW2 and RWL replace TIFF's magic number, which Pillow checks only if it reads the header itself.
    tags = Image.Exif()
    tags.endian = "<" if header.startswith(b"II") else ">"
    tags.load_from_fp(file, struct.unpack(f"{tags.endian}4xI", header)[0])
    return tags


def read_raf_preview(file: IO[bytes]) -> IO[bytes]:
    """Return the JPEG in the RAF `file`, which has all of its EXIF and XMP."""
    file.seek(_RAF_PREVIEW_POINTER)
    offset, length = struct.unpack(">II", file.read(8))
    file.seek(offset)
    return io.BytesIO(file.read(min(length, 4 * _HEAD_BYTES)))


def read_cr3_exif(file: IO[bytes]) -> MetadataBlock:
    """Read the boxes CMT1, CMT2 and CMT4, each a TIFF file with one directory: main, EXIF and GPS."""
    file.seek(0)
    head = file.read(_HEAD_BYTES)
    contents = (head.partition(box_type)[2] for box_type in (b"CMT1", b"CMT2", b"CMT4"))
    return parse_exif_directories(*(read_tiff_tags(io.BytesIO(content)) if content else {} for content in contents))


def read_crw_date(file: IO[bytes]) -> MetadataBlock:
    """Search the CIFF heaps of `file` for its timestamp, which is the local time in seconds since 1970."""
    file.seek(2)
    heaps = [(int.from_bytes(file.read(4), "little"), file.seek(0, os.SEEK_END))]
    for start, end in heaps:
        file.seek(end - 4)
        file.seek(start + int.from_bytes(file.read(4), "little"))
        entry_count = int.from_bytes(file.read(2), "little")
        for tag, length, offset in struct.iter_unpack("<HII", file.read(10 * entry_count)):
            if tag == _CIFF_TIMESTAMP:
                file.seek(start + offset)
                seconds = int.from_bytes(file.read(4), "little")
                timestamp = datetime(1970, 1, 1) + timedelta(seconds=seconds)
                return MetadataBlock(date_taken=timestamp.isoformat() if seconds else None)
            if tag & 0xF800 in _CIFF_HEAP_TYPES and len(heaps) < _MAX_CIFF_HEAP_COUNT:
                heaps.append((start + offset, start + offset + length))
    return MetadataBlock()
