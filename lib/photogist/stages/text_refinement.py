"""The refinement of the text space on a sample of the corpus, as a row of `models`."""

import zlib
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from photogist.numerics.columns import read_vectors
from photogist.settings import Settings
from photogist.stages.candidates import compute_sample_hash
from photogist.stages.features import join_features
from photogist.stages.shared_inputs import hash_values
from photogist.tables import FEATURES
from photogist.text.space import REFINEMENT_KIND, TextSpace, load_text_space
from photogist.topic_constants import CORPUS_TOPIC


@dataclass(frozen=True)
class TextModel:
    """The fields are columns of `models`."""

    space: str
    basis: str
    refitted: bool
    examples: int
    parameters: str
    topic_id: str = CORPUS_TOPIC
    kind: str = REFINEMENT_KIND


def create_text_space(space: str, model: TextModel | None) -> TextSpace | None:
    """Return the built-in text space of the feature space `space`, refined by `model`."""
    text_space = load_text_space(space)
    return text_space.refine(model.parameters) if text_space and model else text_space


def prepare_text_model(
    images: DataFrame, features: DataFrame, previous_models: DataFrame | None, space: str, settings: Settings
) -> TextModel | None:
    """Return the refinement in `previous_models`, or fit one on the driver to `text.refine_images` of `images`."""
    if not settings.text.refine_images or not (text_space := load_text_space(space)):
        return None
    basis = hash_values(space, zlib.crc32(text_space.weights.tobytes()), settings.text.refine_images, settings.seed)
    is_current = (F.col("kind") == REFINEMENT_KIND) & (F.col("basis") == basis)
    if previous_models is not None and (row := previous_models.where(is_current).first()):
        return TextModel(space, basis, False, row.examples, row.parameters)

    # These import libraries that only the driver has.
    from photogist.text.clip import load_image_encoder
    from photogist.text.refinement import refine_on_images

    sample = images.where(F.col("path").isNotNull()).select(*FEATURES.key, "path")
    sample = sample.orderBy(compute_sample_hash(settings.seed), "photo_id").limit(settings.text.refine_images)
    rows = join_features(F.broadcast(sample), features).select("photo_id", "path", "embedding", "look")
    table = rows.toArrow().sort_by("photo_id")
    paths, embedding, look = table["path"].to_pylist(), read_vectors(table["embedding"]), read_vectors(table["look"])
    parameters = refine_on_images(text_space, load_image_encoder(settings.text), paths, embedding, look, settings)
    return TextModel(space, basis, True, len(table), parameters) if parameters else None
