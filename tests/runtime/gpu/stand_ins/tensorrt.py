"""A stand-in for TensorRT that runs ONNX Runtime on the stand-in driver's stream. It tests our code around it."""

import ctypes
import os
from types import SimpleNamespace

import numpy as np

from pavecam.runtime.onnx_library import onnxruntime

__version__ = os.environ.get("STAND_IN_VERSION", "10.3.0")
Dims, Logger = tuple, str
ILogger = SimpleNamespace(Severity=SimpleNamespace(ERROR=1))
BuilderFlag = SimpleNamespace(TF32=6)
NetworkDefinitionCreationFlag = SimpleNamespace(STRONGLY_TYPED=1)


class Builder:
    def __init__(self, logger):
        if "OLD_DRIVER" in os.environ:
            raise TypeError("pybind11::init(): factory function returned nullptr")

    def create_network(self, flags):
        return SimpleNamespace(strongly_typed=flags == 2)

    def create_optimization_profile(self):
        return SimpleNamespace(set_shape=lambda name, least, best, most: None)

    def create_builder_config(self):
        return SimpleNamespace(add_optimization_profile=lambda profile: 0, clear_flag=lambda flag: None)

    def build_serialized_network(self, network, config):
        return network.model if network.strongly_typed else None


class OnnxParser:
    def __init__(self, network, logger):
        self.network = network

    def parse(self, model):
        self.network.model = model
        return True


class Runtime:
    def __init__(self, logger):
        pass

    def deserialize_cuda_engine(self, plan):
        return SimpleNamespace(create_execution_context=lambda: Context(plan))


class Context:
    def __init__(self, plan):
        self.session, self.arrays = onnxruntime.InferenceSession(plan), {}
        self.callback = ctypes.CFUNCTYPE(None)(self.infer)

    def set_input_shape(self, name, shape):
        feed = {name: np.zeros(shape, np.uint8)}
        self.like = feed | dict(zip(("boxes", "scores"), self.session.run(None, feed), strict=True))
        return True

    def get_tensor_shape(self, name):
        return self.like[name].shape

    def set_tensor_address(self, name, address):
        like = self.like[name]
        self.arrays[name] = np.ndarray(like.shape, like.dtype, (ctypes.c_ubyte * like.nbytes).from_address(address))
        return True

    def execute_async_v3(self, stream):
        return ctypes.CDLL("libcuda.so.1").submit_callback(ctypes.c_void_p(stream), self.callback) == 0

    def infer(self):
        self.arrays["boxes"][:], self.arrays["scores"][:] = self.session.run(None, {"images": self.arrays["images"]})
        if "MISCOMPILE" in os.environ:
            self.arrays["scores"] *= 0.8
