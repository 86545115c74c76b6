"""Small synthetic tag corpora, and an indexed view of their topic networks."""

import random

import pyarrow as pa

from photogist.settings import Settings
from photogist.settings.topics import TopicSettings
from photogist.tags.normalization import TAG_SEPARATOR
from tools.harness.in_memory_topics import build_network_in_memory

# A photo gets a random subset of one theme's tags, with one alternative from each `a|b`. `_` stands for a space.
THEMES = [
    "fall|autumn leaves forest orange tree|trees maple october",
    "waterfall|waterfalls|falls river water moss stream cascade",
    "bird|birds wildlife feathers nest wings heron",
    "bw|blackandwhite street people shadow contrast portrait",
    "maui hawaii beach surf island palm",
    "milkyway stars night astronomy telescope",
    "sunrise|sunset sky clouds horizon silhouette",
    "elk|bison prairie herd grass grazing",
    "Old_Fountain|Old_Fountain|oldfountain città 噴水 plaza marble nikon abigfave",
]


def generate_themed_photos(themes=THEMES, photo_count=900, owner_count=60, seed=0):
    """Return `photo_count` rows of (owner, tags). The owner is None if `owner_count` is 0."""
    rng = random.Random(seed)
    rows = []
    for photo_index in range(photo_count):
        tag_patterns = themes[photo_index % len(themes)].split()
        tags = [rng.choice(pattern.split("|")).replace("_", " ") for pattern in tag_patterns if rng.random() < 0.7]
        rows.append((f"owner{rng.randrange(owner_count)}" if owner_count else None, tags))
    return rows


def create_photo_table(rows):
    """Convert `rows` of (owner, tags) to an Arrow table with joined non-null tags. `photo_id` is the row index."""
    joined_tags = [TAG_SEPARATOR.join(tag for tag in tags or () if tag is not None) for _, tags in rows]
    return pa.table(
        {
            "photo_id": pa.array(map(str, range(len(rows))), pa.string()),
            "owner": pa.array([owner for owner, _ in rows], pa.string()),
            "tags": pa.array(joined_tags, pa.string()),
        }
    )


class NetworkView:
    """The network tables for `rows` of (owner, tags), built in memory and indexed for assertions."""

    def __init__(self, rows, **topic_settings):
        self.index_tables(
            build_network_in_memory(create_photo_table(rows), Settings(topics=TopicSettings(**topic_settings)))
        )

    def index_tables(self, tables):
        self.tables = tables
        self.topics = {row["topic_id"]: row for row in self.tables["topics"].to_pylist()}
        self.tag_topic_ids = {topic_id for topic_id, row in self.topics.items() if row["kind"] == "tags"}
        self.drop_reasons = {row["tag"]: row["reason"] for row in self.tables["dropped_tags"].to_pylist()}
        self.links = {(row["topic_id"], row["linked_topic_id"]): row for row in self.tables["topic_links"].to_pylist()}
        self.tag_weights = {}
        for row in self.tables["topic_tags"].to_pylist():
            self.tag_weights.setdefault(row["tag"], {})[row["topic_id"]] = row["weight"]

    def get_topic_id(self, tag):
        """Return the id of the topic in which `tag` has the highest weight."""
        return max(self.tag_weights[tag], key=self.tag_weights[tag].get)

    def get_photo_topic_ids(self, photo_index):
        """Return the ids of the topics that contain row `photo_index`, excluding `_all`."""
        memberships = self.tables["memberships"].to_pylist()
        return {row["topic_id"] for row in memberships if row["photo_id"] == str(photo_index)} - {"_all"}
