"""Exporting a TensorRT engine for the GPU of this machine."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ..runtime.backend_choice import is_installed, open_tensorrt
from ..runtime.engine_file import ENGINE_SUFFIX
from ..runtime.errors import BackendError, InputError, require_suffix
from ..runtime.model_info import FULL_HD
from ..runtime.pictures import WHOLE, Crop
from ..runtime.preprocess import Size

log = logging.getLogger(__name__)


def export_engine(
    out: Path, source: Path | None = None, images: Sequence[Path] = (), picture: Size = FULL_HD, crop: Crop = WHOLE
) -> None:
    """Build for a camera of `picture` pixels, from a checkpoint, an ONNX model or else the shipped FP16 model.

    An FP32 source is first calibrated to FP16 on `images`, if there are any.
    """
    require_suffix(out, ENGINE_SUFFIX)
    if min(picture) < 1:
        raise InputError(
            f"{picture[0]}×{picture[1]} is not a picture's size. Give the camera's width and height in pixels."
        )
    if images and source is None:
        raise InputError("The shipped model is calibrated already. Leave out --images, or name a checkpoint.")
    if not is_installed("tensorrt"):  # before minutes of calibration
        raise _not_here(out, "TensorRT is not installed")
    with tempfile.TemporaryDirectory() as folder:
        if source and source.suffix.lower() == ".safetensors":
            from .onnx_file import export_onnx  # torch is slow to import, and a Jetson may have none

            export_onnx(Path(folder) / "fp32.onnx", source)
            source = Path(folder) / "fp32.onnx"
        if source and images:
            from ..calibration.precision import calibrate_precision

            calibrate_precision(source, images, "fp16", Path(folder) / "fp16.onnx")
            source = Path(folder) / "fp16.onnx"
        try:
            backend = open_tensorrt(source, picture, crop)
            backend.plans.save(backend.info.input_size(picture, crop), out)
        except BackendError as error:
            raise _not_here(out, str(error)) from error
    if backend.info.precision == "fp32":
        log.warning("%s runs in FP32. Give --images to calibrate it to FP16, which is faster.", out)


def _not_here(out: Path, cause: str) -> InputError:
    return InputError(f"{out} cannot be built here: {cause}. Export an .onnx file, and build on the device.")
