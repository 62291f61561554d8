"""Running an FP16 model on the CPU with FP16's real rounding and overflow.

On x86, ONNX Runtime's CPU provider computes such a model in FP32, so an overflow never shows.
"""

import copy

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from .graph import tensors_of_type, with_graph


def with_half_rounding(model: onnx.ModelProto) -> onnx.ModelProto:
    """An FP32 model in which each FP16 node's result is rounded to FP16, as on a GPU that sums in FP32."""
    halves, nodes = tensors_of_type(model, TensorProto.FLOAT16), []
    for node in map(copy.deepcopy, model.graph.node):
        nodes.append(node)
        for place, name in enumerate(node.output):
            if name in halves:
                if node.op_type == "Cast":
                    next(each for each in node.attribute if each.name == "to").i = TensorProto.FLOAT
                node.output[place] = f"{name}/exact"
                nodes.append(helper.make_node("Cast", [f"{name}/exact"], [f"{name}/rounded"], to=TensorProto.FLOAT16))
                nodes.append(helper.make_node("Cast", [f"{name}/rounded"], [name], to=TensorProto.FLOAT))
    weights = [
        numpy_helper.from_array(numpy_helper.to_array(each).astype(np.float32), each.name)
        if each.name in halves
        else each
        for each in model.graph.initializer
    ]
    return with_graph(model, nodes, weights)
