"""Decoding of image bytes to upright sRGB pixels at a reduced scale."""

import io
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import simplejpeg
from PIL import Image, ImageFile
from PIL.ExifTags import Base as Tag

from photogist.array_types import PixelArray
from photogist.images.color import convert_to_srgb
from photogist.images.formats import (
    ImageError,
    ImageFormat,
    detect_image_format,
    is_out_of_memory,
    open_image,
    require_extra,
    translate_decoder_errors,
)
from photogist.images.jpeg import check_scan_count, restore_end_marker
from photogist.images.jpeg_metadata import read_app1_segments
from photogist.settings.source import SourceSettings

# The transpose that corrects each EXIF orientation. Orientations 5 to 8 swap width and height.
_ORIENTATION_TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_LIBRAW_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # Indexed by LibRaw's `flip`.


@dataclass(frozen=True)
class DecodedImage:
    """Upright RGB `pixels`, shape (rows, columns, 3), with the upright dimensions and file size of the original."""

    pixels: PixelArray
    width: int
    height: int
    byte_count: int


def decode_image(
    data: bytes, min_long_side: int, settings: SourceSettings, default_orientation: int = 1
) -> DecodedImage:
    """Decode `data` at the smallest scale of 1/8, 1/4, 1/2 and 1 whose long side is at least `min_long_side`.

    Apply `default_orientation` if the image has no EXIF orientation. Raise ImageError if decoding fails.
    This runs in the calling process, with no time or memory limit; `load_image` has both.
    """
    with translate_decoder_errors():
        file = io.BytesIO(data)
        image_format = detect_image_format(file)
        if image_format is ImageFormat.RAW:
            pixels, size, orientation = _decode_raw(file, min_long_side, settings)
        elif image_format is ImageFormat.JPEG and (result := _decode_plain_jpeg(data, min_long_side, settings)):
            (pixels, size), orientation = result, default_orientation
        else:
            image = open_image(file, image_format)
            size = image.size
            pixels = _decode_pixels(image, data, min_long_side, settings)
            orientation = _read_orientation(image) or default_orientation
    if orientation in _ORIENTATION_TRANSPOSES:
        pixels = np.asarray(Image.fromarray(pixels).transpose(_ORIENTATION_TRANSPOSES[orientation]))
    width, height = size[::-1] if orientation in (5, 6, 7, 8) else size
    return DecodedImage(pixels, width, height, len(data))


def _decode_plain_jpeg(
    data: bytes, min_long_side: int, settings: SourceSettings
) -> tuple[PixelArray, tuple[int, int]] | None:
    """Return the pixels and size of a valid JPEG with no EXIF, XMP or color profile, or None for any other.

    Most resized copies are like that, and Pillow takes a fifth as long to parse their header as they take to decode.
    """
    if read_app1_segments(io.BytesIO(data)) != [] or b"ICC_PROFILE\0" in data:
        return None
    with suppress(ValueError):
        height, width, _, _ = simplejpeg.decode_jpeg_header(data)
        _check_pixel_count(width, height, settings)
        check_scan_count(data)
        return _decode_jpeg(data, (width, height), min_long_side), (width, height)
    return None


def _decode_jpeg(data: bytes, size: tuple[int, int], min_long_side: int) -> PixelArray:
    reduction_factor = _choose_reduction_factor(size, min_long_side)
    width, height = (-(-length // reduction_factor) for length in size)
    return simplejpeg.decode_jpeg(data, min_width=width, min_height=height, strict=True)


def _decode_pixels(image: ImageFile.ImageFile, data: bytes, min_long_side: int, settings: SourceSettings) -> PixelArray:
    _check_pixel_count(*image.size, settings)
    reduction_factor = _choose_reduction_factor(image.size, min_long_side)
    icc_profile = image.info.get("icc_profile")
    if image.format != "JPEG":
        # `draft` selects the embedded thumbnail of a HEIC file if it is large enough, which changes `image.size`.
        long_side = max(image.size)
        image.draft(None, (image.width * min_long_side // long_side, image.height * min_long_side // long_side))
        image.load()
        return np.asarray(convert_to_srgb(image, icc_profile, _choose_reduction_factor(image.size, min_long_side)))
    if image.info.get("progressive"):
        check_scan_count(data)
    try:
        pixels = _decode_jpeg(data, image.size, min_long_side)
        if image.mode != "CMYK":
            return np.asarray(convert_to_srgb(Image.fromarray(pixels), icc_profile)) if icc_profile else pixels
    except ValueError as error:
        if is_out_of_memory(error):
            raise
        if terminated_data := restore_end_marker(data):
            image = open_image(io.BytesIO(terminated_data), ImageFormat.JPEG)
        elif "premature end" in str(error).lower():
            raise  # Pillow accepts a truncated file that has an end marker, and fills the rest with gray.
    # Pillow handles CMYK, and recoverable errors such as extraneous bytes between segments.
    image.draft(None, (max(1, image.width // reduction_factor), max(1, image.height // reduction_factor)))
    return np.asarray(convert_to_srgb(image, icc_profile))


def _decode_raw(
    file: io.BytesIO, min_long_side: int, settings: SourceSettings
) -> tuple[PixelArray, tuple[int, int], int]:
    """Return the pixels, sensor size and EXIF orientation of the RAW `file`.

    Use the embedded preview, or demosaic at half size if the preview is smaller than `min_long_side`.
    """
    with require_extra("raw"):
        import rawpy

    with rawpy.RawPy() as raw_image:
        raw_image.open_buffer(file)
        sizes = raw_image.sizes
        _check_pixel_count(sizes.width, sizes.height, settings)
        pixels = None
        with suppress(rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError):
            preview = raw_image.extract_thumb().data
            if isinstance(preview, bytes):
                preview_image = open_image(io.BytesIO(preview), ImageFormat.JPEG)
                pixels = _decode_pixels(preview_image, preview, min_long_side, settings)
            else:
                pixels = preview
        if pixels is None or pixels.shape[2:] != (3,) or max(pixels.shape) < min(min_long_side, sizes.width // 2):
            pixels = raw_image.postprocess(half_size=True, use_camera_wb=True, user_flip=0)
        reduction_factor = _choose_reduction_factor(pixels.shape[:2], min_long_side)
        pixels = np.asarray(convert_to_srgb(Image.fromarray(pixels.squeeze()), None, reduction_factor))
        return pixels, (sizes.width, sizes.height), _LIBRAW_ORIENTATIONS[sizes.flip]


def _check_pixel_count(width: int, height: int, settings: SourceSettings) -> None:
    if width * height > settings.max_pixels:
        raise ImageError("too_large", f"{width} x {height} pixels, and source.max_pixels is {settings.max_pixels:,}")


def _choose_reduction_factor(size: tuple[int, ...], min_long_side: int) -> int:
    """Choose among JPEG's scale factors for every format, so that the decoded size does not depend on the format."""
    return next((factor for factor in (8, 4, 2) if max(size) >= min_long_side * factor), 1)


def _read_orientation(image: Image.Image) -> int | None:
    """Return the EXIF orientation of the loaded `image`: 0 if it has none, None if the EXIF data is corrupt.

    Call this after loading, because the TIFF and HEIC decoders apply the orientation and then clear the tag.
    """
    with suppress(ImageError), translate_decoder_errors():
        return int(image.getexif().get(Tag.Orientation, 0))
    return None
