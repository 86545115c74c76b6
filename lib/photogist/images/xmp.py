"""Parsing of XMP packets, from sidecar files or embedded in images."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from photogist.images.formats import ImageError
from photogist.images.metadata_block import KeywordPath, MetadataBlock, convert_percent_to_stars, convert_to_degrees

_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_DC = "{http://purl.org/dc/elements/1.1/}"
_EXIF = "{http://ns.adobe.com/exif/1.0/}"
_XMP = "{http://ns.adobe.com/xap/1.0/}"
_RIGHTS = "{http://ns.adobe.com/xap/1.0/rights/}"
_IPTC = "{http://iptc.org/std/Iptc4xmpExt/2008-02-29/}"
_REGIONS = "{http://www.metadataworkinggroup.com/schemas/regions/}"
_ACDSEE_REGIONS = "{http://ns.acdsee.com/regions/}"
_CAMERA_RAW = "{http://ns.adobe.com/camera-raw-settings/1.0/}"
_DARKTABLE = "{http://darktable.sf.net/}"
_MICROSOFT = ("{http://ns.microsoft.com/photo/1.0/}", "{http://ns.microsoft.com/photo/1.0}")  # Windows writes both.

_LICENSE_PROPERTIES = (
    "{http://creativecommons.org/ns#}license",
    f"{_RIGHTS}WebStatement",
    f"{_RIGHTS}UsageTerms",
    f"{_DC}rights",
)
_KEYWORD_SEPARATORS = {
    f"{_DC}subject": "|",
    "{http://ns.adobe.com/lightroom/1.0/}hierarchicalSubject": "|",
    "{http://www.digikam.org/ns/1.0/}TagsList": "/",
    **{f"{namespace}LastKeywordXMP": "/" for namespace in _MICROSOFT},
}
# Properties, at any depth, whose values are names of people.
_PERSON_PROPERTIES = frozenset({
    f"{_IPTC}PersonInImage",
    f"{_IPTC}PersonName",
    "{http://ns.microsoft.com/photo/1.2/t/Region#}PersonDisplayName",
    "{http://ns.iview-multimedia.com/mediapro/1.0/}People",
})  # fmt: skip
_REGION_TYPE_PROPERTIES = {f"{namespace}Name": f"{namespace}Type" for namespace in (_REGIONS, _ACDSEE_REGIONS)}
_NON_PERSON_REGION_TYPES = frozenset({"Pet", "Focus", "BarCode"})
_COORDINATE_PATTERN = re.compile(r"([-+]?\d+(?:\.\d*)?(?:,\d+(?:\.\d*)?){0,2})\s*([NSEW]?)", re.IGNORECASE)


def parse_xmp(packet: bytes | str) -> MetadataBlock:
    """Parse `packet`. Raise ImageError if it is incomplete or malformed, because the rest can be a visibility flag."""
    descriptions = _parse_descriptions(packet)
    properties: dict[str, list[str]] = defaultdict(list)
    for description in descriptions:
        for name, value in _iter_properties(description):
            properties[name].append(value)

    def get_first_value(*names: str) -> str | None:
        return next((properties[name][0] for name in names if name in properties), None)

    percent = get_first_value(*(f"{namespace}Rating" for namespace in _MICROSOFT))
    ratings = properties.get(f"{_XMP}Rating", ())
    is_applied, has_crop = (
        str(get_first_value(f"{_CAMERA_RAW}{name}")).lower() == "true" for name in ("AlreadyApplied", "HasCrop")
    )
    is_darktable = f"{_DARKTABLE}xmp_version" in properties
    if is_darktable and _has_darktable_crop(descriptions, get_first_value(f"{_DARKTABLE}history_end") or ""):
        has_crop = True
    return MetadataBlock(
        keywords=_collect_keywords(properties),
        people=[name for description in descriptions for name in _iter_people(description)],
        # If an editor appended a second rating, the minimum is the one that can be -1.
        rating=min(ratings, default=None) or convert_percent_to_stars(percent),
        owner=get_first_value(f"{_DC}creator", "{http://ns.adobe.com/tiff/1.0/}Artist"),
        licenses=[properties[name][0] for name in _LICENSE_PROPERTIES if name in properties],
        date_taken=get_first_value(f"{_EXIF}DateTimeOriginal", "{http://ns.adobe.com/photoshop/1.0/}DateCreated"),
        date_created=get_first_value(f"{_XMP}CreateDate"),
        latitude=_parse_coordinate(properties, f"{_EXIF}GPSLatitude"),
        longitude=_parse_coordinate(properties, f"{_EXIF}GPSLongitude"),
        has_crop=has_crop and not is_applied,
        is_export=is_applied or is_darktable,
        properties=dict(properties),
    )


def _parse_descriptions(packet: bytes | str) -> list[Element]:
    """Return the top-level `rdf:Description` elements. Ignore what follows the root element, which is padding."""
    data = packet.encode() if isinstance(packet, str) else packet
    parser: Any = XMLPullParser(("start", "end"))
    root, is_complete, cause = None, False, "it is empty or cut short"
    try:
        parser.feed(data.removeprefix(b"\xef\xbb\xbf").lstrip())
        for event, element in parser.read_events():
            root = element if root is None else root
            is_complete = event == "end" and element is root
    except (ParseError, LookupError, ValueError) as error:  # Expat raises the last two for unknown encodings.
        cause = str(error)
        is_complete = is_complete and data.count(b"<rdf:RDF") <= 1
    if root is None or not is_complete:
        raise ImageError("unreadable", f"Invalid XMP: {cause}")
    rdf_elements = list(root.iter(f"{_RDF}RDF"))
    if not rdf_elements and not root.tag.startswith("{adobe:ns:meta/}"):
        raise ImageError("unreadable", "Invalid XMP: it has no rdf:RDF element")
    return [description for rdf_element in rdf_elements for description in rdf_element]


def _iter_properties(element: Element) -> Iterator[tuple[str, str]]:
    """Yield each name and non-blank value among the attributes and children of `element`, without nested structures."""
    pairs: list[tuple[str, str | None]] = list(element.attrib.items())
    for child in element:
        items = [item for container in child for item in container if item.tag == f"{_RDF}li"]
        pairs += [(child.tag, item.get(f"{_RDF}resource", item.text)) for item in (child, *items)]
    return ((name, value.strip()) for name, value in pairs if value and not value.isspace())


def _has_darktable_crop(descriptions: list[Element], history_end: str) -> bool:
    """Return whether a crop module is enabled after `history_end` steps. Later steps were undone."""
    items = (item for description in descriptions for item in description.iterfind(f"{_DARKTABLE}history/*/*"))
    steps = [dict(_iter_properties(item)) for item in items]
    step_count = int(history_end) if re.fullmatch(r"\d{1,9}", history_end) else len(steps)
    states = {step.get(f"{_DARKTABLE}operation"): step.get(f"{_DARKTABLE}enabled") for step in steps[:step_count]}
    return "1" in (states.get("crop"), states.get("clipping"))


def _iter_people(description: Element) -> Iterator[str]:
    for element in description.iter():
        if not any(map(_is_name_property, (*element.attrib, *(child.tag for child in element)))):
            continue
        properties = list(_iter_properties(element))
        values_by_name = dict(properties)
        for name, value in properties:
            region_type = values_by_name.get(_REGION_TYPE_PROPERTIES.get(name, ""))
            if _is_name_property(name) and region_type not in _NON_PERSON_REGION_TYPES:
                yield value


def _is_name_property(name: str) -> bool:
    return name in _PERSON_PROPERTIES or name in _REGION_TYPE_PROPERTIES


def _collect_keywords(properties: Mapping[str, list[str]]) -> list[KeywordPath]:
    paths = (
        text.split(separator) for name, separator in _KEYWORD_SEPARATORS.items() for text in properties.get(name, ())
    )
    return [levels for path in paths if (levels := tuple(filter(None, map(str.strip, path))))]


def _parse_coordinate(properties: Mapping[str, list[str]], name: str) -> float | None:
    """Parse the standard form, such as `41,54.06N`, or Apple's: decimal degrees and a separate `Ref` property."""
    if name not in properties or not (match := _COORDINATE_PATTERN.fullmatch(properties[name][0])):
        return None
    return convert_to_degrees(match[1].split(","), match[2] or properties.get(f"{name}Ref", [""])[0])
