"""The rows that photo edits concern. The number of edits bounds what the driver collects."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Set

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from photogist.features.feature_set import INPUT_COLUMNS, FeatureSet
from photogist.features.precomputed import get_required_dimension
from photogist.selection.duplicate_search import find_copies
from photogist.spark.arrow import Batches, create_dataframe, to_spark_schema
from photogist.stages.features import join_features
from photogist.tables import FEATURES
from photogist.tables.network import TOPICS
from photogist.topic_constants import CORPUS_TOPIC, MANUAL_ORIGIN, REST_TOPIC
from photogist.topics.manual_memberships import Membership
from photogist.topics.network import create_special_row

COPY_SCHEMA = pa.schema({"original_id": pa.string(), "photo_id": pa.string()})


def filter_by_values(rows: DataFrame, column_name: str, values: Collection[str]) -> DataFrame:
    """Return the `rows` whose column has one of `values`. Unlike `isin`, it makes no JVM call per value."""
    lookup = create_dataframe(rows.sparkSession, pa.table({column_name: pa.array(values, pa.string())}))
    return rows.join(F.broadcast(lookup), on=column_name, how="semi").select(rows.columns)


def collect_photo_paths(photos: DataFrame, values: Collection[str]) -> list[tuple[str, str | None]]:
    """Return the id and path of each of `photos` that has one of `values` as either, sorted by id."""
    rows = photos.select("photo_id", "path")
    matches = filter_by_values(rows, "photo_id", values).union(filter_by_values(rows, "path", values))
    return sorted({(row.photo_id, row.path) for row in matches.collect()})


def collect_copies(
    images: DataFrame, features: DataFrame, space: str, original_ids: Collection[str]
) -> dict[str, list[str]]:
    """Return the near-duplicates among all `images` of each of `original_ids`, which are ids of `images`.

    This is one pass over `features`. Every task receives the features of the originals, about 1 kB each.
    """
    images = images.select(*FEATURES.key, *(["embedding"] if get_required_dimension(space) else []))
    unused_columns = {"owner": "string", "tags": "array<string>", "signal": "double"}
    images = images.withColumns({name: F.lit(None).cast(data_type) for name, data_type in unused_columns.items()})
    original_rows = join_features(F.broadcast(filter_by_values(images, "photo_id", original_ids)), features)
    original_table = original_rows.select(*INPUT_COLUMNS).toArrow()
    if not len(original_table):
        return {}

    def compare_batches(batches: Batches) -> Iterator[pa.RecordBatch]:
        originals = FeatureSet.from_arrow(space, original_table, seed=0)
        for batch in batches:
            photos = FeatureSet.from_arrow(space, pa.table(batch), seed=0)
            original_rows, copy_rows = find_copies(originals, photos)
            yield pa.record_batch([originals.photo_ids[original_rows], photos.photo_ids[copy_rows]], schema=COPY_SCHEMA)

    pairs = (
        join_features(images, features).select(*INPUT_COLUMNS).mapInArrow(compare_batches, to_spark_schema(COPY_SCHEMA))
    )
    copies = defaultdict[str, list[str]](list)
    for original_id, photo_id in pairs.where(F.col("original_id") != F.col("photo_id")).collect():
        copies[original_id].append(photo_id)
    return copies


def collect_memberships(memberships: DataFrame, photo_ids: Collection[str]) -> set[Membership]:
    """Return all `memberships` of `photo_ids`, and of the photos that an earlier build added to a topic."""
    is_selected = F.col("origin") == MANUAL_ORIGIN
    selected_rows = filter_by_values(memberships.where(F.col("topic_id") == CORPUS_TOPIC), "photo_id", photo_ids)
    selected_ids = selected_rows.union(memberships.where(is_selected)).select("photo_id")
    rows = memberships.join(F.broadcast(selected_ids), on="photo_id", how="semi").select(*Membership._fields)
    return set(map(Membership._make, rows.collect()))


def replace_memberships(memberships: DataFrame, new_rows: DataFrame) -> DataFrame:
    """Return `memberships` with `new_rows` in place of all rows of the photos that they name."""
    return memberships.join(F.broadcast(new_rows.select("photo_id")), on="photo_id", how="anti").unionByName(new_rows)


def update_photo_counts(
    topics: pa.Table, old_rows: Set[Membership], new_rows: Set[Membership], labels: Mapping[str, str]
) -> pa.Table:
    """Return `topics` with the sizes that replacing `old_rows` by `new_rows` gives. An empty `_rest` has no row."""
    changes = Counter(row.topic_id for row in new_rows)
    changes.subtract(row.topic_id for row in old_rows)
    rows = {REST_TOPIC: create_special_row(REST_TOPIC, labels) | {"photo_count": 0}}
    rows |= {row["topic_id"]: row for row in topics.to_pylist()}
    for topic_id, change in changes.items():
        rows[topic_id]["photo_count"] += change
    if not rows[REST_TOPIC]["photo_count"]:
        del rows[REST_TOPIC]
    return pa.Table.from_pylist(list(rows.values()), TOPICS.schema)
