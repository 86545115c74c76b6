"""Checks of a JPEG file's marker structure, as specified in annex B of ITU-T T.81."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import simplejpeg

from photogist.images.formats import ImageError

MAX_SCAN_COUNT = 100  # Each scan is a pass over the whole image. Encoders write about 10.

_START_OF_IMAGE, _END_OF_IMAGE, _START_OF_SCAN = b"\xff\xd8", b"\xff\xd9", b"\xff\xda"
_SEQUENTIAL_FRAMES, _PROGRESSIVE_FRAME = (b"\xff\xc0", b"\xff\xc1"), b"\xff\xc2"
_TABLES = (b"\xff\xc4", b"\xff\xdb", b"\xff\xdd")  # Huffman tables, quantization tables and the restart interval.
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # Stuffed bytes and restart markers are part of the scan data.
_SEQUENTIAL_SCAN_PARAMETERS = bytes([0, 63, 0])  # The first coefficient, the last one, and the omitted low bits.
_MAX_TRAILING_ZERO_COUNT = 8


class _Segment(NamedTuple):
    marker: bytes
    start: int
    payload_end: int
    end: int  # The offset of the next marker. Scan data or extraneous bytes lie between `payload_end` and it.


def check_scan_count(data: bytes) -> None:
    """Raise ImageError if the JPEG `data` has more than `MAX_SCAN_COUNT` scans."""
    if data.count(_START_OF_SCAN) > MAX_SCAN_COUNT:  # An upper bound that is much faster to compute.
        scans = (segment for segment in _iter_segments(data) if segment.marker == _START_OF_SCAN)
        if next(islice(scans, MAX_SCAN_COUNT, None), None):
            raise ImageError("too_large", f"The progressive JPEG has more than {MAX_SCAN_COUNT} scans")


def restore_end_marker(data: bytes) -> bytes | None:
    """Return the JPEG `data` with an end marker after its last scan, if it lacks one and its scans are complete."""
    # Zeros are valid scan data, so the zero padding of an interrupted download would pass as the rest of the image.
    data = data[: len(data.rstrip(b"\0")) + _MAX_TRAILING_ZERO_COUNT]
    essential_parts = [_START_OF_IMAGE]
    missing_coefficients: set[tuple[int, int]] = set()  # (component id, coefficient index)
    is_progressive = False
    for marker, start, payload_end, end in _iter_segments(data):
        segment = data[start:payload_end]
        if marker in _TABLES:
            essential_parts.append(segment)
        elif marker in (*_SEQUENTIAL_FRAMES, _PROGRESSIVE_FRAME):
            essential_parts.append(segment)
            is_progressive = marker == _PROGRESSIVE_FRAME
            missing_coefficients = {(component, index) for component in segment[10::3] for index in range(64)}
        elif marker == _START_OF_SCAN and missing_coefficients:
            # Some phones write invalid parameters in a sequential scan, where decoders ignore them.
            parameters = segment[-3:] if is_progressive else _SEQUENTIAL_SCAN_PARAMETERS
            essential_parts += [segment[:-3], parameters, data[payload_end:end]]
            if not parameters[2] & 0x0F:  # The scan includes the lowest bit.
                indices = range(parameters[0], parameters[1] + 1)
                missing_coefficients -= {(component, index) for component in segment[5:-3:2] for index in indices}
            if not missing_coefficients:
                if data.startswith(_END_OF_IMAGE, end) or not _has_complete_scans(essential_parts):
                    return None
                return data[:end] + _END_OF_IMAGE
    return None


def _has_complete_scans(essential_parts: list[bytes]) -> bool:
    """Strict decoding stops at the first warning, so `essential_parts` must omit whatever else can cause one."""
    try:
        simplejpeg.decode_jpeg(b"".join([*essential_parts, _END_OF_IMAGE]), min_width=1, min_height=1, strict=True)
    except ValueError as error:
        return "extraneous bytes before marker 0xd9" in str(error)
    return True


def _iter_segments(data: bytes) -> Iterator[_Segment]:
    """Yield the segments of the first image in `data`, up to its end marker or a truncated segment."""
    match = _MARKER.search(data, len(_START_OF_IMAGE))
    while match and match[0] not in (_START_OF_IMAGE, _END_OF_IMAGE):
        marker, start = match[0], match.start()
        payload_end = start + 2 + max(2, int.from_bytes(data[start + 2 : start + 4]))
        if payload_end > len(data):
            return
        match = _MARKER.search(data, payload_end)
        yield _Segment(marker, start, payload_end, match.start() if match else len(data))
