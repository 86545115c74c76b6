"""The topics stage without Spark: the oracle for `photogist.stages.topics` in tests, and the benchmarks' counter."""

import heapq
import zlib
from collections import defaultdict

import pyarrow as pa
import pyarrow.compute as pc

from photogist.array_types import IntArray
from photogist.settings import Settings
from photogist.settings.topics import TopicSettings
from photogist.tables.network import MEMBERSHIPS
from photogist.tags.normalization import TAG_SEPARATOR
from photogist.topics.assignment import TopicAssigner, compute_memberships
from photogist.topics.editing import edit_network
from photogist.topics.network import build_network_tables, build_tag_network
from photogist.topics.tag_counts import (
    MAX_TAG_SETS_PER_CONTRIBUTOR,
    MAX_TAGS_PER_SET,
    count_pair_votes,
    count_spelling_votes,
    should_count_by_owner,
)


class InMemoryTagCounter:
    """A `TagCounter` for an Arrow table of `owner` and `tags`, joined by `TAG_SEPARATOR`."""

    def __init__(self, photos: pa.Table, settings: TopicSettings) -> None:
        tagged_photos = photos.filter(pc.not_equal(photos["tags"], ""))
        is_by_owner = should_count_by_owner(pc.count_distinct(tagged_photos["owner"]).as_py(), settings)
        sets_by_contributor: dict[str | int, set[bytes]] = defaultdict(set)
        rows = zip(tagged_photos["owner"].to_pylist(), tagged_photos["tags"].to_pylist(), strict=True)
        for row_index, (owner, tags) in enumerate(rows):
            contributor = owner if is_by_owner and owner is not None else row_index
            sets_by_contributor[contributor].add(
                TAG_SEPARATOR.join(tags.split(TAG_SEPARATOR)[:MAX_TAGS_PER_SET]).encode()
            )
        sampled_sets = [
            heapq.nsmallest(MAX_TAG_SETS_PER_CONTRIBUTOR, tag_sets, key=lambda tags: (zlib.crc32(tags), tags))
            for tag_sets in sets_by_contributor.values()
        ]
        self._tag_sets = pa.array(sampled_sets, pa.list_(pa.string()))
        self.contributor_count, self.tagged_photo_count = len(sampled_sets), len(tagged_photos)

    def count_spellings(self, limit: int) -> dict[str, int]:
        spellings = count_spelling_votes(self._tag_sets).sort_by([("votes", "descending"), ("spelling", "ascending")])
        return dict(zip(*spellings[:limit].to_pydict().values(), strict=True))

    def count_pairs(self, assigner: TopicAssigner) -> IntArray:
        return count_pair_votes([self._tag_sets], assigner)


def build_network_in_memory(photos: pa.Table, settings: Settings) -> dict[str, pa.Table]:
    """Return each of `NETWORK_TABLES` by name, for `photos` with `photo_id`, `owner` and joined `tags`."""
    network, assigner = build_tag_network(InMemoryTagCounter(photos, settings.topics), settings)
    edited = edit_network(network, settings.topics)
    batches = compute_memberships(iter(photos.to_batches()), assigner, edited.published_ids)
    memberships = pa.Table.from_batches(batches, MEMBERSHIPS.schema)
    photo_counts = {row["values"]: row["counts"] for row in memberships["topic_id"].value_counts().to_pylist()}
    return build_network_tables(edited.network, photo_counts, settings) | {MEMBERSHIPS.name: memberships}
