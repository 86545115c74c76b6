"""Conversion of a COCO annotation file to one table record per image."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from photogist.sources.licenses import normalize_license
from photogist.sources.parsers import parse_text

CocoId = int | float | str | None


class _Segment(msgspec.Struct, gc=False):
    category_id: CocoId = None


class _Annotation(msgspec.Struct, gc=False):
    """The fields that are read. Decoding skips the polygons, which are most of a file."""

    image_id: CocoId = None
    category_id: CocoId = None
    segments_info: tuple[_Segment, ...] = ()  # In panoptic annotations.


class _NamedEntry(msgspec.Struct):
    """A category or a license."""

    id: CocoId = None
    name: str | None = None
    url: str | None = None


def is_coco_document(document: Mapping[str, msgspec.Raw]) -> bool:
    return "images" in document and not document.keys().isdisjoint({"annotations", "categories"})


def iter_image_cells(document: Mapping[str, msgspec.Raw]) -> Iterator[dict[str, Any]]:
    """Yield the fields of each image, with its categories as `tags`. Raise `msgspec.DecodeError` for another schema."""
    category_names = {parse_text(entry.id): entry.name for entry in _decode_list(document, "categories", _NamedEntry)}
    license_names = {
        parse_text(entry.id): _get_license_name(entry) for entry in _decode_list(document, "licenses", _NamedEntry)
    }
    tags_by_image_id = defaultdict(list)
    for annotation in _decode_list(document, "annotations", _Annotation):
        for category_id in (annotation.category_id, *(segment.category_id for segment in annotation.segments_info)):
            tags_by_image_id[parse_text(annotation.image_id)].append(category_names.get(parse_text(category_id)))
    for image in _decode_list(document, "images", dict[str, Any]):
        license_id = parse_text(image.get("license"))
        yield image | {
            "tags": tags_by_image_id.get(parse_text(image.get("id")), []),
            # The number is an index into `licenses`, and must not be taken for a Flickr license id.
            "license": license_names.get(license_id, None if str(license_id).isdecimal() else license_id),
            "url": image.get("coco_url") or image.get("flickr_url") or image.get("url"),
        }


def _decode_list[Item](document: Mapping[str, msgspec.Raw], key: str, item_type: type[Item]) -> list[Item]:
    list_type: Any = list[item_type] | None  # type: ignore[valid-type]
    return msgspec.json.decode(document.get(key, b"null"), type=list_type) or []


def _get_license_name(entry: _NamedEntry) -> str | None:
    """Prefer a recognized URL, because only the URL has the version."""
    return name if entry.url and (name := normalize_license(entry.url)) != entry.url else entry.name
