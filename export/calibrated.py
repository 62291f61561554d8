"""From a checkpoint to the models that a survey runs on a CPU and on a GPU."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from ..calibration.precision import calibrate_precision
from ..runtime.errors import InputError
from ..runtime.model_info import SHIPPED_GPU_MODEL, SHIPPED_MODEL, Precision
from ..runtime.onnx_backend import OnnxBackend
from .onnx_file import export_onnx

log = logging.getLogger(__name__)

_PRECISIONS: dict[str, Precision] = {"CPU": "int8-cpu", "GPU": "fp16"}
_SHIPPED = {"CPU": SHIPPED_MODEL, "GPU": SHIPPED_GPU_MODEL}


def export_calibrated(checkpoint: Path, images: Sequence[Path], is_shipped: bool = False) -> dict[str, Path]:
    """Write a model beside the checkpoint for each device that can run it: in FP32, if its precision fails.

    The shipped checkpoint keeps its shipped models: calibrated again, it would find slightly other boxes.
    """
    fp32 = checkpoint.with_suffix(".onnx")
    models = {device: fp32.with_stem(f"{fp32.stem}-{precision}") for device, precision in _PRECISIONS.items()}
    export_onnx(fp32, checkpoint)
    for earlier in models.values():
        earlier.unlink(missing_ok=True)  # it would pass for this checkpoint's
    if is_shipped:
        return {device: shutil.copyfile(_SHIPPED[device], path) for device, path in models.items()}
    info = OnnxBackend(fp32).info
    if info.network != "ddacdn":
        return {"CPU": fp32}
    if not info.runs_on_gpu:
        del models["GPU"]
    for device in models:
        try:
            calibrate_precision(fp32, images, _PRECISIONS[device], models[device])
        except InputError as refusal:
            log.warning("The %s model stays in FP32, which is slower. %s", device, refusal)
            models[device] = fp32
    return models
