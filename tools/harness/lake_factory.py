"""Synthetic lakes for tests and benchmarks, written from the table schemas without Spark."""

import functools
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from deltalake import ColumnProperties, DeltaTable, WriterProperties, write_deltalake
from PIL import Image

from photogist.array_types import FloatArray, IntArray
from photogist.features.encoding import CLASSIC_RECORD_DTYPE, RECORD_DTYPE, TRAITS
from photogist.features.feature_set import CLASSIC_SPACE, MODEL_SPACE
from photogist.lake.builds import FORMAT_VERSION, Build, list_builds
from photogist.numerics.vectors import normalize_rows, quantize_rows
from photogist.scoring.attractiveness import AttractivenessModel
from photogist.settings import Settings
from photogist.tables import BUILDS, TABLES
from photogist.tables.schema import Table
from photogist.text.space import load_text_space
from photogist.text.vocabulary import load_vocabulary
from photogist.topic_constants import CORPUS_TOPIC

Columns = dict[str, Any]

DEFAULT_SPACE = f"{MODEL_SPACE}-ae1e99fcefd5"  # Of the default weights.
DIGEST = "0" * 24
VECTOR_DIMENSION = 384
CLUSTER_COUNT = 6
GOLDEN_ANGLE = 2.39996
LINK_OFFSETS = (1, 3, 5, 8, 13, 21, 34, 55)  # Neighbors on a golden-angle spiral differ by a Fibonacci number.
# The keys of `builds.counts` that a real build writes.
COUNT_KEYS = ("read", "kept", "pictures", "decoded", "stale", "unswept", "topics", "refitted", "picks")
# The row group and page sizes of a real build. Spark also drops dictionary encoding where it saves no space.
WRITER_PROPERTIES = WriterProperties(
    compression="SNAPPY",
    max_row_group_bytes=4 * 2**20,
    data_page_size_limit=32 * 2**10,
    write_batch_size=2,
    column_properties={
        name: ColumnProperties(dictionary_enabled=False)
        for name in ("photo_id", "path", "digest", "jpeg", "embedding", "look", "handmade")
    },
)


def write_small_lake(
    lake_path: Path,
    topics: Mapping[str, Sequence[str]],
    *,
    budget: int = 5,
    space: str | None = DEFAULT_SPACE,
    tags: Mapping[str, Sequence[str]] | None = None,
    topic_columns: Columns | None = None,
    credit: Mapping[str, str] | None = None,
    settings: Settings | None = None,
    rejected_counts: Mapping[str, int] | None = None,
) -> Path:
    """Publish a build to `lake_path` and return that path. If `space` is None, the photos have no images.

    `topics` maps topic ids, most interesting first, to photo ids, and `topic_columns` overrides columns of their rows.
    `tags` is keyed by photo id. `credit` gives every photo the same `owner`, `license` or `source_url`.
    """
    photo_ids = sorted({photo_id for member_ids in topics.values() for photo_id in member_ids})
    photos = {
        "photo_id": photo_ids,
        "tags": [(tags or {}).get(photo_id, []) for photo_id in photo_ids],
        **{name: [value] * len(photo_ids) for name, value in (credit or {}).items()},
    }
    memberships = [(topic_id, photo_id) for topic_id in topics for photo_id in topics[topic_id]]
    tables = generate_network({topic_id: len(member_ids) for topic_id, member_ids in topics.items()})
    tables["topics"][0] |= topic_columns or {}
    tables |= {"photos": [photos], "memberships": [_transpose_rows(("topic_id", "photo_id"), memberships)]}
    counts = {"kept": len(photo_ids), "topics": len(topics)}
    if space:
        vectors = generate_vectors(len(photo_ids))
        features = generate_features(photo_ids, vectors, space)
        photos |= {"path": [f"/private/{photo_id}.jpg" for photo_id in photo_ids], "digest": features["digest"]}
        if space != CLASSIC_SPACE and not space.startswith(MODEL_SPACE):
            photos["embedding"] = _convert_to_binary(vectors)
        tables |= {"features": [features], "models": [generate_corpus_model(space)]}
        for topic_id, member_ids in sorted(topics.items()):
            member_vectors = vectors[np.searchsorted(photo_ids, member_ids)]
            for name, columns in generate_summary(topic_id, member_ids, member_vectors, budget, credit or {}).items():
                tables.setdefault(name, []).append(columns)
        pick_ids = [photo_id for batch in tables["representatives"] for photo_id in batch["photo_id"]]
        thumbnail_ids = sorted(set(pick_ids)) if settings and settings.features.thumbnails == "picks" else photo_ids
        jpegs = [_generate_jpeg(seed) for seed in range(len(thumbnail_ids))]
        tables["thumbnails"] = [{"photo_id": thumbnail_ids, "jpeg": jpegs}]
        counts |= {"pictures": len(photo_ids), "picks": len(pick_ids)}
    publish_tables(lake_path, tables, counts, settings, rejected_counts, space)
    return lake_path


