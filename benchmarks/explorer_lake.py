"""The synthetic lake of the explorer's benchmark, with the columns, row order and file sizes of a default build."""

import hashlib
import shutil
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import convert_to_deltalake

from photogist.array_types import IntArray
from photogist.spark.conf import RUN_CONF
from photogist.spark.writer import MAX_ROWS_PER_FILE, SMALL_PAGE_CONF
from photogist.tables import FEATURES, THUMBNAILS
from photogist.tables.schema import Table
from tools.harness.lake_factory import (
    DEFAULT_SPACE,
    Columns,
    generate_features,
    generate_network,
    generate_summary,
    generate_vectors,
    publish_tables,
)

TOPIC_COUNT = 4000
MAX_TOPIC_SIZE = 100_000
PICKS_PER_TOPIC = 200
TAGS_PER_PHOTO = 10
TAG_COUNT = 20_000
DUPLICATE_COUNT = 2000


def write_lake(lake_path: Path, photo_count: int, jpegs: list[bytes]) -> None:
    """Write a lake with Zipf-distributed topic sizes and thumbnails sampled from `jpegs`.

    Thumbnails are sorted by photo id, as they are after a build from individual image files.
    """
    rng = np.random.default_rng(0)
    photo_ids = np.array([f"{index:010}" for index in range(photo_count)], object)
    digests = np.array([hashlib.sha256(photo_id.encode()).hexdigest()[:24] for photo_id in photo_ids], object)
    vectors = generate_vectors(photo_count)
    topic_sizes = {
        f"topic{rank:04}": min(MAX_TOPIC_SIZE, max(PICKS_PER_TOPIC, photo_count // (rank + 1)))
        for rank in range(TOPIC_COUNT)
    }
    tables: dict[str, list[Columns]] = defaultdict(list, generate_network(topic_sizes))
    for topic_id, topic_size in topic_sizes.items():
        rows = rng.choice(photo_count, topic_size, replace=False)
        summary = generate_summary(topic_id, photo_ids[rows].tolist(), vectors[rows], PICKS_PER_TOPIC, {})
        order = rows.argsort()
        summary["candidates"] = {name: np.asarray(values)[order] for name, values in summary["candidates"].items()}
        for table_name, columns in summary.items():
            tables[table_name].append(columns)
    tables["topics"][0]["cover_photo_id"] = [picks["photo_id"][0] for picks in tables["representatives"]]
    copy_ids, original_ids = photo_ids[rng.choice(photo_count, (2, DUPLICATE_COUNT), replace=False)]
    tables["duplicates"] = [{"photo_id": copy_ids, "duplicate_of": original_ids, "similarity": [1.0] * len(copy_ids)}]
    tag_names = np.array([f"tag{index}" for index in range(TAG_COUNT)], object)
    tags = tag_names[rng.zipf(1.2, (photo_count, TAGS_PER_PHOTO)) % TAG_COUNT].tolist()
    tables["photos"] = [{"photo_id": photo_ids, "digest": digests, "owner": photo_ids, "tags": tags}]
    pick_count = TOPIC_COUNT * PICKS_PER_TOPIC
    counts = {"kept": photo_count, "pictures": photo_count, "topics": TOPIC_COUNT, "picks": pick_count}
    publish_tables(lake_path, tables, counts, space=DEFAULT_SPACE)

    def generate_feature_columns(rows: IntArray) -> Columns:
        return generate_features(photo_ids[rows].tolist(), vectors[rows], DEFAULT_SPACE)

    def generate_thumbnail_columns(rows: IntArray) -> Columns:
        return {"jpeg": [jpegs[index] for index in rng.integers(len(jpegs), size=len(rows))]}

    keys = {"photo_id": photo_ids, "digest": digests}
    _replace_table(lake_path, FEATURES, keys, generate_feature_columns)
    _replace_table(lake_path, THUMBNAILS, keys, generate_thumbnail_columns)


def _replace_table(
    lake_path: Path, table: Table, keys: Columns, generate_columns: Callable[[IntArray], Columns]
) -> None:
    """Recreate version 0 of `table` with a build's file, row group and page sizes, which deltalake cannot set."""
    directory, row_count, rows_per_file = lake_path / table.name, len(keys["photo_id"]), MAX_ROWS_PER_FILE[table]
    shutil.rmtree(directory)
    directory.mkdir()
    for start in range(0, row_count, rows_per_file):
        rows = np.arange(start, min(start + rows_per_file, row_count))
        columns = generate_columns(rows) | {name: values[rows] for name, values in keys.items()}
        file_rows = pa.table({name: columns.get(name, [None] * len(rows)) for name in table.column_names}, table.schema)
        pq.write_table(
            file_rows,
            directory / f"part-{start:010}.parquet",
            row_group_size=int(RUN_CONF["parquet.block.size"]) * len(rows) // file_rows.nbytes,
            data_page_size=int(SMALL_PAGE_CONF["parquet.page.size"]),
            data_page_version="1.0",
            write_batch_size=2,
            use_dictionary=False,
            write_statistics=list(keys),
            write_page_index=True,
        )
    convert_to_deltalake(directory)
