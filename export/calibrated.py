"""From a checkpoint to the models that a survey runs on a CPU and on a GPU."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ..calibration.precision import calibrate_precision
from ..runtime.errors import InputError
from ..runtime.model_info import Precision
from .onnx_file import export_onnx

log = logging.getLogger(__name__)

_PRECISIONS: dict[str, Precision] = {"CPU": "int8-cpu", "GPU": "fp16"}


def export_calibrated(checkpoint: Path, images: Sequence[Path]) -> dict[str, Path]:
    """Write the models beside the checkpoint. A device whose precision fails its check gets the FP32 model."""
    fp32 = checkpoint.with_suffix(".onnx")
    export_onnx(fp32, checkpoint)
    models = {device: fp32.with_stem(f"{fp32.stem}-{precision}") for device, precision in _PRECISIONS.items()}
    for device, precision in _PRECISIONS.items():
        try:
            calibrate_precision(fp32, images, precision, models[device])
        except InputError as refusal:
            log.warning("The %s model stays in FP32, which is slower. %s", device, refusal)
            models[device] = fp32
    return models
