"""Every call into TensorRT, using only what 10.3 to 11 have in common."""

from collections.abc import Iterator
from contextlib import contextmanager

import tensorrt as trt

from ..errors import BackendError
from ..model_info import INPUT_NAME
from ..preprocess import Size

VERSION: str = trt.__version__
_OLDEST = (10, 3)
_LOGGER = trt.Logger(trt.ILogger.Severity.ERROR)  # TensorRT keeps the first logger for the whole process


def require_supported_version() -> None:
    if tuple(int(part) for part in VERSION.split(".")[:2]) < _OLDEST:
        raise BackendError(f"TensorRT {VERSION} is older than 10.3, which JetPack 6.1 brings")


@contextmanager
def _starting() -> Iterator[None]:
    """The bindings raise a TypeError for a builder or a runtime that they could not make."""
    try:
        yield
    except TypeError as error:
        raise BackendError("TensorRT cannot start CUDA; the driver may be too old for it") from error


def build_plan(model: bytes, size: Size) -> bytes:
    """A strongly typed engine for one input size: its precision is the ONNX file's."""
    with _starting():
        builder = trt.Builder(_LOGGER)
    # The flag's value differs between versions.
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, _LOGGER)
    if not parser.parse(model):
        faults = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise BackendError(f"TensorRT cannot read the model ({faults})")
    shape = _input_shape(size)
    profile = builder.create_optimization_profile()
    profile.set_shape(INPUT_NAME, shape, shape, shape)
    config = builder.create_builder_config()
    config.add_optimization_profile(profile)
    config.clear_flag(trt.BuilderFlag.TF32)  # layers kept in FP32 need all of its digits
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise BackendError("TensorRT could not build an engine; its own message is above")
    return bytes(plan)


class Engine:
    """A loaded plan with one execution context, for one stream."""

    def __init__(self, plan: bytes, size: Size) -> None:
        with _starting():
            self._runtime = trt.Runtime(_LOGGER)
        self._engine = self._runtime.deserialize_cuda_engine(plan)
        if self._engine is None:
            raise BackendError("TensorRT cannot load the engine")
        self._context = self._engine.create_execution_context()
        if self._context is None or not self._context.set_input_shape(INPUT_NAME, _input_shape(size)):
            raise BackendError("TensorRT cannot prepare the engine; the GPU may be out of memory")

    def shape(self, tensor: str) -> tuple[int, ...]:
        dims = self._context.get_tensor_shape(tensor)
        return tuple(dims[axis] for axis in range(len(dims)))

    def bind(self, tensor: str, address: int) -> None:
        if not self._context.set_tensor_address(tensor, address):
            raise BackendError(f"TensorRT refused the buffer for {tensor}")

    def enqueue(self, stream_handle: int) -> None:
        if not self._context.execute_async_v3(stream_handle):
            raise BackendError("TensorRT could not run the engine")


def _input_shape(size: Size) -> trt.Dims:
    return trt.Dims([1, size[1], size[0], 3])
