"""The tables of the topic network."""

import pyarrow as pa

from photogist.tables.schema import PHOTO_ID, TOPIC_ID, Column, Table
from photogist.topic_constants import (
    COLUMN_ORIGIN,
    CORPUS_TOPIC,
    INFERRED_ORIGIN,
    MANUAL_ORIGIN,
    PENDING_REASON,
    REST_TOPIC,
    TAG_ORIGIN,
)

TOPICS = Table(
    name="topics",
    grain="topic",
    key=("topic_id",),
    columns=(
        TOPIC_ID,
        Column("label", pa.string(), "Display name."),
        Column(
            "kind",
            pa.string(),
            f"`tags`, `column` or `visual`; `corpus` for `{CORPUS_TOPIC}`, which holds every photo; "
            f"`rest` for `{REST_TOPIC}`, the photos in no other topic.",
        ),
        Column("photo_count", pa.int64(), "Photos in the topic."),
        Column(
            "votes",
            pa.int64(),
            "Owners who tagged a photo into it, or photos if owners are not counted. Null if visual.",
        ),
        Column("sense", pa.string(), "WordNet 3.0 sense, such as `crane.n.05`. Null if WordNet has none."),
        Column("hypernyms", pa.list_(pa.string()), "Senses from WordNet's root down to `sense`. Empty without one."),
        Column("interestingness", pa.float64(), "From 0 to 1, by size and links. Above 0.99 if it is promoted."),
        Column("x", pa.float64(), "Position on the Poincaré disk."),
        Column("y", pa.float64(), "Position on the Poincaré disk."),
        Column(
            "cover_photo_id",
            pa.string(),
            "An editor's choice, or else a typical, attractive photo that is no other topic's cover.",
        ),
    ),
)

TOPIC_TAGS = Table(
    name="topic_tags",
    grain="tag in a topic",
    key=("topic_id", "tag"),
    columns=(
        TOPIC_ID,
        Column("tag", pa.string(), "A spelling from the source, or a name of a visual topic, normalized."),
        Column("weight", pa.float64(), "Degree to which the tag belongs to this topic, from 0 to 1."),
    ),
)

TOPIC_LINKS = Table(
    name="topic_links",
    grain="link, in each direction",
    key=("topic_id", "linked_topic_id"),
    columns=(
        TOPIC_ID,
        Column("linked_topic_id", pa.string(), "The topic at the other end."),
        Column("association", pa.float64(), "Weighted sum of the next two columns, or `cooccurrence` without WordNet."),
        Column("semantic_similarity", pa.float64(), "WordNet similarity. Null if WordNet lacks either topic."),
        Column("cooccurrence", pa.float64(), "Co-occurrence score."),
    ),
)

MEMBERSHIPS = Table(
    name="memberships",
    grain="photo in a topic",
    key=("topic_id", "photo_id"),
    columns=(
        TOPIC_ID,
        PHOTO_ID,
        Column(
            "origin",
            pa.string(),
            f"The evidence: `{TAG_ORIGIN}`, `{COLUMN_ORIGIN}`, `{INFERRED_ORIGIN}` from its pixels, or "
            f"`{MANUAL_ORIGIN}` if an edit added it. Otherwise null for `{CORPUS_TOPIC}` and `{REST_TOPIC}`.",
        ),
    ),
)

DROPPED_TAGS = Table(
    name="dropped_tags",
    grain="stop tag among the most frequent tags, tag of a hidden topic, or topic that awaits approval",
    key=("tag", "reason"),
    columns=(
        Column("tag", pa.string(), "A spelling, normalized, or the id of a pending topic."),
        Column("reason", pa.string(), f"Such as `camera`, `award`, `banned` or `{PENDING_REASON}`."),
        Column("votes", pa.int64(), "Owners who used it or its topic, or photos if owners are not counted."),
        Column("label", pa.string(), "Of a pending topic, like the next columns. Otherwise null."),
        Column("kind", pa.string(), "As in `topics`."),
        Column("photo_count", pa.int64(), "Photos that the topic would have."),
        Column("sample_photo_ids", pa.list_(pa.string()), "A random sample of those photos."),
    ),
)

NETWORK_TABLES = (TOPICS, TOPIC_TAGS, TOPIC_LINKS, MEMBERSHIPS, DROPPED_TAGS)