def generate_vectors(photo_count: int) -> IntArray:
    """Return int8 embeddings that are uniform noise around `CLUSTER_COUNT` centroids, which they take in turn."""
    rng = np.random.default_rng(photo_count)
    centroids = rng.normal(0, 18, (CLUSTER_COUNT, VECTOR_DIMENSION)).clip(-90, 90).astype(np.int8)
    noise = rng.integers(-30, 30, (photo_count, VECTOR_DIMENSION), np.int8)
    return centroids[np.arange(photo_count) % CLUSTER_COUNT] + noise


def generate_subject_vectors(words: Iterable[str], rng: np.random.Generator) -> tuple[IntArray, IntArray]:
    """Return an `embedding` and a `look` of the default space that its text space maps near each of `words`."""
    vocabulary, (text_mean, inverse_weights) = load_vocabulary(), _invert_text_space()
    directions = normalize_rows(vocabulary.vectors[[vocabulary.find_indices(word)[0] for word in words]] - text_mean)
    inputs = normalize_rows(directions @ inverse_weights)
    inputs += normalize_rows(rng.standard_normal(inputs.shape, np.float32))
    return quantize_rows(inputs[:, :VECTOR_DIMENSION]), quantize_rows(inputs[:, VECTOR_DIMENSION:])


def generate_features(
    photo_ids: Sequence[str], embedding: IntArray, space: str, look: IntArray | None = None
) -> Columns:
    """Return the `features` columns of sharp photographs with random handcrafted features. `look` defaults to noise."""
    photo_count, rng = len(photo_ids), np.random.default_rng(len(photo_ids))
    records = np.zeros(photo_count, CLASSIC_RECORD_DTYPE if space == CLASSIC_SPACE else RECORD_DTYPE)
    for name in ("color", "texture"):
        records[name] = rng.dirichlet(np.ones(records[name].shape[-1]), records[name].shape[:-1])
    records["traits"] = rng.uniform(0.1, 0.6, records["traits"].shape)
    records["layout"] = rng.integers(256, size=records["layout"].shape)
    records["strongest_edge"] = records["shading"] = 0.5
    constants = {"digest": DIGEST, "width": 96, "height": 64, "byte_count": 1000}
    columns: Columns = {name: [value] * photo_count for name, value in constants.items()}
    columns |= {"photo_id": photo_ids, "handmade": _convert_to_binary(records)}
    if space.startswith(MODEL_SPACE):
        look = rng.integers(-127, 127, embedding.shape, np.int8) if look is None else look
        columns |= {"embedding": _convert_to_binary(embedding), "look": _convert_to_binary(look)}
    return columns


def generate_corpus_model(space: str) -> Columns:
    """Return the `models` columns of a corpus-wide attractiveness model that prefers large traits."""
    vector_count = 0 if space == CLASSIC_SPACE else 2 if space.startswith(MODEL_SPACE) else 1
    model = AttractivenessModel([0.0] * vector_count * VECTOR_DIMENSION + [1.0] * len(TRAITS))
    return {"topic_id": [CORPUS_TOPIC], "kind": ["attractiveness"], "parameters": [msgspec.json.encode(model).decode()]}


def generate_network(sizes: Mapping[str, int]) -> dict[str, list[Columns]]:
    """Return the `topics`, `topic_tags` and `topic_links` batches for `sizes`, a photo count per topic id.

    Topics lie on a golden-angle spiral and link to their neighbors. Each has the tags `ID` and `ID-alias`.
    """
    topic_ids, topic_count, indices = list(sizes), len(sizes), np.arange(len(sizes))
    points = np.tanh(np.arccosh(1 + (indices + 0.5) * 0.06) / 2) * np.exp(1j * GOLDEN_ANGLE * indices)
    pairs = [(i, i + offset) for i in range(topic_count) for offset in LINK_OFFSETS if i + offset < topic_count]
    links = sorted(
        (topic_ids[i], topic_ids[j], float(1 - abs((points[i] - points[j]) / (1 - points[i].conjugate() * points[j]))))
        for pair in pairs
        for i, j in (pair, pair[::-1])
    )
    topics = {
        "topic_id": topic_ids,
        "label": topic_ids,
        "kind": ["tags"] * topic_count,
        "photo_count": list(sizes.values()),
        "interestingness": (indices + 1.0) ** -0.25,
        "x": points.real,
        "y": points.imag,
    }
    tags = sorted((topic_id, tag, 1.0) for topic_id in topic_ids for tag in (topic_id, f"{topic_id}-alias"))
    return {
        "topics": [topics],
        "topic_tags": [_transpose_rows(("topic_id", "tag", "weight"), tags)],
        "topic_links": [_transpose_rows(("topic_id", "linked_topic_id", "association"), links)],
    }


