import json

import pytest

from photogist.errors import UsageError
from photogist.sources import open_source
from photogist.sources.source import read_photo_rows
from photogist.sources.urls import iter_url_lines
from photogist.storage import external_sort
from tests.sources.corpora import create_settings, write_file


@pytest.fixture
def table_path(tmp_path, monkeypatch):
    """A table with duplicate ids, which takes many sorted runs."""
    monkeypatch.setattr(external_sort, "MAX_RUN_BYTES", 5000)
    rows = (f"{index * 7 % 150},http://a.invalid/{index},{index % 5},{int(index % 41 == 0)}\n" for index in range(200))
    return write_file(tmp_path / "a.csv", "id,url,faves,private\n" + "".join(rows))


def test_url_lines_equal_rows_deduplicated_in_memory(table_path):
    source = open_source(str(table_path), create_settings())
    expected = [{"id": row.photo_id, "url": row.image_url} for row in read_photo_rows(source) if not row.reason]
    assert len(expected) == 145
    assert list(map(json.loads, iter_url_lines(source))) == expected


def test_unmatched_flag_raises_before_the_first_line(table_path, tmp_path):
    join = write_file(tmp_path / "b.csv", "id,private\nzzz,1\n")
    with pytest.raises(UsageError, match="no photo has the id"):
        next(iter_url_lines(open_source(str(table_path), create_settings(join=str(join)))))
