"""The encoders in PyTorch, for batches in half precision on a GPU. They compute what the ONNX graphs do."""

import io
import threading
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from photogist.array_types import FloatArray, PixelArray
from photogist.features import mobilenet_layers
from photogist.features.dinov2_inputs import (
    APPEARANCE_LAYER_INDEX,
    HEAD_COUNT,
    HIDDEN_SIZE,
    LAYER_COUNT,
    resample_positions,
    split_patches,
)
from photogist.features.encoder_input import PATCH_PX, PIXEL_MEAN, PIXEL_STD, Size, list_input_sizes
from photogist.features.mobilenet_layers import APPEARANCE_LAYER, HEAD_LAYER, Arrays
from photogist.features.model_cache import EmbeddingModel
from photogist.settings.features import FeatureSettings


class TorchEncoder:
    """Implements `ImageEncoder`. Kernels vary with the batch size, so every batch is padded to `batch_size`."""

    batch_size = 32

    def __init__(self, model: EmbeddingModel, settings: FeatureSettings, device: str, dtype: torch.dtype) -> None:
        weights, transfer = dict(np.load(io.BytesIO(model.graph))), _Transfer(device, dtype)
        self._network = (
            _MobileNet(weights, transfer)
            if settings.encoder == "fast"
            else _Dino(weights, model.position_embeddings, list_input_sizes(settings), transfer)
        )
        self._lock = threading.Lock()  # Concurrent batches would compete for the GIL at every kernel launch.

    def encode_images(self, images: Sequence[PixelArray]) -> FloatArray:
        padded_images = [*images, *[images[0]] * (self.batch_size - len(images))]
        with self._lock, torch.inference_mode():
            return self._network.encode_images(padded_images).cpu().numpy()[: len(images)]


class _Transfer:
    def __init__(self, device: str, dtype: torch.dtype) -> None:
        self.device, self.dtype = device, dtype

    def copy_array(self, array: np.ndarray, dtype: torch.dtype | None = None) -> Tensor:
        """Copy `array` to the device, and convert it there to `dtype` or else to the network's."""
        return torch.from_numpy(array).to(self.device).to(dtype or self.dtype)

    def copy_pixels(self, pixels: PixelArray) -> Tensor:
        """Copy `pixels` (..., 3) as bytes, and normalize them on the device."""
        mean, std = (self.copy_array(array, torch.float32) for array in (PIXEL_MEAN, PIXEL_STD))
        return ((self.copy_array(pixels, torch.uint8) - mean) / std).to(self.dtype)


class _MobileNet:
    def __init__(self, weights: Arrays, transfer: _Transfer) -> None:
        self._transfer = transfer
        self._layers = [
            (
                layer,
                transfer.copy_array(layer.weight).contiguous(memory_format=torch.channels_last),
                transfer.copy_array(layer.bias),
            )
            for layer in mobilenet_layers.list_layers(weights)
        ]
        calibration = mobilenet_layers.load_calibration()
        self._head_mean, self._appearance_mean, self._appearance_std = (
            transfer.copy_array(calibration[key], torch.float32)
            for key in (f"{HEAD_LAYER}/mean", f"{APPEARANCE_LAYER}/mean", f"{APPEARANCE_LAYER}/std")
        )
        self._projection = transfer.copy_array(mobilenet_layers.compute_projection(weights), torch.float32)

    def encode_images(self, images: Sequence[PixelArray]) -> Tensor:
        x, outputs = self._transfer.copy_pixels(np.stack(images)).permute(0, 3, 1, 2), dict[str, Tensor]()
        for layer, weight, bias in self._layers:
            if layer.name == HEAD_LAYER:
                x = x.mean(dim=(2, 3), keepdim=True)
            x = F.conv2d(x, weight, bias, layer.stride, layer.padding, groups=layer.group_count)
            if layer.has_relu:
                x.relu_()
            if layer.residual_name:
                x += outputs[layer.residual_name]
            outputs[layer.name] = x
        embedding = F.linear(x.flatten(1) - self._head_mean, self._projection)
        appearance = outputs[APPEARANCE_LAYER].mean(dim=(2, 3), dtype=torch.float32) - self._appearance_mean
        return torch.stack([embedding, appearance / self._appearance_std], dim=1)


