"""Moving a model to FP16, except for the nodes whose measured values would not survive it."""

import copy
from collections.abc import Iterable

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ..runtime.model_info import INPUT_NAME
from ..runtime.onnx_library import onnxruntime
from ..runtime.preprocess import Image
from .graph import feature_nodes, layer_name, tensors_of_type, with_graph

# FP16 ends at 65504. The margin is for other roads, and for the partial sums inside a layer.
LARGEST_SAFE = 4096.0
# Below 6e-5 FP16 loses digits, so a tensor that peaks under this has few left.
SMALLEST_SAFE_PEAK = 1e-3


def measure_peaks(model: onnx.ModelProto, images: Iterable[Image]) -> dict[str, float]:
    """The largest magnitude of every FP32 tensor, weights included."""
    floats = tensors_of_type(model, TensorProto.FLOAT)
    computed = [name for node in model.graph.node for name in node.output if name in floats]
    probed = copy.deepcopy(model)
    for name in computed:
        probed.graph.node.append(helper.make_node("Abs", [name], [f"{name}/abs"]))
        probed.graph.node.append(helper.make_node("ReduceMax", [f"{name}/abs"], [f"{name}/peak"], keepdims=0))
        probed.graph.output.append(helper.make_tensor_value_info(f"{name}/peak", TensorProto.FLOAT, []))
    session = onnxruntime.InferenceSession(probed.SerializeToString(), providers=["CPUExecutionProvider"])
    outputs = [f"{name}/peak" for name in computed]
    peaks = np.max([session.run(outputs, {INPUT_NAME: image[None]}) for image in images], axis=0)
    weights = (each for each in model.graph.initializer if each.name in floats)
    return dict(zip(computed, peaks.tolist(), strict=True)) | {
        each.name: float(np.abs(numpy_helper.to_array(each)).max(initial=0)) for each in weights
    }


def to_fp16(model: onnx.ModelProto, peaks: dict[str, float]) -> tuple[onnx.ModelProto, dict[str, str]]:
    """The mixed model, and why each layer that might have been FP16 is not."""
    kept, half_outputs = {}, set()
    for node in feature_nodes(model.graph):
        if risk := _risk(node, peaks):
            kept[layer_name(node)] = risk
        else:
            half_outputs.update(node.output)
    return _retyped(model, half_outputs, set(peaks)), kept


def _data_inputs(node: onnx.NodeProto) -> list[str]:
    return list(node.input[:1] if node.op_type == "Resize" else node.input)  # its scales are always FP32


def _risk(node: onnx.NodeProto, peaks: dict[str, float]) -> str | None:
    inputs, outputs = ([peaks[name] for name in names if name in peaks] for names in (_data_inputs(node), node.output))
    if not all(peak <= LARGEST_SAFE for peak in inputs + outputs):
        return f"values reach {np.max(inputs + outputs):.3g}, so it could overflow"
    # A tiny bias does no harm; tiny data or weights do.
    if tiny := [peak for peak in inputs[:2] + outputs if 0 < peak < SMALLEST_SAFE_PEAK]:
        return f"values stay below {min(tiny):.3g}, so it would lose digits"
    return None


def _retyped(model: onnx.ModelProto, half_outputs: set[str], floats: set[str]) -> onnx.ModelProto:
    """Make the nodes that give `half_outputs` work in FP16, with a Cast wherever the types meet."""
    weights = {each.name: each for each in model.graph.initializer}
    nodes, converted = [], set()
    for node in map(copy.deepcopy, model.graph.node):
        half = bool(half_outputs.intersection(node.output))
        for place, name in enumerate(_data_inputs(node)):
            if name in floats and half != (name in half_outputs):
                node.input[place] = twin = f"{name}/{'fp16' if half else 'fp32'}"
                if twin in converted:
                    continue
                converted.add(twin)
                if name in weights:
                    weights[twin] = numpy_helper.from_array(
                        numpy_helper.to_array(weights[name]).astype(np.float16), twin
                    )
                else:
                    nodes.append(
                        helper.make_node(
                            "Cast", [name], [twin], twin, to=TensorProto.FLOAT16 if half else TensorProto.FLOAT
                        )
                    )
        nodes.append(node)
    used = {name for node in nodes for name in node.input}
    return with_graph(model, nodes, [tensor for name, tensor in weights.items() if name in used])
