"""The image encoders, behind one batched interface."""

from collections.abc import Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Protocol

import numpy as np

from photogist.array_types import FloatArray, PixelArray
from photogist.errors import UsageError
from photogist.features.dinov2_inputs import resample_positions, split_patches
from photogist.features.encoder_input import list_input_sizes
from photogist.features.model_cache import EmbeddingModel
from photogist.settings.features import FeatureSettings

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

BATCH_SIZE = 8  # On the CPU.


class ImageEncoder(Protocol):
    """Thread-safe. An image's vectors do not depend on its batch. On the CPU, a call runs on the calling thread."""

    batch_size: int  # The most images in one call.

    def encode_images(self, images: Sequence[PixelArray]) -> FloatArray:
        """Return the content and appearance vectors (n, 2, 384) of `images`, which `resize_for_encoder` returned."""
        ...


def create_encoder(model: EmbeddingModel, settings: FeatureSettings) -> ImageEncoder:
    """Load `model`. Raise `UsageError` if `settings.device` or `settings.provider` is not available."""
    if settings.device == "cuda":
        return _create_cuda_encoder(model, settings)
    from photogist.features.runtime import create_session  # Slow to import, and not needed for cached features.

    session = create_session(model.graph, settings.provider)
    return _MobileNetEncoder(session) if settings.encoder == "fast" else _DinoEncoder(session, model)


def check_encoder(model: EmbeddingModel, settings: FeatureSettings) -> None:
    """Encode a blank image, which raises if `model` cannot run on this machine."""
    width, height = list_input_sizes(settings)[0]
    create_encoder(model, settings).encode_images([np.zeros((height, width, 3), np.uint8)])


def _create_cuda_encoder(model: EmbeddingModel, settings: FeatureSettings) -> ImageEncoder:
    try:
        import torch
    except ImportError:
        raise UsageError("features.device = 'cuda' needs PyTorch. Run: pip install 'photogist[gpu]'") from None
    from photogist.features.torch_encoders import TorchEncoder

    if not torch.cuda.is_available():
        raise UsageError("features.device = 'cuda', but PyTorch finds no GPU. Check nvidia-smi on this machine.")
    return TorchEncoder(model, settings, "cuda", torch.float16)


class _MobileNetEncoder:
    batch_size = BATCH_SIZE

    def __init__(self, session: InferenceSession) -> None:
        self._session = session

    def encode_images(self, images: Sequence[PixelArray]) -> FloatArray:
        return self._session.run(None, {"pixels": np.stack(images)})[0]


class _DinoEncoder:
    """Runs the images of a batch one by one, because its quantization scales come from the whole input."""

    batch_size = BATCH_SIZE

    def __init__(self, session: InferenceSession, model: EmbeddingModel) -> None:
        self._session = session
        self._get_positions = cache(partial(resample_positions, model.position_embeddings))

    def encode_images(self, images: Sequence[PixelArray]) -> FloatArray:
        return np.stack([self._encode_image(pixels) for pixels in images])

    def _encode_image(self, pixels: PixelArray) -> FloatArray:
        patches = split_patches(pixels).astype(np.float32)
        positions = self._get_positions((pixels.shape[1], pixels.shape[0]))
        return self._session.run(None, {"patches": patches, "positions": positions})[0]
