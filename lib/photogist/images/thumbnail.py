"""JPEG thumbnail encoding."""

import numpy as np
import simplejpeg

from photogist.array_types import PixelArray
from photogist.images.resize import resize_image

JPEG_QUALITY = 80


def encode_thumbnail(pixels: PixelArray, max_long_side: int) -> bytes:
    """Encode RGB `pixels` as a JPEG of at most `max_long_side` pixels a side, with none of the original's metadata."""
    scale = max_long_side / max(pixels.shape[:2])
    if scale < 1:
        pixels = resize_image(pixels, max(round(pixels.shape[1] * scale), 1), max(round(pixels.shape[0] * scale), 1))
    return simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), JPEG_QUALITY, colorsubsampling="420")
