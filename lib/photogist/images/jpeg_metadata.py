"""Reading of a JPEG file's APP1 segments. It skips the tables, whose parsing is most of the cost of Pillow's reader."""

import os
from typing import IO

_APP1, _APP13, _START_OF_SCAN = 0xE1, 0xED, 0xDA
_FRAME_MARKERS = frozenset({0xC0, 0xC1, 0xC2})
_SKIPPED_MARKERS = frozenset({0xC4, 0xDB, 0xDD, 0xFE, *range(0xE0, 0xF0)}) - {_APP1, _APP13}


def read_app1_segments(file: IO[bytes]) -> list[bytes] | None:
    """Return the payloads of the APP1 segments of `file`, which have its EXIF and XMP.

    Return None if Pillow must parse the header: it has IPTC data in APP13, padding or another marker, or is corrupt.
    """
    file.seek(2)
    segments, has_frame = list[bytes](), False
    while len(header := file.read(4)) == 4 and header[0] == 0xFF:
        marker, payload_length = header[1], int.from_bytes(header[2:]) - 2
        if payload_length < 0:
            break
        if marker in _SKIPPED_MARKERS:
            file.seek(payload_length, os.SEEK_CUR)
        elif marker == _APP1:
            segments.append(file.read(payload_length))
        elif marker in _FRAME_MARKERS:
            frame = file.read(payload_length)  # The precision, height, width and component count.
            has_frame = len(frame) > 5 and frame[0] == 8 and any(frame[1:3]) and any(frame[3:5]) and frame[5] in (1, 3)
        else:
            return segments if marker == _START_OF_SCAN and has_frame else None
    return None
