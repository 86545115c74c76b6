import json

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from photogist.sources import open_source
from photogist.sources.errors import UnsupportedDeltaFeatureError
from tests.sources.corpora import create_settings, read_column, read_statuses, write_file


def test_delta_reader_reads_latest_version(tmp_path):
    write_deltalake(tmp_path, pa.table({"id": ["1", "2"], "city": ["a b/c%", "x"]}), partition_by=["city"])
    DeltaTable(tmp_path).delete("id = '2'")
    assert open_source(str(tmp_path), create_settings()).format == "delta"
    assert read_column(tmp_path, "context", topics="city") == {"1": "a b/c%"}


def append_commit(table_path, *actions):
    version = DeltaTable(table_path).version() + 1
    write_file(table_path / f"_delta_log/{version:020d}.json", "\n".join(map(json.dumps, actions)))


@pytest.mark.parametrize("feature", ["typeWidening", "futureFeature"])
def test_unsupported_feature_raises_error_with_its_name_and_location(tmp_path, feature):
    write_deltalake(tmp_path, pa.table({"id": ["1"]}))
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": [feature], "writerFeatures": [feature]}
    append_commit(tmp_path, {"protocol": protocol})
    with pytest.raises(UnsupportedDeltaFeatureError, match=feature) as exception_info:
        open_source(str(tmp_path), create_settings())
    assert exception_info.value.location == str(tmp_path)


def test_permission_column_added_after_a_file_withholds_its_rows(tmp_path):
    write_deltalake(tmp_path, pa.table({"id": ["1"]}))
    write_deltalake(tmp_path, pa.table({"id": ["2"], "is_public": [True]}), mode="append", schema_mode="merge")
    assert read_statuses(tmp_path) == [("1", "private"), ("2", "kept")]
