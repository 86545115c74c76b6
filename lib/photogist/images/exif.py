"""Parsing of EXIF and IPTC metadata."""

from collections.abc import Mapping
from typing import Any

from PIL import Image, IptcImagePlugin
from PIL.ExifTags import GPS, IFD
from PIL.ExifTags import Base as Tag

from photogist.images.metadata_block import MetadataBlock, convert_percent_to_stars, convert_to_degrees

_IPTC_KEYWORDS, _IPTC_DATE, _IPTC_TIME, _IPTC_BYLINE = (2, 25), (2, 55), (2, 60), (2, 80)
_UNSIGNED_MINUS_ONE = 0xFFFF  # The rating's type is an unsigned short.


def parse_exif(tags: Image.Exif) -> MetadataBlock:
    return parse_exif_directories(tags, tags.get_ifd(IFD.Exif), tags.get_ifd(IFD.GPSInfo))


def parse_exif_directories(
    main_tags: Mapping[int, Any], exif_tags: Mapping[int, Any], gps_tags: Mapping[int, Any]
) -> MetadataBlock:
    rating = main_tags.get(Tag.Rating)
    if not isinstance(rating, int):
        rating = convert_percent_to_stars(main_tags.get(Tag.RatingPercent))
    block = MetadataBlock(
        keywords=[tuple(keyword.split("/")) for keyword in _split_windows_text(main_tags.get(Tag.XPKeywords))],
        rating=-1 if rating == _UNSIGNED_MINUS_ONE else rating,
        owner=_decode_ascii_tag(main_tags.get(Tag.Artist))
        or next(iter(_split_windows_text(main_tags.get(Tag.XPAuthor))), None),
        # TIFF/EP, on which RAW formats are based, allows the date in the main directory.
        date_taken=_decode_ascii_tag(exif_tags.get(Tag.DateTimeOriginal) or main_tags.get(Tag.DateTimeOriginal)),
        date_created=_decode_ascii_tag(exif_tags.get(Tag.DateTimeDigitized)),
    )
    try:
        latitude = convert_to_degrees(gps_tags[GPS.GPSLatitude], gps_tags[GPS.GPSLatitudeRef])
        longitude = convert_to_degrees(gps_tags[GPS.GPSLongitude], gps_tags[GPS.GPSLongitudeRef])
    except KeyError, TypeError, ValueError:
        return block
    block.latitude, block.longitude = latitude, longitude
    return block


def read_iptc(image: Any) -> MetadataBlock:
    fields = IptcImagePlugin.getiptcinfo(image) or {}

    def decode_field(key: tuple[int, int]) -> list[str]:
        value = fields.get(key)  # Pillow returns a list only for a repeated field.
        return [
            text for item in (value if isinstance(value, list) else [value]) if item and (text := decode_text(item))
        ]

    dates = decode_field(_IPTC_DATE)
    return MetadataBlock(
        keywords=[(keyword,) for keyword in decode_field(_IPTC_KEYWORDS)],
        owner=next(iter(decode_field(_IPTC_BYLINE)), None),
        # The time is often absent, so the date does not override that of EXIF.
        date_created="T".join([dates[0], *decode_field(_IPTC_TIME)[:1]]) if dates else None,
    )


def decode_text(data: bytes) -> str:
    """Decode `data` with a detected encoding, because IPTC rarely declares one and EXIF never does."""
    if data.isascii():  # Avoids importing ftfy for most sources.
        return data.decode().strip("\0 ")
    from ftfy import guess_bytes

    return guess_bytes(data)[0].strip("\0 ")


def _decode_ascii_tag(value: object) -> str | None:
    return (decode_text(value.encode("latin-1")) or None) if isinstance(value, str) else None


def _split_windows_text(value: object) -> list[str]:
    """Return the items of an XP tag, which is UTF-16LE with semicolons as separators."""
    text = value.decode("utf-16-le", "replace").partition("\0")[0] if isinstance(value, bytes) else ""
    return [item.strip() for item in text.split(";") if item.strip()]
