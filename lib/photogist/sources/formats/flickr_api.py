"""Reader for saved Flickr API responses: search pages, album pages and getInfo."""

import logging
import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from photogist.errors import UsageError
from photogist.images.formats import IMAGE_SUFFIXES
from photogist.sources import listing, parsers
from photogist.sources.attributes import extract_attributes, list_scalar_headers
from photogist.sources.file_patterns import FLICKR_RESPONSE_SUFFIXES
from photogist.sources.flickr import extract_photo_ids, get_list_items, get_nested_value
from photogist.sources.licenses import FLICKR_LICENSES
from photogist.sources.location import SourceLocation
from photogist.sources.parsers import parse_text
from photogist.sources.row_mapper import SAMPLE_ROW_COUNT
from photogist.sources.rows import FILE_COST_BYTES, PhotoRow, ScanPlan, Split, group_entries
from photogist.sources.tasks import Task
from photogist.sources.text_splits import FileSplit
from photogist.storage import filesystem
from photogist.storage.filesystem import get_suffix

logger = logging.getLogger(__name__)

# In order of preference. For most accounts, Flickr does not serve sizes above 1024 px.
_IMAGE_URL_KEYS = ("url_z", "url_c", "url_m", "url_l", "url_n", "url_o", "url_s")
_MAX_REPORTED_PAGE_COUNT = 10


class _ResponseFlag(NamedTuple):
    reason: str
    allowed_values: tuple[str, ...]


_FLAGS = {"ispublic": _ResponseFlag("private", ("1", "True")), "safety_level": _ResponseFlag("unsafe", ("0",))}

# By flag key, the ids of the photos for which no response has that key.
_UnknownIds = Mapping[str, set[str]]


def plan_scan(source: SourceLocation) -> ScanPlan:
    parts = source.list_parts(*FLICKR_RESPONSE_SUFFIXES, "html")  # A rate-limit response is an HTML page.
    if not any(row.photo_id for part in parts for row in _read_rows(part, {})):
        first_row = next((row for part in parts for row in _read_rows(part, {})), None)
        detail = first_row.detail if first_row else ""
        raise UsageError(f"{source.location} contains no Flickr API response with photos. {detail}".strip())
    unknown_ids_by_part = _check_responses(parts, source)
    root = source.image_root
    with filesystem.translate_read_errors(root):
        file_names = listing.walk_files(root) if source.settings.root else source.file_names
        image_paths = [
            filesystem.join_location(root, name) for name in file_names if get_suffix(name) in IMAGE_SUFFIXES
        ]
    readers = [partial(_read_rows, part, unknown_ids_by_part[part], source.settings.attributes) for part in parts]
    readers += [partial(_create_image_rows, paths) for _, paths in group_entries(image_paths, str, source.settings)]
    return ScanPlan(
        iter_splits=lambda _: (Split([Task(reader)]) for reader in readers),
        estimated_bytes=source.estimate_size(parts) + len(image_paths) * FILE_COST_BYTES,
        attribute_headers=_sample_scalar_keys(parts) if source.settings.attributes else (),
        notes=[f"{len(image_paths):,} images in {root} are matched to photos by the id in their file names."],
    )


def _sample_scalar_keys(parts: Sequence[str]) -> list[str]:
    responses = (response for part in parts for _, response in _read_responses(part))
    photos = (photo for response in responses for photo in get_list_items(_get_page_and_photos(response)[1]))
    return list_scalar_headers(map(_unwrap_texts, islice(photos, SAMPLE_ROW_COUNT)))


def _unwrap_texts(photo: Any) -> dict[str, Any]:
    """Return the values of `photo`, with each `{"_content": text}` replaced by its text."""
    items = photo.items() if isinstance(photo, dict) else ()
    return {key: value.get("_content", value) if isinstance(value, dict) else value for key, value in items}


