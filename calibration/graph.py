"""Reading and rebuilding an ONNX graph, for every precision."""

import copy

import onnx


def feature_nodes(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """The nodes from the first convolution on whose results feed another convolution.

    What is left is input scaling, the prediction layers and box decoding. Those stay in FP32,
    since FP16 cannot tell apart half pixels beyond 1024, nor INT8 scores from coordinates.
    """
    after_conv: set[str] = set()
    for node in graph.node:
        if node.op_type == "Conv" or (node.op_type != "Shape" and after_conv.intersection(node.input)):
            after_conv.update(node.output)
    before_conv: set[str] = set()
    for node in reversed(graph.node):
        if node.op_type == "Conv" or before_conv.intersection(node.output):
            before_conv.update(node.input)
    between = after_conv & before_conv
    return [node for node in graph.node if between.intersection(node.output)]


def tensors_of_type(model: onnx.ModelProto, element_type: int) -> set[str]:
    graph = onnx.shape_inference.infer_shapes(model).graph
    computed = (*graph.input, *graph.value_info, *graph.output)
    return {value.name for value in computed if value.type.tensor_type.elem_type == element_type} | {
        weights.name for weights in graph.initializer if weights.data_type == element_type
    }


def layer_name(node: onnx.NodeProto) -> str:
    """A convolution goes by its weights' name, which is its place in the network."""
    name: str = node.input[1].removesuffix(".weight") if node.op_type == "Conv" else node.name
    return name


def with_graph(model: onnx.ModelProto, nodes: list[onnx.NodeProto], weights: list[onnx.TensorProto]) -> onnx.ModelProto:
    """A copy of the model with other insides."""
    changed = copy.deepcopy(model)
    changed.graph.CopyFrom(
        onnx.helper.make_graph(nodes, model.graph.name, model.graph.input, model.graph.output, weights)
    )
    return changed
