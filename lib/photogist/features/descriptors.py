"""Descriptors for the base kernels (docs/method.md, "Kernels") and for detecting near-duplicates and blank images."""

import cv2
import numpy as np
from cv2.typing import MatLike

from photogist.array_types import FloatArray, PixelArray
from photogist.features.encoding import (
    COLOR_BIN_COUNT,
    KEYPOINT_COUNT,
    KEYPOINT_DIMENSION,
    LAYOUT_SIZE,
    TEXTURE_BIN_COUNT,
    TEXTURE_CHANNEL_COUNT,
)

HUE_BIN_COUNT = 12
SIFT_INPUT_PX = 160
FLAT_LEVEL_COUNT, FLAT_LEVEL_TOLERANCE = 3, 2
BLACK_LEVEL, NIGHT_LEVEL = 8, 40
MIN_SOLID_FRACTION = 0.75  # No sky has this fraction of its pixels at one gray level, unless it is clipped to black.

_LEVELS = np.arange(256)
_HUE_BIN_WIDTH = 180 // HUE_BIN_COUNT
_HUE_LUT = ((_LEVELS + _HUE_BIN_WIDTH // 2) // _HUE_BIN_WIDTH % HUE_BIN_COUNT).astype(np.uint8)
# Sums the counts of 256 magnitudes into the bins 0-1, 2-3, 4-7, ..., 128 and above.
_OCTAVE_MATRIX = np.eye(TEXTURE_BIN_COUNT)[np.log2(_LEVELS.clip(min=1)).astype(int)]
# Maps the pixels of a 2 × 2 block to its approximation and its horizontal, vertical and diagonal details.
_HAAR_MATRIX = np.array([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]], np.float32) / 2


def compute_color_histogram(rgb: PixelArray) -> FloatArray:
    """Return a normalized histogram of 12 hue bins, and 4 gray bins for pixels of low saturation or value."""
    hue, saturation, value = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV))
    bin_indices = np.where(np.minimum(saturation, value) < 40, HUE_BIN_COUNT + (value >> 6), cv2.LUT(hue, _HUE_LUT))
    return _count_levels(bin_indices)[:COLOR_BIN_COUNT] / np.float64(bin_indices.size)


def compute_texture_histograms(gray: PixelArray) -> FloatArray:
    """Return a normalized histogram of Haar coefficient magnitudes for 3 levels × 3 orientations, shape (9, 8)."""
    approximation: FloatArray = gray.astype(np.float32)
    level_counts: list[FloatArray] = []
    for _ in range(TEXTURE_CHANNEL_COUNT // 3):
        # The per-call overhead of PyWavelets, the oracle in the tests, exceeds the run time of this transform.
        height, width = approximation.shape[0] // 2, approximation.shape[1] // 2
        coefficients = _HAAR_MATRIX @ approximation.reshape(height, 2, width, 2).transpose(1, 3, 0, 2).reshape(4, -1)
        level_counts += map(_count_levels, cv2.convertScaleAbs(coefficients[1:]))
        approximation = coefficients[0].reshape(height, width)
    histograms = np.array(level_counts) @ _OCTAVE_MATRIX
    return histograms / histograms.sum(axis=1, keepdims=True)


def compute_keypoint_descriptors(gray: PixelArray) -> PixelArray:
    """Return the descriptors of the strongest SIFT keypoints with adjacent orientation bins pooled, shape (32, 64).

    If there are fewer than `KEYPOINT_COUNT` keypoints, their descriptors repeat cyclically.
    """
    scale = SIFT_INPUT_PX / max(gray.shape)
    resized = cv2.resize(gray, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    keypoints, descriptors = cv2.SIFT.create(KEYPOINT_COUNT).detectAndCompute(resized, None)
    if not keypoints:
        return np.zeros((KEYPOINT_COUNT, KEYPOINT_DIMENSION), np.uint8)
    top_indices = np.argsort([-keypoint.response for keypoint in keypoints], kind="stable")[:KEYPOINT_COUNT]
    pooled = descriptors[top_indices].reshape(-1, KEYPOINT_DIMENSION, 2).mean(axis=2)
    return np.resize(pooled, (KEYPOINT_COUNT, KEYPOINT_DIMENSION)).astype(np.uint8)


def compute_layout_signature(gray: PixelArray) -> PixelArray:
    """Return `gray` resized to 8 × 8 and flattened."""
    return np.asarray(cv2.resize(gray, (LAYOUT_SIZE, LAYOUT_SIZE), interpolation=cv2.INTER_AREA), np.uint8).ravel()


def compute_max_edge_strength(rgb: PixelArray) -> float:
    """Return the largest difference of adjacent pixels, in [0, 1]. Downsample `rgb` to suppress noise and gradients."""
    return max(cv2.norm(rgb[1:], rgb[:-1], cv2.NORM_INF), cv2.norm(rgb[:, 1:], rgb[:, :-1], cv2.NORM_INF)) / 255


def compute_shaded_fraction(gray: PixelArray) -> float:
    """Return the fraction of `gray` outside its three most frequent gray levels, excluding thin lines and edges.

    It is positive for a photograph and 0 for a placeholder with an icon and text. A night photo with a few lights
    could also score 0, so a dark image returns 1, unless its background is as uniform as a dark placeholder's.
    """
    level_counts = _count_levels(gray)
    background_level = level_counts.argmax()
    is_solid = level_counts[background_level] >= MIN_SOLID_FRACTION * gray.size
    if background_level < BLACK_LEVEL or (background_level < NIGHT_LEVEL and not is_solid):
        return 1.0
    is_shaded = np.ones(256, np.uint8)
    for _ in range(FLAT_LEVEL_COUNT):
        level = int((level_counts * is_shaded).argmax())
        is_shaded[max(level - FLAT_LEVEL_TOLERANCE, 0) : level + FLAT_LEVEL_TOLERANCE + 1] = 0
    return cv2.countNonZero(cv2.erode(cv2.LUT(gray, is_shaded), np.ones((7, 7), np.uint8))) / gray.size


def _count_levels(values: MatLike) -> FloatArray:
    """Return the histogram of the uint8 `values`, shape (256,). `np.bincount` would first convert them to int64."""
    return np.asarray(cv2.calcHist([np.atleast_2d(values)], [0], None, [256], [0, 256]), np.float32).ravel()
