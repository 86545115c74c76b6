"""The storage format of handcrafted features: one packed record per image."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Increment when any feature changes, so that stored features are extracted again.
FEATURES_VERSION = 2

QUALITY_TRAITS = ("brightness", "contrast", "colorfulness", "sharpness", "blur")
COMPOSITION_TRAITS = ("thirds", "simplicity", "visual_weight")
LINE_TRAITS = ("static_lines", "dynamic_lines")
EMOTION_TRAITS = tuple(
    f"{activity}_{weight}_{heat}"
    for activity in ("passive", "active")
    for weight in ("light", "heavy")
    for heat in ("cool", "warm")
)
TRAITS = (*QUALITY_TRAITS, *COMPOSITION_TRAITS, *LINE_TRAITS, *EMOTION_TRAITS)

COLOR_BIN_COUNT = 16
TEXTURE_CHANNEL_COUNT, TEXTURE_BIN_COUNT = 9, 8
LAYOUT_SIZE = 8
KEYPOINT_COUNT, KEYPOINT_DIMENSION = 32, 64

RECORD_DTYPE = np.dtype(
    [
        ("color", "<f2", (COLOR_BIN_COUNT,)),
        ("texture", "<f2", (TEXTURE_CHANNEL_COUNT, TEXTURE_BIN_COUNT)),
        ("traits", "<f2", (len(TRAITS),)),  # Each ranges from 0 to about 1.
        ("strongest_edge", "<f2"),
        ("shading", "<f2"),
        ("layout", "u1", (LAYOUT_SIZE**2,)),
    ]
)
CLASSIC_RECORD_DTYPE = np.dtype([*RECORD_DTYPE.descr, ("keypoints", "u1", (KEYPOINT_COUNT, KEYPOINT_DIMENSION))])

RecordArray = NDArray[Any]
