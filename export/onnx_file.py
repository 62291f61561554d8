"""Exporting a checkpoint as one self-describing ONNX file, checked against torch."""

import copy
import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxscript import opset18
from torch import Tensor, nn

from ..runtime.backend import RawOutput
from ..runtime.errors import InputError, require_suffix
from ..runtime.files import replacing
from ..runtime.model_info import INPUT_NAME
from ..runtime.onnx_backend import OnnxBackend
from ..runtime.preprocess import LARGEST_STRIDE_PX, resize
from ..training.checkpoint import SHIPPED_CHECKPOINT, Checkpoint
from ..training.layers import ConvNormRelu, Network
from ..training.torch_backend import TorchBackend

OPSET = opset18.version
_CHECKED_SIZES = ((640, 352), (96, 160), (32, 32))
_MAX_SCORE_ERROR, _MAX_BOX_ERROR_PX = 1e-3, 0.25
_SHARED_REGIONS_SHARE = 0.9


class _Decoded(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).eval()
        # The exporter leaves some of these unfolded, and each would be an FP32 island in an INT8 model.
        for layers in list(self.network.modules()):
            if isinstance(layers, ConvNormRelu):
                layers.fold_norm()

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        return self.network.outputs(images)


def export_onnx(out: Path, checkpoint: Path = SHIPPED_CHECKPOINT) -> None:
    """Write an FP32 model that takes YCrCb bytes of any size in multiples of 32, and gives decoded boxes."""
    require_suffix(out, ".onnx")
    loaded = Checkpoint.load(checkpoint)
    model = _trace(loaded.network, loaded.info.output_names)
    onnx.helper.set_model_props(model, loaded.info.as_metadata())
    with replacing(out) as partial:
        onnx.save(model, partial)
        check_against_torch(partial, loaded)


def _trace(network: Network, output_names: tuple[str, ...]) -> onnx.ModelProto:
    rows, columns = (LARGEST_STRIDE_PX * torch.export.Dim(name, min=1, max=1024) for name in ("rows", "columns"))
    example = torch.zeros(1, 5 * LARGEST_STRIDE_PX, 7 * LARGEST_STRIDE_PX, 3, dtype=torch.uint8)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the exporter's notes are about its own insides
        program = torch.onnx.export(
            _Decoded(network).eval(),
            (example,),
            input_names=[INPUT_NAME],
            output_names=list(output_names),
            dynamic_shapes=({1: rows, 2: columns},),
            opset_version=OPSET,
            dynamo=True,
            custom_translation_table={torch.ops.torchvision.roi_pool.default: _roi_pool},
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The exporter notes the source file of every node, which would publish the author's paths.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    _, height, width, _ = graph.input[0].type.tensor_type.shape.dim
    height.dim_param, width.dim_param = "height", "width"
    for output in graph.output[:2]:
        output.type.tensor_type.shape.dim[1].dim_param = "cells"
    return model


def _roi_pool(features: Any, regions: Any, scale: float, rows: int, columns: int) -> tuple[Any, Any]:
    """onnxscript's own takes other arguments than torchvision passes."""
    pooled = opset18.MaxRoiPool(features, regions, pooled_shape=(rows, columns), spatial_scale=scale)
    return pooled, opset18.Cast(pooled, to=onnx.TensorProto.INT32)  # stands in for the argmax, which nothing uses


def check_against_torch(model: Path, checkpoint: Checkpoint) -> None:
    exported, reference = OnnxBackend(model), TorchBackend(checkpoint)
    blotches = np.random.default_rng(0).integers(64, 192, (48, 48, 3), np.uint8)
    for size in _CHECKED_SIZES:
        image = resize(blotches, size)
        got, expected = exported.run(image), reference.run(image)
        if checkpoint.info.network == "faster-rcnn":
            got, expected = _shared_regions(got, expected)
        box_error_px, *score_errors = (np.abs(a - b).max() for a, b in zip(got, expected, strict=True))
        score_error = max(score_errors)
        if not (box_error_px <= _MAX_BOX_ERROR_PX and score_error <= _MAX_SCORE_ERROR):
            raise InputError(
                f"The exported model differs from its checkpoint by {box_error_px:.2g} px and {score_error:.2g} "
                "in score, so it was not written. Upgrade torch, onnxscript and onnxruntime, and export again."
            )


def _shared_regions(got: RawOutput, expected: RawOutput) -> tuple[RawOutput, RawOutput]:
    """The nine regions in ten that lie nearest to one of the other's: rounding can swap two that nearly tie."""
    rows = [np.hstack([each[0] / _MAX_BOX_ERROR_PX, each[1] / _MAX_SCORE_ERROR]) for each in (got, expected)]
    errors = np.array([np.abs(rows[0] - row).max(axis=1) for row in rows[1]])
    kept = np.argsort(errors.min(axis=1))[: round(_SHARED_REGIONS_SHARE * len(errors))]
    partners = errors.argmin(axis=1)[kept]
    return (got[0][partners], got[1][partners], got[2]), (expected[0][kept], expected[1][kept], expected[2])
