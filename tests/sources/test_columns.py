import pytest

from photogist.sources.columns import ColumnMapping
from photogist.sources.row_mapper import SAMPLE_ROW_COUNT
from tests.sources.corpora import get_usage_error, read_kept_rows, read_statuses, write_file


@pytest.fixture
def flags_table(tmp_path):
    return write_file(tmp_path / "a.csv", "id,public,is_public,ok,safe\n1,1,0,1,1\n2,0,1,1,0\n3,1,1,0,1\n4,1,1,1\n")


@pytest.mark.parametrize(
    ("header", "allowed_value", "rejected_value", "reason"),
    [
        ("public", "true", "false", "private"),
        ("Is Public", "1", "0", "private"),
        ("isPublic", "Yes", "friends only", "private"),
        ("is_private", "FALSE", "x", "private"),
        ("visibility", "Public", "unlisted", "private"),
        ("privacy", "public", "1", "private"),
        ("restricted", "no", "yes", "private"),
        ("published", "2020-01-01", "no", "private"),
        ("status", "live", "Hidden", "private"),
        ("safe", "t", "f", "unsafe"),
        ("is_safe", "1.0", "0.0", "unsafe"),
        ("NSFW", "UNLIKELY", "UNSURE", "unsafe"),
        ("safety_level", "0", "2", "unsafe"),
        ("rejected", "0", "1", "rejected"),
        ("rating", "0", "-1", "rejected"),
    ],
)
def test_visibility_flag_rejects_photo_unless_admitted(tmp_path, header, allowed_value, rejected_value, reason):
    path = write_file(tmp_path / "a.csv", f"id,{header}\n1,{allowed_value}\n2,{rejected_value}\n")
    assert read_statuses(path) == [("1", "kept"), ("2", reason)]
    assert list(read_kept_rows(path, admit=[reason])) == ["1", "2"]


def test_flag_override_adds_to_default_headers(flags_table):
    expected = [("", "malformed"), *((photo_id, "private") for photo_id in "123")]
    assert read_statuses(flags_table, columns={"public": "ok"}) == expected


def test_admit_applies_only_to_listed_reason(flags_table):
    assert list(read_kept_rows(flags_table, admit=["private"])) == ["1", "3"]


def test_empty_override_disables_flag(flags_table):
    assert list(read_kept_rows(flags_table, columns={"public": "", "safe": ""})) == ["1", "2", "3", "4"]


@pytest.mark.parametrize(
    ("header", "allowed_value", "expected_status"),
    [
        ("is_public", "1", "private"),
        ("visibility", "public", "private"),
        ("safe", "1", "unsafe"),
        ("is_private", "0", "kept"),
        ("nsfw", "0", "kept"),
        ("status", "live", "kept"),
    ],
)
@pytest.mark.parametrize(
    "template", ["id,{0}\n1,{1}\n2,\n", "id,{0}\n1,{1}\n2,NULL\n", '{{"id": 1, "{0}": "{1}"}}\n{{"id": 2}}\n']
)
def test_blank_withholds_only_in_permission_column(tmp_path, template, header, allowed_value, expected_status):
    path = write_file(tmp_path / "photos", template.format(header, allowed_value))
    assert read_statuses(path) == [("1", "kept"), ("2", expected_status)]
    assert list(read_kept_rows(path, admit_blank_flags=True)) == ["1", "2"]


def test_permission_that_first_appears_after_the_sample_raises_usage_error(tmp_path):
    lines = [f'{{"id": {index}}}\n' for index in range(SAMPLE_ROW_COUNT)]
    path = write_file(tmp_path / "a.jsonl", "".join(lines) + '{"id": "x", "is_public": true}\n')
    assert "a.jsonl:2001 has the visibility flag is_public" in get_usage_error(path, accept_losses=True)


@pytest.mark.parametrize(
    ("headers", "overrides", "expected"),
    [
        (["url", "image_url"], {}, {"url": "image_url", "source_url": "url"}),
        (["url", "image_url", "page_url"], {}, {"url": "image_url", "source_url": "page_url"}),
        (["url", "image_url"], {"url": "url"}, {"url": "url"}),
        (["url"], {}, {"url": "url"}),
    ],
)
def test_url_is_the_page_next_to_an_image_url(headers, overrides, expected):
    assert dict(ColumnMapping(overrides).match_headers(headers)) == expected