def _check_responses(parts: Sequence[str], source: SourceLocation) -> dict[str, _UnknownIds]:
    """Return the ids with unknown flags in each of `parts`. Log a warning about them, and about missing pages.

    A search result can lack a flag that a getInfo response in another file has, so this reads every file.
    """
    known_ids: dict[str, set[str]] = {key: set() for key in _FLAGS}
    absent_ids_by_part = {part: {key: set[str]() for key in _FLAGS} for part in parts}
    page_numbers_by_query = defaultdict[tuple[str | None, int], set[int | None]](set)
    for part in parts:
        for _, response in _read_responses(part):
            page, photos = _get_page_and_photos(response)
            if page_count := parsers.parse_count(get_nested_value(page, "pages")):
                query = parse_text(get_nested_value(page, "id")), page_count  # Only an album has an id.
                page_numbers_by_query[query].add(parsers.parse_count(get_nested_value(page, "page")))
            for photo in get_list_items(photos):
                if photo_id := parse_text(get_nested_value(photo, "id")):
                    for key in _FLAGS:
                        (known_ids if _get_flag_value(photo, key) else absent_ids_by_part[part])[key].add(photo_id)
    for (album_id, page_count), page_numbers in sorted(page_numbers_by_query.items(), key=lambda item: item[0][1]):
        if (album_id, page_count + 1) in page_numbers_by_query:  # The result grew or shrank between requests.
            page_numbers_by_query[album_id, page_count + 1] |= page_numbers
        else:
            _warn_about_missing_pages(source.location, page_count, page_numbers)
    if source.settings.admit_blank_flags:
        return {part: {} for part in parts}
    for key, flag in _FLAGS.items():
        for absent_ids in absent_ids_by_part.values():
            absent_ids[key] = absent_ids[key] - known_ids[key]
        photo_count = len(set[str]().union(*(absent_ids[key] for absent_ids in absent_ids_by_part.values())))
        if photo_count and flag.reason not in source.settings.admit:
            logger.warning(
                f"{photo_count:,} photos in {source.location} have no {key}, and are rejected as {flag.reason}. "
                "Add it to the request's extras, save getInfo responses too, or set source.admit_blank_flags=true."
            )
    return dict(absent_ids_by_part)


def _warn_about_missing_pages(location: str, page_count: int, page_numbers: set[int | None]) -> None:
    missing_numbers = (str(number) for number in range(1, page_count + 1) if number not in page_numbers)
    if examples := list(islice(missing_numbers, _MAX_REPORTED_PAGE_COUNT)):
        missing_count = page_count - sum(0 < (number or 0) <= page_count for number in page_numbers)
        number_list = ", ".join(examples) + (", ..." if missing_count > len(examples) else "")
        logger.warning(f"{location} is missing {missing_count:,} of the {page_count:,} pages of a query: {number_list}")


def _get_page_and_photos(response: Any) -> tuple[Any, Any]:
    """Return the page object of `response`, which is None for getInfo, and its unvalidated list of photos."""
    page = get_nested_value(response, "photos") or get_nested_value(response, "photoset")
    return page, get_nested_value(page, "photo") if page else [get_nested_value(response, "photo")]


def _get_flag_value(photo: Any, key: str) -> str | None:
    return parse_text(get_nested_value(photo, key)) or parse_text(get_nested_value(photo, "visibility", key))


def _create_image_rows(paths: Sequence[str]) -> Iterator[PhotoRow]:
    return (PhotoRow(path, photo_id, path, is_joined=True) for path in paths for photo_id in extract_photo_ids(path))


def _read_rows(part: str, unknown_ids: _UnknownIds, attribute_names: Sequence[str] = ()) -> Iterator[PhotoRow]:
    for location, response in _read_responses(part):
        page, photos = _get_page_and_photos(response)
        if get_nested_value(response, "stat") == "fail":
            code, message = (parse_text(get_nested_value(response, key)) for key in ("code", "message"))
            yield PhotoRow(location, reason="error_reply", detail=f"Flickr's error {code}: {message}")
        elif not isinstance(photos, list) or photos == [None]:
            yield PhotoRow(location, reason="error_reply", detail="Not a whole JSON reply about photos")
        else:
            album_owner = parse_text(get_nested_value(page, "owner"))
            for photo_number, photo in enumerate(photos, 1):
                row = _create_row(f"{location}:{photo_number}", photo, album_owner, unknown_ids)
                if attribute_names and row.photo_id:
                    row.attributes = extract_attributes(attribute_names, _unwrap_texts(photo))
                yield row


