import csv
import gzip
import io
import json

import pytest

from photogist.sources.formats import parquet
from photogist.sources.row_limits import MAX_TAG_COUNT
from photogist.sources.text_splits import MAX_RECORD_BYTES
from tests.sources.corpora import (
    create_parquet,
    create_tar,
    get_usage_error,
    read_source,
    read_statuses,
    write_file,
    write_files,
)

OVERSIZED_TAGS = {
    "many tags": ",".join(f"tag{index}" for index in range(50_000)),
    "long tag": "x" * 300_000,
    "long cell": "x" * 1_100_000,
    "many lines": "\n".join(f"tag{index},tag" for index in range(20_000)),
}


def encode_csv(records):
    buffer = io.StringIO()
    csv.writer(buffer).writerows([list(records[0]), *(record.values() for record in records)])
    return buffer.getvalue()


TABLE_ENCODERS = {
    "a.csv": encode_csv,
    "a.jsonl": lambda records: "\n".join(map(json.dumps, records)),
    "a.json": json.dumps,
    "a.parquet": lambda records: create_parquet({key: [record[key] for record in records] for key in records[0]}),
    "a.tar": lambda records: create_tar({f"{record['id']}.json": record for record in records}),
}


@pytest.mark.parametrize("variant", OVERSIZED_TAGS)
@pytest.mark.parametrize("name", TABLE_ENCODERS)
def test_oversized_row_is_one_rejected_row(tmp_path, name, variant):
    records = [{"id": "1", "tags": "a,b"}, {"id": "2", "tags": OVERSIZED_TAGS[variant]}, {"id": "3", "tags": "c"}]
    path = write_file(tmp_path / name, TABLE_ENCODERS[name](records))
    assert read_statuses(path, split_bytes=100_000) == [("1", "kept"), ("2", "too_large"), ("3", "kept")]


def test_long_cell_of_unmapped_column_is_ignored(tmp_path):
    path = write_file(tmp_path / "a.csv", encode_csv([{"id": "1", "notes": "a,\n" * 100_000, "tags": "b"}]))
    assert [row["tags"] for row in read_source(path)] == [["b"]]


def test_oversized_joined_row_keeps_its_flag(tmp_path):
    write_files(tmp_path, {"a.csv": "id\n1\n", "b.csv": f"id,private,owner\n1,yes,{'x' * 300_000}\n"})
    assert read_statuses(tmp_path / "a.csv", join=str(tmp_path / "b.csv")) == [("", "too_large"), ("1", "private")]


def test_merged_row_is_limited(tmp_path):
    path = write_file(tmp_path / "a.csv", "id,tag\n" + "".join(f"1,t{index}\n" for index in range(MAX_TAG_COUNT + 1)))
    assert {status for _, status in read_statuses(path)} == {"too_large", "duplicate"}


@pytest.mark.parametrize(
    ("name", "prefix", "repeated_text"),
    [
        ("a.csv", "id,tags\n1,a\n2,", "x"),
        ("a.csv", 'id,tags\n1,a\n2,"', "x" * 999 + "\n"),
        ("a.csv.gz", "id,tags\n1,a\n2,", "x"),
        ("a.jsonl", '{"id": 1}\n\n{"id": 2, "tags": "', "x"),
    ],
    ids=["line", "quoted lines", "compressed", "JSON Lines"],
)
def test_row_above_record_limit_raises_usage_error_with_its_line(tmp_path, name, prefix, repeated_text):
    content = (prefix + repeated_text * (MAX_RECORD_BYTES // len(repeated_text) + 1)).encode()
    path = write_file(tmp_path / name, gzip.compress(content, 1) if name.endswith(".gz") else content)
    assert f"{name}:3: the row that starts on this line exceeds" in get_usage_error(path)


def test_carriage_returns_do_not_count_as_one_long_line(tmp_path):
    rows = "".join(f"{index},{'x' * 100_000}\r" for index in range(MAX_RECORD_BYTES // 100_000 + 1))
    path = write_file(tmp_path / "a.csv", f"id,notes\r{rows}")
    assert {status for _, status in read_statuses(path, split_bytes=10)} == {"kept"}


def test_oversized_row_group_raises_usage_error_before_it_is_decoded(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "MAX_EXCESS_BYTES", 1000)
    path = write_file(tmp_path / "a.parquet", create_parquet({"id": ["1", "2"], "tags": [["a"], ["b"] * 100_000]}))
    assert "a.parquet: rows 1 to 2 have" in get_usage_error(path)
