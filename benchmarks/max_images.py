"""The quality of picks as `features.max_images` falls: `python -m benchmarks.max_images PHOTOS.csv WORK`.

The source needs `id`, `tags` and space-separated `labels`. Each measure is over the first ten picks of the tag topics
that have at least `MIN_TOPIC_SIZE` tagged photos.
"""

import csv
from collections import Counter, defaultdict
from pathlib import Path

import click
import numpy as np
import pyarrow as pa

import photogist
from photogist.features.feature_set import FeatureSet
from photogist.lake.reader import Lake
from photogist.scoring.resources import load_scoring_resources
from photogist.settings import Settings
from photogist.spark.session import open_spark_session

FRACTIONS = (1, 0.5, 0.25)  # Descending, so that only the first build decodes images.
MIN_TOPIC_SIZE, PICK_COUNT = 25, 10


def compute_prior_scores(lake: Lake) -> dict[str, float]:
    """Return the built-in prior's score of each photo that has features in `lake`."""
    rows = lake.table("features")
    for name, arrow_type in {"owner": pa.string(), "tags": pa.list_(pa.string()), "signal": pa.float64()}.items():
        rows = rows.append_column(name, pa.nulls(len(rows), arrow_type))
    photos = FeatureSet.from_arrow(str(lake.build.space), rows, seed=0)
    scores = load_scoring_resources(Settings()).prior.get_model(photos).predict_scores(photos)
    return dict(zip(photos.photo_ids, scores.tolist(), strict=True))


def describe_picks(lake: Lake, labels: dict[str, set[str]], scores: dict[str, float]) -> str:
    members = defaultdict[str, list[str]](list)
    for row in lake.rows("memberships", origin="tag"):
        members[row["topic_id"]].append(row["photo_id"])
    measures = []
    for topic_id, photo_ids in members.items():
        if len(photo_ids) >= MIN_TOPIC_SIZE:
            pick_ids = [pick["photo_id"] for pick in lake.picks(topic_id, PICK_COUNT)]
            top_label = Counter(label for photo_id in photo_ids for label in sorted(labels[photo_id])).most_common(1)[
                0
            ][0]
            member_scores = np.array([scores[photo_id] for photo_id in photo_ids])
            appeal = np.mean([(member_scores <= scores[pick_id]).mean() for pick_id in pick_ids])
            measures.append((len(pick_ids), appeal, np.mean([top_label in labels[pick_id] for pick_id in pick_ids])))
    all_labels = set[str]().union(*labels.values())
    shown_labels = set[str]().union(*(labels[pick["photo_id"]] for pick in lake.picks("_all", len(all_labels))))
    pick_count, appeal, relevance = np.mean(measures, axis=0)
    return (
        f"{len(measures)} topics: {pick_count:.1f} picks, appeal quantile {appeal:.2f}, most frequent label "
        f"{relevance:.2f}; concept recall of the corpus {len(shown_labels) / len(all_labels):.2f}"
    )


@click.command(help=__doc__)
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.argument("work_directory", metavar="WORK", type=click.Path(path_type=Path))
def main(source: Path, work_directory: Path) -> None:
    with source.open(encoding="utf-8", newline="") as file:
        labels = {row["id"]: set(row["labels"].split()) for row in csv.DictReader(file)}
    scores: dict[str, float] = {}
    with open_spark_session(Settings().spark, is_small_build=True) as spark:
        for fraction in FRACTIONS:
            overrides = {"features.max_images": round(fraction * len(labels)), "nightly.refit_share": 0}
            photogist.build(spark, source, work_directory, settings=photogist.load_settings(None, overrides))
            lake = photogist.open_lake(work_directory)
            scores = scores or compute_prior_scores(lake)
            click.echo(f"{lake.build.counts['extracted']:,} images, {describe_picks(lake, labels, scores)}")


if __name__ == "__main__":
    main()
