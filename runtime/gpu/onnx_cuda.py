"""Running a model with ONNX Runtime's CUDA provider."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from ..backend import Backend, RawOutput
from ..errors import BackendError
from ..model_info import INPUT_NAME, OUTPUT_NAMES
from ..onnx_backend import OnnxBackend, quiet_options
from ..onnx_library import onnxruntime
from ..parity import check_parity
from ..pictures import Crop
from ..preprocess import Image, Size

PROVIDER = "CUDAExecutionProvider"


@contextmanager
def _as_backend_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise BackendError(f"ONNX Runtime failed on CUDA ({error})") from error


class BoundSession:
    """Each thread keeps its input in one buffer on the device, through I/O binding."""

    def __init__(self, session: Any, device_type: str) -> None:
        self._session, self._device_type, self._thread = session, device_type, threading.local()

    @_as_backend_errors()
    def run(self, image: Image) -> RawOutput:
        own = self._thread
        if getattr(own, "shape", None) != image.shape:
            own.input = onnxruntime.OrtValue.ortvalue_from_shape_and_type(
                [1, *image.shape], image.dtype.type, self._device_type, 0
            )
            own.binding, own.shape = self._session.io_binding(), image.shape
            own.binding.bind_ortvalue_input(INPUT_NAME, own.input)
            for name in OUTPUT_NAMES:
                own.binding.bind_output(name, self._device_type)
        own.input.update_inplace(np.ascontiguousarray(image[None]))
        own.binding.synchronize_inputs()
        self._session.run_with_iobinding(own.binding)
        boxes_px, scores = own.binding.copy_outputs_to_cpu()
        return boxes_px[0].copy(), scores[0].copy()


class CudaBackend(Backend):
    device = "ONNX Runtime on CUDA"

    def __init__(self, model: Path, picture: Size, crop: Crop) -> None:
        if PROVIDER not in onnxruntime.get_available_providers():
            raise BackendError("the installed ONNX Runtime has no CUDA provider; onnxruntime-gpu has")
        reference = OnnxBackend(model)
        self.info = reference.info
        with _as_backend_errors():
            with redirect_stdout(sys.stderr):
                onnxruntime.preload_dlls()  # finds a CUDA and cuDNN that pip installed
            session = onnxruntime.InferenceSession(
                reference.model, quiet_options(), [(PROVIDER, {"use_tf32": 0})], enable_fallback=False
            )
        # Without a driver or its libraries, ONNX Runtime moves to the CPU and raises nothing.
        if session.get_providers()[0] != PROVIDER:
            raise BackendError("ONNX Runtime cannot start CUDA; the GPU, its driver, CUDA or cuDNN is missing")
        self._session = BoundSession(session, "cuda")
        check_parity(self.run, reference, self.info.input_size(picture, crop))

    def run(self, image: Image) -> RawOutput:
        return self._session.run(image)
