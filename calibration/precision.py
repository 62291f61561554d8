"""Making a faster version of a model, and refusing it if its detections drift."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx

from ..runtime.detect import detect_photos
from ..runtime.detector import Detector, prepare
from ..runtime.errors import InputError, require_suffix
from ..runtime.files import replacing
from ..runtime.onnx_backend import OnnxBackend
from ..runtime.photos import find_photos, read_photo
from ..runtime.pictures import WHOLE, BgrPicture
from .agreement import NEAR_THRESHOLD_SHARE, agreed_boxes
from .int8 import quantize

MAX_PHOTOS = 400
MIN_BOXES = 20
MIN_AGREEMENT = 0.9


def calibrate_int8(model: Path, images: Sequence[Path], out: Path) -> tuple[int, int]:
    """Write the INT8 model; return how many boxes it and `model` agree on, and out of how many.

    Every other photo sets the ranges, and the rest check the result.
    """
    require_suffix(out, ".onnx")
    if out.resolve() == model.resolve():
        raise InputError(f"{out} is the FP32 model itself, which would be lost. Give --out another name.")
    reference = OnnxBackend(model)
    info = reference.info
    if info.precision != "fp32":
        raise InputError(
            f"{model} is already {info.precision.upper()}. Give the FP32 model that pavecam export writes."
        )
    photos = find_photos(images)
    photos = [photos[index] for index in np.linspace(0, len(photos) - 1, min(len(photos), MAX_PHOTOS)).astype(int)]
    threshold = NEAR_THRESHOLD_SHARE * min(info.thresholds)
    expected = detect_photos(photos[1::2], Detector(reference, threshold))
    found = agreed_boxes(expected, expected, info.thresholds)[1] // 2
    if found < MIN_BOXES:
        raise InputError(
            f"{model} finds only {found} boxes in the photos kept for checking, and the check needs {MIN_BOXES}. "
            "Give more photos that show damage."
        )

    pictures = (BgrPicture(read_photo(photo)) for photo in photos[::2])
    quantized = quantize(onnx.load(model), info, [prepare(each, WHOLE.region(each.size), info) for each in pictures])
    with replacing(out) as partial:
        onnx.save(quantized, partial)
        got = detect_photos(photos[1::2], Detector(OnnxBackend(partial), threshold))
        agreed, total = agreed_boxes(expected, got, info.thresholds)
        if agreed < MIN_AGREEMENT * total:
            raise InputError(
                f"In INT8, {model} agrees with itself on only {agreed} of {total} boxes, so it was not written. "
                "Use the FP32 model, or calibrate on photos more like each other and your roads."
            )
    return agreed, total
