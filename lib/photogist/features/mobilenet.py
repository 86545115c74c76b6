"""The ONNX graph of the `fast` encoder, MobileNetV4-Conv-Small, built from the published weights without PyTorch.

The input `pixels` is (n, 192, 192, 3) uint8 RGB. The output (n, 2, 384) holds the head's activations, centered and
projected, which encode content, and the standardized mean of a middle layer, which encodes more of the appearance.

In int8 every scale is static, so no image's output depends on its batch. One scale per tensor loses too much accuracy
in this network, so it is equalized and bias-corrected as in Nagel et al., "Data-Free Quantization", 2019, with
statistics measured on photos.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from onnx import TensorProto

from photogist.array_types import FloatArray
from photogist.features.encoder_input import FAST_INPUT_PX, PIXEL_MEAN, PIXEL_STD
from photogist.features.mobilenet_layers import (
    APPEARANCE_LAYER,
    EMBEDDING_DIMENSION,
    HEAD_LAYER,
    POOLED_TENSOR,
    Arrays,
    Layer,
    compute_projection,
    list_layers,
    load_calibration,
)
from photogist.features.onnx_graph import CONTRIB_DOMAIN, MAX_QUANTIZED_WEIGHT, GraphBuilder, make_value_info

PIXELS_INFO = make_value_info("pixels", "n", FAST_INPUT_PX, FAST_INPUT_PX, 3, element_type=TensorProto.UINT8)

_MAX_DEPTHWISE_WEIGHT = 127  # The depthwise kernels widen their operands, so they do not saturate.
_MAX_QUANTIZED_BIAS = 2**24
_MIN_RELATIVE_RANGE = 0.003  # Of a channel, to the tensor's largest. A channel may be inactive only during calibration.
_PADDING_LEVEL = 116  # The gray that is nearest to `PIXEL_MEAN`.
_UNIT_SCALE = np.float32(1)


@dataclass(frozen=True)
class _QuantizedTensor:
    """A uint8 tensor whose channel c has the value `scales[c] * (tensor - zero_point)`.

    ONNX operators take one scale per tensor, so they get `_UNIT_SCALE`, and `scales` is folded into the weights.
    """

    name: str
    scales: FloatArray
    zero_point: np.uint8
    means: FloatArray

    @property
    def operands(self) -> tuple[Any, ...]:
        return self.name, _UNIT_SCALE, self.zero_point


def build_onnx_model(weights: Arrays, is_quantized: bool) -> bytes:
    """Return the serialized model, in int8 if `is_quantized` and otherwise in float32."""
    builder, layers, calibration = GraphBuilder(is_quantized), list_layers(weights), load_calibration()
    if is_quantized:
        head, appearance = _add_quantized_layers(builder, layers, calibration)
    else:
        outputs = add_float_layers(builder, layers)
        head, appearance = outputs[HEAD_LAYER], builder.add_node("GlobalAveragePool", outputs[APPEARANCE_LAYER])
    # Unlike a matrix product, a convolution uses the same kernel for every batch size.
    projection = compute_projection(weights)
    head = builder.add_node("Sub", head, calibration[f"{HEAD_LAYER}/mean"][:, None, None])
    embedding = builder.add_node("Conv", head, projection[:, :, None, None])
    appearance = builder.add_node("Sub", appearance, calibration[f"{APPEARANCE_LAYER}/mean"][:, None, None])
    appearance = builder.add_node("Div", appearance, calibration[f"{APPEARANCE_LAYER}/std"][:, None, None])
    x = builder.add_node("Concat", embedding, appearance, axis=1)
    x = builder.add_node("Reshape", x, [-1, 2, EMBEDDING_DIMENSION])
    return builder.serialize_model("mobilenetv4", [PIXELS_INFO], [make_value_info(x, "n", 2, EMBEDDING_DIMENSION)])


def add_float_layers(builder: GraphBuilder, layers: list[Layer]) -> dict[str, str]:
    """Add `layers` in float32, and return the output tensor of each layer and of `POOLED_TENSOR` by name."""
    x = builder.add_node("Sub", builder.add_node("Cast", "pixels", to=TensorProto.FLOAT), PIXEL_MEAN)
    x = builder.add_node("Transpose", builder.add_node("Div", x, PIXEL_STD), perm=[0, 3, 1, 2])
    outputs = {}
    for layer in layers:
        if layer.name == HEAD_LAYER:
            x = outputs[POOLED_TENSOR] = builder.add_node("GlobalAveragePool", x)
        x = builder.add_node("Conv", x, layer.weight, layer.bias, **_get_attributes(layer))
        if layer.has_relu:
            x = builder.add_node("Relu", x)
        if layer.residual_name:
            x = builder.add_node("Add", x, outputs[layer.residual_name])
        outputs[layer.name] = x
    return outputs


def _add_quantized_layers(builder: GraphBuilder, layers: list[Layer], calibration: Arrays) -> tuple[str, str]:
    """Add `layers` in int8, and return the head's output and the mean of `APPEARANCE_LAYER`, in float32."""
    pixels = builder.add_node("Transpose", "pixels", perm=[0, 3, 1, 2])
    x = _QuantizedTensor(pixels, 1 / PIXEL_STD, np.uint8(_PADDING_LEVEL), np.zeros(3, np.float32))
    stem_shift = layers[0].weight.sum(axis=(2, 3)) @ ((_PADDING_LEVEL - PIXEL_MEAN) / PIXEL_STD)
    outputs: dict[str, _QuantizedTensor] = {}
    for layer in (replace(layers[0], bias=layers[0].bias + stem_shift), *layers[1:]):
        if layer.name == HEAD_LAYER:
            pooled = _plan_tensor(POOLED_TENSOR, calibration, is_signed=False)
            levels = builder.add_node("Div", _add_mean(builder, x), pooled.scales[:, None, None])
            x = replace(pooled, name=builder.add_node("QuantizeLinear", levels, *pooled.operands[1:]))
        x = _add_convolution(builder, x, layer, _plan_tensor(layer.name, calibration, is_signed=not layer.has_relu))
        if layer.residual_name:
            x = _add_residual(builder, x, outputs[layer.residual_name])
        outputs[layer.name] = x
    return _add_mean(builder, x), _add_mean(builder, outputs[APPEARANCE_LAYER])


