"""The figures of docs/text-space.md: `python -m benchmarks.text_quality DATA [--encoder fast]`.

DATA has the directories nuswide-concepts, oasis-beauty, landmarks and flowers, each with a photos.csv.
"""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import get_args

import click
import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import average_precision_score

from photogist.array_types import BoolArray, FloatArray
from photogist.features.feature_set import FeatureSet
from photogist.local.loader import load_dataset
from photogist.scoring.prior import load_prior
from photogist.settings import Settings
from photogist.settings.features import Encoder, FeatureSettings
from photogist.text.clip import load_image_encoder, load_text_encoder
from photogist.text.documents import find_documents
from photogist.text.refinement import refine_on_images
from photogist.text.space import MATCH_SCORE, TextSpace, load_text_space

REFINEMENT_IMAGE_COUNT = 256
Rows = list[Mapping[str, str]]


def load_photos(directory: Path, settings: Settings) -> tuple[FeatureSet, Rows]:
    """Return the photos of `directory`, in random order, and the row of each in photos.csv, with an absolute path."""
    photos = load_dataset(str(directory / "photos.csv"), settings).photos
    with (directory / "photos.csv").open() as file:
        rows_by_id = {row["id"]: row | {"path": str(directory / row["path"])} for row in csv.DictReader(file)}
    return photos, [rows_by_id[photo_id] for photo_id in photos.photo_ids]


def measure_retrieval(text_space: TextSpace, photos: FeatureSet, rows: Rows, settings: Settings) -> Iterator[str]:
    """Query each label, with the built-in map, and with one that is refined on photos that are then left out."""
    labels = sorted({label for row in rows for label in row["labels"].split()})
    is_relevant = np.array([[label in row["labels"].split() for label in labels] for row in rows])
    text_vectors = load_text_encoder(settings.text).encode_queries(labels)
    scores = text_space.score_vectors(text_space.project(photos.embedding, photos.appearance), text_vectors)
    yield f"built-in map: {describe_retrieval(scores, is_relevant)}"

    count, encoder = REFINEMENT_IMAGE_COUNT, load_image_encoder(settings.text)
    paths = [row["path"] for row in rows[:count]]
    parameters = refine_on_images(
        text_space, encoder, paths, photos.embedding[:count], photos.appearance[:count], settings
    )
    assert parameters is not None
    refined_space = text_space.refine(parameters)
    vectors = refined_space.project(photos.embedding[count:], photos.appearance[count:])
    yield f"refined: {describe_retrieval(refined_space.score_vectors(vectors, text_vectors), is_relevant[count:])}"


def describe_retrieval(scores: FloatArray, is_relevant: BoolArray) -> str:
    top_precision = np.take_along_axis(is_relevant, np.argsort(-scores, axis=0)[:10], axis=0).mean()
    is_match = scores >= MATCH_SCORE
    return (
        f"mAP {average_precision_score(is_relevant, scores):.3f}, P@10 {top_precision:.3f}; at MATCH_SCORE, "
        f"precision {is_relevant[is_match].mean():.2f} and recall {is_match[is_relevant].mean():.2f}"
    )


def measure_appeal(photos: FeatureSet, rows: Rows) -> Iterator[str]:
    scores = load_prior(None).get_model(photos).predict_scores(photos)
    ratings, categories = np.array([float(row["score"]) for row in rows]), np.array([row["album"] for row in rows])
    for category in np.unique(categories):
        is_member = categories == category
        yield f"appeal, {category}: Spearman {spearmanr(scores[is_member], ratings[is_member]).statistic:.2f}"


@click.command(help=__doc__)
@click.argument("data_directory", metavar="DATA", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--encoder", type=click.Choice(get_args(Encoder)), default="default")
def main(data_directory: Path, encoder: Encoder) -> None:
    settings = Settings(features=FeatureSettings(encoder=encoder))
    for name in ("nuswide-concepts", "oasis-beauty", "landmarks", "flowers"):
        photos, rows = load_photos(data_directory / name, settings)
        text_space = load_text_space(photos.space)
        assert text_space is not None
        document_count = find_documents(text_space, photos.embedding, photos.appearance).sum()
        click.echo(f"{name}: {document_count} of {len(photos)} images are classified as documents")
        if name == "nuswide-concepts":
            click.echo("\n".join(measure_retrieval(text_space, photos, rows, settings)))
        elif name == "oasis-beauty":
            click.echo("\n".join(measure_appeal(photos, rows)))


if __name__ == "__main__":
    main()
