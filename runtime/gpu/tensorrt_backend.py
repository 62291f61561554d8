"""Running a model with TensorRT, with resizing and APAGE on the GPU as well."""

import logging
import threading
from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np

from ..backend import Backend, RawOutput
from ..errors import BackendError
from ..onnx_backend import OnnxBackend
from ..pictures import Crop, Planes
from ..preprocess import Image, Size, network_input
from .driver import Gpu
from .engine import VERSION, require_supported_version
from .lane import Lane
from .plans import Plans
from .preprocess import preprocess_once

log = logging.getLogger(__name__)

_MAX_BUSY_LANES, _MAX_IDLE_LANES = 3, 6


class TensorRtBackend(Backend):
    def __init__(self, model: Path, picture: Size, crop: Crop) -> None:
        """Gets the engine for pictures of this size at once, so that a TensorRT that does not work shows here."""
        require_supported_version()
        reference, self._gpu = OnnxBackend(model), Gpu()
        self.info, self.device = reference.info, f"TensorRT {VERSION} on {self._gpu.name}"
        self.plans = Plans(self._gpu, reference)
        self._idle: list[tuple[Hashable, Lane]] = []
        self._kernels_work: dict[Hashable, bool] = {}
        self._lock, self._room = threading.Lock(), threading.Semaphore(_MAX_BUSY_LANES)
        self._gpu.enter()
        self.plans.get(self.info.input_size(picture, crop))

    def run(self, image: Image) -> RawOutput:
        return self._run([image], None, (image.shape[1], image.shape[0]))

    def run_planes(self, planes: Planes, size: Size) -> RawOutput:
        if self._kernels_match(planes, size):
            return self._run(planes.arrays, planes, size)
        return super().run_planes(planes, size)

    def _kernels_match(self, planes: Planes, size: Size) -> bool:
        """The first picture of each layout is also prepared on the CPU."""
        key = size, planes.layout
        with self._lock:
            if key not in self._kernels_work:
                self._gpu.enter()
                expected = network_input(planes.ycrcb(size), self.info.apage_patch_px).astype(np.int16)
                try:
                    levels = np.abs(preprocess_once(self._gpu, planes, size, self.info.apage_patch_px) - expected).max()
                    if levels > 1:
                        raise BackendError(f"the GPU's result is {levels} grey levels from the CPU's")
                    self._kernels_work[key] = True
                except BackendError as error:
                    log.warning("Resizing and APAGE run on the CPU, which is slower: %s.", error)
                    self._kernels_work[key] = False
            return self._kernels_work[key]

    def _run(self, arrays: Sequence[Image], planes: Planes | None, size: Size) -> RawOutput:
        key = size, planes and planes.layout
        with self._room:
            self._gpu.enter()
            with self._lock:
                idle = next((index for index, (idle_key, _) in enumerate(self._idle) if idle_key == key), None)
                if idle is None:
                    lane = Lane(self._gpu, self.plans.get(size), size, planes, self.info.apage_patch_px)
                else:
                    _, lane = self._idle.pop(idle)
            try:
                return lane.run(arrays)
            finally:
                with self._lock:
                    self._idle.append((key, lane))
                    if len(self._idle) > _MAX_IDLE_LANES:
                        self._idle.pop(0)[1].close()
