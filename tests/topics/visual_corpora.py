"""Synthetic photos whose embeddings show given words, and an indexed view of their inferred topic networks."""

import functools
import zlib
from dataclasses import replace
from unittest import mock

import numpy as np
import pyarrow as pa

from photogist.numerics.vectors import normalize_rows, quantize_rows
from photogist.settings import Settings
from photogist.settings.topics import TopicSettings
from photogist.text.space import load_text_space
from photogist.text.vocabulary import DATA_DIRECTORY, load_vocabulary
from tests.topics.corpora import NetworkView, create_photo_table
from tools.harness.in_memory_inference import infer_network_in_memory

TEXT_DIMENSION, EXTRA_DIMENSION = 512, 64


@functools.cache
def create_text_space():
    """Return a built-in space whose map is the identity on the first `TEXT_DIMENSION` axes of an embedding."""
    space = load_text_space(min(DATA_DIRECTORY.glob("map-*.npz")).stem.removeprefix("map-"))
    weights = np.eye(TEXT_DIMENSION + EXTRA_DIMENSION, TEXT_DIMENSION, dtype=np.float32)
    return replace(space, weights=weights, bias=np.zeros_like(space.bias))


def generate_embeddings(subject, count, rng):
    """Return `count` embeddings of `subject`: a vocabulary label, or any other string for what no word describes.

    `label#variant` shows that label, and differs from its other variants on the axes that the map ignores.
    """
    vocabulary, (label, _, variant) = load_vocabulary(), subject.partition("#")
    direction = np.zeros(TEXT_DIMENSION + EXTRA_DIMENSION)
    indices = [index for index, entry in enumerate(vocabulary.entries) if entry.label == label]
    if indices:
        direction[:TEXT_DIMENSION] = normalize_rows(create_text_space().calibrate_texts(vocabulary.vectors[indices]))[0]
    if variant or not indices:
        direction[TEXT_DIMENSION:] = np.random.default_rng(zlib.crc32(subject.encode())).normal(0, 0.3, EXTRA_DIMENSION)
    noise = normalize_rows(rng.normal(size=(count, len(direction))))
    return [row.tobytes() for row in quantize_rows(direction + noise)]


def create_visual_photos(*groups):
    """Return a table of photos for `groups` of (subject, count) or (subject, count, space-separated tags)."""
    rng, rows, embeddings = np.random.default_rng(0), [], []
    for subject, count, *tags in groups:
        rows += [(None, " ".join(tags).split())] * count
        embeddings += generate_embeddings(subject, count, rng) if subject else [None] * count
    photos = create_photo_table(rows).append_column("embedding", pa.array(embeddings, pa.binary()))
    return photos.append_column("look", pa.nulls(len(rows), pa.binary()))


# Centering needs other subjects.
BACKGROUND = [("train", 10), ("pizza", 10), ("guitar", 10), ("waterfall", 10)]


class VisualNetworkView(NetworkView):
    """The network tables for `groups` of `create_visual_photos`, followed by `BACKGROUND`."""

    def __init__(self, *groups, previous_ids=(), iteration_count=0, **topic_settings):
        """`iteration_count` is that of the layout's local search, which would take most of a test's time."""
        photos, settings = create_visual_photos(*groups, *BACKGROUND), Settings(topics=TopicSettings(**topic_settings))
        with mock.patch("photogist.topics.layout.ITERATION_COUNT", iteration_count):
            self.index_tables(infer_network_in_memory(photos, create_text_space(), settings, previous_ids))
        self.visual_topic_ids = {topic_id for topic_id, row in self.topics.items() if row["kind"] == "visual"}
        self.new_topic_ids = self.visual_topic_ids - {subject for subject, _ in BACKGROUND}

    def get_origins(self, topic_id):
        """Return the `origin` of each member of `topic_id`, by row index."""
        rows = self.tables["memberships"].to_pylist()
        return {int(row["photo_id"]): row["origin"] for row in rows if row["topic_id"] == topic_id}
