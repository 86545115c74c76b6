"""Fast image resizing with little aliasing."""

from typing import cast

import cv2

from photogist.array_types import PixelArray


def resize_image(pixels: PixelArray, width: int, height: int) -> PixelArray:
    """Resize `pixels` to `width` by `height` by repeated halving and then bilinear interpolation.

    Area averaging is slow for a non-integer factor, and interpolation aliases little below a factor of 2.
    """
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        pixels = halve_image(pixels)
    return cast(PixelArray, cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR))


def halve_image(pixels: PixelArray) -> PixelArray:
    """Average each 2x2 block of `pixels`. Drop an odd last row or column."""
    height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
    cropped_pixels = pixels[: 2 * height, : 2 * width]
    return cast(PixelArray, cv2.resize(cropped_pixels, (width, height), interpolation=cv2.INTER_AREA))
