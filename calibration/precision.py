"""Making a faster version of a model, and refusing it if its detections drift."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from ..runtime.detections import Detections, select_boxes
from ..runtime.detector import prepare
from ..runtime.errors import InputError, require_suffix
from ..runtime.files import replacing
from ..runtime.footage import picture_of, spread
from ..runtime.model_info import Precision
from ..runtime.onnx_backend import OnnxBackend
from ..runtime.pictures import Region
from ..runtime.pipeline import run_pipeline
from ..runtime.preprocess import Image
from .agreement import NEAR_THRESHOLD_SHARE, agreed_boxes
from .fp16 import measure_peaks, to_fp16
from .half_arithmetic import with_half_rounding
from .int8 import to_cpu_int8, to_int8

MAX_PICTURES = 400
MIN_BOXES = 20
MIN_AGREEMENT = {"fp16": 0.98, "int8": 0.9, "int8-cpu": 0.9}


@dataclass(frozen=True)
class Calibration:
    kept_in_fp32: dict[str, str]  # each layer, and why
    agreed_boxes: int
    boxes: int


def calibrate_precision(model: Path, inputs: Sequence[Path], precision: Precision, out: Path) -> Calibration:
    """Write `model` in a lower precision. Every other picture sets the ranges, and the rest check the result."""
    require_suffix(out, ".onnx")
    if precision not in MIN_AGREEMENT:
        raise InputError(f"There is no calibration for {precision}. Choose {', '.join(MIN_AGREEMENT)}.")
    if out.resolve() == model.resolve():
        raise InputError(f"{out} is the FP32 model itself, which would be lost. Give --out another name.")
    reference = OnnxBackend(model)
    info = reference.info
    if info.network != "ddacdn":
        raise InputError(f"{model} is a Faster R-CNN, and only a DDACDN can be calibrated. Use it as it is, in FP32.")
    if info.precision != "fp32":
        raise InputError(
            f"{model} is already {info.precision.upper()}. Give the FP32 model that pavecam export writes."
        )
    images = [prepare(picture_of(found), info) for found in spread(inputs, MAX_PICTURES)]
    expected = _detect(reference, images[1::2])
    found = agreed_boxes(expected, expected, info.thresholds)[1] // 2
    if found < MIN_BOXES:
        raise InputError(
            f"{model} finds only {found} boxes in the pictures kept for checking, and the check needs {MIN_BOXES}. "
            "Give more photos or video that show damage."
        )

    lowered, kept = _lower(onnx.load_from_string(reference.model), images[::2], precision)
    onnx.helper.set_model_props(lowered, info.model_copy(update={"precision": precision}).as_metadata())
    agreed, total = agreed_boxes(expected, _detect(true_arithmetic(lowered), images[1::2]), info.thresholds)
    if agreed < MIN_AGREEMENT[precision] * total:
        raise InputError(
            f"In {precision.upper()}, {model} agrees with itself on only {agreed} of {total} boxes, so it "
            "was not written. "
            "Use a higher precision, or calibrate on pictures more like each other and your roads."
        )
    with replacing(out) as partial:
        onnx.save(lowered, partial)
    return Calibration(kept, agreed, total)


def true_arithmetic(model: onnx.ModelProto) -> OnnxBackend:
    """A CPU back end in which the model's FP16 nodes, if it has any, really round and overflow."""
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(with_half_rounding(model), Path(folder) / "model.onnx")
        return OnnxBackend(Path(folder) / "model.onnx")


def _lower(model: onnx.ModelProto, images: list[Image], precision: Precision) -> tuple[onnx.ModelProto, dict[str, str]]:
    kept = {"the prediction layers and box decoding": "boxes need the precision"}
    if precision == "int8-cpu":
        return to_cpu_int8(model, images), kept
    lowered, at_risk = to_fp16(model, measure_peaks(model, images)) if precision == "fp16" else to_int8(model, images)
    return lowered, kept | at_risk


def _detect(backend: OnnxBackend, images: list[Image]) -> list[Detections]:
    thresholds = np.array(backend.info.thresholds, np.float32) * np.float32(NEAR_THRESHOLD_SHARE)

    def analyse(image: Image) -> Detections:
        size = image.shape[1], image.shape[0]
        boxes_px, scores = backend.run(image)
        return select_boxes(boxes_px, scores, thresholds, size, Region(0, 0, *size))

    found: list[Detections] = []
    run_pipeline(images, analyse, found.append)
    return found
