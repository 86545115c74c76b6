"""Conversion of any Pillow image mode to 8-bit sRGB."""

import functools
import io
from typing import Any

import numpy as np
from PIL import Image

MAX_STRIP_PIXELS = 4_000_000  # Bounds the temporary copies of a conversion, which would triple the peak memory.


def convert_to_srgb(image: Image.Image, icc_profile: bytes | None, reduction_factor: int = 1) -> Image.Image:
    """Return `image` in 8-bit sRGB, composited over white and downscaled by `reduction_factor`."""
    keeps_cmyk = bool(icc_profile)
    strip_height = max(1, MAX_STRIP_PIXELS // (image.width * reduction_factor)) * reduction_factor
    if image.height <= strip_height or (image.mode in ("RGB", "L") and not image.has_transparency_data):
        image = _flatten_and_reduce(image, keeps_cmyk, reduction_factor)
    else:
        image = _convert_in_strips(image, keeps_cmyk, reduction_factor, strip_height)
    if icc_profile and (transform := _build_srgb_transform(icc_profile, image.mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


def _convert_in_strips(image: Image.Image, keeps_cmyk: bool, reduction_factor: int, strip_height: int) -> Image.Image:
    """Return the same pixels as `_flatten_and_reduce`. `strip_height` must be a multiple of `reduction_factor`."""
    boxes = (
        (0, top, image.width, min(top + strip_height, image.height)) for top in range(0, image.height, strip_height)
    )
    strips = [_flatten_and_reduce(image.crop(box), keeps_cmyk, reduction_factor) for box in boxes]
    result = Image.new(strips[0].mode, (strips[0].width, sum(strip.height for strip in strips)))
    for strip_index, strip in enumerate(strips):
        result.paste(strip, (0, strip_index * strips[0].height))
    return result


def _flatten_and_reduce(image: Image.Image, keeps_cmyk: bool, reduction_factor: int) -> Image.Image:
    """Return `image` as opaque 8-bit L or RGB, or as CMYK if `keeps_cmyk`, downscaled by `reduction_factor`."""
    if image.mode.startswith("I"):  # Pillow's conversion clips 16-bit values to 8 bits instead of scaling them.
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    elif image.mode == "F":
        image = Image.fromarray(np.rint(np.nan_to_num(np.asarray(image)).clip(0, 1) * 255).astype(np.uint8))
    elif image.has_transparency_data:
        image, foreground = Image.new("RGB", image.size, "white"), image.convert("RGBA")
        image.paste(foreground, mask=foreground)
    elif image.mode not in ("RGB", "L") and not (image.mode == "CMYK" and keeps_cmyk):
        image = image.convert("RGB")
    # A JPEG 2000 image overrides `reduce` with a property.
    return Image.Image.reduce(image, reduction_factor) if reduction_factor > 1 else image


@functools.lru_cache(maxsize=16)
def _build_srgb_transform(icc_profile: bytes, mode: str) -> Any:
    """Return the transform from `icc_profile` to sRGB, or None if it is not needed or not valid for `mode`."""
    from PIL import ImageCms

    try:
        source_profile = ImageCms.ImageCmsProfile(io.BytesIO(icc_profile))
        if mode == "L" or "sRGB" in ImageCms.getProfileDescription(source_profile):
            return None
        return ImageCms.buildTransform(source_profile, ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError, OSError:
        return None
