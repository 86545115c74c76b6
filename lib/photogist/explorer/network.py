"""The topic network as the page draws it."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from photogist.explorer.build_cache import BuildCache
from photogist.explorer.schemas import TopicNode
from photogist.lake.reader import Lake

MAX_LINKS_PER_TOPIC = 4
FALLBACK_COVER_RANKS = range(1, 6)  # More than the first, which may have been withdrawn or banned.
TOPIC_COLUMNS = ("topic_id", "label", "kind", "photo_count", "x", "y")  # Served unchanged, under the same name.


def read_topic_nodes(cache: BuildCache) -> list[TopicNode]:
    """Return a node for each topic that is not hidden, most interesting first."""
    topics, links_by_topic = cache.lake.topics(), cache.links.get_value()
    indices = {topic["topic_id"]: index for index, topic in enumerate(topics)}
    pick_ids = _read_first_picks(cache.lake, [topic["topic_id"] for topic in topics if not topic["cover_photo_id"]])
    nodes = []
    for topic in topics:
        cover_id = topic["cover_photo_id"] or pick_ids.get(topic["topic_id"])
        links = links_by_topic.get(topic["topic_id"], ())
        linked_indices = (indices[link.topic_id] for link in links if link.topic_id in indices)
        nodes.append(
            TopicNode(
                **{column: topic[column] for column in TOPIC_COLUMNS},
                interestingness=round(topic["interestingness"], 3),
                cover=cover_id and cache.id_mapper.to_public_id(cover_id),
                links=list(islice(linked_indices, MAX_LINKS_PER_TOPIC)),
            )
        )
    return nodes


def _read_first_picks(lake: Lake, topic_ids: Sequence[str]) -> dict[str, str]:
    """Return the first stored pick that no edit excludes, for each of `topic_ids` that has one."""
    picks = lake.rows(
        "representatives", ["topic_id", "rank", "photo_id"], topic_id=topic_ids, rank=FALLBACK_COVER_RANKS
    )
    edited_topic_ids = lake.get_corrections().edited_topic_ids.intersection(topic_ids)
    common_ids = lake.get_excluded_ids(None)
    excluded_ids = defaultdict(lambda: common_ids, {key: lake.get_excluded_ids(key) for key in edited_topic_ids})
    photo_ids: dict[str, str] = {}
    for pick in sorted(picks, key=lambda pick: pick["rank"]):
        if pick["photo_id"] not in excluded_ids[pick["topic_id"]]:
            photo_ids.setdefault(pick["topic_id"], pick["photo_id"])
    return photo_ids
