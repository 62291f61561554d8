"""What a model says about itself. Checkpoints and ONNX files carry the same description."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from .errors import InputError
from .pictures import WHOLE, Crop
from .preprocess import Image, Size, network_input, network_size

METADATA_KEY = "pavecam"
SHIPPED_MODEL = Path(__file__).parent / "models" / "ddacdn-int8-cpu.onnx"
SHIPPED_GPU_MODEL = SHIPPED_MODEL.with_name("ddacdn-fp16.onnx")
SHIPPED_FASTER_RCNN = SHIPPED_MODEL.with_name("faster-rcnn.onnx")
FULL_HD = (1920, 1080)
INPUT_NAME = "images"
OUTPUT_NAMES = ("boxes", "scores")

Precision = Literal["fp32", "fp16", "int8", "int8-cpu"]


class ModelInfo(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format_version: Literal[1] = 1
    classes: Annotated[tuple[str, ...], Field(min_length=1)]
    thresholds: tuple[Annotated[float, Field(ge=0, le=1)], ...]
    side_px: Annotated[int, Field(ge=32, le=2048)]
    apage_patch_px: Annotated[int, Field(ge=8, le=2048)] | None
    stretch_contrast: bool = False
    network: Literal["ddacdn", "faster-rcnn"] = "ddacdn"
    precision: Precision = "fp32"
    provenance: dict[str, str] = {}

    @model_validator(mode="after")
    def _one_threshold_a_class(self) -> "ModelInfo":
        if len(self.thresholds) != len(self.classes):
            raise ValueError("there must be one threshold for each class")
        return self

    def input_size(self, picture: Size, crop: Crop = WHOLE) -> Size:
        return network_size(picture, crop.region(picture).size, self.side_px)

    @property
    def output_names(self) -> tuple[str, ...]:
        return OUTPUT_NAMES if self.network == "ddacdn" else (*OUTPUT_NAMES, "image_scores")

    @property
    def runs_on_gpu(self) -> bool:
        return self.network == "ddacdn" and not self.stretch_contrast

    def enhance(self, ycrcb: Image) -> Image:
        """Change a picture of the network's size, in place, as in training."""
        return network_input(ycrcb, self.apage_patch_px, self.stretch_contrast)

    def as_metadata(self) -> dict[str, str]:
        # Left out at their defaults, so that a vehicle with an older release still takes a new DDACDN.
        plain = {
            key for key in ("stretch_contrast", "network") if getattr(self, key) == ModelInfo.model_fields[key].default
        }
        return {METADATA_KEY: self.model_dump_json(exclude=plain)}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str], path: Path) -> "ModelInfo":
        if METADATA_KEY not in metadata:
            raise InputError(
                f"{path} is not a pavecam model: it does not describe its classes and preprocessing. "
                "Make one with pavecam train and pavecam export, or use the shipped model."
            )
        try:
            return cls.model_validate_json(metadata[METADATA_KEY])
        except ValidationError as error:
            raise InputError(
                f"{path} has a description that this pavecam cannot read, so it is damaged or from a newer release. "
                "Upgrade pavecam, or export the model again."
            ) from error
