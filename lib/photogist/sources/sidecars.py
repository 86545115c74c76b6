"""Reading of sidecar files: XMP, JSON, PhotoPrism's YAML, RawTherapee's profiles and `.picasa.ini`."""

import configparser
import json
import re
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from photogist.images.formats import ImageError
from photogist.images.loader import translate_io_errors
from photogist.images.metadata_block import MAX_BLOCK_BYTES, MetadataBlock
from photogist.images.xmp import parse_xmp
from photogist.sources import parsers
from photogist.sources.columns import normalize_header
from photogist.sources.visibility import fold_name
from photogist.storage import filesystem

_MAX_UNIX_SECONDS = 1e10
_YAML_SCALAR_PATTERN = re.compile(r"^(\w+):[ \t]+(\S[^\r\n]*)", re.MULTILINE)


def read_sidecar(location: str) -> MetadataBlock:
    """Raise ImageError unless the whole file at `location` can be read and parsed."""
    block = _PARSERS[filesystem.get_suffix(location)](_read_bytes(location))
    if location.lower().endswith(".out.pp3"):  # RawTherapee writes it next to an export, which has the crop.
        block.has_crop = False
    return block


def read_picasa_ini(location: str) -> dict[str, MetadataBlock]:
    """Return a block for each section, by its folded name, which is an image's. Raise ImageError as `read_sidecar`."""
    sections = _parse_ini(_read_bytes(location))
    return {
        name: MetadataBlock(has_crop="crop" in properties, properties=properties)
        for name, properties in sections.items()
    }


def _read_bytes(location: str) -> bytes:
    with translate_io_errors():
        filesystem.get_file_status(location)  # Raises for a pipe or a device, on which a read can block.
        with filesystem.open_file(location) as file:
            data = file.read(MAX_BLOCK_BYTES + 1)
    if len(data) > MAX_BLOCK_BYTES:
        raise ImageError("unreadable", f"It has over {MAX_BLOCK_BYTES:,} bytes")
    return data


def _parse_json(data: bytes) -> MetadataBlock:
    try:
        record = json.loads(data)  # Unlike msgspec, it accepts a byte-order mark and NaN.
    except (ValueError, RecursionError) as error:
        raise ImageError("unreadable", f"Invalid JSON: {error}") from None
    if isinstance(record, list) and len(record) == 1 and isinstance(record[0], dict):  # ExifTool's and osxphotos's.
        return _parse_exiftool_record(record[0])
    return _parse_record(record) if isinstance(record, dict) else MetadataBlock()


def _parse_exiftool_record(record: dict[str, Any]) -> MetadataBlock:
    """Read the flags and people of `record`, whose keys can have a group name, as in `XMP:Rating`."""
    record = {key.rpartition(":")[2]: value for key, value in record.items()}
    block, people = _parse_record(record), record.get("PersonInImage")
    block.people = parsers.clean_tags(people if isinstance(people, list) else [people])
    return block


def _parse_yaml(data: bytes) -> MetadataBlock:
    """Read the top-level scalars of `data`, which is how PhotoPrism writes `Private` and `DeletedAt`."""
    if b"\0" in data:
        raise ImageError("unreadable", "Invalid YAML: it is not UTF-8 text")
    pairs = _YAML_SCALAR_PATTERN.findall(data.decode("utf-8-sig", "replace"))
    values = {key: value.strip("\"' ") for key, value in pairs}
    return _parse_record({key: None if value == "null" else value for key, value in values.items()})


def _parse_record(record: dict[str, Any]) -> MetadataBlock:
    properties = defaultdict(list)
    for key, value in record.items():
        if not isinstance(value, dict | list):
            properties[normalize_header(key)].append(parsers.parse_text(value) or "")
    is_rejected = "-1" in properties.get("rating", ())  # Programs use different scales, so stars are not read.
    block = MetadataBlock(rating=-1 if is_rejected else None, properties=dict(properties))
    if "photoTakenTime" not in record:  # Another program wrote it.
        return block
    people = record["people"] if isinstance(record.get("people"), list) else []
    block.people = [name for person in people if (name := parsers.parse_text(_get_value(person, "name")))]
    block.faves = int(record.get("favorited") is True)
    block.utc_date_taken = _parse_unix_time(_get_value(record["photoTakenTime"], "timestamp"))
    coordinates = (_get_value(record.get("geoData"), key) for key in ("latitude", "longitude"))
    block.latitude, block.longitude = parsers.parse_coordinates(*coordinates)
    return block


def _parse_unix_time(value: Any) -> str | None:
    """Return the UTC time in ISO 8601. Takeout writes 0 for an unknown time, and a negative one before 1970."""
    seconds = parsers.parse_number(value)
    if not seconds or abs(seconds) > _MAX_UNIX_SECONDS:
        return None
    return (datetime(1970, 1, 1) + timedelta(seconds=seconds)).isoformat()


def _get_value(json_object: Any, key: str) -> Any:
    return json_object.get(key) if isinstance(json_object, dict) else None


def _parse_pp3(data: bytes) -> MetadataBlock:
    if not (sections := _parse_ini(data)):
        raise ImageError("unreadable", "Invalid profile: it is empty")
    has_crop = sections.get("crop", {}).get("enabled") == ["true"]
    return MetadataBlock(has_crop=has_crop, properties=sections.get("general", {}))


def _parse_ini(data: bytes) -> dict[str, dict[str, list[str]]]:
    """Return the values in `data` by folded section name and lowercase key."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(data.decode("utf-8-sig", "replace"))
    except configparser.Error as error:
        raise ImageError("unreadable", f"Invalid INI file: {error!s:.200}") from None
    sections: dict[str, dict[str, list[str]]] = {}
    for name in parser.sections():
        for key, value in parser.items(name):
            sections.setdefault(fold_name(name), {}).setdefault(key, []).append(value)
    return sections


_PARSERS: dict[str, Callable[[bytes], MetadataBlock]] = {
    "xmp": parse_xmp,
    "json": _parse_json,
    "yml": _parse_yaml,
    "pp3": _parse_pp3,
}
