"""Distance functions of the base kernels (docs/method.md, "Kernels"). Each kernel is exp(−distance / mean distance)."""

from collections.abc import Callable

import numpy as np

from photogist.array_types import FloatArray
from photogist.features.encoding import KEYPOINT_COUNT, KEYPOINT_DIMENSION
from photogist.features.feature_set import CLASSIC_SPACE, FeatureSet
from photogist.numerics.vectors import compute_squared_distances, normalize_rows

# Maps (photos, landmarks) to distances of shape (len(photos), len(landmarks)), in any unit.
DistanceFunction = Callable[[FeatureSet, FeatureSet], FloatArray]
COLOR_KERNEL, TEXTURE_KERNEL, KEYPOINT_KERNEL, EMBEDDING_KERNEL = "color", "texture", "keypoint", "embedding"


def compute_color_distances(photos: FeatureSet, landmarks: FeatureSet) -> FloatArray:
    """Return squared Hellinger distances, which lie between χ² / 2 and χ² and need only one matrix product."""
    return compute_squared_distances(_get_root_histograms(photos, "color"), _get_root_histograms(landmarks, "color"))


def compute_texture_distances(photos: FeatureSet, landmarks: FeatureSet) -> FloatArray:
    """Sum the per-channel distances, each divided by its mean. The kernel of this sum is a product of kernels."""
    photo_roots, landmark_roots = _get_root_histograms(photos, "texture"), _get_root_histograms(landmarks, "texture")
    channel_scales = np.sqrt(landmark_roots.var(axis=0).sum(axis=1, keepdims=True)).clip(min=1e-3)
    return compute_squared_distances(
        (photo_roots / channel_scales).reshape(len(photos), -1),
        (landmark_roots / channel_scales).reshape(len(landmarks), -1),
    )


def compute_keypoint_distances(photos: FeatureSet, landmarks: FeatureSet) -> FloatArray:
    """Return a lower bound on the Earth Mover's distance between sets of SIFT descriptors.

    Each descriptor moves at least to its nearest neighbor, and each descriptor of the other set must still be
    matched. These are the row and column reductions of the Hungarian method, averaged over both directions.
    """
    landmark_descriptors = landmarks.handcrafted["keypoints"].swapaxes(0, 1).reshape(-1, KEYPOINT_DIMENSION)
    landmark_descriptors = landmark_descriptors.astype(np.float32)
    bounds = np.empty((len(photos), len(landmarks)), np.float32)
    for row_index, descriptors in enumerate(photos.handcrafted["keypoints"]):
        costs = np.sqrt(compute_squared_distances(descriptors.astype(np.float32), landmark_descriptors))
        costs = costs.reshape(KEYPOINT_COUNT, KEYPOINT_COUNT, -1)
        row_min, column_min = costs.min(axis=1, keepdims=True), costs.min(axis=0, keepdims=True)
        reductions = row_min[:, 0] + (costs - row_min).min(axis=0) + column_min[0] + (costs - column_min).min(axis=1)
        bounds[row_index] = reductions.mean(axis=0) / 2
    return bounds


def compute_embedding_distances(photos: FeatureSet, landmarks: FeatureSet) -> FloatArray:
    return compute_squared_distances(normalize_rows(photos.embedding), normalize_rows(landmarks.embedding))


DISTANCE_FUNCTIONS: dict[str, DistanceFunction] = {
    COLOR_KERNEL: compute_color_distances,
    TEXTURE_KERNEL: compute_texture_distances,
    KEYPOINT_KERNEL: compute_keypoint_distances,
    EMBEDDING_KERNEL: compute_embedding_distances,
}


def get_distance_functions(space: str) -> dict[str, DistanceFunction]:
    """Return the distance functions for the feature space `space`, keyed by kernel name."""
    kernel_names = (COLOR_KERNEL, TEXTURE_KERNEL, KEYPOINT_KERNEL if space == CLASSIC_SPACE else EMBEDDING_KERNEL)
    return {name: DISTANCE_FUNCTIONS[name] for name in kernel_names}


def _get_root_histograms(photos: FeatureSet, field_name: str) -> FloatArray:
    return np.sqrt(photos.handcrafted[field_name], dtype=np.float32)
