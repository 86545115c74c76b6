"""What the explorer keeps in memory for one build. It is as built, so it outlives edits and withdrawals."""

from collections import defaultdict

import msgspec
import pyarrow as pa

from photogist.explorer.image_store import ImageStore
from photogist.explorer.lazy import Lazy
from photogist.explorer.public_ids import PublicIdMapper
from photogist.explorer.schemas import ClusterDetails, NeighborLink, TopicTagPair
from photogist.lake.reader import Lake
from photogist.settings import Settings
from photogist.tags.stop_tags import BANNED_REASON
from photogist.topic_constants import CORPUS_TOPIC


class BuildCache:
    """Each attribute of type `Lazy` holds one small table. With `is_exported`, every photo id is hashed."""

    def __init__(self, lake: Lake, is_exported: bool = False) -> None:
        self.lake = lake
        self.settings = msgspec.json.decode(lake.build.settings, type=Settings)
        self.id_mapper = PublicIdMapper(lake, hash_all_ids=is_exported)
        self.images = ImageStore(lake, is_interactive=not is_exported)
        self.links = Lazy(_read_links, lake)
        self.clusters = Lazy(_read_clusters, lake)
        self.tags = Lazy(_read_tags, lake)
        self.banned_tags = Lazy(_read_banned_tags, lake)
        self.corpus_duplicate_ids = Lazy(_read_corpus_duplicate_ids, lake)

    def load_all(self) -> None:
        for table in (self.links, self.clusters, self.tags, self.banned_tags, self.corpus_duplicate_ids):
            table.get_value()
        self.images.load_indexes()
        pa.default_memory_pool().release_unused()


def _read_links(lake: Lake) -> dict[str, list[NeighborLink]]:
    """Return each topic's links, strongest first."""
    table = lake.table("topic_links", ["topic_id", "linked_topic_id", "association"])
    table = table.sort_by([("association", "descending"), ("linked_topic_id", "ascending")])
    links_by_topic = defaultdict(list)
    for topic_id, *values in zip(*table.to_pydict().values(), strict=True):
        links_by_topic[topic_id].append(NeighborLink(*values))
    return dict(links_by_topic)


def _read_clusters(lake: Lake) -> dict[str, list[ClusterDetails]]:
    table = lake.table("clusters", ["topic_id", "cluster_id", "photo_count", "coverage"]).sort_by("cluster_id")
    clusters_by_topic = defaultdict(list)
    for topic_id, *values in zip(*table.to_pydict().values(), strict=True):
        clusters_by_topic[topic_id].append(ClusterDetails(*values))
    return dict(clusters_by_topic)


def _read_tags(lake: Lake) -> list[TopicTagPair]:
    """Return the rows of `topic_tags` by descending weight."""
    rows = lake.rows("topic_tags", ["tag", "topic_id", "weight"])
    rows.sort(key=lambda row: (-row["weight"], row["tag"], row["topic_id"]))
    return [TopicTagPair(row["tag"], row["topic_id"]) for row in rows]


def _read_banned_tags(lake: Lake) -> list[str]:
    """Return the tags that the build dropped as banned, which include those of its hidden topics."""
    return [row["tag"] for row in lake.rows("dropped_tags", ["tag"], reason=BANNED_REASON)]


def _read_corpus_duplicate_ids(lake: Lake) -> set[str]:
    """Return the near-duplicates that are candidates of the whole corpus. The others were screened out."""
    if not (duplicate_ids := lake.get_duplicate_groups().keys()):
        return set()
    return duplicate_ids & lake.table("candidates", ["photo_id"], topic_id=CORPUS_TOPIC)["photo_id"].to_pylist()
