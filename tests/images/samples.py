"""Synthetic images and metadata, encoded as cameras and editors encode them."""

import io
import struct

import numpy as np
import pillow_heif
from PIL import Image
from PIL.ExifTags import Base

# Converts upright pixels to the pixels that a camera stores with each EXIF orientation.
ORIENTATION_TRANSFORMS = {
    1: lambda pixels: pixels,
    2: lambda pixels: pixels[:, ::-1],
    3: lambda pixels: pixels[::-1, ::-1],
    4: lambda pixels: pixels[::-1],
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: lambda pixels: np.rot90(pixels, 1),
    7: lambda pixels: pixels[::-1, ::-1].swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}


def draw_scene(width=96, height=64):
    """Return a smooth RGB gradient that differs from each of its rotations and reflections."""
    x, y = np.meshgrid(np.linspace(0, 1, width), np.linspace(0, 1, height))
    return np.rint(np.dstack([40 + 180 * x, 40 + 180 * y, 200 - 160 * x * y])).astype(np.uint8)


def encode_image(image=None, format="JPEG", **options):
    """Encode `image`, which is an array or a Pillow image and defaults to `draw_scene()`."""
    image = draw_scene() if image is None else image
    image = image if isinstance(image, Image.Image) else Image.fromarray(image)
    file = io.BytesIO()
    if format == "HEIF":
        pillow_heif.from_pillow(image).save(file, quality=90, **options)
    else:
        image.save(file, format, **({"quality": 95} if format in ("JPEG", "WEBP", "AVIF") else {}) | options)
    return file.getvalue()


def create_exif(**tags):
    exif = Image.Exif()
    for name, value in tags.items():
        exif[Base[name]] = value
    return exif.tobytes()


def encode_dng(preview, orientation=1, xmp=b""):
    """Encode a DNG file with uniform gray sensor data, which distinguishes a demosaiced image from `preview`."""
    buffer = bytearray(b"II*\0\0\0\0\0")

    def append_aligned(data):
        offset = len(buffer)
        buffer.extend(data + bytes(-len(data) % 4))
        return offset

    def append_ifd(width, height, data, tags):
        tags |= {256: [width], 257: [height], 273: [append_aligned(data)], 278: [height], 279: [len(data)]}
        entries = b""
        for tag, values in sorted(tags.items()):
            if isinstance(values, bytes):
                field_type, payload = 1, values
            elif tag in (258, 259, 262, 274, 277, 33421):
                field_type, payload = 3, struct.pack(f"<{len(values)}H", *values)
            else:
                field_type, payload = 4, struct.pack(f"<{len(values)}I", *values)
            value_or_offset = payload if len(payload) <= 4 else struct.pack("<I", append_aligned(payload))
            entries += struct.pack("<HHI4s", tag, field_type, len(values), value_or_offset)
        return append_aligned(struct.pack("<H", len(tags)) + entries + bytes(4))

    sensor_tags = {254: [0], 258: [16], 259: [1], 262: [32803], 277: [1], 33421: [2, 2], 33422: b"\0\1\1\2"}
    sub_ifd_offsets = [append_ifd(192, 128, np.full(192 * 128, 30_000, "<u2").tobytes(), sensor_tags)]
    thumbnail_tags = {254: [1], 258: [8, 8, 8], 277: [3]}
    if preview is not None:
        preview_tags = thumbnail_tags | {259: [7], 262: [6]}
        sub_ifd_offsets.append(append_ifd(*preview.shape[1::-1], encode_image(preview), preview_tags))
    root_tags = thumbnail_tags | {259: [1], 262: [2], 274: [orientation], 330: sub_ifd_offsets, 50706: b"\1\4\0\0"}
    root_offset = append_ifd(12, 8, bytes(12 * 8 * 3), root_tags | ({700: xmp} if xmp else {}))
    return bytes(buffer[:4] + struct.pack("<I", root_offset) + buffer[8:])


def create_xmp(keywords=(), attributes="", elements=""):
    items = "".join(f"<rdf:li>{keyword}</rdf:li>" for keyword in keywords)
    return f"""<?xpacket begin="\ufeff"?><x:xmpmeta xmlns:x="adobe:ns:meta/">
      <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
        <rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:xap="http://ns.adobe.com/xap/1.0/"
            xmlns:lr="http://ns.adobe.com/lightroom/1.0/" xmlns:digiKam="http://www.digikam.org/ns/1.0/"
            xmlns:exif="http://ns.adobe.com/exif/1.0/" {attributes}>
          <dc:subject><rdf:Bag>{items}</rdf:Bag></dc:subject>{elements}
        </rdf:Description>
      </rdf:RDF></x:xmpmeta><?xpacket end="w"?>""".encode()


def add_iptc(jpeg, keywords):
    fields = b"".join(b"\x1c\x02\x19" + struct.pack(">H", len(keyword)) + keyword for keyword in keywords)
    segment = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + struct.pack(">I", len(fields)) + fields + bytes(len(fields) % 2)
    return jpeg[:2] + b"\xff\xed" + struct.pack(">H", len(segment) + 2) + segment + jpeg[2:]


def compute_pixel_error(actual, expected):
    """Return the mean absolute difference between two pixel arrays of the same shape."""
    assert actual.shape == expected.shape
    return np.abs(actual.astype(int) - expected).mean()
