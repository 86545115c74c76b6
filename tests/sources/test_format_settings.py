import pytest
from PIL import Image

from tests.sources.corpora import create_workbook, read_statuses, write_file


@pytest.fixture
def sources(tmp_path):
    (directory := tmp_path / "images").mkdir()
    Image.new("RGB", (8, 8)).save(directory / "a.jpg")
    return {
        "directory": directory,
        "csv": write_file(tmp_path / "a.csv", "id,tags\na.jpg,cat\n"),
        "xlsx": write_file(tmp_path / "a.xlsx", create_workbook({"Photos": [["id", "tags"], ["a.jpg", "cat"]]})),
    }


@pytest.mark.parametrize(
    ("source_name", "joined_name", "options", "expected_names"),
    [
        ("csv", None, {"sheet": "Photos", "encoding": "cp1252", "day_first": False}, ["sheet"]),
        ("xlsx", None, {"sheet": "Photos", "encoding": "cp1252", "tag_separator": "/"}, ["encoding"]),
        ("xlsx", "csv", {"join_sheet": "Photos", "encoding": "cp1252"}, ["join_sheet"]),
        ("directory", None, {"tag_separator": "/", "day_first": False}, ["tag_separator", "day_first"]),
        ("directory", "xlsx", {"join_sheet": "Photos", "tag_separator": "/"}, []),
    ],
)
def test_only_unread_settings_give_a_warning(sources, caplog, source_name, joined_name, options, expected_names):
    join = joined_name and str(sources[joined_name])
    assert read_statuses(sources[source_name], join=join, **options) == [("a.jpg", "kept")]
    assert [message.split()[0] for message in caplog.messages] == [f"source.{name}" for name in expected_names]