def _plan_tensor(name: str, calibration: Arrays, is_signed: bool) -> _QuantizedTensor:
    """Choose the quantization of the tensor `name`. An unsigned tensor saturates at 0, which implements ReLU.

    A channel's range is the geometric mean of its own and the largest. That divides the imbalance between channels
    evenly between the activations and the next layer's weights.
    """
    maxima = calibration[f"{name}/max"]
    ranges = np.sqrt(maxima.clip(min=_MIN_RELATIVE_RANGE * maxima.max()) * maxima.max())
    level_count, zero_point = (127, 128) if is_signed else (255, 0)
    return _QuantizedTensor(name, ranges / level_count, np.uint8(zero_point), calibration[f"{name}/mean"])


def _add_convolution(
    builder: GraphBuilder, x: _QuantizedTensor, layer: Layer, output: _QuantizedTensor
) -> _QuantizedTensor:
    """Add the convolution of `layer`, and return `output` with the name of the result."""
    is_depthwise = layer.group_count > 1
    channel_shape = (-1, 1, 1, 1) if is_depthwise else (1, -1, 1, 1)
    weight = layer.weight * x.scales.reshape(channel_shape) / output.scales[:, None, None, None]
    bias = layer.bias / output.scales
    max_weight = _MAX_DEPTHWISE_WEIGHT if is_depthwise else MAX_QUANTIZED_WEIGHT
    steps = np.maximum(np.abs(weight).max(axis=(1, 2, 3)) / max_weight, (np.abs(bias) + 1) / _MAX_QUANTIZED_BIAS)
    exact_levels = weight / steps[:, None, None, None]
    levels = np.rint(exact_levels)
    mean_error = ((levels - exact_levels) * (x.means / x.scales).reshape(channel_shape)).sum(axis=(1, 2, 3))
    weight_operands = (levels.astype(np.int8), steps, np.zeros(len(steps), np.int8))
    operands = (
        *x.operands,
        *weight_operands,
        *output.operands[1:],
        np.rint(bias / steps - mean_error).astype(np.int32),
    )
    return replace(output, name=builder.add_node("QLinearConv", *operands, **_get_attributes(layer)))


def _add_residual(builder: GraphBuilder, x: _QuantizedTensor, residual: _QuantizedTensor) -> _QuantizedTensor:
    """Add `x + residual` at the scales of `x`. An identity convolution converts `residual` to those scales."""
    identity = Layer("identity", np.ones((len(x.scales), 1, 1, 1), np.float32), np.zeros_like(x.scales))
    operands = (*x.operands, *_add_convolution(builder, residual, identity, x).operands, *x.operands[1:])
    return replace(x, name=builder.add_node("QLinearAdd", *operands, domain=CONTRIB_DOMAIN))


def _add_mean(builder: GraphBuilder, x: _QuantizedTensor) -> str:
    """Add the mean of each channel of `x` in float32, shape (n, channels, 1, 1)."""
    mean_levels = builder.add_node("GlobalAveragePool", builder.add_node("DequantizeLinear", *x.operands))
    return builder.add_node("Mul", mean_levels, x.scales[:, None, None])


def _get_attributes(layer: Layer) -> dict[str, Any]:
    return {"strides": [layer.stride] * 2, "pads": [layer.padding] * 4, "group": layer.group_count}
