"""Removing stale rows from `features` and `thumbnails`. Until then, readers skip them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from photogist.lake.integrity import count_stored_rows
from photogist.pipeline.feature_tables import read_feature_table
from photogist.pipeline.lifecycle import Workspace
from photogist.pipeline.results import StaleRowCounts
from photogist.tables import FEATURES
from photogist.tables.schema import Table

# A table is rewritten in key order only once this fraction of it is stale or unsorted, so the cost of compactions is
# proportional to the change.
MIN_COMPACTION_FRACTION = 0.1
MAX_BUILDS_WITHOUT_CLEANUP = 14


@dataclass(frozen=True)
class StaleRowPolicy:
    urgent_ids: DataFrame | None  # The stale rows of these photos are deleted at once. None selects all stale rows.
    allows_compaction: bool
    previous_counts: StaleRowCounts


def apply_stale_row_policy(
    workspace: Workspace, referenced_photos: Mapping[Table, DataFrame], policy: StaleRowPolicy, new_row_count: int
) -> StaleRowCounts:
    """Remove rows that are not in `referenced_photos`: the urgent ones, or all after `MAX_BUILDS_WITHOUT_CLEANUP`."""
    build_count = policy.previous_counts.builds_since_cleanup + 1
    unsorted_count = policy.previous_counts.unsorted_row_count + new_row_count
    if policy.allows_compaction and build_count >= MAX_BUILDS_WITHOUT_CLEANUP:
        is_unsorted = unsorted_count >= MIN_COMPACTION_FRACTION * count_stored_rows(workspace.directory, FEATURES)
        for table, photos in referenced_photos.items():
            if is_unsorted:
                _compact_table(workspace, table, photos)
            else:
                _remove_stale_rows(workspace, table, photos, replace(policy, urgent_ids=None))
        return StaleRowCounts(0, 0, 0 if is_unsorted else unsorted_count)
    stale_count = max(_remove_stale_rows(workspace, *item, policy) for item in referenced_photos.items())
    return StaleRowCounts(stale_count, build_count if stale_count or new_row_count else build_count - 1, unsorted_count)


def _compact_table(workspace: Workspace, table: Table, photos: DataFrame) -> None:
    """Rewrite `table` in key order, with only the rows of `photos`."""
    workspace.writer.compact_table(
        table, read_feature_table(workspace, table).join(photos, on=list(table.key), how="semi")
    )


def _remove_stale_rows(workspace: Workspace, table: Table, photos: DataFrame, policy: StaleRowPolicy) -> int:
    """Remove rows of `table` that `photos` does not reference, and return the number that remain.

    Compact the table if the stale fraction reaches `MIN_COMPACTION_FRACTION`. Otherwise delete only the urgent rows,
    which rewrites only the files that hold them.
    """
    urgent_ids = policy.urgent_ids
    stale_keys = read_feature_table(workspace, table).select(*table.key).join(photos, on=list(table.key), how="anti")
    if urgent_ids is None:
        stale_keys = stale_keys.withColumn("is_urgent", F.lit(True))
    else:
        urgent_flags = urgent_ids.distinct().withColumn("is_urgent", F.lit(True))
        stale_keys = stale_keys.join(urgent_flags, on="photo_id", how="left")
    stale_count, urgent_count = stale_keys.agg(F.count("*"), F.count("is_urgent")).collect()[0]
    can_compact = policy.allows_compaction and stale_count > urgent_count
    if can_compact and stale_count >= MIN_COMPACTION_FRACTION * count_stored_rows(workspace.directory, table):
        _compact_table(workspace, table, photos)
        return 0
    if urgent_count:
        workspace.writer.delete_rows(table, workspace.staging.write("stale_keys", stale_keys.where("is_urgent")))
    return stale_count - urgent_count
