"""What TensorRT's parser asks of a strongly typed ONNX model."""

import onnx
from onnx import TensorProto, numpy_helper

# Those of TensorRT's operators that our models need; check its support matrix before adding one.
OPERATORS = """Add Cast Clip Concat Conv DequantizeLinear Exp Expand Gather MaxPool Mul QuantizeLinear Range Relu
Reshape Resize Shape Sigmoid Slice Squeeze Sub Transpose Unsqueeze"""
FLOATS = (TensorProto.FLOAT, TensorProto.FLOAT16)


def broken_rules(model):
    onnx.checker.check_model(model, full_check=True)  # the inputs of each node have matching types
    graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
    types = {value.name: value.type.tensor_type.elem_type for value in (*graph.input, *graph.value_info, *graph.output)}
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    rules = [("outputs are FP32", all(types[output.name] == TensorProto.FLOAT for output in graph.output))]
    for node in graph.node:
        rules.append((f"{node.op_type} is supported", node.op_type in OPERATORS.split() and not node.domain))
        if any(types.get(name) == TensorProto.UINT8 for name in node.input):
            rules.append(("bytes are cast at once", node.op_type == "Cast" and types[node.output[0]] in FLOATS))
        if node.op_type == "Range":
            rules.append(("Range is not FP16", types[node.output[0]] != TensorProto.FLOAT16))
        if node.op_type.endswith("uantizeLinear"):
            scale, zero_point = (constants[name] for name in node.input[1:])
            quantized = next((other.input[0] for other in graph.node if node.input[0] in other.output), None)
            rules += [
                ("Q/DQ is signed INT8", zero_point.dtype == "int8"),
                ("zero points are 0", not zero_point.any()),
                ("scales are positive", (scale > 0).all()),
                (
                    "only weights have a scale for each channel",
                    scale.size == 1 or {node.input[0], quantized} & set(constants),
                ),
            ]
    return {rule for rule, holds in rules if not holds}
