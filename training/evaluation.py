"""Scoring a model on labelled photos, through the runtime's own detector."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ..runtime.backend import Backend
from ..runtime.backend_choice import open_backend
from ..runtime.detect import detect_photos
from ..runtime.detector import Detector
from ..runtime.errors import InputError
from ..runtime.progress import Progress, silent
from .metrics import MAP_THRESHOLD, Scores, score
from .voc import read_voc

log = logging.getLogger(__name__)

POOLED = "all, pooled"


def evaluate(
    folders: Sequence[Path], model: Path | None = None, backend_name: str = "auto", progress: Progress = silent
) -> dict[str, Scores]:
    """Scores for each Pascal VOC folder and, under `POOLED`, for all together."""
    backend = _open(model, backend_name)
    log.info("Evaluating with %s.", backend.device)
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


def _open(model: Path | None, backend_name: str) -> Backend:
    if model is None or model.suffix.lower() != ".safetensors":
        return open_backend(model, backend_name)
    if backend_name not in ("auto", "cpu"):
        raise InputError(f"{model} is a checkpoint, which runs in torch on the CPU. Export it to use {backend_name}.")
    from .checkpoint import Checkpoint  # torch takes seconds to import
    from .torch_backend import TorchBackend

    return TorchBackend(Checkpoint.load(model))
