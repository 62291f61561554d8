"""Scoring a model on labelled photos, through the runtime's own detector."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..runtime.backend import Backend
from ..runtime.backend_choice import open_backend
from ..runtime.detect import detect_photos
from ..runtime.detections import Detections
from ..runtime.detector import Detector, prepare
from ..runtime.errors import InputError
from ..runtime.photos import read_photo
from ..runtime.pictures import BgrPicture
from ..runtime.progress import Progress, silent
from .datasets.reader import read_labelled
from .image_level import ImageLevel, image_level
from .labelled import LabelledPhoto
from .metrics import MAP_THRESHOLD, Scores, score

log = logging.getLogger(__name__)

POOLED = "all, pooled"


@dataclass(frozen=True)
class Evaluation:
    photos: list[LabelledPhoto]
    found: list[Detections]  # above the model's thresholds
    boxes: Scores | None  # None without labelled boxes
    images: ImageLevel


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
    paths = [photo.path.resolve() for photo in sets[POOLED]]
    detector = Detector(backend, min(MAP_THRESHOLD, *backend.info.thresholds))
    found = dict(zip(paths, detect_photos(paths, detector, progress), strict=True))

    def evaluation(photos: list[LabelledPhoto]) -> Evaluation:
        boxed = [photo for photo in photos if photo.boxed]
        has_boxes = any(len(photo.boxes_px) for photo in boxed)
        boxes = score(boxed, [found[photo.path.resolve()] for photo in boxed], classes) if has_boxes else None
        confident = [found[photo.path.resolve()].above(backend.info.thresholds) for photo in photos]
        return Evaluation(photos, confident, boxes, image_level(photos, confident, classes))

    return {name: evaluation(photos) for name, photos in sets.items()}


def draw_figures(evaluation: Evaluation, backend: Backend, out: Path) -> None:
    """Only a checkpoint shows its features."""
    from . import figures  # Matplotlib and torch are slow to import
    from .torch_backend import TorchBackend

    if evaluation.boxes:
        figures.draw_precision_recall(evaluation.boxes, out / "precision-recall.png")
    figures.draw_worst_errors(evaluation.photos, evaluation.found, backend.info.classes, out / "worst-errors.jpg")
    if isinstance(backend, TorchBackend):
        surest = max(
            zip(evaluation.photos, evaluation.found, strict=True), key=lambda pair: pair[1].confidences.max(initial=0)
        )[0]
        strengths = backend.feature_strengths(prepare(BgrPicture(read_photo(surest.path)), backend.info))
        figures.draw_features(surest.path, strengths, out / "features.jpg")
