"""CLIP's text and image encoders in onnxruntime. Only free-text search and refinement need them."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from safetensors import safe_open
from tokenizers import Tokenizer

from photogist.array_types import FloatArray, PixelArray
from photogist.features.runtime import create_session
from photogist.numerics.vectors import normalize_rows
from photogist.settings.text import TextSettings
from photogist.text.clip_files import TOKENIZER_FILE, WEIGHTS_FILE, is_file_available, prepare_file
from photogist.text.clip_graph import IMAGE_TOWER, TEXT_TOWER, Tower, build_transformer_graph

PROMPT_TEMPLATES = ("a photo of {}.", "a photo of a {}.", "{}")
IMAGE_PX = 224  # The side of the published image encoder's input.
PIXEL_MEAN = 255 * np.array([0.48145466, 0.4578275, 0.40821073], np.float32)
PIXEL_STD = 255 * np.array([0.26862954, 0.26130258, 0.27577711], np.float32)
_MAX_BATCH_SIZE = 64


class _Transformer:
    """One tower of the weights file, without its input embeddings. An instance is thread-safe."""

    def __init__(self, weights_path: Path, tower: Tower) -> None:
        embedding_prefix = f"{tower.prefix}.embeddings."
        with safe_open(weights_path, "np") as file:
            names = [name for name in file.keys() if name.startswith((tower.prefix, tower.projection))]  # noqa: SIM118
        weights = {name: _read_tensor(weights_path, name) for name in names}
        self.embeddings = {
            name.removeprefix(embedding_prefix): weights.pop(name)
            for name in names
            if name.startswith(embedding_prefix)
        }
        self._weights = weights
        self._session = create_session(build_transformer_graph(tower, weights))

    def encode_tokens(self, tokens: FloatArray, pooled_position: int) -> FloatArray:
        """Return the unit output (n, d) at `pooled_position` of each sequence in `tokens` (n, length, width)."""
        sequence_count, length, _ = tokens.shape
        inputs = {
            "tokens": tokens + self.embeddings["position_embedding.weight"][:length],
            "pooled_rows": length * np.arange(sequence_count) + pooled_position,
        }
        return normalize_rows(self._session.run(None, inputs | self._weights)[0])


class TextEncoder:
    def __init__(self, weights_path: Path, tokenizer_path: Path) -> None:
        self._transformer = _Transformer(weights_path, TEXT_TOWER)
        self._tokenizer = Tokenizer.from_file(str(tokenizer_path)).compile()

    def encode_queries(self, queries: Sequence[str], templates: Sequence[str] = PROMPT_TEMPLATES) -> FloatArray:
        """Return a unit vector for each of `queries`, which is not empty: the mean over the prompt `templates`."""
        vectors = self.encode_texts([template.format(query) for query in queries for template in templates])
        return normalize_rows(vectors.reshape(len(queries), len(templates), -1).sum(axis=1))

    def encode_texts(self, texts: Sequence[str]) -> FloatArray:
        """Return a unit vector for each of `texts`. A text is truncated to the context length, 77 tokens."""
        token_ids = list(map(self._tokenize_text, texts))
        vectors: dict[int, FloatArray] = {}
        # Sequences of equal length need no padding.
        sorted_indices = sorted(range(len(texts)), key=lambda index: len(token_ids[index]))
        for length, indices in itertools.groupby(sorted_indices, key=lambda index: len(token_ids[index])):
            for batch in itertools.batched(indices, _MAX_BATCH_SIZE, strict=False):
                tokens = self._transformer.embeddings["token_embedding.weight"][[token_ids[index] for index in batch]]
                vectors.update(zip(batch, self._transformer.encode_tokens(tokens, length - 1), strict=True))
        return np.stack([vectors[index] for index in range(len(texts))])

    def _tokenize_text(self, text: str) -> list[int]:
        """Return the token ids of `text`, ending with the end token. `<|endoftext|>` in `text` is ordinary text."""
        context_length = len(self._transformer.embeddings["position_embedding.weight"])
        # A command-line argument that is not UTF-8 has lone surrogates, which the tokenizer rejects.
        valid_text = text.encode(errors="replace").decode()
        *token_ids, end_id = self._tokenizer.encode(valid_text, encode_special_tokens=True).ids
        return [*token_ids[: context_length - 1], end_id]


class ImageEncoder:
    def __init__(self, weights_path: Path) -> None:
        self._transformer = _Transformer(weights_path, IMAGE_TOWER)

    def encode_images(self, images: Sequence[PixelArray]) -> FloatArray:
        """Return a unit vector for the central square of each of `images`, which are RGB. They form one batch."""
        embeddings = self._transformer.embeddings
        width, _, _, patch_px = embeddings["patch_embedding.weight"].shape
        side = math.isqrt(len(embeddings["position_embedding.weight"]) - 1)  # In patches.
        pixels = (np.stack([_resize_to_square(image, side * patch_px) for image in images]) - PIXEL_MEAN) / PIXEL_STD
        patches = pixels.reshape(-1, side, patch_px, side, patch_px, 3).transpose(0, 1, 3, 5, 2, 4)
        tokens = patches.reshape(len(images), side**2, -1) @ embeddings["patch_embedding.weight"].reshape(width, -1).T
        return self._transformer.encode_tokens(np.insert(tokens, 0, embeddings["class_embedding"], axis=1), 0)


def is_text_encoder_available(settings: TextSettings) -> bool:
    """Return True if `load_text_encoder` would download nothing. This makes no network request."""
    return is_file_available(WEIGHTS_FILE, settings) and is_file_available(TOKENIZER_FILE, settings)


def load_text_encoder(settings: TextSettings) -> TextEncoder:
    """Load the text encoder from the directory `settings.model`, or else from the cache, which a download fills."""
    return TextEncoder(prepare_file(WEIGHTS_FILE, settings), prepare_file(TOKENIZER_FILE, settings))


def load_image_encoder(settings: TextSettings) -> ImageEncoder:
    """Load the image encoder from the directory `settings.model`, or else from the cache, which a download fills."""
    return ImageEncoder(prepare_file(WEIGHTS_FILE, settings))


def _read_tensor(weights_path: Path, name: str) -> FloatArray:
    """Copy one tensor. The file is mapped anew for each, because a mapping keeps the pages it has read resident."""
    with safe_open(weights_path, "np") as file:
        return file.get_tensor(name)


def _resize_to_square(pixels: PixelArray, side_px: int) -> PixelArray:
    """Crop and resize `pixels` with Pillow's antialiased bicubic filter, as CLIP's own preprocessing does."""
    return np.asarray(ImageOps.fit(Image.fromarray(pixels), (side_px, side_px), Image.Resampling.BICUBIC))