def _read_responses(location: str) -> Iterator[tuple[str, Any]]:
    """Yield the location and value of each response in a JSON, JSON array or JSON Lines file. Invalid JSON is None."""
    with FileSplit(location).open_stream() as file:
        data = file.read().removeprefix(BOM_UTF8)
    document = _parse_response(data)
    responses = get_list_items(document) or [document]
    if document is None and get_nested_value(_parse_response(data.strip().partition(b"\n")[0]), "stat"):
        responses = [_parse_response(line) for line in data.splitlines() if line.strip()]
    for response_number, response in enumerate(responses, 1):
        yield f"{location}:{response_number}", response


def _parse_response(data: bytes) -> Any:
    jsonp_match = re.fullmatch(rb"jsonFlickrApi\((.*)\);?", data.strip(), re.DOTALL)
    try:
        return msgspec.json.decode(jsonp_match[1] if jsonp_match else data)
    except parsers.JSON_ERRORS:
        return None


def _create_row(location: str, photo: Any, album_owner: str | None, unknown_ids: _UnknownIds) -> PhotoRow:
    """Create a row from `photo`: a flat search result, or a getInfo object with nested values and raw tags."""

    def get_text(flat_key: str, *nested_keys: str) -> str | None:
        text = parse_text(get_nested_value(photo, flat_key))
        return text or (parse_text(get_nested_value(photo, *nested_keys)) if nested_keys else None)

    if not (photo_id := get_text("id")):
        return PhotoRow(location, reason="malformed", detail="A photo without an id")
    row = PhotoRow(location, photo_id, owner=get_text("owner", "owner", "nsid") or album_owner)
    tags = get_nested_value(photo, "tags")
    tag_objects = get_list_items(get_nested_value(tags, "tag"))
    raw_tags = (get_nested_value(tag, "raw") for tag in tag_objects if get_nested_value(tag, "_content") != "")
    row.tags = parsers.clean_tags(tags.split() if isinstance(tags, str) else raw_tags)
    row.faves = parsers.parse_count(get_text("count_faves"))
    row.views = parsers.parse_count(get_text("views") or get_text("count_views"))
    if license_id := get_text("license"):
        row.license = FLICKR_LICENSES.get(license_id, f"Unknown Flickr licence {license_id}")
    row.source_url = f"https://www.flickr.com/photos/{row.owner}/{photo_id}/" if row.owner else None
    row.image_url = next(filter(None, map(get_text, _IMAGE_URL_KEYS)), None)
    if not row.image_url and (server := get_text("server")) and (secret := get_text("secret")):
        row.image_url = f"https://live.staticflickr.com/{server}/{photo_id}_{secret}_z.jpg"
    row.updated_at = parsers.parse_count(get_text("lastupdate", "dates", "lastupdate")) or 0
    if get_text("datetakenunknown", "dates", "takenunknown") != "1":
        row.date_taken = parsers.parse_timestamp(get_text("datetaken", "dates", "taken"))
    if get_text("accuracy", "location", "accuracy") != "0" and get_text("geo_is_public", "geoperms", "ispublic") != "0":
        latitude, longitude = (get_text(key, "location", key) for key in ("latitude", "longitude"))
        row.latitude, row.longitude = parsers.parse_coordinates(latitude, longitude)
    for key, flag in _FLAGS.items():
        value = _get_flag_value(photo, key)
        if (value and value not in flag.allowed_values) or photo_id in unknown_ids.get(key, ()):
            row.visibility_flags += ((flag.reason, f"{key} is {value or 'not given'}"),)
    if get_text("media") == "video":
        row.reason = "video"
    return row
