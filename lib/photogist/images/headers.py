"""Parsing of an image's header in this process where that is safe, and otherwise in a decoder process."""

import io
from collections.abc import Callable
from typing import IO, cast

from photogist.images.bounded_reader import BoundedReader, ReadLimitExceeded
from photogist.images.formats import ImageError, ImageFormat, detect_image_format, translate_decoder_errors
from photogist.images.isolation import call_isolated
from photogist.settings.source import SourceSettings

# Pillow parses the headers of all other formats in Python.
_NATIVELY_PARSED_FORMATS = frozenset({ImageFormat.AVIF, ImageFormat.HEIF, ImageFormat.WEBP})


def parse_header[Result](parse: Callable[[IO[bytes]], Result], file: IO[bytes], settings: SourceSettings) -> Result:
    """Return `parse(file)`. Raise ImageError if `file` is not an image, or if `parse` crashes or exceeds a limit.

    `parse` must be importable, must return a picklable result, and must not decode pixels or call LibRaw. The caller
    checks the size of `file` against `source.max_bytes`.
    """
    with translate_decoder_errors():
        image_format = detect_image_format(file)
    if image_format not in _NATIVELY_PARSED_FORMATS:
        try:
            return parse(cast(IO[bytes], BoundedReader(file)))
        except ReadLimitExceeded:
            pass
        except ImageError as error:
            if error.reason != "too_large":  # Pillow's own pixel limit is global, and is lifted only in a decoder.
                raise
    file.seek(0)
    return call_isolated(settings, _parse_bytes, parse, file.read())


def _parse_bytes[Result](parse: Callable[[IO[bytes]], Result], data: bytes) -> Result:
    return parse(io.BytesIO(data))
