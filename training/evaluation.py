"""Scoring a model on labelled photos, through the runtime's own detector."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..runtime.backend import Backend
from ..runtime.backend_choice import open_backend
from ..runtime.detect import detect_photos
from ..runtime.detections import Detections
from ..runtime.detector import Detector, prepare
from ..runtime.errors import InputError, require_suffix
from ..runtime.files import replacing
from ..runtime.model_info import ModelInfo
from ..runtime.onnx_backend import OnnxBackend
from ..runtime.photo_picture import PhotoPicture
from ..runtime.progress import Progress, silent
from .classification import Confusion, RocCurve, confusion, roc_curves
from .datasets.reader import read_labelled
from .image_level import ImageLevel, image_level, image_level_map
from .labelled import LabelledPhoto
from .metrics import MAP_THRESHOLD, Scores, score
from .thresholds import best_thresholds

POOLED = "all, pooled"


def candidate_detector(backend: Backend) -> Detector:
    """It keeps the unlikely boxes too."""
    return Detector(backend, min(MAP_THRESHOLD, *backend.info.thresholds))


@dataclass(frozen=True)
class Evaluation:
    photos: list[LabelledPhoto]
    candidates: list[Detections]  # the unlikely boxes too
    info: ModelInfo

    @classmethod
    def of(cls, photos: list[LabelledPhoto], backend: Backend, progress: Progress = silent) -> "Evaluation":
        detector = candidate_detector(backend)
        return cls(photos, list(detect_photos([photo.path for photo in photos], detector, progress)), backend.info)

    @cached_property
    def found(self) -> list[Detections]:
        return [each.above(self.info.thresholds) for each in self.candidates]

    @cached_property
    def boxes(self) -> Scores | None:
        """None without labelled boxes."""
        boxed = [(photo, each) for photo, each in zip(self.photos, self.candidates, strict=True) if photo.boxed]
        if not any(len(photo.boxes_px) for photo, _ in boxed):
            return None
        photos, candidates = zip(*boxed, strict=True)
        return score(photos, candidates, self.info.classes)

    @cached_property
    def images(self) -> ImageLevel:
        return image_level(self.photos, self.found, self.info.classes)

    @cached_property
    def confusion(self) -> Confusion:
        return confusion(self.photos, self.found, self.info.classes)

    @cached_property
    def roc_curves(self) -> dict[str, RocCurve]:
        return roc_curves(self.photos, self.candidates, self.info.classes)

    @property
    def headline(self) -> tuple[str, float]:
        """The name and value of the finest score that the labels allow. No threshold changes it."""
        if self.boxes:
            return "mAP50", self.boxes.map50
        return "image-level mAP", image_level_map(self.photos, self.candidates, len(self.info.classes))

    def best_thresholds(self, sound_boxes: float | None = None) -> tuple[float, ...]:
        return best_thresholds(self.photos, self.candidates, self.boxes, self.info, sound_boxes)

    def with_thresholds(self, thresholds: tuple[float, ...]) -> "Evaluation":
        return replace(self, info=self.info.model_copy(update={"thresholds": thresholds}))


def open_model(model: Path | None = None, backend_name: str = "auto") -> Backend:
    """An exported model, a checkpoint, or else the shipped model."""
    if model is None or model.suffix.lower() != ".safetensors":
        return open_backend(model, backend_name)
    if backend_name not in ("auto", "cpu"):
        raise InputError(f"{model} is a checkpoint, which runs in torch on the CPU. Export it to use {backend_name}.")
    from .checkpoint import Checkpoint  # torch takes seconds to import
    from .torch_backend import TorchBackend

    return TorchBackend(Checkpoint.load(model))


def evaluate(folders: Sequence[Path], backend: Backend, progress: Progress = silent) -> dict[str, Evaluation]:
    """Scores for each data set and, under `POOLED`, for all together."""
    classes = backend.info.classes
    sets = {str(folder): read_labelled(folder, classes) for folder in folders}
    sets[POOLED] = list({photo.path.resolve(): photo for labelled in sets.values() for photo in labelled}.values())
    if not any(len(photo.class_ids) for photo in sets[POOLED]):
        raise InputError(
            f"No label in {', '.join(map(str, folders))} is one of {', '.join(classes)}, so there is nothing to score. "
            "Check the class names."
        )
    pooled = Evaluation.of(sets[POOLED], backend, progress)
    candidates = {photo.path.resolve(): each for photo, each in zip(pooled.photos, pooled.candidates, strict=True)}
    return {
        name: Evaluation(photos, [candidates[photo.path.resolve()] for photo in photos], backend.info)
        for name, photos in sets.items()
    }


def save_with_thresholds(model: Path, thresholds: tuple[float, ...], out: Path) -> None:
    """Write a copy of an ONNX model or a checkpoint, which differs only in its thresholds."""
    if model.suffix.lower() == ".safetensors":
        from .checkpoint import Checkpoint

        require_suffix(out, ".safetensors")
        Checkpoint.load(model).with_thresholds(thresholds).save(out)
        return
    import onnx

    require_suffix(out, ".onnx")
    source = OnnxBackend(model)
    graph = onnx.load_from_string(source.model)
    onnx.helper.set_model_props(graph, source.info.model_copy(update={"thresholds": thresholds}).as_metadata())
    with replacing(out) as partial:
        onnx.save(graph, partial)


def draw_figures(evaluation: Evaluation, backend: Backend, out: Path) -> None:
    """Only a checkpoint shows its features."""
    from . import figures  # Matplotlib is slow to import

    if evaluation.boxes:
        figures.draw_precision_recall(evaluation.boxes, out / "precision-recall.png")
    figures.draw_confusion(evaluation.confusion, out / "confusion-matrix.png")
    if evaluation.roc_curves:
        figures.draw_roc(evaluation.roc_curves, out / "roc.png")
    figures.draw_worst_errors(evaluation.photos, evaluation.found, backend.info.classes, out / "worst-errors.jpg")
    if hasattr(backend, "feature_strengths"):  # asking for its type would import torch
        surest = max(
            zip(evaluation.photos, evaluation.found, strict=True), key=lambda pair: pair[1].confidences.max(initial=0)
        )[0]
        strengths = backend.feature_strengths(prepare(PhotoPicture(surest.path), backend.info))
        figures.draw_features(surest.path, strengths, out / "features.jpg")