def generate_summary(
    topic_id: str, photo_ids: Sequence[str], vectors: IntArray, budget: int, credit: Mapping[str, str]
) -> dict[str, Columns]:
    """Return one topic's `clusters`, `candidates` and `representatives` columns.

    The first `budget` of `photo_ids` are the picks. Each photo is assigned to the nearest of them by `vectors`.
    """
    photo_count, pick_count = len(photo_ids), min(budget, len(photo_ids))
    rng = np.random.default_rng(photo_count)
    cluster_ids = np.arange(photo_count) % CLUSTER_COUNT
    cluster_sizes = np.bincount(cluster_ids)
    unit_vectors = normalize_rows(vectors)
    pick_ranks = (unit_vectors @ unit_vectors[:pick_count].T).argmax(axis=1) + 1
    points = 0.55 * np.exp(1j * cluster_ids[:pick_count]) + rng.uniform(-0.2, 0.2, (pick_count, 2)) @ (1, 1j)
    constants = {"topic_id": topic_id, "label": topic_id, "reason": "Leads a group.", "path": "/private/pick.jpg"}
    return {
        "clusters": {
            "topic_id": [topic_id] * len(cluster_sizes),
            "cluster_id": range(len(cluster_sizes)),
            "photo_count": cluster_sizes,
            "coverage": cluster_sizes / photo_count,
        },
        "candidates": {
            "topic_id": [topic_id] * photo_count,
            "photo_id": photo_ids,
            "cluster_id": cluster_ids,
            "shown_by": pick_ranks,
        },
        "representatives": {
            **{name: [value] * pick_count for name, value in {**constants, **credit}.items()},
            "rank": range(1, pick_count + 1),
            "photo_id": photo_ids[:pick_count],
            "cluster_id": cluster_ids[:pick_count],
            "stands_for": np.bincount(pick_ranks)[1:],
            "x": points.real,
            "y": points.imag,
            **{name: rng.random(pick_count) for name in ("representativeness", "attractiveness", "semantic_score")},
        },
    }


def publish_tables(
    lake_path: Path,
    tables: Mapping[str, Iterable[Columns]],
    counts: dict[str, int],
    settings: Settings | None = None,
    rejected_counts: Mapping[str, int] | None = None,
    space: str | None = None,
) -> None:
    """Overwrite every table with its batches in `tables`, or with no rows, and append a row to `builds`.

    Keys missing from `counts` are 0, except `read` (kept plus rejected photos) and `decoded` (every image).
    """
    rejected_counts = dict(rejected_counts or {})
    derived_counts = {
        "read": counts.get("kept", 0) + sum(rejected_counts.values()),
        "decoded": counts.get("pictures", 0),
    }
    versions = {
        table.name: _write_table(lake_path, table, tables.get(table.name, ())) for table in TABLES if table != BUILDS
    }
    build = Build(
        build_id=f"202701{len(list_builds(lake_path)) + 1:02}T030000.000Z",
        format_version=FORMAT_VERSION,
        versions=versions,
        settings=msgspec.json.encode(settings or Settings()).decode(),
        counts=dict.fromkeys(COUNT_KEYS, 0) | derived_counts | counts,
        set_aside=rejected_counts,
        seconds={"ingest": 1.5, "publish": 2.5},
        space=space,
    )
    write_deltalake(lake_path / BUILDS.name, pa.Table.from_pylist([asdict(build)], BUILDS.schema), mode="append")


def _write_table(lake_path: Path, table: Table, batches: Iterable[Columns]) -> int:
    """Overwrite `table` with `batches` and return its new version. Columns missing from a batch are null."""
    record_batches = (
        pa.record_batch({name: batch.get(name, [None] * row_count) for name in table.column_names}, schema=table.schema)
        for batch in batches
        if (row_count := len(next(iter(batch.values()))))
    )
    reader = pa.RecordBatchReader.from_batches(table.schema, record_batches)
    write_deltalake(lake_path / table.name, reader, mode="overwrite", writer_properties=WRITER_PROPERTIES)
    return DeltaTable(lake_path / table.name).version()


@functools.cache
def _invert_text_space() -> tuple[FloatArray, FloatArray]:
    """Return the default text space's mean text, and a regularized inverse (c, e + l) of its weights."""
    text_space = load_text_space(DEFAULT_SPACE)
    assert text_space
    return text_space.text_mean, np.linalg.pinv(text_space.weights, rtol=0.2)


def _convert_to_binary(rows: np.ndarray) -> pa.Array:
    return pa.array([row.tobytes() for row in rows], pa.binary())


def _transpose_rows(column_names: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> Columns:
    return {name: [row[index] for row in rows] for index, name in enumerate(column_names)}


@functools.cache
def _generate_jpeg(seed: int) -> bytes:
    """Return a 96 × 64 JPEG of smooth random colors."""
    buffer = io.BytesIO()
    pixels = np.random.default_rng(seed).integers(0, 255, (4, 6, 3), np.uint8)
    Image.fromarray(pixels).resize((96, 64)).save(buffer, "JPEG")
    return buffer.getvalue()
