"""Each topic's cover photo."""

from collections import defaultdict
from collections.abc import Mapping

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from photogist.selection.covers import CoverCandidate, assign_covers
from photogist.spark.arrow import create_dataframe
from photogist.tables.network import TOPICS
from photogist.topic_constants import COMPUTED_KINDS


def add_covers(topics: DataFrame, candidates: DataFrame, chosen_ids: Mapping[str, str]) -> DataFrame:
    """Return `topics` with `cover_photo_id` filled in. `chosen_ids` has the editors' covers, by topic id.

    The driver holds `MAX_COVER_CANDIDATES` rows per topic.
    """
    cover_rows = candidates.where(F.col("cover_rank").isNotNull())
    cover_table = cover_rows.select("topic_id", "photo_id", "cover_signature", "cover_rank").toArrow()
    candidates_by_topic = defaultdict[str, list[CoverCandidate]](list)
    for topic_id, photo_id, signature, _ in zip(*cover_table.sort_by("cover_rank").to_pydict().values(), strict=True):
        candidates_by_topic[topic_id].append(CoverCandidate(photo_id, signature))

    # After the editors, the most interesting topic chooses first. The corpus can take any photo, so it chooses last.
    rows = topics.toArrow().to_pylist()
    rows.sort(key=lambda row: (row["kind"] in COMPUTED_KINDS, -row["interestingness"], row["topic_id"]))
    rows.sort(key=lambda row: row["topic_id"] not in chosen_ids)
    cover_ids = assign_covers({row["topic_id"]: candidates_by_topic[row["topic_id"]] for row in rows})
    cover_ids.update(chosen_ids)  # Editors may give two topics the same cover.
    rows = [row | {"cover_photo_id": cover_ids.get(row["topic_id"])} for row in rows]
    return create_dataframe(topics.sparkSession, pa.Table.from_pylist(rows, TOPICS.schema))
