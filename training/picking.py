"""Picking the frames most worth labelling: those that the model is unsure of, and that differ from each other."""

import shutil
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..runtime.detections import Detections
from ..runtime.errors import InputError
from ..runtime.footage import as_photos, picture_of
from ..runtime.pipeline import run_pipeline
from ..runtime.progress import Progress, silent
from .checkpoint import SHIPPED_CHECKPOINT, Checkpoint
from .datasets.reader import read_unlabelled
from .evaluation import candidate_detector
from .labelled import LabelledPhoto
from .torch_backend import TorchBackend

MAX_CANDIDATES = 2000
_LEAST_DOUBT = 0.05  # so that damage which the model misses altogether can still be picked for its looks


def pick(
    inputs: Sequence[Path], out: Path, count: int, model: Path = SHIPPED_CHECKPOINT, progress: Progress = silent
) -> list[Path]:
    """Copy up to `count` photos and frames into `out`, numbered from the most useful."""
    if count < 1:
        raise InputError(f"--count {count} picks nothing. Give 1 or more.")
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty. Choose a new --out folder.")
    checkpoint, doubts, looks, seen = Checkpoint.load(model), [], [], threading.local()
    detector = candidate_detector(TorchBackend(checkpoint))
    checkpoint.network.backbone.register_forward_hook(lambda _, __, scales: setattr(seen, "scales", scales))

    def analyse(photo: LabelledPhoto) -> tuple[float, NDArray[np.float32]]:
        """Its doubt, and its mean features at the backbone's scales, which are alike for pictures that look alike."""
        found = detector.detect(picture_of(photo.path))
        look = np.concatenate([scale[0].mean(dim=(1, 2)).numpy() for scale in seen.scales])
        return doubt(found, checkpoint.info.thresholds), look

    def keep(judged: tuple[float, NDArray[np.float32]]) -> None:
        doubts.append(judged[0])
        looks.append(judged[1])
        progress(len(looks), len(photos))

    with tempfile.TemporaryDirectory() as frames:
        photos = read_unlabelled(as_photos(inputs, MAX_CANDIDATES, Path(frames)))
        run_pipeline(photos, analyse, keep)
        out.mkdir(parents=True, exist_ok=True)
        return [
            shutil.copyfile(photos[index].path, out / f"{rank:04}-{photos[index].path.name}")
            for rank, index in enumerate(most_useful(np.array(doubts), np.array(looks), count), 1)
        ]


def doubt(found: Detections, thresholds: Sequence[float]) -> float:
    """For each class, 1 if a box lies at its threshold, falling to either side; summed."""
    ratios = found.confidences / np.maximum(np.take(thresholds, found.class_ids), 1e-6)
    by_class = np.zeros(len(thresholds))
    np.maximum.at(by_class, found.class_ids, np.minimum(ratios, 1 / ratios) ** 2)
    return float(by_class.sum())


def most_useful(doubts: NDArray[np.float64], looks: NDArray[np.float32], count: int) -> list[int]:
    """Again and again, the picture with the most doubt times distance from those taken. A twin is never taken."""
    looks = (looks - looks.mean(axis=0)) / (looks.std(axis=0) + 1e-6)
    distances, taken = np.full(len(looks), np.inf), list[int]()
    while len(taken) < count and distances.any():
        taken.append(int(np.argmax((doubts + _LEAST_DOUBT) * (distances if taken else 1))))
        distances = np.minimum(distances, np.linalg.norm(looks - looks[taken[-1]], axis=1))
    return taken
