import json

import pytest

from photogist.sources.formats.jsonl import parse_json_record
from tests.sources.corpora import get_usage_error, read_column, read_statuses, write_file


def test_jsonl_reader_handles_each_line_independently(tmp_path):
    content = '{"id": 1.0, "faves": NaN}\n\n{"ID": "2", "faves": "1,200", "is_hidden": 1}\n[]\n{"id": 4, "pub'
    expected = [("", "malformed"), ("", "malformed"), ("1", "kept"), ("2", "private")]
    assert read_statuses(write_file(tmp_path / "a.jsonl", content)) == expected


@pytest.mark.parametrize("number", ["NaN", "Infinity", "-Infinity", "1e999"])
def test_json_array_reader_converts_non_finite_count_to_null(tmp_path, number):
    path = write_file(tmp_path / "a.json", f'[{{"id": "\\u00e9", "faves": {number}}}, {{"id": 2, "faves": 3}}]')
    assert read_column(path, "faves") == {"é": None, "2": 3}


@pytest.mark.parametrize(
    "data",
    [
        b'{"id": "\\ud800"}',
        b'{"faves": NaN, "id": "\\ud800"}',
        b'{"id": "\xff"}',
        '{"id": 1}'.encode("utf-16"),
        b"[" * 10**6,
    ],
    ids=["lone surrogate", "lone surrogate after NaN", "invalid UTF-8", "UTF-16", "deep nesting"],
)
def test_parse_json_record_rejects_invalid_json(data):
    assert parse_json_record("a.jsonl:1", data).rejection[0] == "malformed"


@pytest.mark.parametrize("indent", [None, 2])
def test_json_reader_reads_the_only_array_of_an_object(tmp_path, indent):
    document = {"count": 2, "photos": [{"id": 1, "private": False}, {"id": 2, "private": True}]}
    path = write_file(tmp_path / "a.json", json.dumps(document, indent=indent))
    assert read_statuses(path) == [("1", "kept"), ("2", "private")]


def test_json_reader_reads_an_object_with_known_keys_as_one_record(tmp_path):
    path = write_file(tmp_path / "a.json", {"id": 1, "comments": [{"id": 7}]})
    assert read_statuses(path) == [("1", "kept")]


@pytest.mark.parametrize(
    "document",
    [{"id": [1, 2], "private": [False, True]}, {"id": {"0": 1, "1": 2}, "private": {"1": True, "0": False}}],
    ids=["lists", "pandas"],
)
def test_json_reader_reads_an_object_of_columns(tmp_path, document):
    assert read_statuses(write_file(tmp_path / "a.json", document)) == [("1", "kept"), ("2", "private")]


def test_json_columns_of_different_lengths_raise_usage_error(tmp_path):
    assert "same rows" in get_usage_error(write_file(tmp_path / "a.json", {"id": [1, 2], "private": [False]}))
