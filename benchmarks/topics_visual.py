"""Measure visual topics on labeled images, without Spark.

    python -m benchmarks.topics_visual SET [SET ...] [--keep-tags] [--last N] [--encoder fast] [--sheets DIRECTORY]

The sets form one corpus. A set is a directory with a `photos.csv` that has `id` and `path`, and may have `tags` and
`labels` or `label`, all space-separated. `--sheets` writes contact sheets, from which to judge the names.
"""

import argparse
import csv
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from PIL import Image, ImageDraw, ImageOps

from photogist.cache import get_feature_cache_directory
from photogist.features.feature_set import compute_sample_hash
from photogist.local.feature_cache import FeatureCache
from photogist.local.loader import create_dataset, read_rows
from photogist.settings import Settings
from photogist.settings.loader import load_settings
from photogist.tags.normalization import TAG_SEPARATOR, compute_tag_key
from photogist.tags.wordnet import find_singular
from photogist.text.space import TextSpace, load_text_space
from photogist.topic_constants import INFERRED_ORIGIN, REST_TOPIC, TAG_ORIGIN, VISUAL_KIND
from photogist.topics.visual_names import UNNAMED_PREFIX
from tools.harness.in_memory_inference import infer_network_in_memory

TILE_SIZE, TILES_PER_ROW, ROWS_PER_SHEET = 88, 8, 16
PHOTO_SCHEMA = pa.schema(
    dict.fromkeys(("photo_id", "owner", "tags"), pa.string()) | dict.fromkeys(("embedding", "look"), pa.binary())
)

Tables = Mapping[str, pa.Table]
Labels = Mapping[str, list[str]]  # By photo id.


def list_visual_topics(tables: Tables) -> list[dict[str, Any]]:
    topics = [topic for topic in tables["topics"].to_pylist() if topic["kind"] == VISUAL_KIND]
    return sorted(topics, key=lambda topic: -topic["interestingness"])


def group_photo_ids(tables: Tables, origin: str | None) -> dict[str, list[str]]:
    """Return the ids of each topic's photos with `origin`."""
    photo_ids = defaultdict(list)
    for row in tables["memberships"].to_pylist():
        if row["origin"] == origin:
            photo_ids[row["topic_id"]].append(row["photo_id"])
    return photo_ids


def count_labels(photo_ids: Sequence[str], labels: Labels) -> Counter[str]:
    return Counter(label for photo_id in photo_ids for label in labels[photo_id])


def measure_purity(tables: Tables, labels: Labels) -> float:
    """Return the fraction of inferred memberships whose photo has the most frequent label in its topic."""
    inferred_ids, tagged_ids = group_photo_ids(tables, INFERRED_ORIGIN), group_photo_ids(tables, TAG_ORIGIN)
    hit_count = 0
    for topic_id, photo_ids in inferred_ids.items():
        top_label = count_labels(photo_ids + tagged_ids[topic_id], labels).most_common(1)[0][0]
        hit_count += count_labels(photo_ids, labels)[top_label]
    return hit_count / sum(map(len, inferred_ids.values()))


def measure_agreement(tables: Tables, labels: Labels) -> float:
    """Return the fraction of inferred memberships in topics named after a label whose photo has that label."""
    concepts = {find_singular(label) or label: label for label in count_labels(list(labels), labels)}
    inferred_ids = group_photo_ids(tables, INFERRED_ORIGIN)
    hits = [
        concepts[row["tag"]] in labels[photo_id]
        for row in tables["topic_tags"].to_pylist()
        if row["weight"] == 1 and row["tag"] in concepts
        for photo_id in inferred_ids[row["topic_id"]]
    ]
    return float(np.mean(hits))


def report_concepts(tables: Tables, labels: Labels) -> None:
    """Print the labels that, as a tag, lead to a topic in which most photos have that label."""
    photo_ids, topic_ids = group_photo_ids(tables, INFERRED_ORIGIN), {}
    for row in tables["topic_tags"].sort_by("weight").to_pylist():
        topic_ids[compute_tag_key(row["tag"])] = row["topic_id"]
    concepts, missed_concepts = sorted(count_labels(list(labels), labels)), []
    for concept in concepts:
        key = compute_tag_key(concept)
        members = photo_ids.get(topic_ids.get(key) or topic_ids.get(find_singular(key) or key, ""), [])
        if 2 * count_labels(members, labels)[concept] <= len(members):
            missed_concepts.append(concept)
    print(f"  concepts found: {len(concepts) - len(missed_concepts)} of {len(concepts)}; missed:", *missed_concepts)


def report_stability(photos: pa.Table, text_space: TextSpace, settings: Settings) -> None:
    """Print the fraction of visual topic ids that are retained when a random subset grows by 1% to all `photos`."""
    fractions = []
    for seed in range(3):
        subset = photos.filter(np.random.default_rng(seed).random(len(photos)) < 1 / 1.01)
        previous_ids = {
            topic["topic_id"] for topic in list_visual_topics(infer_network_in_memory(subset, text_space, settings))
        }
        current_ids = infer_network_in_memory(photos, text_space, settings, previous_ids)["topics"][
            "topic_id"
        ].to_pylist()
        fractions.append(len(previous_ids.intersection(current_ids)) / max(len(previous_ids), 1))
    print(f"  ids retained with 1% more photos: mean {np.mean(fractions):.1%}, minimum {min(fractions):.1%}")


