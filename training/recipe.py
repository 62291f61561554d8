"""A recipe: the TOML file that says what to train, on what, and for how long."""

import math
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from ..runtime.errors import InputError
from ..runtime.model_info import ModelInfo
from ..runtime.settings_file import read_toml
from .architecture import Architecture
from .ddacdn import DdacdnArchitecture
from .labelled import RDD_CLASSES, class_key

RECIPES = Path(__file__).parent / "recipes"
DEFAULT_THRESHOLD = 0.25
_FASTER_RCNN_LOSS_KEYS = frozenset({"anchor_iou", "regressor_constant"})

Share = Annotated[float, Field(ge=0, le=1)]
Decay = Annotated[float, Field(ge=0, lt=1)]
SidePx = Annotated[int, Field(ge=64, le=2048, multiple_of=32)]
PerScale = tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class DataFolder(_Strict):
    path: str
    top_down: bool = False
    labelled: bool = True
    rename: dict[str, str] = {}


class Phase(_Strict):
    """A stretch of training at one picture size. Small pictures first make a short run go further."""

    steps: NonNegativeInt = 0
    epochs: NonNegativeInt = 0
    side_px: SidePx | tuple[SidePx, SidePx] = 480
    mosaic_share: Share = 0.0
    zoom: tuple[PositiveFloat, PositiveFloat] = (0.8, 1.3)
    tilt_deg: Annotated[float, Field(ge=0, le=20)] = 8.0
    self_label: bool = False

    @model_validator(mode="after")
    def _check_length(self) -> "Phase":
        if bool(self.steps) == bool(self.epochs):
            raise ValueError("give either steps or epochs")
        return self

    @property
    def size_px(self) -> tuple[int, int]:
        return self.side_px if isinstance(self.side_px, tuple) else (self.side_px, self.side_px)


class LossWeights(_Strict):
    """The constants of DDACDN's equations 3, 5, 8 and 9, then those of the Faster R-CNN's 2 and 4."""

    eta_box: NonNegativeFloat = 2.0
    eta_obj: NonNegativeFloat = 5.0
    eta_cls: NonNegativeFloat = 3.0
    eta_image: NonNegativeFloat = 1.0
    alpha: Share = 0.25
    gamma: Annotated[float, Field(ge=1)] = 1.5
    scale_balance: PerScale = (1.0, 1.0, 1.0)
    beta: PerScale = (0.02, 0.02, 0.02)
    anchor_iou: Annotated[float, Field(ge=0.3, le=1)] = 0.75
    regressor_constant: NonNegativeFloat = 40.0


class Optimiser(_Strict):
    kind: Literal["muon", "adamw"] = "muon"
    learning_rate: PositiveFloat = 2e-3
    backbone_learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.05
    betas: tuple[Decay, Decay] = (0.9, 0.999)
    warmup_steps: NonNegativeInt = 100
    frozen_layers: tuple[str, ...] = ()
    frozen_statistics: bool = False


