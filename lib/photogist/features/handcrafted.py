"""The handcrafted feature record of one image."""

from typing import cast

import cv2
import numpy as np

from photogist.array_types import PixelArray
from photogist.features import aesthetics, descriptors
from photogist.features.encoding import CLASSIC_RECORD_DTYPE, RECORD_DTYPE, RecordArray
from photogist.images.resize import halve_image, resize_image

WORKING_PX = 256
_SIDE_MULTIPLE = 16  # Makes every later downsampling factor an integer, which is OpenCV's fast path.

# Convert OpenCV's 8-bit L*a*b* to the standard ranges.
_LAB_SCALE, _LAB_SHIFT = np.array([[100 / 255, 1, 1], [0, 128, 128]], np.float32)


def resize_to_working_size(pixels: PixelArray) -> PixelArray:
    """Resize `pixels` to a long side of `WORKING_PX`, with each side a multiple of 16 and at least 32."""
    height, width = (
        max(round(side * WORKING_PX / max(pixels.shape[:2]) / _SIDE_MULTIPLE), 2) * _SIDE_MULTIPLE
        for side in pixels.shape[:2]
    )
    return resize_image(pixels, width, height)


def compute_handcrafted_features(pixels: PixelArray, include_keypoints: bool) -> RecordArray:
    """Return the record for `pixels` at the working size. Each feature uses the lowest resolution that suffices."""
    gray = cast(PixelArray, cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
    half_gray, quarter_rgb = halve_image(gray), halve_image(halve_image(pixels))
    eighth_rgb = halve_image(quarter_rgb)
    lab = cv2.cvtColor(eighth_rgb, cv2.COLOR_RGB2Lab) * _LAB_SCALE - _LAB_SHIFT
    record = np.zeros((), CLASSIC_RECORD_DTYPE if include_keypoints else RECORD_DTYPE)
    record["color"] = descriptors.compute_color_histogram(quarter_rgb)
    record["texture"] = descriptors.compute_texture_histograms(half_gray)
    record["traits"] = (
        *aesthetics.compute_quality_traits(gray, quarter_rgb),
        *aesthetics.compute_composition_traits(lab),
        *aesthetics.compute_line_traits(half_gray),
        *aesthetics.compute_emotion_traits(lab),
    )
    record["strongest_edge"] = descriptors.compute_max_edge_strength(eighth_rgb)
    record["shading"] = descriptors.compute_shaded_fraction(gray)
    record["layout"] = descriptors.compute_layout_signature(half_gray)
    if include_keypoints:
        record["keypoints"] = descriptors.compute_keypoint_descriptors(gray)
    return record