def write_sheets(tables: Tables, output_directory: Path) -> None:
    """Write PNG sheets with two columns of visual topics, each with its label and a random sample of its photos."""
    output_directory.mkdir(parents=True, exist_ok=True)
    topics, photo_ids = list_visual_topics(tables), group_photo_ids(tables, INFERRED_ORIGIN)
    width, height = TILE_SIZE * TILES_PER_ROW + 20, TILE_SIZE + 20
    for start in range(0, len(topics), 2 * ROWS_PER_SHEET):
        sheet = Image.new("RGB", (2 * width, ROWS_PER_SHEET * height), "white")
        for index, topic in enumerate(topics[start : start + 2 * ROWS_PER_SHEET]):
            left, top = index % 2 * width, index // 2 * height
            ImageDraw.Draw(sheet).text((left, top), f"{topic['label']} ({topic['photo_count']})", "black", font_size=16)
            paths = sorted(photo_ids[topic["topic_id"]], key=lambda photo_id: compute_sample_hash(photo_id, 1))
            for column, path in enumerate(paths[:TILES_PER_ROW]):
                with Image.open(path) as image:
                    sheet.paste(ImageOps.fit(image, (TILE_SIZE, TILE_SIZE)), (left + column * TILE_SIZE, top + 19))
        sheet.save(output_directory / f"topics-{start:03}.png")


def report_topics(photos: pa.Table, labels: Labels, text_space: TextSpace, sheet_directory: Path | None) -> None:
    settings, start_time = Settings(), time.process_time()
    tables = infer_network_in_memory(photos, text_space, settings)
    seconds, topics = time.process_time() - start_time, list_visual_topics(tables)
    unnamed_count = sum(topic["topic_id"].startswith(UNNAMED_PREFIX) for topic in topics)
    print(f"{len(photos)} photos, {len(topics)} visual topics, {unnamed_count} of them unnamed, {seconds:.1f} s of CPU")
    print(" ", ", ".join(f"{topic['label']} {topic['photo_count']}" for topic in topics))
    print(f"  photos in no topic: {len(group_photo_ids(tables, None)[REST_TOPIC]) / len(photos):.1%}")
    if all(labels.values()):
        print(f"  purity {measure_purity(tables, labels):.3f}, agreement {measure_agreement(tables, labels):.3f}")
        if not group_photo_ids(tables, TAG_ORIGIN):
            report_concepts(tables, labels)
    if topics:
        report_stability(photos, text_space, settings)
    if sheet_directory:
        write_sheets(tables, sheet_directory)


def load_set(directory: Path, row_count: int, settings: Settings) -> tuple[str, list[dict[str, Any]]]:
    """Return the feature space, and a row for each image in the last `row_count` rows of a set, or in all for 0."""
    source = directory / "photos.csv"
    with source.open(encoding="utf-8", newline="") as csv_file:
        csv_rows = {row["id"]: row for row in list(csv.DictReader(csv_file))[-row_count:]}
    rows = [row for row in read_rows(str(source), settings) if row.photo_id in csv_rows]
    photos = create_dataset(str(source), rows, settings, FeatureCache(get_feature_cache_directory())).photos
    return photos.space, [
        {"photo_id": str(directory / row["path"]), "owner": row.get("owner") or None}
        | {"tags": TAG_SEPARATOR.join(row.get("tags", "").split())}
        | {"embedding": embedding.tobytes(), "look": look.tobytes()}
        | {"labels": (row.get("labels") or row.get("label") or "").split()}
        for row, embedding, look in zip(
            map(csv_rows.__getitem__, photos.photo_ids), photos.embedding, photos.appearance, strict=True
        )
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directories", type=Path, nargs="+")
    parser.add_argument("--keep-tags", action="store_true", help="by default, the photos have no tags")
    parser.add_argument("--last", type=int, default=0, help="use only this many rows at the end of each set")
    parser.add_argument("--encoder", default="default")
    parser.add_argument("--sheets", type=Path)
    arguments = parser.parse_args()
    settings = load_settings(None, {"features.encoder": arguments.encoder})
    rows: list[dict[str, Any]] = []
    for directory in arguments.directories:
        space, set_rows = load_set(directory, arguments.last, settings)
        rows += set_rows if arguments.keep_tags else [row | {"tags": ""} for row in set_rows]
    text_space = load_text_space(space)
    assert text_space is not None  # Both encoders have one.
    labels = {row["photo_id"]: row["labels"] for row in rows}
    report_topics(pa.Table.from_pylist(rows, PHOTO_SCHEMA), labels, text_space, arguments.sheets)


if __name__ == "__main__":
    main()
