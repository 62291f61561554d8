"""Which convolutions of a model in TensorRT's INT8 form do its scores the most harm."""

import copy
from collections.abc import Sequence

import numpy as np
import onnx
from numpy.typing import NDArray

from ..runtime.model_info import INPUT_NAME
from ..runtime.onnx_backend import cpu_session
from ..runtime.pipeline import run_pipeline
from ..runtime.preprocess import Image
from .graph import with_graph

_PICTURES = 12
_SCORES = ["scores"]


def errors_by_convolution(quantized: onnx.ModelProto, images: Sequence[Image]) -> dict[str, float]:
    """With each one alone in INT8: the scores' squared error, as a share of their squares. These about add up."""
    feeds = [{INPUT_NAME: image[None]} for image in images[:: max(1, len(images) // _PICTURES)][:_PICTURES]]

    def scores(kept: Sequence[str]) -> NDArray[np.float32]:
        session = cpu_session(_only_quantizing(quantized, kept).SerializeToString(), integer_kernels=False)
        return np.concatenate([session.run(_SCORES, feed)[0].ravel() for feed in feeds])

    exact, errors = scores(()), list[float]()
    rounded = {node.output[0] for node in quantized.graph.node if node.op_type == "DequantizeLinear"}
    layers = [node for node in quantized.graph.node if node.op_type == "Conv" and node.input[1] in rounded]
    run_pipeline(layers, lambda layer: float(np.square(scores(layer.input) - exact).sum()), errors.append)
    return {layer.name: error / float(np.square(exact).sum()) for layer, error in zip(layers, errors, strict=True)}


def _only_quantizing(model: onnx.ModelProto, kept: Sequence[str]) -> onnx.ModelProto:
    """The model without its Q/DQ pairs, but for those that give the tensors in `kept`."""
    makers = {node.output[0]: node for node in model.graph.node}
    dropped = [node for node in model.graph.node if node.op_type == "DequantizeLinear" and node.output[0] not in kept]
    unrounded = {node.output[0]: makers[node.input[0]].input[0] for node in dropped}
    gone = set(unrounded) | {node.input[0] for node in dropped}
    nodes = [copy.deepcopy(node) for node in model.graph.node if node.output[0] not in gone]
    for node in nodes:
        node.input[:] = [unrounded.get(name, name) for name in node.input]
    return with_graph(model, nodes, list(model.graph.initializer))
