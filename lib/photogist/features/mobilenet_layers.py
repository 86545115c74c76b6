"""The layers of MobileNetV4-Conv-Small (Qin et al., 2024), read from timm's weights.

The network is a chain of convolutions with residual connections, so a list describes it to every runtime.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import resources

import numpy as np

from photogist.array_types import FloatArray

CALIBRATION_FILE = "mobilenet_calibration.npz"  # Written by tools/calibrate_fast_encoder.py.
EMBEDDING_DIMENSION = 384
APPEARANCE_LAYER = "blocks.2.5.pw_exp"  # 384 channels at a stride of 16 pixels.
HEAD_LAYER = "conv_head"  # Its input is averaged over the image.
POOLED_TENSOR = "pooled"

_BATCH_NORM_EPSILON = 1e-5
_BLOCKS_PER_STAGE = 6

Arrays = Mapping[str, FloatArray]


@dataclass(frozen=True)
class Layer:
    """A convolution with its batch normalization folded in. Its input is the output of the previous layer."""

    name: str
    weight: FloatArray  # (output channels, input channels per group, side, side)
    bias: FloatArray
    stride: int = 1
    has_relu: bool = True
    residual_name: str | None = None  # An earlier layer, whose output is added to this layer's.

    @property
    def group_count(self) -> int:
        return len(self.weight) if self.weight.shape[1] == 1 else 1

    @property
    def padding(self) -> int:
        return self.weight.shape[-1] // 2


def list_layers(weights: Arrays) -> list[Layer]:
    """Return the layers in order, from the stem to `HEAD_LAYER`."""
    layers = [_read_layer(weights, "conv_stem", "conv_stem", "bn1", stride=2)]
    for name, stride in (("blocks.0.0", 2), ("blocks.0.1", 1), ("blocks.1.0", 2), ("blocks.1.1", 1)):
        layers.append(_read_layer(weights, name, f"{name}.conv", f"{name}.bn1", stride))
    for stage in ("blocks.2", "blocks.3"):
        for block_index in range(_BLOCKS_PER_STAGE):
            residual_name = layers[-1].name if block_index else None
            for part in ("dw_start", "pw_exp", "dw_mid", "pw_proj"):
                if f"{(name := f'{stage}.{block_index}.{part}')}.conv.weight" in weights:
                    stride = 2 if block_index == 0 and part == "dw_mid" else 1
                    layer = _read_layer(weights, name, f"{name}.conv", f"{name}.bn", stride)
                    layers.append(replace(layer, has_relu=part in ("pw_exp", "dw_mid")))
            layers[-1] = replace(layers[-1], residual_name=residual_name)
    layers.append(_read_layer(weights, "blocks.4.0", "blocks.4.0.conv", "blocks.4.0.bn1"))
    return [*layers, _read_layer(weights, HEAD_LAYER, HEAD_LAYER, "norm_head")]


def load_calibration() -> Arrays:
    """Return per-channel statistics of the published weights' activations on photos.

    The keys are `NAME/mean` and `NAME/max` for each layer and for `POOLED_TENSOR`, and `APPEARANCE_LAYER/std`.
    """
    with (resources.files("photogist.features") / CALIBRATION_FILE).open("rb") as file:
        return {name: array.astype(np.float32) for name, array in np.load(file).items()}


def compute_projection(weights: Arrays) -> FloatArray:
    """Return orthonormal rows (384, 1280): the directions of the head's output that the classifier uses most.

    They preserve nearest neighbors as well as principal components fitted on photos do.
    """
    classifier = weights["classifier.weight"].astype(np.float64)
    components = np.linalg.svd(classifier - classifier.mean(axis=0), full_matrices=False).Vh[:EMBEDDING_DIMENSION]
    # The sign of a singular vector depends on the LAPACK build.
    signs = np.sign(np.take_along_axis(components, np.abs(components).argmax(axis=1, keepdims=True), axis=1))
    return (components * signs).astype(np.float32)


def _read_layer(weights: Arrays, name: str, convolution: str, batch_norm: str, stride: int = 1) -> Layer:
    scale = weights[f"{batch_norm}.weight"] / np.sqrt(weights[f"{batch_norm}.running_var"] + _BATCH_NORM_EPSILON)
    bias = weights[f"{batch_norm}.bias"] - weights[f"{batch_norm}.running_mean"] * scale
    return Layer(name, weights[f"{convolution}.weight"] * scale[:, None, None, None], bias, stride)
