"""Letting the CPU's INT8 model take its picture's bytes as they are, four to a pixel.

Bytes less a centre, times a scale, are a quantized tensor already. ONNX Runtime's fast convolution
needs channels in fours, so a fourth is added that has no weight. Together this saves a quarter of the time.
"""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ..runtime.errors import InputError
from ..runtime.model_info import INPUT_NAME
from .graph import with_graph

_SCALING = ["Cast", "Transpose", "Sub", "Mul"]


def exact_input_range(model: onnx.ModelProto) -> dict[str, list[dict[str, Any]]]:
    """For the quantizer: the scale and zero point that turn the first convolution's input back into the bytes."""
    *_, centring, scaling = _scaling(model)
    constants = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
    centre, scale = constants[centring.input[1]], constants[scaling.input[1]]
    return {scaling.output[0]: [{"scale": scale, "zero_point": centre.astype(np.uint8)}]}


def with_byte_input(quantized: onnx.ModelProto) -> onnx.ModelProto:
    """`quantized` has the `exact_input_range`."""
    scaling = _scaling(quantized)
    quantize = _user(quantized, scaling[-1].output[0])
    stem = _user(quantized, _user(quantized, quantize.output[0]).output[0])
    kernel_name = next(node.input[0] for node in quantized.graph.node if stem.input[1] in node.output)
    nodes = [helper.make_node("Transpose", [INPUT_NAME], list(quantize.output), "channels first", perm=[0, 3, 1, 2])]
    nodes += [node for node in quantized.graph.node if node not in (*scaling, quantize)]
    used = {name for node in nodes for name in node.input}
    weights = {each.name: each for each in quantized.graph.initializer if each.name in used}
    kernel = np.pad(numpy_helper.to_array(weights[kernel_name]), [(0, 0), (0, 1), (0, 0), (0, 0)])
    weights[kernel_name] = numpy_helper.from_array(kernel, kernel_name)
    changed = with_graph(quantized, nodes, list(weights.values()))
    changed.graph.input[0].type.tensor_type.shape.dim[-1].dim_value = 4
    return changed


def _user(model: onnx.ModelProto, tensor: str) -> onnx.NodeProto:
    user: onnx.NodeProto = next(node for node in model.graph.node if tensor in node.input)
    return user


def _scaling(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    nodes, tensor = [], INPUT_NAME
    for kind in _SCALING:
        nodes.append(_user(model, tensor))
        if nodes[-1].op_type != kind:
            raise InputError("The model's first layers were changed after its export. Export it again.")
        tensor = nodes[-1].output[0]
    return nodes
