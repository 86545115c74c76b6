"""Fit the text space of each encoder, and write it into the package. It takes about 0.2 s per photo.

    python -m tools.fit_text_space photos.txt imagenet-classes.txt

photos.txt has one image path per line, of varied subjects. imagenet-classes.txt has the names of the 1,000 classes of
ImageNet in order, one per line. The targets are the vectors of laion/CLIP-ViT-B-32-laion2B-s34B-b79K (LAION, MIT
license), and docs/text-space.md credits the photos of the built-in maps. Run tools/build_vocabulary.py before this
script, and tools/fit_prior.py after it.
"""

import itertools
import random
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import get_args

import numpy as np
from PIL import Image, ImageOps
from safetensors.numpy import load_file
from sklearn.linear_model import LogisticRegression

from photogist.array_types import FloatArray
from photogist.features.extractor import FeatureExtractor, ImageRequest, choose_extractor_version, load_extractor_model
from photogist.features.mobilenet_layers import compute_projection
from photogist.features.model_cache import find_weights
from photogist.numerics.vectors import normalize_rows
from photogist.settings import Settings
from photogist.settings.features import Encoder, FeatureSettings
from photogist.settings.text import TextSettings
from photogist.text.clip import TextEncoder, load_image_encoder, load_text_encoder
from photogist.text.ridge import fit_ridge
from photogist.text.space import TextSpace, build_inputs, get_map_path
from photogist.text.vocabulary import load_vocabulary
from tools.synthetic_documents import render_document

RIDGE_ALPHA = 1.0
LOOK_SCALE = 0.4  # Regularizes the weights of `look` more than those of `embedding`.
SIMILAR_COSINE = 0.8  # A photo with m neighbors this near in CLIP's space has the sample weight 1 / √m.
VARIANT_SIZES = ((240, 180), (240, 160), (180, 240), (200, 200))
CLASS_TARGET_NORM, CLASS_SAMPLE_WEIGHT = 0.4, 2.0
COVARIANCE_RANK = 256
DOCUMENT_COUNT, DOCUMENT_ALPHA = 200, 0.1
APPEAL_PROMPTS = (  # (positive, negative)
    ("a beautiful photo.", "an ugly photo."),
    ("a well lit, well framed photo.", "a badly lit, badly framed photo."),
    ("a postcard photo of a highlight of the trip.", "an accidental photo of nothing in particular."),
    ("a stunning, award-winning photograph.", "a dull amateur snapshot."),
    ("a sharp, high quality photo.", "a blurry, low quality photo."),
    ("a lovely, pleasant picture.", "an unpleasant, disgusting picture."),
    ("a gorgeous, breathtaking view.", "a dreary, unattractive view."),
)


@dataclass(frozen=True)
class Examples:
    """Rows of a weighted regression."""

    inputs: FloatArray  # As `build_inputs` returns them.
    targets: FloatArray  # Relative to the mean of CLIP's image vectors.
    sample_weights: FloatArray


def fit_text_space(
    inputs: FloatArray,
    variant_inputs: FloatArray,
    clip_vectors: FloatArray,
    class_examples: Sequence[Examples],
    text_encoder: TextEncoder,
) -> TextSpace:
    """Fit the map and the document classifier.

    `inputs` and `clip_vectors` have a row per photo, and then a row per document. `variant_inputs` has a row for the
    variant of each photo, which shares the photo's target.
    """
    photo_count = len(variant_inputs)
    image_mean = clip_vectors[:photo_count].mean(axis=0)
    sample_weights = (clip_vectors @ clip_vectors.T > SIMILAR_COSINE).sum(axis=1) ** -0.5
    originals = Examples(inputs, clip_vectors - image_mean, sample_weights / sample_weights.mean())
    variants = Examples(variant_inputs, originals.targets[:photo_count], originals.sample_weights[:photo_count])
    weights, bias = fit_map([originals, variants, *class_examples])

    predictions = inputs[:photo_count] @ weights + bias
    variances, axes = np.linalg.eigh(np.cov(normalize_rows(predictions).T))
    classifier = LogisticRegression(alpha=DOCUMENT_ALPHA).fit(inputs, np.arange(len(inputs)) >= photo_count)
    text_vectors = load_vocabulary().vectors
    text_space = TextSpace(
        weights=weights,
        bias=bias,
        image_mean=image_mean,
        text_mean=text_vectors.mean(axis=0),
        median_norm=np.median(np.linalg.norm(predictions, axis=1)),
        covariance_factor=axes[:, -COVARIANCE_RANK:] * np.sqrt(variances[-COVARIANCE_RANK:]),
        median_deviation=np.ones(()),
        appeal_weights=weights @ compute_appeal_direction(predictions, text_encoder),
        document_weights=classifier.coef_[0],
        document_bias=classifier.intercept_[0],
    )
    return replace(text_space, median_deviation=np.array(np.median(text_space.compute_deviations(text_vectors))))


