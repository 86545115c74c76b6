"""Random access to a Parquet column, with PyArrow's writer as the oracle."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from hypothesis import given
from hypothesis import strategies as st

from photogist.storage import column_chunks
from photogist.storage.column_chunks import list_column_chunks
from tools.harness.lake_factory import WRITER_PROPERTIES

PAGE_OPTIONS = {"use_dictionary": False, "write_page_index": True, "data_page_size": 100, "write_batch_size": 2}


@pytest.fixture(autouse=True, scope="module")
def enable_page_reads():
    """Read pages even where the chunk is so small that reading all of it is faster."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(column_chunks, "PAGE_COST_BYTES", 0)
        yield


def read_each_value(path):
    chunks = list_column_chunks(str(path), pq.read_metadata(path), "jpeg")
    return [chunk.read_values([row])[0].as_py() for chunk in chunks for row in range(chunk.row_count)]


@given(
    values=st.lists(st.binary(max_size=80), min_size=1, max_size=40),
    null_index=st.integers(0, 100),
    is_nullable=st.booleans(),
    options=st.fixed_dictionaries(
        {},
        optional={
            "compression": st.sampled_from(["snappy", "zstd", "gzip", "none"]),
            "data_page_version": st.sampled_from(["1.0", "2.0"]),
            "row_group_size": st.integers(1, 40),
            **dict.fromkeys(("use_dictionary", "write_page_index", "write_page_checksum"), st.booleans()),
        },
    ),
)
def test_read_values_equals_written_values_in_any_layout(tmp_path_factory, values, null_index, is_nullable, options):
    path = tmp_path_factory.getbasetemp() / "layout.parquet"
    values = [None if is_nullable and index == null_index else value for index, value in enumerate(values)]
    schema = pa.schema([("nested", pa.struct({"a": pa.int8(), "b": pa.float64()})), ("jpeg", pa.binary(), is_nullable)])
    pq.write_table(pa.table([[{"a": 1, "b": 2}] * len(values), values], schema=schema), path, **PAGE_OPTIONS | options)
    assert read_each_value(path) == values


def test_read_values_reads_no_row_group_in_layout_of_build(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    values = [rng.bytes(size) for size in rng.integers(1, 40_000, 300)]
    write_deltalake(tmp_path, pa.table({"jpeg": values}), writer_properties=WRITER_PROPERTIES)
    monkeypatch.delattr(pq.ParquetFile, "read_row_group")
    assert read_each_value(*tmp_path.glob("*.parquet")) == values
