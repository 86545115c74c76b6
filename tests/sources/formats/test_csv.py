import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from photogist.errors import UsageError
from photogist.sources.formats.csv import read_csv_records
from tests.sources.corpora import (
    JPEG,
    get_usage_error,
    read_column,
    read_kept_rows,
    read_source,
    read_statuses,
    write_file,
)

CLEAN = """id,path,owner,tags,faves,date_taken,latitude,longitude
007,images/a.jpg,Zoë,boat harbour,1234,2011-06-24T09:15:00,41.9,-12.5
08,images/b.jpg,bob,snow,0,2012-01-02T00:00:00,,
9,,bob,cat dog,,,,
"""

CSV_VARIANTS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF line endings": CLEAN.replace("\n", "\r\n"),
    "CR line endings": CLEAN.replace("\n", "\r"),
    "semicolons, decimal commas": CLEAN.replace(",", ";").replace(".9", ",9").replace(".5", ",5"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace("boat harbour", '"boat harbour"').replace(",", ", "),
    "header case and spaces": CLEAN.replace("id,path", " ID ,Path").replace("date_taken", "Date Taken"),
    "alternative headers": CLEAN.replace("id,path,owner,tags,faves", "photo_id,file_name,photographer,keywords,likes"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,,,,\n"),
    "title lines": 'sep=,\nTags\n"Our photos, 2024",exported\n\n' + CLEAN,
    "repeated header": CLEAN.replace("\n9,", "\n" + CLEAN.split()[0] + "\n9,"),
    "units row": CLEAN.replace("longitude\n", "longitude\n,,,,(count),yyyy-mm-dd hh:mm,°N,degrees_east\n"),
    "types row": CLEAN.replace("longitude\n", "longitude\ntext,path,text,text,integer,date,[deg],[deg]\n"),
    "totals row": CLEAN + "Total,,,,1234,,,\n",
    "trailing blank cells omitted": CLEAN.replace(",,,,\n", "\n"),
    "quoted line break": CLEAN.replace("boat harbour", '"boat\nharbour"'),
    "thousands with a comma": CLEAN.replace("1234", '"1,234"'),
    "thousands with a point": CLEAN.replace("1234", "1.234"),
    "thousands with a space": CLEAN.replace("1234", "1\u202f234"),
    "counts as floats": CLEAN.replace("1234", "1234.0").replace(",0,", ",0.0,"),
    "counts with three decimals": CLEAN.replace("1234", "1234.000").replace(",0,", ",0.000,"),
    "null texts": CLEAN.replace("9,,bob,cat dog,,", "9,NULL,bob,cat dog,N/A,NaT"),
    "day first": CLEAN.replace("2011-06-24T", "24/06/2011 ").replace("2012-01-02T", "02/01/2012 "),
    "month first": CLEAN.replace("2011-06-24T09:15:00", "6/24/11 9:15 AM").replace("2012-01-02T", "1/2/12 "),
    "dotted dates": CLEAN.replace("2012-01-02T00:00:00", "02.01.2012"),
    "EXIF dates, month names": CLEAN.replace("2011-06-24T", "2011:06:24 ").replace("2012-01-02T", "2 Jan 2012 "),
    "time zones, Unix time": CLEAN.replace("15:00", "15:00+02:00").replace("2012-01-02T00:00:00", "1325462400"),
    "spreadsheet serial dates": CLEAN.replace("2012-01-02T00:00:00", "40910"),
    "backslashes": CLEAN.replace("images/", ".\\images\\"),
    "Windows drive paths": CLEAN.replace("images/", "C:\\Users\\Zoë\\images\\"),
    "UNC paths": CLEAN.replace("images/", "\\\\nas\\photos\\images\\"),
    "full-width digits": CLEAN.replace("1234", "１，２３４").replace("41.9", "４１．９"),
    "negatives in parentheses": CLEAN.replace("-12.5", "(12.5)"),
    "trailing minus": CLEAN.replace("-12.5", "12.5-"),
    "tags with commas": CLEAN.replace("boat harbour", '"boat, harbour"').replace("cat dog", '"cat,dog"'),
    "tags with semicolons": CLEAN.replace("boat harbour", "boat;harbour;").replace("cat dog", "cat; dog"),
    "tags as pandas lists": CLEAN.replace("boat harbour", "\"['boat', 'harbour']\"").replace(
        "cat dog", "['cat' 'dog']"
    ),
}


@pytest.fixture
def write_table(tmp_path):
    """A function that writes a table next to `images/a.jpg` and `images/b.jpg`."""
    for stem in "ab":
        write_file(tmp_path / f"images/{stem}.jpg", JPEG)
    return lambda content, name="photos.csv": write_file(tmp_path / name, content)


def read_photos(path, **options):
    """Return the kept rows of `path` without their locations, so that different files can be compared."""
    return [row | {"location": None} for row in read_kept_rows(path, coordinates=True, **options).values()]


def read_pick_records(path):
    return read_csv_records(str(path), {"summary": ["summary"], "id": ["photo_id", "id"]}, {"rank": ["rank"]})


def test_csv_reader_parses_clean_table(write_table, tmp_path):
    complete_row, zero_faves_row, sparse_row = read_photos(write_table(CLEAN))
    expected = {"photo_id": "007", "path": str(tmp_path / "images/a.jpg"), "owner": "Zoë", "tags": ["boat", "harbour"]}
    expected |= {"faves": 1234, "date_taken": "2011-06-24T09:15:00", "latitude": 41.9, "longitude": -12.5}
    assert {column: complete_row[column] for column in expected} == expected
    assert zero_faves_row["faves"] == 0
    assert (sparse_row["faves"], sparse_row["path"], sparse_row["fingerprint"]) == (None, None, None)


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_csv_variant_yields_same_photos(write_table, variant):
    assert CSV_VARIANTS[variant] != CLEAN
    assert read_photos(write_table(CSV_VARIANTS[variant], "variant.csv")) == read_photos(write_table(CLEAN))


def test_csv_reader_decompresses_gzip(write_table):
    assert read_photos(write_table(gzip.compress(CLEAN.encode()), "photos.csv.gz")) == read_photos(write_table(CLEAN))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_csv_reader_requires_encoding_setting_for_non_utf8(write_table, encoding):
    path = write_table(CLEAN.encode(encoding), "encoded.csv")
    assert "source.encoding" in get_usage_error(path)
    assert read_photos(path, encoding=encoding) == read_photos(write_table(CLEAN))


def test_csv_reader_concatenates_directory_of_parts(write_table, tmp_path):
    header, *lines = CLEAN.splitlines(keepends=True)
    for part_index, line in enumerate([*lines, ""]):
        write_table(header + line if line else "", f"parts/part-{part_index}.csv")
    assert read_photos(tmp_path / "parts") == read_photos(write_table(CLEAN))


@pytest.mark.parametrize(
    ("rows", "options", "expected_tags"),
    [
        (
            '1,new york\n2,"old town, rain"\n3,"Paris, France; tower"\n',
            {},
            {"1": ["new york"], "2": ["old town", "rain"], "3": ["Paris, France", "tower"]},
        ),
        ("1,new york\n", {"tag_separator": ","}, {"1": ["new york"]}),
        ('1,"""new york"" rain geo:lat=4"\n', {}, {"1": ["new york", "rain"]}),
    ],
)
def test_csv_reader_preserves_multiword_tags(write_table, rows, options, expected_tags):
    assert read_column(write_table(f"id,tags\n{rows}"), "tags", **options) == expected_tags


def test_csv_reader_reads_ratings_only_on_five_star_scale(write_table):
    assert read_column(write_table("id,rating\n1,4\n2,0\n"), "rating") == {"1": 4, "2": None}
    assert read_column(write_table("id,rating\n1,4\n2,9\n"), "rating") == {"1": None, "2": None}


@pytest.mark.parametrize("header", ["id", "path"])
def test_totals_row_does_not_change_rating_scale(write_table, header):
    path = write_table(f"{header},rating\nimages/a.jpg,4\nimages/b.jpg,-1\nTotal,30\n")
    assert read_statuses(path) == [("Total", "not_a_photo"), ("images/a.jpg", "kept"), ("images/b.jpg", "rejected")]


def test_csv_reader_accepts_backslash_escaped_quotes(write_table):
    assert read_column(write_table('id,owner\n1,"Ann, \\"A\\" Lee"\n'), "owner") == {"1": 'Ann, "A" Lee'}


def test_csv_reader_sets_unparsable_date_or_count_to_null(write_table):
    dates = ["4501-01-01", "0000-00-00 00:00:00", "yesterday", "2011-02-30", "May", "9" * 40]
    path = write_table("id,date_taken,faves\n" + "".join(f"{date},{date},many\n" for date in dates) + "x,,3\n")
    values = [(row["date_taken"], row["faves"]) for row in read_kept_rows(path).values()]
    assert values == [(None, None)] * len(dates) + [(None, 3)]


@pytest.mark.parametrize(
    ("content", "options", "expected_message"),
    [
        ("id,date_taken\n1,01/02/2024\n", {}, "photos.csv:2: the date 01/02/2024"),
        ("id,tags\n2.88713E+10,a\n", {}, "rounded the id"),
        ("uid,name\n1,author\n2,file\n", {}, "Its columns are: uid, name"),
        ("id,tags,Tags\n1,a,b\n", {}, "two columns are named"),
        ("id,faves\n1,x\n2,y\n3,z\n", {}, "cannot be parsed as faves"),
        ("id,tags\n", {}, "no rows"),
        ("", {}, "no rows"),
        (b"PK\x03\x04", {}, "Unzip it"),
        (CLEAN, {"columns.faves": "hearts"}, "source.columns.faves is 'hearts'"),
        (CLEAN, {"columns.favs": "faves"}, "Unknown setting source.columns.favs"),
        (CLEAN, {"topics": "city"}, "topics.column is 'city'"),
        (CLEAN, {"root": "/no/such/disk"}, "source.root"),
        (CLEAN, {"encoding": "klingon"}, "not a known encoding"),
        (CLEAN, {"format": "parquet"}, "Cannot read"),
    ],
)
def test_invalid_csv_or_setting_raises_usage_error(write_table, content, options, expected_message):
    assert expected_message in get_usage_error(write_table(content), **options)


def test_csv_reader_applies_source_settings(write_table):
    path = write_table("Ref;Datei;Stadt;Herzen;faves;Datum\n1;a.jpg;New York;5;9;01/02/2024\n")
    columns = {"id": "ref", "path": "Datei", "faves": "Herzen", "date_taken": "Datum"}
    row = read_kept_rows(path, columns=columns, root=str(path.parent / "images"), day_first=True, topics="stadt")["1"]
    assert (row["faves"], row["context"], row["date_taken"]) == (5, "New York", "2024-02-01T00:00:00")


def test_photo_id_defaults_to_path_then_url_then_location(write_table):
    path = write_table("path,tags\nimages\\a.jpg,x\nhttps://example.invalid/b.jpg,y\n,z\n")
    expected = {"images/a.jpg": str(path.parent / "images/a.jpg"), "https://example.invalid/b.jpg": None}
    assert read_column(path, "path") == expected | {"photos.csv:4": None}


def test_csv_reader_resolves_every_path_form(tmp_path):
    image = write_file(tmp_path / "a b.jpg", JPEG)
    table = write_file(tmp_path / "t/a.csv", f"id,path\n1,{image}\n2,{image.as_uri()}\n3,file:{image}\n4,../a b.jpg\n")
    assert read_statuses(table.as_uri()) == [(photo_id, "kept") for photo_id in "1234"]


@pytest.mark.parametrize("split_bytes", [1, 10_000])
def test_unbalanced_quote_or_extra_cell_affects_only_its_row(write_table, split_bytes):
    path = write_table('id,owner,tags\n1,"Ann,x\n2,"B" Bob,y\n3,a,b,c\n4,5" tall,"z\nw"\n5,"open,v\n6,Eve,u')
    expected = [("", "malformed"), *((photo_id, "kept") for photo_id in "12456")]
    assert read_statuses(path, split_bytes=split_bytes) == expected


@given(
    st.lists(st.text('ab,;" \n\r', max_size=8), min_size=1, max_size=12),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(1, 60),
)
def test_csv_cells_round_trip_at_any_split_size(tmp_path_factory, owners, delimiter, quoting, split_bytes):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, quoting=quoting).writerows([("id", "owner"), *enumerate(owners)])
    path = write_file(tmp_path_factory.getbasetemp() / "cells.csv", buffer.getvalue())
    rows = read_source(path, split_bytes=split_bytes)
    assert [row["owner"] for row in rows] == [owner.strip() or None for owner in owners]
    assert rows == read_source(path)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "\ufeffSummary\n\nRank;Photo ID;Summary\n1; 007 ;ann\n;;\n2;8\n",
            [(4, ("ann", "007", "1")), (6, ("", "8", "2"))],
        ),
        ("id\tphoto_id\tsummary\n1\t007\tann\tnote\n", [(2, ("ann", "007"))]),
        ("summary,id\n", []),
    ],
)
def test_read_csv_records_detects_header_row(write_table, content, expected):
    records = read_pick_records(write_table(content))
    assert [(line_number, tuple(cells.values())) for line_number, cells in records] == expected


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [("", "needs a header"), ("summary,rank\nann,1\n", "columns summary and id"), (b"\xff", r"Save it as UTF-8\.")],
)
def test_read_csv_records_raises_usage_error_for_invalid_file(write_table, content, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        read_pick_records(write_table(content))