def fit_map(parts: Sequence[Examples]) -> tuple[FloatArray, FloatArray]:
    inputs, targets = np.vstack([part.inputs for part in parts]), np.vstack([part.targets for part in parts])
    scales = np.repeat([1, LOOK_SCALE], inputs.shape[1] // 2)
    sample_weights = np.concatenate([part.sample_weights for part in parts])
    weights, bias = fit_ridge(inputs * scales, targets, RIDGE_ALPHA, sample_weights)
    return weights * scales[:, None], bias


def create_class_examples(class_names: Sequence[str], mean_input: FloatArray, text_encoder: TextEncoder) -> Examples:
    """Pair each row of the fast encoder's ImageNet classifier with the text vector of its class.

    This teaches the map subjects that the photos lack. DINOv2 has no classifier.
    """
    model_weights = load_file(find_weights(FeatureSettings(encoder="fast")))
    classifier = model_weights["classifier.weight"]
    embeddings = normalize_rows((classifier - classifier.mean(axis=0)) @ compute_projection(model_weights).T)
    text_vectors = text_encoder.encode_queries(class_names, ["a photo of a {}."])
    return Examples(
        inputs=mean_input + np.hstack([embeddings, np.zeros_like(embeddings)]),
        targets=CLASS_TARGET_NORM * normalize_rows(text_vectors - text_vectors.mean(axis=0)),
        sample_weights=np.full(len(class_names), CLASS_SAMPLE_WEIGHT),
    )


def compute_appeal_direction(predictions: FloatArray, text_encoder: TextEncoder) -> FloatArray:
    """Return the sum of the `APPEAL_PROMPTS` directions. Each, and the sum, has unit deviation over `predictions`."""
    positives, negatives = map(text_encoder.encode_texts, zip(*APPEAL_PROMPTS, strict=True))
    directions = (positives - negatives).T
    direction = (directions / (predictions @ directions).std(axis=0)).sum(axis=1)
    return direction / (predictions @ direction).std()


def save_text_space(text_space: TextSpace, space: str) -> None:
    arrays = {name: np.asarray(value, np.float16) for name, value in asdict(text_space).items()}
    np.savez_compressed(get_map_path(space), allow_pickle=False, **arrays)


def open_image(path: str) -> Image.Image:
    with Image.open(path) as image:
        return image.convert("RGB")


def create_variant(seed: int, path: str) -> Image.Image:
    """Return the photo at `path` mirrored, reduced, and cropped to another aspect ratio."""
    return ImageOps.fit(ImageOps.mirror(open_image(path)), random.Random(seed).choice(VARIANT_SIZES))


def save_images(images: Iterable[Image.Image], path_prefix: str, quality: int) -> list[str]:
    paths = []
    for index, image in enumerate(images):
        paths.append(f"{path_prefix}-{index}.jpg")
        image.save(paths[-1], quality=quality)
    return paths


def compute_clip_vectors(paths: Sequence[str]) -> FloatArray:
    encoder, images = load_image_encoder(TextSettings()), (np.asarray(open_image(path)) for path in paths)
    return np.vstack([encoder.encode_images(batch) for batch in itertools.batched(images, 16, strict=False)])


def extract_inputs(paths: Sequence[str], settings: Settings) -> FloatArray:
    version = choose_extractor_version(settings, None)
    extractor = FeatureExtractor(settings, version, load_extractor_model(settings, version))
    rows = list(extractor.extract_images(map(ImageRequest, paths)))
    embedding, look = (np.stack([np.frombuffer(row[name], np.int8) for row in rows]) for name in ("embedding", "look"))
    return build_inputs(embedding, look)


def write_text_spaces(photo_paths: Sequence[str], class_names: Sequence[str], work_directory: str) -> None:
    documents = (render_document(seed, photo_paths) for seed in range(DOCUMENT_COUNT))
    paths = [*photo_paths, *save_images(documents, f"{work_directory}/document", quality=85)]
    variants = itertools.starmap(create_variant, enumerate(photo_paths))
    variant_paths = save_images(variants, f"{work_directory}/variant", quality=80)
    clip_vectors, text_encoder = compute_clip_vectors(paths), load_text_encoder(TextSettings())
    for encoder in get_args(Encoder):
        settings = Settings(features=FeatureSettings(encoder=encoder))
        inputs, variant_inputs = extract_inputs(paths, settings), extract_inputs(variant_paths, settings)
        class_examples = (
            [create_class_examples(class_names, inputs.mean(axis=0), text_encoder)] if encoder == "fast" else []
        )
        text_space = fit_text_space(inputs, variant_inputs, clip_vectors, class_examples, text_encoder)
        save_text_space(text_space, choose_extractor_version(settings, None).space)


if __name__ == "__main__":
    photo_paths, class_names = (Path(path).read_text().splitlines() for path in sys.argv[1:])
    with tempfile.TemporaryDirectory() as work_directory:
        write_text_spaces(photo_paths, class_names, work_directory)
