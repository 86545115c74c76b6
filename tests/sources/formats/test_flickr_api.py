import json

import pytest

from tests.sources.corpora import (
    JPEG,
    create_search_page,
    get_usage_error,
    read_column,
    read_kept_rows,
    read_source,
    read_statuses,
    write_file,
    write_files,
)

RESPONSE_SERIALIZERS = {
    "json": lambda pages: {f"{index}.json": json.dumps(page, indent=1) for index, page in enumerate(pages)},
    "jsonp": lambda pages: {f"{index}.jsonp": f"jsonFlickrApi({json.dumps(page)})" for index, page in enumerate(pages)},
    "array": lambda pages: {"all.json": pages},
    "jsonl": lambda pages: {"all.jsonl": "\n".join(map(json.dumps, pages))},
}


def create_info_response(photo_id, **fields):
    return {"photo": {"id": photo_id, "owner": {"nsid": "1@N00"}, "dates": {"lastupdate": "100"}} | fields}


@pytest.fixture
def page_path(tmp_path):
    """A search page in which photo 2 has no valid location or date, and photo 3 has a private location."""
    defaults = {"id": "1", "latitude": "1.5", "longitude": 2, "accuracy": 16, "datetaken": "2020-01-01 10:00:00"}
    overrides = [
        {},
        {"id": "2", "accuracy": 0, "datetakenunknown": "1"},
        {"id": "3", "geo_is_public": 0, "license": 99},
    ]
    return write_file(tmp_path / "page.json", create_search_page(*(defaults | fields for fields in overrides)))


@pytest.mark.parametrize("layout", RESPONSE_SERIALIZERS)
def test_flickr_api_reader_prefers_last_updated_response(tmp_path, layout):
    new_page = create_search_page({"id": "1", "lastupdate": 200, "count_faves": "2", "tags": "new geo:lat=4"})
    old_page = create_search_page({"id": 1, "count_faves": 9, "tags": "old", "views": "7"})
    error_response = {"stat": "fail", "code": 105, "message": "Unavailable"}
    write_files(tmp_path, RESPONSE_SERIALIZERS[layout]([new_page, old_page, error_response]))
    assert read_statuses(tmp_path) == [("", "error_reply"), ("1", "duplicate"), ("1", "kept")]
    photo = read_kept_rows(tmp_path)["1"]
    assert (photo["tags"], photo["faves"], photo["views"], photo["license"]) == (["new"], 2, 7, "CC BY 2.0")
    assert photo["source_url"] == "https://www.flickr.com/photos/1@N00/1/"


def test_get_info_response_adds_raw_tags(tmp_path):
    tags = {"tag": [{"raw": "Old Town", "_content": "oldtown"}, {"raw": "***", "_content": ""}]}
    page = create_search_page({"id": "1", "count_faves": 5})
    write_files(tmp_path, {"page.json": page, "info.json": [create_info_response("1", tags=tags)]})
    assert [(row["tags"], row["faves"]) for row in read_kept_rows(tmp_path).values()] == [(["Old Town"], 5)]


def test_flickr_api_reader_applies_visibility_flags_of_any_response(tmp_path):
    page = create_search_page({"id": "1"}, {"id": "2"}, {"id": "3"}, {"id": "4", "ispublic": "0"})
    responses = [create_info_response("2", safety_level="1"), create_info_response("3", visibility={"ispublic": 0})]
    write_files(tmp_path, {"page.json": page, "info.json": responses})
    statuses = [(photo_id, status) for photo_id, status in read_statuses(tmp_path) if status != "duplicate"]
    assert statuses == [("1", "kept"), ("2", "unsafe"), ("3", "private"), ("4", "private")]


def test_unknown_or_private_location_is_null(page_path):
    assert read_column(page_path, "latitude", coordinates=True) == {"1": 1.5, "2": None, "3": None}


def test_unknown_date_is_null(page_path):
    assert [date is None for date in read_column(page_path, "date_taken").values()] == [False, True, False]


def test_topics_column_accepts_owner(page_path):
    assert set(read_column(page_path, "context", topics="Owner").values()) == {"1@N00"}


def test_unknown_license_id_fails_allowlist(page_path):
    assert list(read_kept_rows(page_path, licenses=["CC BY"])) == ["1", "2"]


def test_image_files_are_joined_by_id_without_adding_photos(tmp_path):
    page = create_search_page({"id": "1001"}, {"id": "1002", "ispublic": 0}, {"id": "1003"})
    images = {f"z/{photo_id}_00000000c1_z.jpg": JPEG for photo_id in (1001, 1002, 1009)}
    write_files(tmp_path, {"page.json": page} | images)
    assert read_column(tmp_path, "path") == {"1001": str(tmp_path / "z/1001_00000000c1_z.jpg"), "1003": None}
    assert len(read_source(tmp_path)) == 3


def test_source_with_only_error_response_raises_usage_error(tmp_path):
    path = write_file(tmp_path / "a.json", {"stat": "fail", "message": "Invalid API Key"})
    assert "Invalid API Key" in get_usage_error(path)


@pytest.mark.parametrize(("key", "expected_reason"), [("safety_level", "unsafe"), ("ispublic", "private")])
def test_photo_without_flag_is_rejected_with_warning(tmp_path, caplog, key, expected_reason):
    path = write_file(tmp_path / "page.json", create_search_page({"id": "1", key: None}))
    assert read_statuses(path) == [("1", expected_reason)]
    assert f"have no {key}" in caplog.text


def test_get_info_response_supplies_missing_safety_level(tmp_path):
    page = create_search_page({"id": "1", "safety_level": None})
    write_files(tmp_path, {"page.json": page, "info.json": create_info_response("1", safety_level=0)})
    assert list(read_kept_rows(tmp_path)) == ["1"]


def test_missing_pages_are_reported(tmp_path, caplog):
    pages = [create_search_page({"id": "1"}), create_search_page({"id": "2"})]
    for page, page_number, page_count in zip(pages, (1, 3), (3, 4), strict=True):
        page["photos"] |= {"page": page_number, "pages": page_count}
    read_source(write_file(tmp_path / "pages.json", pages))
    assert "missing 2 of the 4 pages of a query: 2, 4" in caplog.text


def test_admit_blank_flags_accepts_only_missing_safety_level(tmp_path):
    page = create_search_page({"id": "1", "safety_level": None}, {"id": "2", "safety_level": 2})
    assert list(read_kept_rows(write_file(tmp_path / "page.json", page), admit_blank_flags=True)) == ["1"]
