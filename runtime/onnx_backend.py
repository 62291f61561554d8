"""Running a model with ONNX Runtime on the CPU."""

from pathlib import Path

from .backend import RawOutput
from .errors import InputError
from .model_info import INPUT_NAME, OUTPUT_NAMES, SHIPPED_MODEL, ModelInfo
from .onnx_library import onnxruntime
from .preprocess import Image

_FATAL_ONLY = 4


class OnnxBackend:
    """Each call runs on its caller's thread alone: a frame for each core beats all cores on one frame."""

    device = "ONNX Runtime on the CPU"

    def __init__(self, model: Path = SHIPPED_MODEL) -> None:
        if not model.is_file():
            raise InputError(
                f"{model} is not a file. Give an .onnx file made by pavecam export, or use the shipped model."
            )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        try:
            self._session = onnxruntime.InferenceSession(
                model.read_bytes(), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise InputError(
                f"{model} is damaged or not an ONNX model. "
                "Give an .onnx file made by pavecam export, or use the shipped model."
            ) from error
        self.info = ModelInfo.from_metadata(self._session.get_modelmeta().custom_metadata_map, model)
        inputs = [(each.name, each.type) for each in self._session.get_inputs()]
        outputs = {each.name: each.shape[-1:] for each in self._session.get_outputs()}
        if inputs != [(INPUT_NAME, "tensor(uint8)")] or outputs != dict(
            zip(OUTPUT_NAMES, ([4], [len(self.info.classes)]), strict=True)
        ):
            raise InputError(
                f"{model} has other inputs or outputs than it describes. Export it again with pavecam export."
            )

    def run(self, image: Image) -> RawOutput:
        boxes_px, scores = self._session.run(OUTPUT_NAMES, {INPUT_NAME: image[None]})
        return boxes_px[0], scores[0]
