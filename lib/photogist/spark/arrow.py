"""Conversions between Arrow and Spark, and the types that stage functions share."""

from collections.abc import Callable, Iterator, Mapping

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from photogist.tags.normalization import TAG_SEPARATOR

Batches = Iterator[pa.RecordBatch]
# Writes a DataFrame under a name and returns a scan of the result. It replaces `cache`, which loses work with an
# executor and which Spark Connect services may not offer.
Materializer = Callable[[str, DataFrame], DataFrame]


def to_spark_schema(schema: pa.Schema) -> StructType:
    """Convert `schema`. PySpark's converter is undocumented, so this is its only caller."""
    return from_arrow_schema(schema)


def create_dataframe(spark: SparkSession, table: pa.Table) -> DataFrame:
    """Convert `table` through Arrow, which starts no Python worker."""
    return spark.createDataFrame(table, schema=to_spark_schema(table.schema))


def create_empty_dataframe(spark: SparkSession, schema: pa.Schema) -> DataFrame:
    return create_dataframe(spark, schema.empty_table())


def create_lookup(spark: SparkSession, values_by_topic: Mapping[str, int], column_name: str) -> DataFrame:
    """Return `values_by_topic` as the columns `topic_id` and `column_name`, marked for a broadcast join."""
    schema = pa.schema({"topic_id": pa.string(), column_name: pa.int64()})
    table = pa.table([list(values_by_topic), list(values_by_topic.values())], schema=schema)
    return F.broadcast(create_dataframe(spark, table))


def add_missing_columns(rows: DataFrame, schema: pa.Schema) -> DataFrame:
    """Add a null column for each field of `schema` that `rows` lacks."""
    names = set(rows.columns)
    fields = [field for field in to_spark_schema(schema) if field.name not in names]
    null_columns = {field.name: F.lit(None).cast(field.dataType.simpleString()) for field in fields}
    return rows.withColumns(null_columns) if fields else rows


def join_tags() -> Column:
    """Return the column `tags` as one string, joined by `TAG_SEPARATOR`."""
    return F.coalesce(F.array_join("tags", TAG_SEPARATOR), F.lit("")).alias("tags")
