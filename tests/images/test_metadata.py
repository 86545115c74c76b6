import io
import struct
import zlib

import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from PIL.PngImagePlugin import PngInfo

from photogist.images.formats import ImageError
from photogist.images.metadata import read_embedded_metadata
from photogist.sources.photo_metadata import fill_row
from photogist.sources.rows import PhotoRow
from tests.images.samples import add_iptc, create_xmp, draw_scene, encode_dng, encode_image

DATE, ISO_DATE = "2011:06:04 09:15:02", "2011-06-04T09:15:02"


def read_row(data):
    row = PhotoRow("")
    fill_row(row, read_embedded_metadata(io.BytesIO(data)))
    return row


def encode_tiff_directory(tags, endian="<"):
    exif = Image.Exif()
    exif.endian = endian
    exif.update(tags)
    return exif.tobytes()[6:]


def encode_exif_jpeg(tags):
    return encode_image(exif=b"Exif\0\0" + encode_tiff_directory(tags))


def encode_with_xmp(image_format, packet):
    if image_format == "RAW":
        return encode_dng(draw_scene(), xmp=packet)
    if image_format == "GIF":
        return encode_image(format="GIF")[:-1] + b"!\xff\x0bXMP DataXMP" + packet + b"\0;"
    chunks = PngInfo()
    chunks.add_itxt("XML:com.adobe.xmp", packet.decode(), zip=True)
    options = {"PNG": {"pnginfo": chunks}, "TIFF": {"tiffinfo": {700: packet}}}.get(image_format, {"xmp": packet})
    return encode_image(format=image_format, **options)


def append_png_chunk(chunk_type, data):
    png, body = encode_image(format="PNG"), chunk_type + data
    return png[:-12] + struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body)) + png[-12:]


def encode_box(box_type, content):
    return struct.pack(">I", len(content) + 8) + box_type + content


def encode_ciff_heap(tag, content):
    return content + struct.pack("<HHIII", 1, tag, len(content), 0, len(content))


def encode_raw(container):
    tags = {IFD.Exif: {Base.DateTimeOriginal: DATE}}
    tiff, jpeg = encode_tiff_directory(tags), encode_exif_jpeg(tags)
    canon_boxes = encode_box(b"CMT1", encode_tiff_directory({Base.Make: "Canon"}))
    canon_boxes += encode_box(b"CMT2", encode_tiff_directory(tags[IFD.Exif]))
    timestamp_heap = encode_ciff_heap(0x180E, struct.pack("<III", 1307178902, 0, 0))
    return {
        "orf": b"IIRO" + tiff[4:],
        "big-endian orf": b"MMOR" + encode_tiff_directory(tags, ">")[4:],
        "rw2": b"IIU\0" + tiff[4:],
        "raf": b"FUJIFILMCCD-RAW ".ljust(84, b"\0") + struct.pack(">II", 92, len(jpeg)) + jpeg,
        "cr3": encode_box(b"ftyp", b"crx ") + encode_box(b"moov", encode_box(b"uuid", bytes(16) + canon_boxes)),
        "crw": b"II\x1a\0\0\0HEAPCCDR" + bytes(12) + encode_ciff_heap(0x300A, timestamp_heap),
        "mrw": b"\0MRM" + bytes(4) + b"\0TTW" + struct.pack(">I", len(tiff)) + tiff,
    }[container]


XMP_FORMATS = ["JPEG", "WEBP", "AVIF", "HEIF", "PNG", "TIFF", "RAW", "GIF"]


@pytest.mark.parametrize("image_format", XMP_FORMATS)
def test_read_embedded_metadata_finds_xmp_in_every_format(image_format):
    row = read_row(encode_with_xmp(image_format, create_xmp(["Brücke"], 'xap:Rating="5"')))
    assert (row.tags, row.rating) == (["Brücke"], 5)


@pytest.mark.parametrize("image_format", XMP_FORMATS)
def test_read_embedded_metadata_raises_for_truncated_xmp(image_format):
    with pytest.raises(ImageError, match="Invalid XMP"):
        read_row(encode_with_xmp(image_format, create_xmp(["boat"])[:-60]))


