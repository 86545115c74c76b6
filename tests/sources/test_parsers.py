import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from photogist.sources import parsers
from photogist.sources.licenses import normalize_license

CELLS = st.text() | st.text("0123456789.,:/-+ eEkT²٣[]'\"") | st.floats() | st.integers() | st.binary()


@given(CELLS)
def test_parse_count_returns_non_negative_int64_or_none(cell):
    count = parsers.parse_count(cell)
    assert count is None or 0 <= count < 2**63


@given(st.integers(0, 10**15), st.sampled_from([",", ".", " ", "'", ""]))
def test_parse_count_accepts_any_thousands_separator(count, separator):
    assert parsers.parse_count(f"{count:,}".replace(",", separator)) == count


@given(CELLS)
def test_parse_timestamp_is_idempotent(cell):
    timestamp = parsers.parse_timestamp(cell)
    assert parsers.parse_timestamp(timestamp) == timestamp


@given(CELLS)
def test_parse_tags_returns_stripped_non_empty_tags(cell):
    assert all(tag == tag.strip() != "" for tag in parsers.parse_tags(cell))


@given(CELLS)
def test_parse_embedding_returns_symmetric_int8_or_none(cell):
    embedding = parsers.parse_embedding(cell)
    assert embedding is None or np.frombuffer(embedding, np.int8).min() >= -127


def test_parse_embedding_scales_largest_component_to_127():
    assert np.frombuffer(parsers.parse_embedding("[0.5, -2, 0]"), np.int8).tolist() == [32, -127, 0]


@given(CELLS)
def test_normalize_license_is_idempotent(cell):
    name = normalize_license(str(cell))
    assert normalize_license(name) == name
