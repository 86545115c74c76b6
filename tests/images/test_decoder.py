import io
import struct
import sys
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

from photogist.images import color
from photogist.images.decoder import decode_image
from photogist.images.formats import ImageError
from photogist.settings.source import SourceSettings
from tests.images.samples import (
    ORIENTATION_TRANSFORMS,
    compute_pixel_error,
    create_exif,
    draw_scene,
    encode_dng,
    encode_image,
)

SETTINGS = SourceSettings()
FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"]


def decode_pixels(data, min_long_side=1000):
    return decode_image(data, min_long_side, SETTINGS).pixels


def get_decoding_error(data, settings=SETTINGS):
    with pytest.raises(ImageError) as exception_info:
        decode_image(data, 64, settings)
    return exception_info.value


@pytest.mark.parametrize("image_format", [*FORMATS, "BMP", "JPEG2000", "PPM"])
@pytest.mark.parametrize(
    ("min_long_side", "expected_size"), [(300, (400, 200)), (200, (200, 100)), (99, (100, 50)), (8, (50, 25))]
)
def test_decode_image_uses_same_scale_for_every_format(image_format, min_long_side, expected_size):
    data = encode_image(draw_scene(400, 200), image_format)
    image = decode_image(data, min_long_side, SETTINGS)
    assert (image.width, image.height, image.byte_count) == (400, 200, len(data))
    assert compute_pixel_error(image.pixels, draw_scene(*expected_size)) < 3


@pytest.mark.parametrize("image_format", FORMATS)
@pytest.mark.parametrize("orientation", ORIENTATION_TRANSFORMS)
def test_decode_image_applies_orientation_once(image_format, orientation):
    stored_pixels = ORIENTATION_TRANSFORMS[orientation](draw_scene())
    data = encode_image(stored_pixels, image_format, exif=create_exif(Orientation=orientation))
    image = decode_image(data, 96, SETTINGS)
    assert (image.width, image.height) == (96, 64)
    assert compute_pixel_error(image.pixels, draw_scene()) < 3


@pytest.mark.parametrize(
    ("exif_tags", "default_orientation"), [({}, 6), ({"Orientation": 6}, 6), ({"Orientation": 6}, 3)]
)
def test_decode_image_applies_default_orientation_only_without_exif_orientation(exif_tags, default_orientation):
    data = encode_image(ORIENTATION_TRANSFORMS[6](draw_scene()), exif=create_exif(**exif_tags) if exif_tags else b"")
    assert compute_pixel_error(decode_image(data, 96, SETTINGS, default_orientation).pixels, draw_scene()) < 3


def test_decode_image_ignores_corrupt_exif():
    assert compute_pixel_error(decode_pixels(encode_image(exif=b"Exif\0\0not a TIFF header")), draw_scene()) < 3


@pytest.mark.parametrize("min_long_side", [1000, 24])
@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("is_gray", [False, True])
def test_decode_image_scales_16_bits_to_8(suffix, min_long_side, is_gray):
    pixels = draw_scene()[..., :1].repeat(3, axis=2) if is_gray else draw_scene()
    pixels_16_bit = (pixels[..., 0] if is_gray else pixels[..., ::-1]).astype(np.uint16) * 257
    expected = decode_pixels(encode_image(pixels, "PNG"), min_long_side)
    assert np.array_equal(decode_pixels(cv2.imencode(suffix, pixels_16_bit)[1].tobytes(), min_long_side), expected)


@pytest.mark.parametrize("min_long_side", [1000, 24])
@pytest.mark.parametrize(
    ("mode", "image_format"),
    [("L", "PNG"), ("1", "PNG"), ("P", "PNG"), ("P", "GIF"), ("RGBA", "PNG"), ("LA", "PNG"), ("CMYK", "TIFF")],
)
def test_decode_image_converts_mode_to_rgb(mode, image_format, min_long_side):
    image = Image.fromarray(draw_scene()).convert(mode)
    expected = decode_pixels(encode_image(image.convert("RGB"), "PNG"), min_long_side)
    assert compute_pixel_error(decode_pixels(encode_image(image, image_format), min_long_side), expected) < 0.1


@pytest.mark.parametrize("mode", ["L", "CMYK"])
def test_decode_image_converts_jpeg_mode_to_rgb(mode):
    image = Image.fromarray(draw_scene()).convert(mode)
    expected = decode_pixels(encode_image(image.convert("RGB")), 24)
    assert compute_pixel_error(decode_pixels(encode_image(image), 24), expected) < 2


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "1", "I;16", "F", "CMYK"])
def test_decode_image_yields_same_pixels_when_converting_in_strips(mode, monkeypatch):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (67, 99, 4), np.uint8))
    data = encode_image(
        noise.convert("L" if mode in ("I;16", "F") else "RGBA").convert(mode), "PNG" if mode == "P" else "TIFF"
    )
    expected = decode_pixels(data, 24)
    monkeypatch.setattr(color, "MAX_STRIP_PIXELS", 1000)
    assert np.array_equal(decode_pixels(data, 24), expected)


