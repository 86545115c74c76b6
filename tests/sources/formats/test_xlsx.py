from datetime import datetime

import pytest

from tests.sources.corpora import create_workbook, get_usage_error, read_kept_rows, read_statuses, write_file

PHOTOS = [["id", "private"], [1, False], [2, True]]
EXPECTED_STATUSES = [("1", "kept"), ("2", "private")]


@pytest.fixture
def write_workbook(tmp_path):
    return lambda sheets, merged_range=None: write_file(tmp_path / "a.xlsx", create_workbook(sheets, merged_range))


def test_workbook_reader_converts_typed_cells_below_a_title(write_workbook):
    header, cells = [None, "ID", "Tags", "Faves", "Date Taken"], [None, 7, "a, b c", 1234, datetime(2024, 2, 1, 9, 15)]
    path = write_workbook({"Photos": [["Our photos"], [], header, [], cells]})
    (row,) = read_kept_rows(path).values()
    expected = {"photo_id": "7", "tags": ["a", "b c"], "faves": 1234, "date_taken": "2024-02-01T09:15:00"}
    assert {column: row[column] for column in expected} == expected
    assert row["location"] == f"{path}:Photos:5"


def test_workbook_reader_selects_the_sheet_with_known_headers(write_workbook):
    path = write_workbook({"Notes": [["Read me"]], "Empty": [], "Staff": [["id", "name"], [9, "Ann"]], "A": PHOTOS})
    assert read_statuses(path) == EXPECTED_STATUSES


def test_workbook_with_two_sheets_of_photos_requires_sheet_setting(write_workbook):
    path = write_workbook({"Photos": [["id", "tags"], [1, "a"], [2, "b"]], "Flags": PHOTOS})
    assert "Set source.sheet to one of: Photos, Flags" in get_usage_error(path)
    assert read_statuses(path, sheet="Photos", join=str(path), join_sheet="Flags") == EXPECTED_STATUSES


def test_merged_flag_applies_to_each_of_its_rows(write_workbook):
    path = write_workbook({"Photos": [*PHOTOS, [3]]}, merged_range="B3:B4")
    assert read_statuses(path) == [*EXPECTED_STATUSES, ("3", "private")]


def test_error_cell_is_not_a_blank_flag(write_workbook):
    assert read_statuses(write_workbook({"Photos": [*PHOTOS[:2], [2, "#REF!"]]})) == EXPECTED_STATUSES


@pytest.mark.parametrize(
    ("rows", "options", "expected_message"),
    [
        (PHOTOS, {"sheet": "Other"}, "source.sheet is 'Other'"),
        ([], {}, "no rows"),
        ([["id", "tags", "Tags"], [1, "a", "b"]], {}, "two columns are named"),
        ([["id"], [1.2345678901234567e18]], {}, "rounded the id"),
    ],
)
def test_invalid_workbook_or_setting_raises_usage_error(write_workbook, rows, options, expected_message):
    assert expected_message in get_usage_error(write_workbook({"Photos": rows}), **options)