class Recipe(_Strict):
    source: tuple[DataFolder, ...] = ()
    target: tuple[DataFolder, ...] = ()
    validation: tuple[DataFolder, ...] = ()
    split: tuple[PositiveFloat, NonNegativeFloat, NonNegativeFloat] = (1.0, 0.0, 0.0)
    classes: Annotated[tuple[str, ...], Field(min_length=1)] = tuple(RDD_CLASSES.values())
    start_from: str = "shipped"
    credit: str = ""
    seed: NonNegativeInt = 0
    batch_size: Annotated[int, Field(ge=2)] = 16
    target_batch_size: PositiveInt = 4
    unboxed_batch_size: PositiveInt = 4
    target_by_class: bool = True
    side_px: SidePx = 480
    apage_patch_px: Annotated[int, Field(ge=8, le=2048)] | Literal[False] = 96
    apage_on_source: bool = True
    stretch_contrast: bool = False
    mixed_precision: bool | Literal["auto"] = "auto"
    checkpoint_every_steps: PositiveInt = 200
    phase: Annotated[tuple[Phase, ...], Field(min_length=1)]
    network: Architecture = DdacdnArchitecture()
    optimiser: Optimiser = Optimiser()
    loss: LossWeights = LossWeights()

    @model_validator(mode="after")
    def _check_across_keys(self) -> "Recipe":
        if not self.source + self.target:
            raise ValueError("give source or target folders")
        if not math.isclose(sum(self.split), 1):
            raise ValueError("split's shares for training, validation and test must add up to 1")
        if self.split[0] < 1 and not self.source:
            raise ValueError("split divides the source, and there is none")
        if not all(folder.labelled for folder in self.source + self.validation):
            raise ValueError("only target folders can be unlabelled")
        folders = self.source + self.target + self.validation
        ours = {class_key(name) for folder in folders for name in folder.rename.values()}
        if unknown := ours - {class_key(name) for name in self.classes}:
            raise ValueError(f"rename leads to {min(unknown)}, which is not among the classes")
        if len({class_key(name) for name in self.classes}) < len(self.classes):
            raise ValueError("classes names one class twice")
        for key in sorted(self.loss.model_fields_set - {"eta_image"}):
            if (key in _FASTER_RCNN_LOSS_KEYS) != (self.network.kind == "faster-rcnn"):
                raise ValueError(f"loss.{key} has no effect on a {self.network.kind} network")
        return self

    @property
    def steps(self) -> int:
        return sum(phase.steps for phase in self.phase)

    def batch_parts(self, source: bool, boxed: bool, unboxed: bool) -> tuple[int, int, int]:
        """How many pictures of a batch are of the source, and of the target with boxes and without."""
        with_boxes, without = self.target_batch_size * boxed, self.unboxed_batch_size * unboxed
        if not source:
            with_boxes = round(self.batch_size * with_boxes / (with_boxes + without))
            return 0, with_boxes, self.batch_size - with_boxes
        if with_boxes + without >= self.batch_size:
            raise InputError(
                f"A batch of {self.batch_size} has no room for the source beside {with_boxes + without} pictures of "
                "the target. Raise batch_size, or lower target_batch_size or unboxed_batch_size."
            )
        return self.batch_size - with_boxes - without, with_boxes, without

    def in_steps(self, photo_count: int, process_count: int) -> "Recipe":
        """The same recipe with its epochs counted in steps."""
        steps_an_epoch = math.ceil(photo_count / (self.batch_size * process_count))
        phases = (
            phase.model_copy(update={"steps": phase.steps + phase.epochs * steps_an_epoch, "epochs": 0})
            for phase in self.phase
        )
        return self.model_copy(update={"phase": tuple(phases)})

    def model_info(self, provenance: dict[str, str]) -> ModelInfo:
        return ModelInfo(
            classes=self.classes,
            thresholds=(DEFAULT_THRESHOLD,) * len(self.classes),
            side_px=self.side_px,
            apage_patch_px=self.apage_patch_px or None,
            stretch_contrast=self.stretch_contrast,
            network=self.network.kind,
            provenance=provenance,
        )

    def phase_at(self, step: int) -> Phase:
        for phase in self.phase:
            if step < phase.steps:
                break
            step -= phase.steps
        return phase


def find_recipe(name: Path) -> Path:
    """The file itself, or the packaged recipe of that name."""
    packaged = {path.stem: path for path in sorted(RECIPES.glob("*.toml"))}
    if name.is_file():
        return name
    if str(name) in packaged:
        return packaged[str(name)]
    raise InputError(f"{name} is not a file. Give a recipe's TOML file, or one of: {', '.join(packaged)}.")


def read_recipe(path: Path) -> Recipe:
    try:
        return Recipe.model_validate(read_toml(path))
    except ValidationError as error:
        faults = "; ".join(
            f"{'.'.join(map(str, fault['loc'])) or 'recipe'}: {fault['msg']}" for fault in error.errors()
        )
        raise InputError(f"{path}: {faults}. The keys are listed in docs/training.md.") from error