class _Dino:
    """One batch holds every input size: a grid with fewer patches is padded, and its padding is masked."""

    def __init__(self, weights: Arrays, positions: FloatArray, sizes: tuple[Size, ...], transfer: _Transfer) -> None:
        self._sizes, self._transfer = sizes, transfer
        self._weights = {name: transfer.copy_array(array) for name, array in weights.items()}
        size_positions = [resample_positions(positions, size) for size in sizes]
        self._patch_count = max(map(len, size_positions))
        padded_positions = np.zeros((len(sizes), self._patch_count, HIDDEN_SIZE), np.float32)
        token_masks = np.zeros((len(sizes), 1 + self._patch_count), bool)
        for index, rows in enumerate(size_positions):
            padded_positions[index, : len(rows)], token_masks[index, : 1 + len(rows)] = rows, True
        self._positions = transfer.copy_array(padded_positions)
        self._token_masks = transfer.copy_array(token_masks, torch.bool)

    def encode_images(self, images: Sequence[PixelArray]) -> Tensor:
        x, token_mask = self._embed_patches(images)
        for layer_index in range(LAYER_COUNT):
            x = self._run_layer(x, token_mask, f"encoder.layer.{layer_index}")
            if layer_index == APPEARANCE_LAYER_INDEX:
                patch_tokens, patch_mask = F.layer_norm(x[:, 1:].float(), [HIDDEN_SIZE]), token_mask[:, 1:, None]
                appearance = (patch_tokens * patch_mask).sum(dim=1) / patch_mask.sum(dim=1)
        return torch.stack([self._normalize_tokens(x[:, 0], "layernorm").float(), appearance], dim=1)

    def _embed_patches(self, images: Sequence[PixelArray]) -> tuple[Tensor, Tensor]:
        """Return the tokens (n, 1 + patches, 384), and the mask of those that are not padding."""
        patches = np.zeros((len(images), self._patch_count, PATCH_PX**2, 3), np.uint8)
        for padded_rows, rows in zip(patches, map(split_patches, images), strict=True):
            padded_rows[: len(rows)] = rows.reshape(len(rows), -1, 3)
        size_indices = np.array([self._sizes.index((pixels.shape[1], pixels.shape[0])) for pixels in images])
        indices, weights = self._transfer.copy_array(size_indices, torch.int64), self._weights
        projection = weights["embeddings.patch_embeddings.projection.weight"].permute(0, 2, 3, 1).flatten(1)
        bias = weights["embeddings.patch_embeddings.projection.bias"]
        x = F.linear(self._transfer.copy_pixels(patches).flatten(2), projection, bias) + self._positions[indices]
        class_token = weights["embeddings.cls_token"] + weights["embeddings.position_embeddings"][:, :1]
        return torch.cat([class_token.expand(len(x), -1, -1), x], dim=1), self._token_masks[indices]

    def _run_layer(self, x: Tensor, token_mask: Tensor, prefix: str) -> Tensor:
        normalized = self._normalize_tokens(x, f"{prefix}.norm1")
        query, key, value = (
            self._apply_linear(normalized, f"{prefix}.attention.attention.{name}")
            .unflatten(2, (HEAD_COUNT, -1))
            .transpose(1, 2)
            for name in ("query", "key", "value")
        )
        attention = F.scaled_dot_product_attention(query, key, value, token_mask[:, None, None])
        branch = self._apply_linear(attention.transpose(1, 2).flatten(2), f"{prefix}.attention.output.dense")
        x = x.addcmul(branch, self._weights[f"{prefix}.layer_scale1.lambda1"])
        hidden = F.gelu(self._apply_linear(self._normalize_tokens(x, f"{prefix}.norm2"), f"{prefix}.mlp.fc1"))
        branch = self._apply_linear(hidden, f"{prefix}.mlp.fc2")
        return x.addcmul(branch, self._weights[f"{prefix}.layer_scale2.lambda1"])

    def _apply_linear(self, x: Tensor, name: str) -> Tensor:
        return F.linear(x, self._weights[f"{name}.weight"], self._weights[f"{name}.bias"])

    def _normalize_tokens(self, x: Tensor, name: str) -> Tensor:
        return F.layer_norm(x, [HIDDEN_SIZE], self._weights[f"{name}.weight"], self._weights[f"{name}.bias"], 1e-6)
