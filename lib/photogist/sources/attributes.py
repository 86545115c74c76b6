"""The source columns that `source.attributes` names, which are published as one JSON object per photo."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from photogist.errors import UsageError
from photogist.settings.source import SourceSettings
from photogist.sources.columns import FIELD_HEADERS, normalize_header
from photogist.sources.parsers import parse_text

_COORDINATE_FIELDS = ("latitude", "longitude")
# Normalized headers of other columns that hold a position. img2dataset's `exif` includes the GPS tags.
_POSITION_HEADER_PATTERN = re.compile(r"latitude|longitude|lat(lon|lng)|gps|coordinates|^(geo(hash|m|metry)?|exif)$")


def encode_attributes(cells_by_name: Mapping[str, Any]) -> str | None:
    """Return the non-null scalars of `cells_by_name` as a JSON object of strings, or None if there are none."""
    texts = {name: text for name, cell in cells_by_name.items() if is_scalar(cell) and (text := parse_text(cell))}
    return msgspec.json.encode(texts, order="sorted").decode() if texts else None


def extract_attributes(names: Sequence[str], record: Mapping[str, Any]) -> str | None:
    """Return `encode_attributes` of the values of `record` whose keys match `names`."""
    cells_by_key = {normalize_header(header): cell for header, cell in record.items()}
    return encode_attributes({name: cells_by_key.get(normalize_header(name)) for name in names})


def merge_attributes(encoded_objects: Sequence[str | None]) -> str | None:
    """Return an object with the first value of each key in `encoded_objects`."""
    objects = [msgspec.json.decode(encoded) for encoded in reversed(encoded_objects) if encoded]
    return encode_attributes({name: text for attributes in objects for name, text in attributes.items()})


def is_scalar(cell: Any) -> bool:
    return not isinstance(cell, (list, dict, bytes, np.ndarray))


def list_scalar_headers(records: Iterable[Mapping[str, Any]]) -> list[str]:
    """Return the keys of `records` that never have a list, an object or bytes as their value."""
    is_scalar_by_header: dict[str, bool] = {}
    for record in records:
        for header, cell in record.items():
            is_scalar_by_header[header] = is_scalar_by_header.get(header, True) and is_scalar(cell)
    return [header for header, is_scalar_column in is_scalar_by_header.items() if is_scalar_column]


def validate_attributes(settings: SourceSettings, headers: Sequence[str], location: str) -> None:
    """Raise UsageError if one of `settings.attributes` holds coordinates, or is not among the scalar `headers`."""
    coordinate_keys = {
        normalize_header(header)
        for field in _COORDINATE_FIELDS
        for header in (*FIELD_HEADERS[field], settings.columns.get(field), settings.join_columns.get(field))
        if header
    }
    for name in settings.attributes:
        key = normalize_header(name)
        if key in coordinate_keys or _POSITION_HEADER_PATTERN.search(key):
            raise UsageError(
                f"source.attributes has {name!r}, which can hold a photo's position. Remove it. "
                "source.coordinates=true publishes latitude and longitude."
            )
        if key not in map(normalize_header, headers):
            raise UsageError(
                f"source.attributes has {name!r}, which is not a column of text or numbers in {location}. "
                f"Its columns of those types are: {', '.join(dict.fromkeys(headers)) or 'none'}."
            )
