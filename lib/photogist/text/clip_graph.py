"""The ONNX graph of a CLIP transformer (Radford et al., 2021), which the text and image encoders share.

The weights are inputs of the graph, under their names in the published file. onnxruntime reads them in place, so
nothing is converted or cached, and memory holds one copy.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from onnx import TensorProto

from photogist.array_types import FloatArray
from photogist.features.onnx_graph import GraphBuilder, make_value_info

HEAD_SIZE = 64
LAYER_NORM_EPSILON = 1e-5


@dataclass(frozen=True)
class Tower:
    """The names of one encoder's weights, and its attention mask."""

    prefix: str
    input_norm: str | None
    output_norm: str
    projection: str
    is_causal: bool


TEXT_TOWER = Tower("text_model", None, "final_layer_norm", "text_projection.weight", is_causal=True)
IMAGE_TOWER = Tower("vision_model", "pre_layrnorm", "post_layernorm", "visual_projection.weight", is_causal=False)


def build_transformer_graph(tower: Tower, weights: Mapping[str, FloatArray]) -> bytes:
    """Return the serialized model of `tower`. Only the names and shapes of `weights` are read.

    Besides `weights`, the inputs are the embedded `tokens` (n, length, width) and `pooled_rows` (n,), which selects one
    of the n × length tokens per sequence. The output has one row per sequence, not normalized.
    """
    builder, width = GraphBuilder(is_quantized=False), weights[tower.projection].shape[1]
    sequence_shape = builder.add_node("Shape", "tokens")
    x = builder.add_node("Flatten", "tokens", axis=2)  # Gemm takes matrices: (n × length, width).
    if tower.input_norm:
        x = _add_layer_norm(builder, x, f"{tower.prefix}.{tower.input_norm}")
    for layer_index in range(sum(name.endswith(".mlp.fc1.weight") for name in weights)):
        layer = f"{tower.prefix}.encoder.layers.{layer_index}"
        x = _add_attention_block(builder, x, layer, sequence_shape, width // HEAD_SIZE, tower.is_causal)
        x = _add_mlp_block(builder, x, layer)
    x = _add_layer_norm(builder, builder.add_node("Gather", x, "pooled_rows"), f"{tower.prefix}.{tower.output_norm}")
    x = builder.add_node("Gemm", x, tower.projection, transB=1)

    inputs = [
        make_value_info("tokens", "n", "length", width),
        make_value_info("pooled_rows", "n", element_type=TensorProto.INT64),
        *(make_value_info(name, *value.shape) for name, value in weights.items()),
    ]
    return builder.serialize_model(tower.prefix, inputs, [make_value_info(x, "n", len(weights[tower.projection]))])


def _add_attention_block(
    builder: GraphBuilder, x: str, layer: str, sequence_shape: str, head_count: int, is_causal: bool
) -> str:
    normalized = _add_layer_norm(builder, x, f"{layer}.layer_norm1")
    query_key_value = [
        builder.add_node("Reshape", _add_linear(builder, normalized, f"{layer}.self_attn.{name}"), sequence_shape)
        for name in ("q_proj", "k_proj", "v_proj")
    ]
    attention = builder.add_node(
        "Attention", *query_key_value, q_num_heads=head_count, kv_num_heads=head_count, is_causal=int(is_causal)
    )
    attention = builder.add_node("Reshape", attention, [-1, head_count * HEAD_SIZE])
    return builder.add_node("Add", x, _add_linear(builder, attention, f"{layer}.self_attn.out_proj"))


def _add_mlp_block(builder: GraphBuilder, x: str, layer: str) -> str:
    hidden = _add_linear(builder, _add_layer_norm(builder, x, f"{layer}.layer_norm2"), f"{layer}.mlp.fc1")
    return builder.add_node("Add", x, _add_linear(builder, builder.add_node("Gelu", hidden), f"{layer}.mlp.fc2"))


def _add_linear(builder: GraphBuilder, x: str, name: str) -> str:
    return builder.add_node("Gemm", x, f"{name}.weight", f"{name}.bias", transB=1)


def _add_layer_norm(builder: GraphBuilder, x: str, name: str) -> str:
    return builder.add_node("LayerNormalization", x, f"{name}.weight", f"{name}.bias", epsilon=LAYER_NORM_EPSILON)
