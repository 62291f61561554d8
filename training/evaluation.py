"""Scoring a model on labelled photos, through the runtime's own detector."""

from collections.abc import Sequence
from pathlib import Path

from ..runtime.backend import Backend
from ..runtime.detect import detect_photos
from ..runtime.detector import Detector
from ..runtime.errors import InputError
from ..runtime.model_info import SHIPPED_MODEL
from ..runtime.onnx_backend import OnnxBackend
from ..runtime.progress import Progress, silent
from .metrics import MAP_THRESHOLD, Scores, score
from .voc import read_voc

POOLED = "all, pooled"


def evaluate(folders: Sequence[Path], model: Path = SHIPPED_MODEL, progress: Progress = silent) -> dict[str, Scores]:
    """Scores for each Pascal VOC folder and, under `POOLED`, for all together."""
    backend = _open(model)
    classes = backend.info.classes
    sets = {str(folder): read_voc(folder, classes) for folder in folders}
    for name, labelled in sets.items():
        if not any(len(photo.class_ids) for photo in labelled):
            raise InputError(
                f"{name} has no box of {', '.join(classes)}, so there is nothing to score. Check its class names."
            )
    sets[POOLED] = list({photo.path.resolve(): photo for labelled in sets.values() for photo in labelled}.values())
    paths = [photo.path.resolve() for photo in sets[POOLED]]
    found = dict(zip(paths, detect_photos(paths, Detector(backend, MAP_THRESHOLD), progress), strict=True))
    return {
        name: score(labelled, [found[photo.path.resolve()] for photo in labelled], classes)
        for name, labelled in sets.items()
    }


def _open(model: Path) -> Backend:
    if model.suffix.lower() != ".safetensors":
        return OnnxBackend(model)
    from .checkpoint import Checkpoint  # torch takes seconds to import
    from .torch_backend import TorchBackend

    return TorchBackend(Checkpoint.load(model))
