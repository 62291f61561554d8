"""Quantizing a model's convolutions to INT8 for the CPU."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import onnx

from ..runtime.model_info import INPUT_NAME, ModelInfo
from ..runtime.onnx_library import onnxruntime  # noqa: F401  # first, to switch its telemetry off
from ..runtime.preprocess import Image

from onnxruntime import quantization  # isort: skip


class _Feed(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, images: Sequence[Image]) -> None:
        self._feeds: Iterator[dict[str, Image]] = ({INPUT_NAME: image[None]} for image in images)

    def get_next(self) -> dict[str, Image] | None:
        return next(self._feeds, None)


def quantize(model: onnx.ModelProto, info: ModelInfo, images: Sequence[Image]) -> onnx.ModelProto:
    """Ranges come from `images`. The prediction layers and box decoding stay in FP32."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        onnx.save(model, path)
        quantization.quantize_static(
            path,
            path,
            _Feed(images),
            quant_format=quantization.QuantFormat.QDQ,
            nodes_to_quantize=_feature_nodes(model.graph),
            per_channel=True,
            # Processors without VNNI sum pairs of products in 16 bits, which 8-bit weights overflow.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            extra_options={"CalibMovingAverage": True},
        )
        quantized = onnx.load(path)
    onnx.helper.set_model_props(quantized, info.model_copy(update={"precision": "int8"}).as_metadata())
    return quantized


def _feature_nodes(graph: onnx.GraphProto) -> list[str]:
    """The nodes from the first convolution on whose results feed another convolution."""
    after_conv: set[str] = set()
    for node in graph.node:
        if node.op_type == "Conv" or (node.op_type != "Shape" and after_conv.intersection(node.input)):
            after_conv.update(node.output)
    before_conv: set[str] = set()
    for node in reversed(graph.node):
        if node.op_type == "Conv" or before_conv.intersection(node.output):
            before_conv.update(node.input)
    between = after_conv & before_conv
    return [node.name for node in graph.node if between.intersection(node.output)]
