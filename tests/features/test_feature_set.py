import numpy as np
import pyarrow as pa
import pytest

from photogist.features.encoding import RECORD_DTYPE
from photogist.features.feature_set import OPTIONAL_COLUMNS, FeatureSet, compute_sample_hash

ROWS = [
    {"photo_id": "a", "owner": "x", "tags": ["p", "q"], "signal": 3, "date_taken": "1970-01-02T00:00:05"},
    {"photo_id": "b", "owner": "x", "tags": None, "signal": None, "date_taken": None},
    {"photo_id": "c", "owner": None, "tags": [], "signal": 0, "date_taken": "1969-12-31T00:00:00"},
    {"photo_id": "d", "owner": "", "tags": ["r"], "signal": 1, "date_taken": None},
    {"photo_id": "e", "owner": None, "tags": ["s"], "signal": 1, "date_taken": None},
]


@pytest.fixture
def table():
    return pa.Table.from_pylist(
        [
            row
            | {"width": 70_000, "height": 70_000 + index, "byte_count": index, "location_key": -index or None}
            | {"embedding": bytes([index, 255]), "look": None, "handmade": bytes([index] * RECORD_DTYPE.itemsize)}
            for index, row in enumerate(ROWS)
        ]
    )


def read_in_id_order(table):
    photos = FeatureSet.from_arrow("own-2", table, seed=0)
    return photos[np.argsort(photos.photo_ids)]


def test_from_arrow_sorts_rows_by_sample_hash(table):
    expected = sorted("abcde", key=lambda photo_id: compute_sample_hash(photo_id, 7))
    assert FeatureSet.from_arrow("own-2", table, seed=7).photo_ids.tolist() == expected


def test_from_arrow_decodes_chunked_columns(table):
    photos = read_in_id_order(pa.concat_tables([table[3:], table[:3]]))
    assert photos.embedding.tolist() == [[index, -1] for index in range(5)]
    assert photos.appearance.shape == (5, 0)
    assert photos.handcrafted["layout"][:, 0].tolist() == list(range(5))
    assert photos.pixel_counts[0] == 70_000**2
    assert list(photos.tags) == [["p", "q"], [], [], ["r"], ["s"]]
    np.testing.assert_equal(photos.signal, [3, np.nan, 0, 1, 1])
    np.testing.assert_equal(photos.capture_times, [86_405, np.nan, -86_400, np.nan, np.nan])
    np.testing.assert_equal(photos.location_keys, [np.nan, -1, -2, -3, -4])


def test_from_arrow_gives_each_unknown_owner_a_unique_code(table):
    owners = read_in_id_order(table).owners
    assert owners[0] == owners[1] and len(set(owners)) == 4


def test_from_arrow_reads_absent_optional_columns_as_null(table):
    photos = read_in_id_order(table.drop_columns(list(OPTIONAL_COLUMNS)))
    assert np.isnan(photos.capture_times).all() and np.isnan(photos.location_keys).all()


def test_from_arrow_accepts_empty_table(table):
    assert len(FeatureSet.from_arrow("own-2", table[:0], seed=0)) == 0
