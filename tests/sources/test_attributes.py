"""`source.attributes`, in every format that has columns."""

import json

import pyarrow as pa
import pytest
from deltalake import write_deltalake
from hypothesis import given
from hypothesis import strategies as st

from photogist.sources.attributes import encode_attributes, merge_attributes
from tests.sources.corpora import (
    JPEG,
    create_export_record,
    create_parquet,
    create_search_page,
    create_tar,
    create_workbook,
    create_yfcc_line,
    get_usage_error,
    read_column,
    read_kept_rows,
    read_source,
    write_file,
    write_files,
)

TITLE = '"Title'  # That of `create_yfcc_line`.
RECORD = {"id": "1", "tags": "a", "title": TITLE}
DOWNLOAD = {"key": "0", "url": "u", "status": "success", "original_width": 4, "original_height": 3} | RECORD
SOURCES = {
    "csv": {"a.csv": 'id,tags,Title\n1,a,"""Title"\n'},
    "jsonl": {"a.jsonl": RECORD},
    "json with an album title": {"a.json": {"title": "Album", "photos": [RECORD]}},
    "coco": {"a.json": {"images": [RECORD], "annotations": []}},
    "parquet": {"a.parquet": create_parquet({name: [value] for name, value in RECORD.items()})},
    "xlsx": {"a.xlsx": create_workbook({"Photos": [list(RECORD), list(RECORD.values())]})},
    "webdataset": {"000.tar": create_tar({"a.jpg": JPEG, "a.json": RECORD})},
    "img2dataset": {
        "000.tar": create_tar({"0.jpg": JPEG, "0.json": DOWNLOAD}),
        "000.parquet": create_parquet({name: [value] for name, value in DOWNLOAD.items()}),
    },
    "yfcc100m": {"yfcc100m_dataset": create_yfcc_line("1", "a")},
    "flickr-api": {"page.json": create_search_page({"id": "1", "title": {"_content": TITLE}})},
    "flickr-export": create_export_record("1", title=TITLE),
    "delta": {},
}


def read_attributes(path, *names, **options):
    encoded_objects = read_column(path, "attributes", attributes=names, **options)
    return {photo_id: encoded and json.loads(encoded) for photo_id, encoded in encoded_objects.items()}


@pytest.fixture(params=SOURCES)
def source_path(request, tmp_path):
    if request.param == "delta":
        write_deltalake(tmp_path, pa.Table.from_pylist([RECORD]))
    write_files(tmp_path, SOURCES[request.param])
    return tmp_path / "a.json" if "a.json" in SOURCES[request.param] else tmp_path


def test_only_named_columns_become_attributes(source_path):
    assert read_attributes(source_path, "title") == {"1": {"title": TITLE}}
    assert read_attributes(source_path) == {"1": None}


def test_missing_column_is_refused_with_the_available_ones(source_path):
    message = get_usage_error(source_path, attributes=["titel"])
    assert "source.attributes has 'titel'" in message and "title" in message.rpartition(": ")[2].lower()


def test_directory_takes_attributes_only_from_a_joined_table(tmp_path):
    directory = write_files(tmp_path / "images", {"a.jpg": JPEG, "b.jpg": JPEG})
    table = write_file(tmp_path / "titles.csv", "path,title\na.jpg,Harbor\n")
    assert get_usage_error(directory, attributes=["title"]).endswith("are: none.")
    assert read_attributes(directory, "title", join=str(table)) == {"a.jpg": {"title": "Harbor"}, "b.jpg": None}


def test_joined_values_take_precedence_key_by_key(tmp_path):
    path = write_file(tmp_path / "a.csv", "id,title,year\n1,Old,1999\n2,Kept,\n")
    table = write_file(tmp_path / "b.csv", "id,title\n1,New\n2,\n")
    expected = {"1": {"title": "New", "year": "1999"}, "2": {"title": "Kept"}}
    assert read_attributes(path, "title", "year", join=str(table)) == expected


def test_attributes_do_not_decide_between_duplicate_rows(tmp_path):
    path = write_file(tmp_path / "a.csv", "id,owner,title\n1,ann,Harbor\n1,bob,\n")
    assert read_kept_rows(path, attributes=["title"])["1"]["owner"] == read_kept_rows(path)["1"]["owner"]


@pytest.mark.parametrize("name", ["Lat", "lng", "GPS Latitude", "north", "exif", "geo"])
@pytest.mark.parametrize("coordinates", [False, True])
def test_position_column_is_refused(tmp_path, name, coordinates):
    path = write_file(tmp_path / "a.csv", "id,lat,lng,GPS Latitude,north,exif,geo\n1,1,2,3,4,5,6\n")
    message = get_usage_error(path, attributes=[name], columns={"latitude": "north"}, coordinates=coordinates)
    assert "can hold a photo's position" in message


@pytest.mark.parametrize("name", ["place", "keywords", "image"])
def test_column_of_objects_lists_or_images_is_refused(tmp_path, name):
    columns = {"id": ["1"], "place": [{"lat": 1.5}], "keywords": [["a"]], "image": [JPEG]}
    path = write_file(tmp_path / "a.parquet", create_parquet(columns))
    assert "not a column of text or numbers" in get_usage_error(path, attributes=[name])


def test_oversized_attribute_rejects_only_its_row(tmp_path):
    path = write_file(tmp_path / "a.jsonl", f'{{"id": 1, "title": "{"x" * 300_000}"}}\n{{"id": 2, "title": "y"}}\n')
    rows = read_source(path, attributes=["title"])
    assert [(row["reason"], row["attributes"]) for row in rows] == [("too_large", None), (None, '{"title":"y"}')]


@given(st.lists(st.dictionaries(st.sampled_from("abc"), st.text().map("<{}>".format))))
def test_merge_attributes_keeps_the_first_text_of_each_key(objects):
    expected = {name: next(each[name] for each in objects if name in each) for name in set().union(*objects)}
    assert json.loads(merge_attributes(list(map(encode_attributes, objects))) or "{}") == expected
