"""Running a model with ONNX Runtime on the CPU."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from .backend import Backend, RawOutput
from .engine_file import read_model
from .errors import InputError, require_file
from .model_info import INPUT_NAME, SHIPPED_MODEL, ModelInfo
from .onnx_library import onnxruntime
from .preprocess import Image

_FATAL_ONLY = 4


def quiet_options() -> Any:
    """One thread and no log: a frame for each core beats all cores on one frame."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    return options


def cpu_session(model: bytes, integer_kernels: bool = True) -> Any:
    """Without `integer_kernels`, Q/DQ pairs only round, and every layer computes in FP32."""
    options = quiet_options()
    options.add_session_config_entry("session.disable_quant_qdq", "0" if integer_kernels else "1")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class OnnxBackend(Backend):
    """The reference for every other back end."""

    device = "ONNX Runtime on the CPU"

    def __init__(self, model: Path = SHIPPED_MODEL) -> None:
        require_file(model, "Give an .onnx file made by pavecam export, or use the shipped model.")
        if model.suffix.lower() == ".safetensors":
            raise InputError(f"{model} is a checkpoint. Make a model of it: pavecam export {model} --out FILE.onnx")
        self.path, self.model = model, read_model(model)
        try:
            self._session = cpu_session(self.model)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise InputError(
                f"{model} is damaged or not an ONNX model. "
                "Give an .onnx file made by pavecam export, or use the shipped model."
            ) from error
        self.info = ModelInfo.from_metadata(self._session.get_modelmeta().custom_metadata_map, model)
        if self.info.precision == "int8":
            # Fused into integer kernels, its full 8-bit weights would overflow on processors without VNNI.
            self._session = cpu_session(self.model, integer_kernels=False)
        inputs = [(each.name, each.type) for each in self._session.get_inputs()]
        outputs = {each.name: each.shape[-1:] for each in self._session.get_outputs()}
        widths = [4], [len(self.info.classes)], [len(self.info.classes) + 1]
        if inputs != [(INPUT_NAME, "tensor(uint8)")] or outputs != dict(
            zip(self.info.output_names, widths, strict=False)
        ):
            raise InputError(
                f"{model} has other inputs or outputs than it describes. Export it again with pavecam export."
            )
        self._takes_four_channels = self._session.get_inputs()[0].shape[-1] == 4

    def run(self, image: Image) -> RawOutput:
        if self._takes_four_channels:
            image = np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2BGRA))
        return tuple(each[0] for each in self._session.run(self.info.output_names, {INPUT_NAME: image[None]}))
