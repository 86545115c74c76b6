"""Precision of search over a labeled lake: `python -m benchmarks.search_quality LAKE LABELS.csv`.

LABELS.csv has the columns `id` and `labels`, the latter separated by spaces. Each label is one query.
"""

import csv
from collections import defaultdict
from pathlib import Path

import click
import numpy as np

from photogist import open_lake

DEEP_RESULT_COUNT = 2000


@click.command(help=__doc__)
@click.argument("lake_uri", metavar="LAKE")
@click.argument("labels_path", metavar="LABELS.csv", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(lake_uri: str, labels_path: Path) -> None:
    lake, ids_by_label, scores = open_lake(lake_uri), defaultdict(set), []
    with labels_path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            for label in row["labels"].split():
                ids_by_label[label].add(row["id"])
    click.echo(f"{'query':16} P@10   AP")
    for label, relevant_ids in sorted(ids_by_label.items()):
        default_hits, deep_hits = (
            np.array([photo["photo_id"] in relevant_ids for photo in photos], bool)
            for photos in (lake.search(label), lake.search(label, DEEP_RESULT_COUNT))
        )
        # A missing result counts as a wrong one, and a relevant photo that is never returned has a precision of 0.
        precisions = deep_hits.cumsum() / np.arange(1, len(deep_hits) + 1)
        scores.append((default_hits[:10].sum() / 10, precisions[deep_hits].sum() / len(relevant_ids)))
        click.echo("{:16} {:.2f} {:.2f}".format(label, *scores[-1]))
    click.echo("{:16} {:.3f} {:.3f}".format("mean", *np.mean(scores, axis=0)))


if __name__ == "__main__":
    main()