def test_decode_image_returns_first_frame_of_mpo():
    data = encode_image(format="MPO", quality=95, save_all=True, append_images=[Image.new("RGB", (96, 64))])
    assert compute_pixel_error(decode_pixels(data), draw_scene()) < 3


def test_decode_image_returns_composite_of_psd():
    header = struct.pack(">4sH6xHIIHH", b"8BPS", 1, 3, 64, 96, 8, 3) + bytes(14)
    assert np.array_equal(decode_pixels(header + draw_scene().transpose(2, 0, 1).tobytes()), draw_scene())


def test_decode_image_composites_transparency_over_white():
    transparent_image = Image.fromarray(np.dstack([draw_scene(), np.zeros((64, 96), np.uint8)]))
    assert (decode_pixels(encode_image(transparent_image, "PNG")) == 255).all()
    assert (decode_pixels(encode_image(Image.new("P", (9, 9)), "PNG", transparency=0)) == 255).all()


@pytest.mark.parametrize("image_format", ["JPEG", "PNG"])
def test_decode_image_applies_icc_profile(image_format):
    srgb_profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    bgr_profile = srgb_profile.replace(b"rXYZ", b"#XYZ").replace(b"bXYZ", b"rXYZ").replace(b"#XYZ", b"bXYZ")
    bgr_profile = bgr_profile.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    data = encode_image(draw_scene()[..., ::-1], image_format, icc_profile=bgr_profile)
    assert compute_pixel_error(decode_pixels(data), draw_scene()) < 3


@pytest.mark.parametrize("image_format", ["JPEG", "PNG"])
def test_decode_image_ignores_corrupt_icc_profile(image_format):
    data = encode_image(draw_scene(), image_format, icc_profile=b"corrupt")
    assert compute_pixel_error(decode_pixels(data), draw_scene()) < 3


@pytest.mark.parametrize(("orientation", "quarter_turn_count"), [(1, 0), (3, 2), (6, -1), (8, 1)])
def test_decode_image_returns_upright_raw_preview(orientation, quarter_turn_count):
    image = decode_image(encode_dng(draw_scene(), orientation), 96, SETTINGS)
    expected = np.rot90(draw_scene(), quarter_turn_count)
    assert compute_pixel_error(image.pixels, expected) < 3
    assert (image.height, image.width) == tuple(2 * length for length in expected.shape[:2])


def test_decode_image_demosaics_raw_without_large_preview():
    pixels = decode_pixels(encode_dng(None), 96)
    assert pixels.shape == (64, 96, 3)
    assert pixels.min() > 100


@pytest.mark.parametrize(("module_name", "extra_name"), [("rawpy", "raw"), ("pillow_heif", "heic")])
def test_decode_image_names_missing_extra(module_name, extra_name, monkeypatch):
    data = encode_dng(draw_scene()) if extra_name == "raw" else encode_image(format="HEIF")
    monkeypatch.setitem(sys.modules, module_name, None)
    error = get_decoding_error(data)
    assert error.reason == "no_decoder"
    assert f"photogist[{extra_name}]" in error.detail


@pytest.mark.parametrize("is_progressive", [False, True])
@pytest.mark.parametrize("trailer", [b"", b"\xff\xd9", bytes(500)], ids=["none", "end marker", "zeros"])
def test_decode_image_rejects_truncated_jpeg_with_any_trailer(is_progressive, trailer):
    data = encode_image(draw_scene(400, 300), progressive=is_progressive)
    assert get_decoding_error(data[: len(data) * 2 // 3] + trailer).reason == "truncated"


@pytest.mark.parametrize("image_format", FORMATS)
def test_decode_image_rejects_truncated_file(image_format):
    data = encode_image(format=image_format)
    assert get_decoding_error(data[: len(data) * 2 // 3]).reason in ("truncated", "undecodable")


def test_decode_image_ignores_extraneous_jpeg_bytes():
    jpeg = encode_image()
    for data in (jpeg + b"an appended video clip", jpeg[:-2] + b"extraneous bytes" + jpeg[-2:]):
        assert compute_pixel_error(decode_pixels(data), draw_scene()) < 3


@pytest.mark.parametrize(
    ("data", "expected_reason"),
    [
        (b"", "empty"),
        (b"<html>404</html>", "undecodable"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "undecodable"),
    ],
)
def test_decode_image_rejects_non_image(data, expected_reason):
    assert get_decoding_error(data).reason == expected_reason


def test_decode_image_checks_pixel_count_in_header():
    file = io.BytesIO(encode_image(format="PNG"))
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0)
    file.seek(12)
    file.write(header + struct.pack(">I", zlib.crc32(header)))
    assert get_decoding_error(file.getvalue()).reason == "too_large"


def test_decode_image_rejects_image_above_max_pixels():
    for data in (encode_image(), encode_dng(draw_scene())):
        assert get_decoding_error(data, SourceSettings(max_pixels=96 * 64 - 1)).reason == "too_large"
