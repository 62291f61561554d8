"""A CUDA stream with its buffers, and the steps that it repeats for every frame."""

import ctypes
import functools
import logging
import math
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from cuda.bindings import driver
from numpy.typing import DTypeLike, NDArray

from ..errors import BackendError
from .driver import Gpu, call

log = logging.getLogger(__name__)

_BLOCK_THREADS = 128


class Buffer(NamedTuple):
    """Memory on the GPU."""

    address: int


class Stream:
    """Steps are added once and then run together, again and again."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu, self._owned = gpu, ExitStack()
        self._stream = call(driver.cuStreamCreate, int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING))
        self._owned.callback(driver.cuStreamDestroy, self._stream)
        self.handle = int(self._stream)
        # A blocking event lets the waiting thread sleep, where a stream's own wait would spin.
        flags = driver.CUevent_flags
        self._done = call(driver.cuEventCreate, int(flags.CU_EVENT_BLOCKING_SYNC) | int(flags.CU_EVENT_DISABLE_TIMING))
        self._owned.callback(driver.cuEventDestroy, self._done)
        self._steps: list[Callable[[], object]] = []
        self._graph = None

    def allocate(self, byte_count: int) -> Buffer:
        address = call(driver.cuMemAlloc, byte_count)
        self._owned.callback(driver.cuMemFree, address)
        return Buffer(int(address))

    def constant(self, values: NDArray[Any]) -> Buffer:
        buffer, pinned = self.allocate(values.nbytes), self._pinned(values.shape, values.dtype)
        pinned[...] = values
        call(driver.cuMemcpyHtoDAsync, buffer.address, pinned.ctypes.data, pinned.nbytes, self._stream)
        return buffer

    def add_upload(self, buffer: Buffer, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """Return the pinned array to fill before each run."""
        pinned = self._pinned(shape, dtype)
        self._add_call(driver.cuMemcpyHtoDAsync, buffer.address, pinned.ctypes.data, pinned.nbytes, self._stream)
        return pinned

    def add_download(self, buffer: Buffer, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """Return the pinned array that each run fills. It lives only as long as the stream."""
        pinned = self._pinned(shape, dtype)
        self._add_call(driver.cuMemcpyDtoHAsync, pinned.ctypes.data, buffer.address, pinned.nbytes, self._stream)
        return pinned

    def add_kernel(self, name: str, count: int, *arguments: Buffer | int) -> None:
        values = (count, *(each.address if isinstance(each, Buffer) else each for each in arguments))
        types = (ctypes.c_int, *(ctypes.c_void_p if isinstance(each, Buffer) else ctypes.c_int for each in arguments))
        grid, block = (math.ceil(count / _BLOCK_THREADS), 1, 1), (_BLOCK_THREADS, 1, 1)
        self._add_call(
            driver.cuLaunchKernel, self._gpu.kernel(name), *grid, *block, 0, self._stream, (values, types), 0
        )

    def add(self, step: Callable[[], object]) -> None:
        self._steps.append(step)

    def run(self) -> None:
        """Run the steps and wait for them."""
        if self._graph is None:
            for step in self._steps:
                step()
        else:
            call(driver.cuGraphLaunch, self._graph, self._stream)
        call(driver.cuEventRecord, self._done, self._stream)
        call(driver.cuEventSynchronize, self._done)

    def close(self) -> None:
        driver.cuStreamSynchronize(self._stream)
        self._owned.close()
        self._steps.clear()  # last, as they keep alive the engine whose kernels the graph names

    def capture(self) -> None:
        """From now on, run the steps as one graph. TensorRT must have run once, to finish setting up."""
        try:
            call(
                driver.cuStreamBeginCapture,
                self._stream,
                driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
            )
            try:
                for step in self._steps:
                    step()
            finally:
                graph = call(driver.cuStreamEndCapture, self._stream)
                self._owned.callback(driver.cuGraphDestroy, graph)
            self._graph = call(driver.cuGraphInstantiate, graph, 0)
            self._owned.callback(driver.cuGraphExecDestroy, self._graph)
        except BackendError as error:
            log.warning("Running without a CUDA graph, which is slower: %s.", error)

    def _add_call(self, function: Any, *arguments: object) -> None:
        self.add(functools.partial(call, function, *arguments))

    def _pinned(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        byte_count = math.prod(shape) * np.dtype(dtype).itemsize
        address = call(driver.cuMemAllocHost, byte_count)
        self._owned.callback(driver.cuMemFreeHost, address)
        return np.asarray((ctypes.c_ubyte * byte_count).from_address(int(address))).view(dtype).reshape(shape)
