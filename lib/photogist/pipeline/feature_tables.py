"""Incremental updates of `features` and `thumbnails`, which grow by appending."""

import uuid
from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from photogist.features.extractor import ExtractorVersion
from photogist.pipeline.lifecycle import Workspace
from photogist.settings import Settings
from photogist.spark.arrow import create_empty_dataframe
from photogist.spark.reader import read_latest_table
from photogist.stages.erasure import Blocklist, create_content_check
from photogist.stages.features import EXTRACTION_SCHEMA, PAYLOAD_COLUMNS, extract_features, join_existing_digests
from photogist.storage.delta import find_delta_table
from photogist.tables.schema import Table


def read_feature_table(workspace: Workspace, table: Table) -> DataFrame:
    """Return the latest version of `table`, or an empty DataFrame if it does not exist yet."""
    rows = read_latest_table(workspace.spark, workspace.directory.uri, table)
    return create_empty_dataframe(workspace.spark, table.schema) if rows is None else rows


def update_feature_tables(
    workspace: Workspace,
    tables: Sequence[Table],
    photos: DataFrame,
    previous_photos: DataFrame,
    version: ExtractorVersion,
    blocklist: Blocklist,
    settings: Settings,
) -> DataFrame:
    """Append to `tables` the rows that the images of `photos` lack.

    Return one row per image: `photo_id`, `is_decoded`, and either `digest` or `failure` and `failure_detail`.
    """
    for batch_id in workspace.pending.list_batch_ids():  # Left by a killed build.
        _commit_batch(workspace, batch_id)
    workspace.pending.clear()

    stored_tables = {table: read_feature_table(workspace, table) for table in tables}
    images = photos.where(F.col("path").isNotNull()).select("photo_id", "path", "fingerprint")
    previous_images = previous_photos.where(F.col("digest").isNotNull())
    images = workspace.staging.write("image_digests", join_existing_digests(images, stored_tables, previous_images))
    new_images = images.where(F.col("digest").isNull())
    extracted_rows = no_rows = create_empty_dataframe(workspace.spark, EXTRACTION_SCHEMA)
    if image_count := new_images.count():
        batch_id = uuid.uuid4().hex
        check_content = create_content_check(blocklist)
        new_rows = extract_features(new_images, image_count, workspace.parallelism, settings, version, check_content)
        workspace.pending.write(batch_id, new_rows)
        extracted_rows = _commit_batch(workspace, batch_id)
    for table in PAYLOAD_COLUMNS:
        if not find_delta_table(workspace.directory.get_uri(table.name)):
            workspace.writer.append_rows(table, no_rows)

    outcomes = extracted_rows.select(
        "photo_id",
        "digest",
        F.col("reason").alias("failure"),
        F.col("detail").alias("failure_detail"),
        F.col("width").isNotNull().alias("is_decoded"),
    )
    unchanged_images = images.where(F.col("digest").isNotNull()).select("photo_id", "digest")
    outcomes = workspace.staging.write("outcomes", outcomes.unionByName(unchanged_images, allowMissingColumns=True))
    workspace.pending.clear()
    return outcomes


def _commit_batch(workspace: Workspace, batch_id: str) -> DataFrame:
    """Append the pending batch to each table that has not yet committed it, and return its rows."""
    extracted_rows = workspace.pending.read(batch_id, EXTRACTION_SCHEMA)
    for table, payload_column in PAYLOAD_COLUMNS.items():
        if not (table_rows := extracted_rows.where(F.col(payload_column).isNotNull())).isEmpty():
            workspace.writer.append_rows(table, table_rows, batch_id)
    return extracted_rows
