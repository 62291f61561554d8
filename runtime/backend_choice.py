"""Opening the back end that was asked for, or the fastest that works."""

import logging
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from .backend import Backend
from .errors import BackendError, InputError
from .model_info import FULL_HD, SHIPPED_GPU_MODEL, SHIPPED_MODEL
from .onnx_backend import OnnxBackend
from .onnx_library import onnxruntime
from .pictures import WHOLE, Crop
from .preprocess import Size

if TYPE_CHECKING:
    from .gpu.tensorrt_backend import TensorRtBackend

log = logging.getLogger(__name__)

BACKENDS = ("tensorrt", "cuda", "cpu")
"""The fastest first."""


def open_backend(model: Path | None = None, name: str = "auto", picture: Size = FULL_HD, crop: Crop = WHOLE) -> Backend:
    """Without `model`, the shipped one: calibrated FP16 on a GPU, and INT8 on the CPU.

    A GPU back end is prepared and checked for pictures of this size and crop, and takes others too.
    """
    if name not in ("auto", *BACKENDS):
        raise InputError(f"There is no back end {name}. Choose auto, {', '.join(BACKENDS)}.")
    if name != "auto":
        try:
            return _OPENERS[name](model, picture, crop)
        except BackendError as error:
            raise InputError(
                f"The {name} back end cannot be used: {error}. See docs/gpu.md, or use --backend cpu."
            ) from error
    for gpu_name in filter(is_installed, BACKENDS[:-1]):
        try:
            return _OPENERS[gpu_name](model, picture, crop)
        except BackendError as error:
            log.warning("The %s back end is not used: %s.", gpu_name, error)
    return _cpu(model, picture, crop)


def is_installed(name: str) -> bool:
    """Whether a back end's main library is there; it may still lack a GPU."""
    if name == "tensorrt":
        return find_spec("tensorrt") is not None
    return name == "cpu" or "CUDAExecutionProvider" in onnxruntime.get_available_providers()


def open_tensorrt(model: Path | None, picture: Size, crop: Crop) -> "TensorRtBackend":
    try:
        from .gpu.tensorrt_backend import TensorRtBackend
    except ImportError as error:
        raise BackendError(f"it needs TensorRT and cuda-bindings ({error})") from error
    return TensorRtBackend(_for_gpu(model), picture, crop)


def _cuda(model: Path | None, picture: Size, crop: Crop) -> Backend:
    from .gpu.onnx_cuda import CudaBackend

    return CudaBackend(_for_gpu(model), picture, crop)


def _cpu(model: Path | None, picture: Size, crop: Crop) -> Backend:
    return OnnxBackend(model or SHIPPED_MODEL)


def _for_gpu(model: Path | None) -> Path:
    if model is None:
        return SHIPPED_GPU_MODEL
    info = OnnxBackend(model).info
    if not info.runs_on_gpu:
        raise BackendError(f"{model} is a Faster R-CNN or stretches contrast, which only the CPU back end does")
    if info.precision == "int8-cpu":
        raise BackendError(f"{model} is quantized for CPUs; calibrate it with --precision fp16 for a GPU")
    return model


_OPENERS: dict[str, Callable[[Path | None, Size, Crop], Backend]] = {
    "tensorrt": open_tensorrt,
    "cuda": _cuda,
    "cpu": _cpu,
}
