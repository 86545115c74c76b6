"""The topics stage with inference from pixels, without Spark: for tests, as their oracle, and for benchmarks."""

from collections import Counter
from collections.abc import Collection

import numpy as np
import pyarrow as pa

from photogist.features.feature_set import compute_sample_hash
from photogist.settings import Settings
from photogist.tables.network import MEMBERSHIPS
from photogist.text.space import TextSpace
from photogist.topics.assignment import compute_memberships
from photogist.topics.editing import edit_network
from photogist.topics.inference import infer_topics
from photogist.topics.network import build_network_tables, build_tag_network
from photogist.topics.photo_sample import MAX_SAMPLE_SIZE
from tools.harness.in_memory_topics import InMemoryTagCounter


def infer_network_in_memory(
    photos: pa.Table, text_space: TextSpace, settings: Settings, previous_ids: Collection[str] = ()
) -> dict[str, pa.Table]:
    """Return `NETWORK_TABLES` by name, for `photos` with `photo_id`, `owner`, joined `tags`, `embedding` and `look`."""
    network, assigner = build_tag_network(InMemoryTagCounter(photos, settings.topics), settings)
    encoded_photos = photos.filter(photos["embedding"].is_valid())
    hashes = [compute_sample_hash(photo_id, settings.seed) for photo_id in encoded_photos["photo_id"].to_pylist()]
    sample = encoded_photos.take(np.argsort(hashes)[:MAX_SAMPLE_SIZE])
    inferred = infer_topics(network, assigner, sample, text_space, previous_ids, settings)
    infer = inferred.visual_assigner.assign_topics if inferred.visual_assigner else None
    edited = edit_network(inferred.network, settings.topics)
    batches = compute_memberships(iter(photos.to_batches()), inferred.assigner, edited.published_ids, infer)
    memberships = pa.Table.from_batches(batches, MEMBERSHIPS.schema)
    photo_counts = Counter(memberships["topic_id"].to_pylist())
    return build_network_tables(edited.network, photo_counts, settings) | {MEMBERSHIPS.name: memberships}
