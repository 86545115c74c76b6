"""Assembly of ONNX graphs from NumPy weights."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from photogist.array_types import FloatArray

# Without VNNI, x86 sums two uint8 × int8 products in a saturating int16. 2 × 255 × 63 always fits.
MAX_QUANTIZED_WEIGHT = 63
CONTRIB_DOMAIN = "com.microsoft"

Weights = Mapping[str, FloatArray]


class GraphBuilder:
    """Accumulates nodes and initializers. Each `add_` method returns the name of its output tensor."""

    def __init__(self, is_quantized: bool) -> None:
        self.is_quantized = is_quantized
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []

    def add_node(self, op_type: str, *inputs: Any, **attributes: Any) -> str:
        """Add an `op_type` node. Each of `inputs` is a tensor name, an array, a NumPy scalar or a list of integers."""
        output_name = f"{op_type}_{len(self.nodes)}"
        input_names = [value if isinstance(value, str) else self._add_initializer(value) for value in inputs]
        self.nodes.append(helper.make_node(op_type, input_names, [output_name], **attributes))
        return output_name

    def add_linear(self, x: str, weight: FloatArray, bias: FloatArray) -> str:
        """Add `x @ weight.T + bias`. In int8, the scale of `x` comes from the range of the whole tensor."""
        if not self.is_quantized:
            return self.add_node("Add", self.add_node("MatMul", x, weight.T), bias)
        scale = np.abs(weight).max(axis=1).clip(min=1e-12) / MAX_QUANTIZED_WEIGHT
        quantized_weight = np.rint(weight.T / scale).astype(np.int8)
        return self.add_node("DynamicQuantizeMatMul", x, quantized_weight, scale, "", bias, domain=CONTRIB_DOMAIN)

    def add_slice(self, x: str, start: int, stop: int, axis: int = 1) -> str:
        return self.add_node("Slice", x, [start], [stop], [axis])

    def add_layer_norm(self, x: str, weights: Weights, name: str, epsilon: float = 1e-6) -> str:
        scale, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return self.add_node("LayerNormalization", x, scale, bias, epsilon=epsilon)

    def serialize_model(self, name: str, inputs: Sequence[Any], outputs: Sequence[Any]) -> bytes:
        """Return the model. `inputs` and `outputs` come from `make_value_info`."""
        graph = helper.make_graph(self.nodes, name, inputs, outputs, self.initializers)
        opsets = [helper.make_opsetid("", 23), helper.make_opsetid(CONTRIB_DOMAIN, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=11).SerializeToString()

    def _add_initializer(self, value: Any) -> str:
        name = f"constant_{len(self.initializers)}"
        array = np.array(value, np.int64) if isinstance(value, list) else np.asarray(value, order="C")
        self.initializers.append(numpy_helper.from_array(array, name))
        return name


def make_value_info(name: str, *shape: int | str, element_type: int = TensorProto.FLOAT) -> Any:
    """Declare an input or output of a graph. A string in `shape` is a variable dimension."""
    return helper.make_tensor_value_info(name, element_type, shape)
