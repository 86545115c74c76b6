"""The fast path for JPEG headers must agree with Pillow's reader."""

import io

import pytest

from photogist.images import metadata
from photogist.images.jpeg_metadata import read_app1_segments
from photogist.images.metadata_block import MetadataBlock
from tests.images.samples import add_iptc, create_exif, create_xmp, encode_image

JPEG = encode_image(xmp=create_xmp(["boat"]), exif=create_exif(DateTimeOriginal="2023:06:05 14:30:00"))


def read_populated_blocks(data):
    return [block for block in metadata.read_embedded_metadata(io.BytesIO(data)) if block != MetadataBlock(keywords=[])]


@pytest.mark.parametrize("data", [JPEG, encode_image(progressive=True)], ids=["metadata", "progressive"])
def test_blocks_equal_those_read_by_pillow(monkeypatch, data):
    assert read_app1_segments(io.BytesIO(data)) is not None
    blocks = read_populated_blocks(data)
    monkeypatch.setattr(metadata, "read_app1_segments", lambda file: None)
    assert blocks == read_populated_blocks(data)


@pytest.mark.parametrize(
    "data", [add_iptc(JPEG, [b"boat"]), JPEG[:2] + b"\xff" + JPEG[2:], JPEG[:100]], ids=["iptc", "padding", "truncated"]
)
def test_irregular_header_requires_pillow(data):
    assert read_app1_segments(io.BytesIO(data)) is None
