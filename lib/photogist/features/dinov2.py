"""The ONNX graph of DINOv2-small, built from the published weights without PyTorch.

The inputs are one image's `patches` (n, 588), as RGB values in [0, 255], and their `positions` (n, 384). The output
(2, 384) holds the class token, which encodes content, and the mean patch token of a late layer, which encodes more of
the appearance. Activations are quantized dynamically from their range. Each run takes one image, so neither that
range nor the output depends on another image.
"""

import numpy as np

from photogist.features.dinov2_inputs import APPEARANCE_LAYER_INDEX, HEAD_COUNT, HIDDEN_SIZE, LAYER_COUNT
from photogist.features.encoder_input import PIXEL_MEAN, PIXEL_STD
from photogist.features.onnx_graph import GraphBuilder, Weights, make_value_info


def build_onnx_model(weights: Weights, is_quantized: bool) -> bytes:
    """Return the serialized model, in int8 if `is_quantized` and otherwise in float32."""
    builder = GraphBuilder(is_quantized)
    projection = weights["embeddings.patch_embeddings.projection.weight"].transpose(0, 2, 3, 1) / PIXEL_STD
    bias = weights["embeddings.patch_embeddings.projection.bias"] - (projection * PIXEL_MEAN).sum(axis=(1, 2, 3))
    x = builder.add_node("Gemm", "patches", projection.reshape(HIDDEN_SIZE, -1).T, bias)
    x = builder.add_node("Add", x, "positions")
    class_token = weights["embeddings.cls_token"][0] + weights["embeddings.position_embeddings"][0, :1]
    x = builder.add_node("Unsqueeze", builder.add_node("Concat", class_token, x, axis=0), [0])  # (1, tokens, WIDTH)
    for layer_index in range(LAYER_COUNT):
        prefix = f"encoder.layer.{layer_index}."
        layer = {name.removeprefix(prefix): value for name, value in weights.items() if name.startswith(prefix)}
        x = _add_mlp_block(builder, _add_attention_block(builder, x, layer, layer_index == LAYER_COUNT - 1), layer)
        if layer_index == APPEARANCE_LAYER_INDEX:
            ones, zeros = np.ones(HIDDEN_SIZE, np.float32), np.zeros(HIDDEN_SIZE, np.float32)
            patch_tokens = builder.add_node("LayerNormalization", builder.add_slice(x, 1, 2**31), ones, zeros)
            appearance = builder.add_node("ReduceMean", patch_tokens, [1])
    x = builder.add_node("Concat", builder.add_layer_norm(x, weights, "layernorm"), appearance, axis=1)
    x = builder.add_node("Squeeze", x, [0])

    inputs = [make_value_info("patches", "n", projection[0].size), make_value_info("positions", "n", HIDDEN_SIZE)]
    return builder.serialize_model("dinov2-small", inputs, [make_value_info(x, 2, HIDDEN_SIZE)])


def _add_attention_block(builder: GraphBuilder, x: str, layer: Weights, is_last_layer: bool) -> str:
    weight, bias = (
        np.concatenate([layer[f"attention.attention.{name}.{parameter}"] for name in ("query", "key", "value")])
        for parameter in ("weight", "bias")
    )
    qkv = builder.add_linear(builder.add_layer_norm(x, layer, "norm1"), weight, bias)
    query, key, value = (
        builder.add_slice(qkv, index * HIDDEN_SIZE, (index + 1) * HIDDEN_SIZE, axis=2) for index in range(3)
    )
    if is_last_layer:  # Its patch tokens are unused, so compute only the class token.
        query, x = builder.add_slice(query, 0, 1), builder.add_slice(x, 0, 1)
    attention = builder.add_node("Attention", query, key, value, q_num_heads=HEAD_COUNT, kv_num_heads=HEAD_COUNT)
    return _add_residual(builder, x, attention, layer, "attention.output.dense", "layer_scale1")


def _add_mlp_block(builder: GraphBuilder, x: str, layer: Weights) -> str:
    normalized = builder.add_layer_norm(x, layer, "norm2")
    hidden = builder.add_linear(normalized, layer["mlp.fc1.weight"], layer["mlp.fc1.bias"])
    return _add_residual(builder, x, builder.add_node("Gelu", hidden), layer, "mlp.fc2", "layer_scale2")


def _add_residual(builder: GraphBuilder, x: str, branch: str, layer: Weights, linear_name: str, scale_name: str) -> str:
    """Add `x + scale * linear(branch)`, with the layer scale folded into the linear layer's weight and bias."""
    scale = layer[f"{scale_name}.lambda1"]
    weight, bias = layer[f"{linear_name}.weight"] * scale[:, None], layer[f"{linear_name}.bias"] * scale
    return builder.add_node("Add", x, builder.add_linear(branch, weight, bias))
