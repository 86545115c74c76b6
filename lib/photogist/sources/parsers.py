"""Parsers for table cells. Each accepts a value of any type, and returns None or no tags if it is unparsable."""

import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import filterfalse
from typing import Any

import msgspec
import numpy as np

from photogist.numerics.vectors import quantize_rows

JSON_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
TAG_SEPARATORS = ("|", ";", ",")
NUMERIC_DATE_PATTERN = re.compile(r"(\d\d?)[/-](\d\d?)[/-](\d\d|\d{4})\b")

# The null values of databases, spreadsheets, R and pandas.
_NULL_TEXTS = frozenset({"", "null", "NULL", "None", "nan", "NaN", "NaT", "NA", "N/A", "n/a", "#N/A", "<NA>", "\\N"})
_VALID_YEARS = range(1826, 2100)
_COUNT_PATTERN = re.compile(r"(\d{1,3}(?:([,.])\d{3})(?:\2\d{3})*|\d{1,2}(?:,\d\d)+,\d{3}|\d+)(?:[.,]0*)?")
_SCALED_COUNT_PATTERN = re.compile(r"(\d+(?:[.,]\d+)?)(k|m|e\+?\d\d?)", re.IGNORECASE)
_NUMERIC_TIMESTAMP_PATTERN = re.compile(r"\d{5}([.,]\d+)?|\d{9,10}(\.\d+)?|1\d{12}")
_LIST_ITEM_PATTERN = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,]+))""")
_WORD_OR_PHRASE_PATTERN = re.compile(r'"([^"]+)"|([^\s,;|]+)')
_TAG_SYNTAX_PATTERN = re.compile('[",;|=]')
_MACHINE_TAG_PATTERN = re.compile(r"[A-Za-z]\w*:[A-Za-z]\w*=")


def parse_text(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, str):
        value = value.strip()
        return None if value in _NULL_TEXTS else value
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float):  # pandas converts an integer id column to floats if it has a null.
        return None if math.isnan(value) else str(int(value) if value.is_integer() else value)
    if isinstance(value, bytes):
        return value.hex()
    return None if isinstance(value, (list, dict, np.ndarray)) else str(value)


def parse_count(value: Any, has_decimals: bool = False) -> int | None:
    """Parse a non-negative integer. `1,234` is 1234, and so is `1.234` unless `has_decimals` is true."""
    if value is None:
        return None
    if type(value) is int:
        return value if 0 <= value < 2**63 else None
    text = parse_text(value)
    if text is None or len(text) > 30:
        return None
    if not text.isdecimal():
        text = re.sub(r"[\s'’_+]", "", unicodedata.normalize("NFKC", text))
        if has_decimals or not isinstance(value, str):
            text = re.sub(r"\.\d*$", "", text)
        if integer_match := _COUNT_PATTERN.fullmatch(text):
            text = re.sub("[,.]", "", integer_match[1])
        elif scaled_match := _SCALED_COUNT_PATTERN.fullmatch(text):
            exponent = {"k": "e3", "m": "e6"}.get(scaled_match[2].lower(), scaled_match[2])
            text = str(round(float(scaled_match[1].replace(",", ".") + exponent)))
        else:
            return None
    return parse_count(int(text))


def parse_number(value: Any) -> float | None:
    """Parse a finite number. A comma is a decimal point, and `(1.5)` and `1.5-` are negative."""
    if not (text := parse_text(value)):
        return None
    text = unicodedata.normalize("NFKC", text).replace(",", ".").replace("−", "-")
    if text[-1] == "-" or text[0] + text[-1] == "()":
        text = f"-{text[:-1].removeprefix('(')}"
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def parse_coordinates(
    latitude_value: Any, longitude_value: Any, units_per_degree: float = 1
) -> tuple[float, float] | tuple[None, None]:
    """Return the latitude and longitude in degrees. Treat (0, 0) as null, because sources use it for unknown."""
    latitude, longitude = parse_number(latitude_value), parse_number(longitude_value)
    if latitude is None or longitude is None or latitude == longitude == 0:
        return None, None
    if abs(latitude) > 90 * units_per_degree or abs(longitude) > 180 * units_per_degree:
        return None, None
    return latitude / units_per_degree, longitude / units_per_degree


def parse_timestamp(value: Any, is_day_first: bool = False) -> str | None:
    """Return `value` in ISO 8601. Discard the time zone without applying it, to preserve the local time of day."""
    text = value.isoformat() if isinstance(value, date) else parse_text(value)
    if text is None or len(text) > 64:
        return None
    try:
        try:
            timestamp = _parse_numeric_timestamp(text) or datetime.fromisoformat(text)
        except ValueError:
            timestamp = _parse_free_form_timestamp(text, is_day_first)
    except ValueError, ArithmeticError:
        return None
    return timestamp.isoformat()[:19] if timestamp.year in _VALID_YEARS else None


def parse_tags(value: Any, separator: str | None = None, has_multiword_tags: bool | None = None) -> list[str]:
    """Parse a list or a string of tags. `has_multiword_tags` is false if spaces separate tags, and None if unknown."""
    if not isinstance(value, str):
        return clean_tags(value if isinstance(value, list) else [value])
    value = value.strip()
    if value in _NULL_TEXTS:
        return []
    if value[0] + value[-1] in ("[]", "{}"):
        with suppress(*JSON_ERRORS):
            return clean_tags(msgspec.json.decode(value, type=list[str]))
        return clean_tags("".join(groups) for groups in _LIST_ITEM_PATTERN.findall(value[1:-1]))
    if separator is None and has_multiword_tags is not False:
        default_separator = "," if has_multiword_tags else None
        separator = next((candidate for candidate in TAG_SEPARATORS if candidate in value), default_separator)
    if separator not in (None, " "):
        return clean_tags(tag.strip().strip('"') for line in value.splitlines() for tag in line.split(separator))
    if _TAG_SYNTAX_PATTERN.search(value):
        return clean_tags("".join(groups) for groups in _WORD_OR_PHRASE_PATTERN.findall(value))
    return list(dict.fromkeys(value.split()))


def clean_tags(values: Iterable[Any]) -> list[str]:
    """Return the distinct tags in `values`. Drop Flickr machine tags, because `geo:lat=41.901` discloses a location."""
    values = list(values)
    try:
        tags = dict.fromkeys(map(str.strip, values))
    except TypeError:
        tags = dict.fromkeys(value.strip() if isinstance(value, str) else parse_text(value) or "" for value in values)
    tags.pop("", None)
    return list(filterfalse(_MACHINE_TAG_PATTERN.match, tags) if "=" in "".join(tags) else tags)


def parse_embedding(value: Any) -> bytes | None:
    """Parse an array, a list or a string such as `[0.1, 0.2]`, and quantize it to one int8 per dimension."""
    if isinstance(value, str):
        value = re.split(r"[\s,;]+", value.strip("[]{}() \r\n"))
    if not isinstance(value, list | np.ndarray):
        return None
    try:
        with np.errstate(over="ignore"):
            vector = np.asarray(value, np.float32)
    except ValueError, TypeError, OverflowError:
        return None
    return quantize_rows(vector.ravel()).tobytes() if vector.size and np.isfinite(vector).all() else None


def _parse_numeric_timestamp(text: str) -> datetime | None:
    """Parse a spreadsheet serial date, or Unix time in seconds or milliseconds."""
    if not _NUMERIC_TIMESTAMP_PATTERN.fullmatch(text):
        return None
    number = float(text.replace(",", "."))
    if number < 1e5:
        return datetime(1899, 12, 30) + timedelta(seconds=round(number * 86400))
    return datetime(1970, 1, 1) + timedelta(seconds=number if number < 1e10 else number / 1000)


def _parse_free_form_timestamp(text: str, is_day_first: bool) -> datetime:
    from dateutil import parser

    text = re.sub(r"^(\d{4})[:年](\d\d?)[:月](\d\d?)日?", r"\1-\2-\3 ", text)  # The EXIF and East Asian formats.
    is_day_first = bool(re.match(r"\d\d?\.", text) or (is_day_first and NUMERIC_DATE_PATTERN.match(text)))
    # The default year is outside `_VALID_YEARS`, so a text without a year becomes null.
    return parser.parse(text, default=datetime(1, 1, 1), dayfirst=is_day_first, ignoretz=True)
