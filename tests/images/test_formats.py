import io
import subprocess
import sys
import warnings

import pytest

from photogist.images.formats import (
    ImageError,
    ImageFormat,
    detect_image_format,
    open_image,
    read_tiff_tags,
    translate_decoder_errors,
)
from tests.images.samples import encode_image


@pytest.mark.parametrize(
    "name", ["AVIF", "BMP", "GIF", "HEIF", "JPEG", "JPEG2000", "PNG", "PPM", "QOI", "TIFF", "WEBP"]
)
def test_open_image_has_plugin_for_detected_format(name):
    file = io.BytesIO(encode_image(format=name))
    assert detect_image_format(file) is ImageFormat[name]
    assert open_image(file, ImageFormat[name]).format == name


@pytest.mark.parametrize("name", ["DDS", "ICO", "PCX", "TGA"])
def test_detect_image_format_recognizes_encoded_format_without_decoder(name):
    assert detect_image_format(io.BytesIO(encode_image(format=name))) is ImageFormat[name]


@pytest.mark.parametrize(
    ("header", "expected_name"),
    [
        (b"\xff\x0a\x0f\x07", "JPEG XL"),
        (b"\0\0\0\x0cJXL \r\n\x87\n", "JPEG XL"),
        (b"II\xbc\x01 \0\0\0", "JPEG XR"),
        (b"v/1\x01\x02\0\0\0", "EXR"),
        (b"#?RADIANCE\n", "HDR"),
        (b"gimp xcf v011\0", "XCF"),
        (bytes(128) + b"DICM", "DICOM"),
        (b'<?xml version="1.0"?>\n<!-- A logo -->\n<svg width="9"/>', "SVG"),
    ],
)
def test_open_image_names_format_without_decoder(header, expected_name):
    file = io.BytesIO(header)
    with pytest.raises(ImageError, match=expected_name) as exception_info:
        open_image(file, detect_image_format(file))
    assert exception_info.value.reason == "no_decoder"


@pytest.mark.parametrize(
    "data", [b"P1 is a priority", b"<?xml version='1.0'?><x:xmpmeta/>", bytes(600), b"\0\0\0\x18ftypmp42", b"%PDF-1.7"]
)
def test_detect_image_format_rejects_non_image(data):
    with pytest.raises(ImageError, match="known format"):
        detect_image_format(io.BytesIO(data))


def test_import_preserves_warning_filters():
    script = """if True:
        import warnings
        import cv2, numpy, PIL.Image, pyarrow, simplejpeg  # Dependencies can add their own filters.
        expected = list(warnings.filters)
        import photogist.images.loader, photogist.images.metadata, photogist.images.thumbnail
        assert warnings.filters == expected
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_translate_decoder_errors_ignores_exif_warnings_only_inside_context():
    truncated_tiff = b"II*\0\x08\0\0\0\x01\0"
    with warnings.catch_warnings(action="error"):
        with translate_decoder_errors():
            read_tiff_tags(io.BytesIO(truncated_tiff))
        with pytest.raises(UserWarning):
            read_tiff_tags(io.BytesIO(truncated_tiff))
