"""Refinement of the built-in map on a sample of one corpus, for archives that are unlike everyday photos."""

import itertools
import logging
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from photogist.array_types import FloatArray, IntArray, PixelArray
from photogist.images.formats import ImageError
from photogist.images.loader import load_image
from photogist.settings import Settings
from photogist.text.clip import IMAGE_PX, ImageEncoder
from photogist.text.ridge import fit_ridge
from photogist.text.space import Refinement, TextSpace, build_inputs

logger = logging.getLogger(__name__)

RIDGE_ALPHA = 1.0
MIN_IMAGE_COUNT = 16
_BATCH_SIZE = 16


def refine_on_images(
    text_space: TextSpace,
    encoder: ImageEncoder,
    paths: Sequence[str],
    embedding: IntArray,
    look: IntArray,
    settings: Settings,
) -> str | None:
    """Encode the images at `paths` with CLIP, and return the JSON that `text_space.refine` takes.

    `embedding` and `look` have one row per path. Unusable images are skipped. Return None if fewer than
    `MIN_IMAGE_COUNT` remain.
    """
    rows, clip_vectors = [], []
    for batch in itertools.batched(_load_images(paths, settings), _BATCH_SIZE, strict=False):
        rows += [row for row, _ in batch]
        clip_vectors.append(encoder.encode_images([pixels for _, pixels in batch]))
    if len(rows) < MIN_IMAGE_COUNT:
        logger.warning("text.refine_images: %d usable images are too few. Using the built-in map.", len(rows))
        return None
    return fit_refinement(text_space, embedding[rows], look[rows], np.vstack(clip_vectors))


def fit_refinement(text_space: TextSpace, embedding: IntArray, look: IntArray, clip_vectors: FloatArray) -> str:
    """Fit a ridge regression to the residuals of `text_space` from the unit `clip_vectors` (n, c). Return its JSON."""
    inputs = build_inputs(embedding, look)
    predictions = inputs @ text_space.weights + text_space.bias
    weights, bias = fit_ridge(inputs, clip_vectors - text_space.image_mean - predictions, RIDGE_ALPHA)
    median_norm = float(np.median(np.linalg.norm(predictions + inputs @ weights + bias, axis=1)))
    refinement = Refinement(weights.astype("<f2").tobytes(), bias.astype("<f2").tobytes(), median_norm)
    return msgspec.json.encode(refinement).decode()


def _load_images(paths: Sequence[str], settings: Settings) -> Iterator[tuple[int, PixelArray]]:
    for row, path in enumerate(paths):
        try:
            # At this long side, the short side covers CLIP's input up to an aspect ratio of 2.
            yield row, load_image(path, 2 * IMAGE_PX, settings.source).pixels
        except ImageError as error:
            logger.debug("Skipping %s in the refinement of the text space: %s", path, error.reason)
