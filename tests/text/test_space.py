"""The built-in maps, names and document classifier, on the real photos that scikit-learn and Matplotlib include."""

from dataclasses import dataclass
from importlib import resources
from typing import get_args

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from photogist.array_types import IntArray
from photogist.features.extractor import FeatureExtractor, ImageRequest, choose_extractor_version, load_extractor_model
from photogist.numerics.vectors import normalize_rows
from photogist.scoring.prior import PROMPT_WEIGHT, load_prior
from photogist.settings import Settings
from photogist.settings.features import Encoder, FeatureSettings
from photogist.text.documents import find_documents
from photogist.text.naming import get_min_agreement, rank_names
from photogist.text.refinement import fit_refinement
from photogist.text.ridge import fit_ridge
from photogist.text.space import TextSpace, build_inputs, get_unavailable_reason, load_text_space
from photogist.text.vocabulary import load_vocabulary
from tools.synthetic_documents import render_document

DEFAULT_SPACE = "dinov2-ae1e99fcefd5"
PHOTO_PATHS = {
    "flower": resources.files("sklearn.datasets.images") / "flower.jpg",
    "pagoda": resources.files("sklearn.datasets.images") / "china.jpg",
    "portrait": resources.files("matplotlib") / "mpl-data/sample_data/grace_hopper.jpg",
}
UNSEEN_DOCUMENT_SEEDS = (1000, 1002, 1004)  # A screenshot, a page and a receipt.


@dataclass(frozen=True)
class EncodedImages:
    """The rows are `PHOTO_PATHS`, then the documents."""

    space: str
    text_space: TextSpace
    embedding: IntArray
    look: IntArray


@pytest.fixture(scope="module")
def image_paths(tmp_path_factory):
    paths, directory = list(map(str, PHOTO_PATHS.values())), tmp_path_factory.mktemp("documents")
    for seed in UNSEEN_DOCUMENT_SEEDS:
        render_document(seed, paths).save(directory / f"{seed}.png")
    return paths + sorted(map(str, directory.iterdir()))


@pytest.fixture(scope="module", params=get_args(Encoder))
def images(request, image_paths):
    return encode_images(image_paths, FeatureSettings(encoder=request.param))


@pytest.fixture(scope="module")
def text_space():
    return load_text_space(DEFAULT_SPACE)


def encode_images(paths, feature_settings):
    settings = Settings(features=feature_settings)
    version = choose_extractor_version(settings, None)
    extractor = FeatureExtractor(settings, version, load_extractor_model(settings, version))
    rows = list(extractor.extract_images(map(ImageRequest, paths)))
    columns = (np.stack([np.frombuffer(row[name], np.int8) for row in rows]) for name in ("embedding", "look"))
    return EncodedImages(version.space, load_text_space(version.space), *columns)


def get_text_vectors(*words):
    vocabulary = load_vocabulary()
    return vocabulary.vectors[[vocabulary.find_indices(word)[0] for word in words]]


def find_best_words(images):
    vectors = images.text_space.project(images.embedding, images.look)[: len(PHOTO_PATHS)]
    words = ("dog", "car", "pizza", *PHOTO_PATHS)
    return [words[index] for index in images.text_space.score_vectors(vectors, get_text_vectors(*words)).argmax(axis=1)]


def create_ideal_vectors(text_space, *words):
    """Return the vectors of photos that show each of `words` clearly."""
    return 0.4 * normalize_rows(text_space.calibrate_texts(get_text_vectors(*words)))


def create_random_inputs(row_count):
    return np.random.default_rng(0).integers(-127, 128, (2, row_count, 384), np.int8)


def test_each_photo_scores_highest_for_its_subject(images):
    assert find_best_words(images) == list(PHOTO_PATHS)


def test_map_applies_at_another_patch_count(image_paths):
    images = encode_images(image_paths[: len(PHOTO_PATHS)], FeatureSettings(patches=100))
    assert find_best_words(images) == list(PHOTO_PATHS)


