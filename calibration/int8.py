"""Quantizing a model's convolutions to INT8, in TensorRT's form or in the CPU's."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import onnx

from ..runtime.model_info import INPUT_NAME
from ..runtime.onnx_library import onnxruntime  # noqa: F401  # first, to switch its telemetry off
from ..runtime.preprocess import Image
from .byte_input import exact_input_range, with_byte_input
from .graph import feature_nodes, layer_name
from .sensitivity import errors_by_convolution

from onnxruntime import quantization  # isort: skip

MAX_SCORE_ERROR = 0.003
_MAX_KEPT_SHARE = 0.25


class _Feed(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, images: Sequence[Image]) -> None:
        self._feeds: Iterator[dict[str, Image]] = ({INPUT_NAME: image[None]} for image in images)

    def get_next(self) -> dict[str, Image] | None:
        return next(self._feeds, None)


def to_int8(model: onnx.ModelProto, images: Sequence[Image]) -> tuple[onnx.ModelProto, dict[str, str]]:
    """The model in TensorRT's form, and why its most harmful convolutions stay in FP32."""
    layers = {node.name: node for node in feature_nodes(model.graph) if node.op_type == "Conv"}
    quantized = _for_tensorrt(model, images, list(layers))
    errors = errors_by_convolution(quantized, images)
    total, kept = sum(errors.values()), {}
    for name in sorted(errors, key=errors.__getitem__, reverse=True)[: int(_MAX_KEPT_SHARE * len(layers))]:
        if sum(errors.values()) > MAX_SCORE_ERROR:
            kept[layer_name(layers.pop(name))] = f"it would cause {errors.pop(name) / total:.0%} of the error in INT8"
    return _for_tensorrt(model, images, list(layers)) if kept else quantized, kept


def _for_tensorrt(model: onnx.ModelProto, images: Sequence[Image], layers: list[str]) -> onnx.ModelProto:
    """Signed and symmetric at each convolution's inputs, with FP32 biases: the only form TensorRT takes."""
    return _quantize(
        model,
        images,
        {
            "ActivationSymmetric": True,
            "QuantizeBias": False,
            "AddQDQPairToWeight": True,
            "OpTypesToExcludeOutputQuantization": ["Conv"],
        },
        nodes_to_quantize=layers,
        op_types_to_quantize=["Conv"],
        activation_type=quantization.QuantType.QInt8,
    )


def to_cpu_int8(model: onnx.ModelProto, images: Sequence[Image]) -> onnx.ModelProto:
    """Unsigned throughout, which ONNX Runtime runs without leaving integers."""
    # Processors without VNNI sum pairs of products in 16 bits, which full 8-bit weights overflow.
    layers = [node.name for node in feature_nodes(model.graph)]
    extra: dict[str, object] = {"TensorQuantOverrides": exact_input_range(model)}
    unsigned = quantization.QuantType.QUInt8
    return with_byte_input(
        _quantize(model, images, extra, nodes_to_quantize=layers, activation_type=unsigned, reduce_range=True)
    )


def _quantize(
    model: onnx.ModelProto, images: Sequence[Image], extra: dict[str, object], **options: Any
) -> onnx.ModelProto:
    """A tensor's range is the mean of each image's, so that one odd picture does not coarsen all."""
    logging.disable(logging.WARNING)  # the quantizer advises a preparation that our exporter has done
    try:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "model.onnx"
            onnx.save(model, path)
            quantization.quantize_static(
                path,
                path,
                _Feed(images),
                quant_format=quantization.QuantFormat.QDQ,
                per_channel=True,
                weight_type=quantization.QuantType.QInt8,
                extra_options={"CalibMovingAverage": True, **extra},
                **options,
            )
            return onnx.load(path)
    finally:
        logging.disable(logging.NOTSET)
