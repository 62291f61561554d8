"""One frame's way through the GPU. Each lane has its own stream, so one's copies overlap another's inference."""

import math
from collections.abc import Sequence

import numpy as np

from ..backend import RawOutput
from ..model_info import INPUT_NAME, OUTPUT_NAMES
from ..pictures import Planes
from ..preprocess import Image, Size
from .driver import Gpu
from .engine import Engine
from .preprocess import add_preprocessing
from .stream import Stream


class Lane:
    """Takes pictures laid out like `planes`, or without them, finished network inputs. For one thread at a time."""

    def __init__(
        self, gpu: Gpu, plan: bytes, size: Size, planes: Planes | None = None, apage_patch_px: int | None = None
    ) -> None:
        engine, stream = Engine(plan, size), Stream(gpu)
        self._stream, shape = stream, (size[1], size[0], 3)
        try:
            image = stream.allocate(math.prod(shape))
            if planes is None:
                self._inputs = [stream.add_upload(image, shape, np.uint8)]
            else:
                self._inputs = add_preprocessing(stream, planes, size, apage_patch_px, image)
            engine.bind(INPUT_NAME, image.address)
            stream.add(lambda: engine.enqueue(stream.handle))
            self._outputs = []
            for name in OUTPUT_NAMES:
                buffer = stream.allocate(4 * math.prod(engine.shape(name)))
                engine.bind(name, buffer.address)
                self._outputs.append(stream.add_download(buffer, engine.shape(name), np.float32))
            # The graph is captured now, under the caller's lock: another lane's set-up would break a capture.
            for pinned in self._inputs:
                pinned.fill(0)
            stream.run()
            stream.capture()
        except BaseException:
            self.close()
            raise

    def run(self, arrays: Sequence[Image]) -> RawOutput:
        for pinned, array in zip(self._inputs, arrays, strict=True):
            np.copyto(pinned, array)
        self._stream.run()
        boxes_px, scores = self._outputs
        return boxes_px[0].copy(), scores[0].copy()

    def close(self) -> None:
        self._stream.close()
