import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from photogist.images.decoder import decode_image
from photogist.images.formats import ImageError
from photogist.images.jpeg import MAX_SCAN_COUNT
from photogist.settings.source import SourceSettings
from tests.images.samples import encode_image

START_OF_SCAN = b"\xff\xda"
NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8))
JPEGS = {
    "baseline": encode_image(NOISE),
    "progressive": encode_image(NOISE, progressive=True),
    "restart markers": encode_image(NOISE, restart_marker_rows=1),
    "gray": encode_image(NOISE.convert("L")),
    "cmyk": encode_image(NOISE.convert("CMYK")),
}
TRAILERS = {
    "none": b"",
    "zeros": bytes(50_000),
    "fill bytes": b"\xff" * 500,
    "text": b"Image_UTC_Data1500000000000SEFHSEFT",
    "second image": JPEGS["gray"],
}


def decode_pixels(data):
    return decode_image(data, 48, SourceSettings()).pixels


def get_failure_reason(data):
    with pytest.raises(ImageError) as exception_info:
        decode_pixels(data)
    return exception_info.value.reason


@pytest.mark.parametrize("trailer_name", TRAILERS)
@pytest.mark.parametrize("jpeg_name", JPEGS)
def test_complete_jpeg_without_end_marker_has_same_pixels(jpeg_name, trailer_name):
    data = JPEGS[jpeg_name]
    assert np.array_equal(decode_pixels(data[:-2] + TRAILERS[trailer_name]), decode_pixels(data))


def test_complete_jpeg_without_end_marker_may_have_recoverable_header_errors():
    header, _, scan = JPEGS["baseline"].partition(START_OF_SCAN)
    data = header + b"extraneous" + START_OF_SCAN + scan[:9] + bytes(3) + scan[12:-2]
    assert np.array_equal(decode_pixels(data), decode_pixels(JPEGS["baseline"]))


@given(st.sampled_from(list(JPEGS)), st.floats(0.2, 0.97), st.sampled_from(["none", "zeros", "fill bytes"]))
def test_jpeg_with_incomplete_scans_is_rejected(jpeg_name, kept_fraction, trailer_name):
    data = JPEGS[jpeg_name]
    reason = get_failure_reason(data[: int(len(data) * kept_fraction)] + TRAILERS[trailer_name])
    assert reason == "truncated" or (trailer_name != "none" and reason == "undecodable")


def test_progressive_jpeg_truncated_between_scans_is_rejected():
    assert get_failure_reason(JPEGS["progressive"].rpartition(START_OF_SCAN)[0]) == "truncated"


def test_jpeg_above_max_scan_count_is_rejected():
    header, _, last_scan = JPEGS["progressive"][:-2].rpartition(START_OF_SCAN)
    assert get_failure_reason(header + (START_OF_SCAN + last_scan) * MAX_SCAN_COUNT + b"\xff\xd9") == "too_large"


def test_scan_count_excludes_markers_in_metadata_and_trailer():
    markers = (START_OF_SCAN + b"\0\2") * 2 * MAX_SCAN_COUNT
    data = encode_image(NOISE, progressive=True, comment=markers) + markers
    assert np.array_equal(decode_pixels(data), decode_pixels(JPEGS["progressive"]))