def test_rank_names_names_a_real_photo(images):
    vectors = images.text_space.project(images.embedding[:1], images.look[:1])
    assert rank_names(images.text_space, vectors)[0].entry.label == "flower"


def test_find_documents_separates_documents_from_photos(images):
    is_document = find_documents(images.text_space, images.embedding, images.look)
    assert is_document.tolist() == [False] * len(PHOTO_PATHS) + [True] * len(UNSEEN_DOCUMENT_SEEDS)


def test_built_in_prior_contains_the_appeal_direction(images):
    direction = images.text_space.appeal_weights
    coefficients = np.array(load_prior(None).coefficients[images.space][: len(direction)])
    assert coefficients @ direction / (direction @ direction) == pytest.approx(PROMPT_WEIGHT, rel=0.25)


@pytest.mark.parametrize(
    ("space", "cause"),
    [("classic", "features.set = classic"), ("own-512", "`embedding` column"), ("dinov2-0123", "other weights")],
)
def test_unsupported_space_has_a_reason(space, cause):
    assert load_text_space(space) is None and cause in get_unavailable_reason(space)


@pytest.mark.parametrize("row_count", [0, 1, 1030])
def test_estimate_scores_differs_from_the_exact_scores_by_the_norm(text_space, row_count):
    inputs, text_vectors = create_random_inputs(row_count), get_text_vectors("dog", "snow")
    norms = np.linalg.norm(build_inputs(*inputs) @ text_space.weights + text_space.bias, axis=1, keepdims=True)
    expected = text_space.score_vectors(text_space.project(*inputs), text_vectors) * norms / text_space.median_norm
    np.testing.assert_allclose(text_space.estimate_scores(*inputs, text_vectors), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("words", "expected_label"),
    [
        (["sunflower"], "sunflower"),
        (["beagle", "poodle", "husky"], "dog"),
        (["duck", "owl", "parrot", "swan"], "bird"),
        (["duck"] * 9 + ["owl"], "duck"),
        (["duck", "pizza", "bridge", "guitar", "zebra", "snow"] * 5, None),
    ],
)
def test_rank_names_starts_with_the_most_specific_common_name(text_space, words, expected_label):
    name = rank_names(text_space, create_ideal_vectors(text_space, *words))[0]
    assert (name.entry.label if name.agreement >= get_min_agreement(len(words)) else None) == expected_label


@pytest.mark.parametrize("row_count", [1, 50])
def test_no_name_fits_random_vectors(text_space, row_count):
    names = rank_names(text_space, normalize_rows(np.random.default_rng(0).normal(size=(row_count, 512))))
    assert max(name.agreement for name in names) < get_min_agreement(row_count)


def test_rank_names_orders_unrelated_names_by_confidence(text_space):
    names = rank_names(text_space, create_ideal_vectors(text_space, "zebra", "bridge", "zebra"), count=2)
    assert [name.entry.label for name in names] == ["zebra", "bridge"]


def test_refinement_generalizes_to_other_photos_of_a_subject(text_space):
    centers = create_random_inputs(2).repeat(20, axis=1) // 2
    embedding, look = centers + create_random_inputs(40) // 4
    directions = create_ideal_vectors(text_space, "zebra", "tram").repeat(20, axis=0)
    parameters = fit_refinement(text_space, embedding[::2], look[::2], text_space.image_mean + directions[::2])
    vectors = text_space.refine(parameters).project(embedding[1::2], look[1::2])
    assert np.vecdot(vectors, normalize_rows(directions[1::2])).min() > 0.8


def test_fit_ridge_matches_scikit_learn():
    rng = np.random.default_rng(0)
    inputs, targets, sample_weights = rng.normal(1, 1, (30, 5)), rng.normal(2, 1, (30, 3)), rng.random(30)
    weights, bias = fit_ridge(inputs, targets, 2.0, sample_weights)
    expected = Ridge(alpha=2.0).fit(inputs, targets, sample_weights).predict(inputs)
    np.testing.assert_allclose(inputs @ weights + bias, expected)
