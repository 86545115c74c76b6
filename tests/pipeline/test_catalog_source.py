import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from photogist.errors import UsageError
from photogist.pipeline.catalog_source import CatalogTable


def test_read_rows_includes_files_that_another_writer_added(spark, tmp_path):
    pq.write_table(pa.table({"id": [1]}), tmp_path / "1.parquet")
    spark.catalog.createTable("source_photos", str(tmp_path), "parquet")
    table = CatalogTable.parse("table:default.`source_photos`")
    try:
        assert len(table.read_rows(spark).collect()) == 1
        pq.write_table(pa.table({"id": [2]}), tmp_path / "2.parquet")
        assert len(table.read_rows(spark).collect()) == 2
    finally:
        spark.sql("DROP TABLE source_photos")


@pytest.mark.parametrize("name", ["absent", "absent.photos", "", "a b"])
def test_unresolved_name_is_a_usage_error(spark, name):
    with pytest.raises(UsageError, match=f"(?s)Cannot open the source table:{name}: .*catalogImplementation=hive"):
        CatalogTable(name).read_rows(spark)
