"""The dimensions and inputs of DINOv2-small, for every runtime."""

import math

import cv2
import numpy as np

from photogist.array_types import FloatArray, PixelArray
from photogist.features.encoder_input import PATCH_PX, Size

LAYER_COUNT, HEAD_COUNT, HIDDEN_SIZE = 12, 6, 384
APPEARANCE_LAYER_INDEX = 9


def split_patches(pixels: PixelArray) -> PixelArray:
    """Return the patches of `pixels` in row-major order, shape (n, 588)."""
    height, width = pixels.shape[:2]
    patch_grid = pixels.reshape(height // PATCH_PX, PATCH_PX, width // PATCH_PX, PATCH_PX * 3).swapaxes(1, 2)
    return patch_grid.reshape(-1, PATCH_PX**2 * 3)


def resample_positions(position_embeddings: FloatArray, size: Size) -> FloatArray:
    """Resize `position_embeddings` to the patches of `size`, with the bicubic filter of the model's training."""
    side, grid = math.isqrt(len(position_embeddings)), (size[0] // PATCH_PX, size[1] // PATCH_PX)
    planes = np.ascontiguousarray(position_embeddings.T).reshape(-1, side, side)
    return np.stack([cv2.resize(plane, grid, interpolation=cv2.INTER_CUBIC).ravel() for plane in planes], axis=1)
