"""Cropping and resizing of an image to an encoder's input."""

import math

import cv2
import numpy as np

from photogist.array_types import PixelArray
from photogist.settings.features import FeatureSettings

PATCH_PX = 14
FAST_INPUT_PX = 192
MAX_CROP_FRACTION = 0.25  # Any remaining difference in aspect ratio, as in a panorama, is removed by resizing.

# Both encoders were trained with ImageNet's normalization.
PIXEL_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)
PIXEL_STD = 255 * np.array([0.229, 0.224, 0.225], np.float32)

type Size = tuple[int, int]  # Width and height in pixels.


def list_input_sizes(settings: FeatureSettings) -> tuple[Size, ...]:
    """Return the sizes that `settings.encoder` accepts. DINOv2 has a square, a wide and a tall grid of patches."""
    if settings.encoder == "fast":
        return ((FAST_INPUT_PX, FAST_INPUT_PX),)
    side = math.isqrt(settings.patches)
    return tuple(((side + step) * PATCH_PX, (side - step) * PATCH_PX) for step in (0, 1, -1))


def resize_for_encoder(pixels: PixelArray, sizes: tuple[Size, ...]) -> PixelArray:
    """Crop and resize `pixels` to the element of `sizes` that has the nearest aspect ratio."""
    aspect_ratio = pixels.shape[1] / pixels.shape[0]
    width, height = min(sizes, key=lambda size: abs(math.log(aspect_ratio * size[1] / size[0])))
    cropped = _crop_center(pixels, width / height)
    return np.asarray(cv2.resize(cropped, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def _crop_center(pixels: PixelArray, aspect_ratio: float) -> PixelArray:
    """Crop `pixels` toward `aspect_ratio`. Cropping degrades the embedding less than non-uniform scaling does."""
    height, width = pixels.shape[:2]
    top = round(height * min(max(1 - width / aspect_ratio / height, 0), MAX_CROP_FRACTION) / 2)
    left = round(width * min(max(1 - height * aspect_ratio / width, 0), MAX_CROP_FRACTION) / 2)
    return pixels[top : height - top, left : width - left]
