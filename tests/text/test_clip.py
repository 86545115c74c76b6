"""CLIP's encoders, on tiny random weights, and the checks of the published files."""

import json
from pathlib import Path

import huggingface_hub.constants
import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save_file

from photogist.errors import UsageError
from photogist.numerics.vectors import normalize_rows
from photogist.settings import Settings
from photogist.settings.text import TextSettings
from photogist.text import clip_files
from photogist.text.clip import ImageEncoder, TextEncoder, is_text_encoder_available, load_text_encoder
from photogist.text.refinement import MIN_IMAGE_COUNT, refine_on_images
from photogist.text.space import TextSpace
from tools.reference_clip import END_ID, OUTPUT_SIZE, START_ID, create_images, create_weights

REFERENCE_PATH = Path(__file__).with_name("reference.npz")
SPECIAL_TOKENS = {"<|startoftext|>": START_ID, "<|endoftext|>": END_ID}
WORDS = ("unknown", "dog", "on", "beach", "cat", "a", "photo", "of", ".", "?")
TOKENIZER = {
    "version": "1.0",
    "added_tokens": [
        {"id": token_id, "content": token, "special": True}
        | dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
        for token, token_id in SPECIAL_TOKENS.items()
    ],
    "pre_tokenizer": {"type": "Whitespace"},
    "post_processor": {
        "type": "RobertaProcessing",
        "cls": ["<|startoftext|>", START_ID],
        "sep": ["<|endoftext|>", END_ID],
        "trim_offsets": False,
        "add_prefix_space": False,
    },
    "model": {
        "type": "WordLevel",
        "vocab": {word: index for index, word in enumerate(WORDS)} | SPECIAL_TOKENS,
        "unk_token": "unknown",
    },
}


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("clip")
    save_file(create_weights(), directory / "model.safetensors")
    (directory / "tokenizer.json").write_text(json.dumps(TOKENIZER))
    return directory


@pytest.fixture(scope="module")
def text_encoder(model_directory):
    return TextEncoder(model_directory / "model.safetensors", model_directory / "tokenizer.json")


@pytest.fixture(scope="module")
def image_encoder(model_directory):
    return ImageEncoder(model_directory / "model.safetensors")


@pytest.fixture
def empty_text_space():
    """A map from 2 × 32 inputs to the tiny model's space, which predicts zero."""
    unused_fields = ("text_mean", "median_norm", "covariance_factor", "median_deviation", "appeal_weights")
    return TextSpace(
        weights=np.zeros((64, OUTPUT_SIZE)),
        bias=np.zeros(OUTPUT_SIZE),
        image_mean=np.zeros(OUTPUT_SIZE),
        **dict.fromkeys((*unused_fields, "document_weights", "document_bias")),
    )


def test_text_encoder_matches_transformers(text_encoder):
    vectors = text_encoder.encode_texts(["dog on beach", "cat", "beach on dog"])
    np.testing.assert_allclose(vectors, np.load(REFERENCE_PATH)["text"], atol=1e-4)


def test_image_encoder_matches_transformers(image_encoder):
    vectors = image_encoder.encode_images(list(create_images()))
    np.testing.assert_allclose(vectors, np.load(REFERENCE_PATH)["image"], atol=1e-4)


def test_image_encoder_uses_the_central_square(image_encoder):
    square = create_images()[0]
    vectors = image_encoder.encode_images([square, np.pad(square, ((0, 0), (3, 3), (0, 0)))])
    np.testing.assert_allclose(vectors[0], vectors[1], atol=1e-5)


def test_encode_queries_averages_the_prompts(text_encoder):
    prompt_vectors = text_encoder.encode_texts(["a photo of cat.", "a photo of a cat.", "cat"])
    expected = normalize_rows(prompt_vectors.mean(axis=0, keepdims=True))[0]
    np.testing.assert_allclose(text_encoder.encode_queries(["dog", "cat"])[1], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "equivalent_text"),
    [("dog " * 500, "dog " * 6), ("dog \udcff", "dog ?"), ("<|endoftext|> dog", "unknown unknown unknown dog")],
    ids=["too long", "lone surrogate", "special token"],
)
def test_encode_texts_accepts_any_text(text_encoder, text, equivalent_text):
    np.testing.assert_allclose(*text_encoder.encode_texts([text, equivalent_text]), atol=1e-5)


def test_load_text_encoder_rejects_other_weights(model_directory):
    with pytest.raises(UsageError, match=r"model\.safetensors has the SHA-256 digest .* text\.model=DIRECTORY"):
        load_text_encoder(TextSettings(model=str(model_directory)))


def test_load_text_encoder_names_a_missing_file(tmp_path):
    with pytest.raises(UsageError, match=r"text\.model: cannot read .*model\.safetensors"):
        load_text_encoder(TextSettings(model=str(tmp_path)))


def test_text_encoder_is_available_only_from_a_directory_with_its_files(model_directory, tmp_path):
    assert is_text_encoder_available(TextSettings(model=str(model_directory)))
    assert not is_text_encoder_available(TextSettings(model=str(tmp_path)))


def test_text_encoder_is_available_once_both_files_are_cached(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    snapshot = tmp_path / f"models--{clip_files.REPOSITORY.replace('/', '--')}" / "snapshots" / clip_files.REVISION
    snapshot.mkdir(parents=True)
    (snapshot / "model.safetensors").touch()
    assert not is_text_encoder_available(TextSettings())
    (snapshot / "tokenizer.json").touch()
    assert is_text_encoder_available(TextSettings())


def test_refine_on_images_skips_an_unusable_image(empty_text_space, image_encoder, tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (MIN_IMAGE_COUNT, 2, 2, 3), np.uint8)
    images = images.repeat(64, axis=1).repeat(64, axis=2)
    paths = [str(tmp_path / f"{index}.png") for index in range(MIN_IMAGE_COUNT + 1)]
    for path, pixels in zip(paths[1:], images, strict=True):  # The first file does not exist.
        Image.fromarray(pixels).save(path)
    inputs = np.eye(len(paths), 32, dtype=np.int8)
    parameters = refine_on_images(empty_text_space, image_encoder, paths, inputs, inputs, Settings())
    vectors = empty_text_space.refine(parameters).project(inputs[1:], inputs[1:])
    nearest_rows = (image_encoder.encode_images(list(images)) @ vectors.T).argmax(axis=1)
    assert nearest_rows.tolist() == list(range(MIN_IMAGE_COUNT))


def test_refine_on_images_returns_none_for_too_few_images(empty_text_space, image_encoder, tmp_path):
    Image.new("RGB", (128, 128)).save(path := tmp_path / "0.png")
    inputs = np.ones((1, 32), np.int8)
    assert refine_on_images(empty_text_space, image_encoder, [str(path)], inputs, inputs, Settings()) is None