def test_read_embedded_metadata_ignores_blank_xmp():
    assert read_row(encode_image(xmp=b" \0" * 8)).tags == []


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_read_embedded_metadata_detects_iptc_encoding(encoding):
    assert read_row(add_iptc(encode_image(), ["Brücke".encode(encoding)])).tags == ["Brücke"]


def test_read_embedded_metadata_reads_repeated_iptc_keywords():
    assert read_row(add_iptc(encode_image(), [b"one", b"two"])).tags == ["one", "two"]


def test_read_embedded_metadata_reads_iptc_date_and_time():
    jpeg = add_iptc(encode_image(), [b"20110604", b"091502+0200"])
    jpeg = jpeg.replace(b"\x1c\x02\x19", b"\x1c\x02\x37", 1).replace(b"\x1c\x02\x19", b"\x1c\x02\x3c", 1)
    assert read_row(jpeg).date_taken == ISO_DATE


def test_read_embedded_metadata_raises_for_corrupt_iptc():
    with pytest.raises(ImageError, match="Invalid IPTC"):
        read_row(add_iptc(encode_image(), [b"one"]).replace(b"\x1c\x02\x19", b"\x77\x02\x19", 1))


def test_read_embedded_metadata_prefers_xmp_to_iptc():
    assert read_row(add_iptc(encode_image(xmp=create_xmp(["new"])), [b"old"])).tags == ["new"]


def test_read_embedded_metadata_reads_exif():
    gps_tags = {GPS.GPSLatitudeRef: "S", GPS.GPSLatitude: (33, 30, 0)}
    gps_tags |= {GPS.GPSLongitudeRef: "E", GPS.GPSLongitude: (151, 15, 0)}
    tags = {Base.Artist: "Zoë".encode(), IFD.Exif: {Base.DateTimeOriginal: DATE}, IFD.GPSInfo: gps_tags}
    row = read_row(encode_exif_jpeg(tags))
    assert (row.owner, row.date_taken, row.latitude, row.longitude) == ("Zoë", ISO_DATE, -33.5, 151.25)


def test_read_embedded_metadata_reads_windows_tags():
    texts = {Base.XPKeywords: "Brücke;old town\0", Base.XPAuthor: "Zoë\0"}
    row = read_row(encode_exif_jpeg({tag: text.encode("utf-16-le") for tag, text in texts.items()}))
    assert (row.tags, row.owner) == (["Brücke", "old town"], "Zoë")


@pytest.mark.parametrize("tags", [{Base.Rating: 4}, {Base.RatingPercent: 75}])
def test_read_embedded_metadata_reads_exif_rating(tags):
    assert read_row(encode_exif_jpeg(tags)).rating == 4


def test_read_embedded_metadata_ignores_corrupt_exif():
    assert read_row(encode_image(exif=b"Exif\0\0garbage!", xmp=create_xmp(["boat"]))).tags == ["boat"]


def test_read_embedded_metadata_reads_png_text():
    chunks = PngInfo()
    chunks.add_text("Author", "Zoë")
    chunks.add_text("Creation Time", "Sat, 04 Jun 2011 09:15:02 GMT", zip=True)
    row = read_row(encode_image(format="PNG", pnginfo=chunks))
    assert (row.owner, row.date_taken) == ("Zoë", ISO_DATE)


def test_read_embedded_metadata_reads_png_chunk_after_pixels():
    assert read_row(append_png_chunk(b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + create_xmp(["boat"]))).tags == ["boat"]


def test_read_embedded_metadata_reads_png_raw_profile():
    exif = b"Exif\0\0" + encode_tiff_directory({Base.Artist: "Ann"})
    profile = f"Raw profile type exif\0\nexif\n{len(exif):8}\n{exif.hex()}\n".encode()
    assert read_row(append_png_chunk(b"tEXt", profile)).owner == "Ann"


@pytest.mark.parametrize("container", ["orf", "big-endian orf", "rw2", "raf", "cr3", "crw", "mrw"])
def test_read_embedded_metadata_reads_date_of_raw_container(container):
    assert read_row(encode_raw(container)).date_taken == ISO_DATE
