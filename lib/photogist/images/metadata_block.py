"""The values of one block of metadata, such as an XMP packet, an EXIF segment or a sidecar file."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

MAX_BLOCK_BYTES = 16_000_000

KeywordPath = tuple[str, ...]  # The levels of a hierarchical keyword, root first. A flat keyword has one.


class MetadataBlock(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Values are not validated. None and an empty sequence mean that the block lacks the field."""

    keywords: Sequence[KeywordPath] = ()
    people: Sequence[str] = ()
    rating: str | float | None = None  # On the XMP scale, from -1 to 5.
    faves: int | None = None
    owner: str | None = None
    licenses: Sequence[str] = ()  # In order of precedence.
    date_taken: str | None = None
    date_created: str | None = None  # Of the file or the scan. It applies only if no block has `date_taken`.
    utc_date_taken: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    has_crop: bool = False  # An editor recorded a crop, and applies it only when it exports the image.
    is_export: bool = False  # If the block is embedded in an image, its pixels have the recorded edits.
    properties: Mapping[str, Sequence[str]] = {}  # The top-level properties, which can be visibility flags.


def convert_to_degrees(sexagesimal: Iterable[Any], hemisphere: str) -> float:
    degrees = sum(float(component) / divisor for component, divisor in zip(sexagesimal, (1, 60, 3600), strict=False))
    return -abs(degrees) if hemisphere[:1].upper() in ("S", "W") else degrees


def convert_percent_to_stars(percent: object) -> int | None:
    """Convert a Windows rating, in which 1, 25, 50, 75 and 99 are 1 to 5 stars, and 0 is unrated."""
    text = str(percent)
    return round(int(text) / 25) + 1 if text.isdecimal() and len(text) <= 3 and 0 < int(text) <= 100 else None
