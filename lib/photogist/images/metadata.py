"""The metadata embedded in an image file, read without decoding the pixels."""

from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

from PIL import Image
from PIL.ExifTags import Base as Tag

from photogist.images.exif import decode_text, parse_exif, read_iptc
from photogist.images.formats import ImageError, ImageFormat, detect_image_format, open_image, translate_decoder_errors
from photogist.images.jpeg_metadata import read_app1_segments
from photogist.images.metadata_block import MAX_BLOCK_BYTES, MetadataBlock
from photogist.images.png_metadata import EXIF_KEY, XMP_KEY, iter_png_metadata
from photogist.images.raw_metadata import read_cr3_exif, read_crw_date, read_raf_preview, read_raw_tiff_tags
from photogist.images.xmp import parse_xmp

_JPEG_XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"
_JPEG_EXIF_PREFIX = b"Exif\0\0"
_FORMATS_WITH_XMP = (ImageFormat.AVIF, ImageFormat.HEIF, ImageFormat.TIFF, ImageFormat.WEBP)  # Pillow extracts it.
_XMP_START, _XMP_END = b"<x:xmpmeta", b"</x:xmpmeta>"
_XMP_SEARCH_BYTES = 1 << 18


def read_embedded_metadata(file: IO[bytes]) -> list[MetadataBlock]:
    """Return the blocks in `file` in order of precedence: XMP, IPTC, EXIF.

    Raise ImageError if `file` is not an image, or if a block that can have a visibility flag is corrupt.
    """
    with translate_decoder_errors():
        image_format = detect_image_format(file)
        if image_format is ImageFormat.RAW:
            return _read_raw_blocks(file)
        if image_format is ImageFormat.PNG:
            return _read_png_blocks(file)
        if image_format is ImageFormat.JPEG and (segments := read_app1_segments(file)) is not None:
            return _parse_app1_segments(segments) if segments else []
        file.seek(0)
        return _read_image_blocks(file, image_format)


def _parse_app1_segments(segments: list[bytes]) -> list[MetadataBlock]:
    blocks = _parse_packets(*reversed(_filter_payloads(segments, _JPEG_XMP_PREFIX)))
    if exif := b"".join(_filter_payloads(segments, _JPEG_EXIF_PREFIX)):
        blocks += _read_exif_block(lambda: _parse_exif_bytes(exif))
    return blocks


def _filter_payloads(segments: Iterable[bytes], prefix: bytes) -> list[bytes]:
    return [segment.removeprefix(prefix) for segment in segments if segment.startswith(prefix)]


def _read_image_blocks(file: IO[bytes], image_format: ImageFormat) -> list[MetadataBlock]:
    image: Any = open_image(file, image_format)
    if image_format is ImageFormat.JPEG:  # `image.info` has only the last of several packets.
        segments = (segment for _, segment in reversed(image.applist))
        blocks = _parse_packets(*_filter_payloads(segments, _JPEG_XMP_PREFIX))
    else:
        blocks = _parse_packets(image.info.get("xmp") if image_format in _FORMATS_WITH_XMP else _search_xmp(file))
    try:
        with translate_decoder_errors():
            blocks.append(read_iptc(image))
    except ImageError as error:
        if not blocks:  # A program that writes both copies the IPTC keywords to XMP.
            raise ImageError("unreadable", f"Invalid IPTC: {error}") from None
    if "exif" in image.info or image_format is ImageFormat.TIFF:
        blocks += _read_exif_block(lambda: parse_exif(image.getexif()))
    return blocks


def _read_png_blocks(file: IO[bytes]) -> list[MetadataBlock]:
    try:
        with translate_decoder_errors():
            chunks = list(iter_png_metadata(file))
    except ImageError as error:
        raise ImageError("unreadable", f"Invalid PNG metadata: {error}") from None
    blocks = _parse_packets(*(content for key, content in reversed(chunks) if key == XMP_KEY))
    contents = dict(chunks)
    if EXIF_KEY in contents:
        blocks += _read_exif_block(lambda: _parse_exif_bytes(contents[EXIF_KEY]))
    keywords, author, date = (decode_text(contents.get(key, b"")) for key in (b"Keywords", b"Author", b"Creation Time"))
    paths = [(keyword.strip(),) for keyword in keywords.replace(";", ",").split(",") if keyword.strip()]
    return [*blocks, MetadataBlock(keywords=paths, owner=author or None, date_created=date or None)]


def _read_raw_blocks(file: IO[bytes]) -> list[MetadataBlock]:
    header = file.read(16)
    if header.startswith(b"FUJIFILM"):
        return _read_image_blocks(read_raf_preview(file), ImageFormat.JPEG)
    if (tags := read_raw_tiff_tags(file)) is not None:
        return _parse_packets(tags.get(Tag.XMLPacket) or _search_xmp(file)) + _read_exif_block(lambda: parse_exif(tags))
    blocks = _parse_packets(_search_xmp(file))
    if header[4:8] == b"ftyp":
        blocks += _read_exif_block(lambda: read_cr3_exif(file))
    elif header[6:14] == b"HEAPCCDR":
        blocks += _read_exif_block(lambda: read_crw_date(file))
    return blocks


def _parse_packets(*packets: Any) -> list[MetadataBlock]:
    """Parse each of `packets` that is not absent or blank. Cameras reserve space for XMP with padding."""
    return [parse_xmp(packet) for packet in _iter_packet_bytes(packets) if packet.strip(b"\0 \t\r\n")]


def _iter_packet_bytes(packets: tuple[Any, ...]) -> Iterator[bytes]:
    for packet in filter(None, packets):  # The Python type of a TIFF tag depends on its field type.
        value = packet[0] if isinstance(packet, tuple) and len(packet) == 1 else packet
        yield value.encode("latin-1") if isinstance(value, str) else bytes(value)


def _search_xmp(file: IO[bytes]) -> bytes:
    """Return the packet that starts in the first `_XMP_SEARCH_BYTES` of `file`, or no bytes."""
    file.seek(0)
    _, start_tag, remainder = file.read(_XMP_SEARCH_BYTES).partition(_XMP_START)
    if start_tag and _XMP_END not in remainder:
        remainder += file.read(MAX_BLOCK_BYTES)
    return start_tag + b"".join(remainder.partition(_XMP_END)[:2])


def _parse_exif_bytes(data: bytes) -> MetadataBlock:
    tags = Image.Exif()
    tags.load(data)
    return parse_exif(tags)


def _read_exif_block(read_block: Callable[[], MetadataBlock]) -> list[MetadataBlock]:
    """Return the result of `read_block`, or no block if the EXIF data is corrupt.

    Corrupt EXIF is common in usable photos. Programs that write keywords or a rating to EXIF also write them to XMP.
    """
    try:
        with translate_decoder_errors():
            return [read_block()]
    except ImageError:
        return []
