"""Detecting in still images."""

from collections.abc import Sequence
from pathlib import Path

from .detections import Detections
from .detector import Detector
from .photo_picture import PhotoPicture
from .pipeline import run_pipeline
from .progress import Progress, silent


def detect_photos(photos: Sequence[Path], detector: Detector, progress: Progress = silent) -> list[Detections]:
    """Each photo's boxes, in the order given."""
    found: list[Detections] = []

    def keep(detections: Detections) -> None:
        found.append(detections)
        progress(len(found), len(photos))

    run_pipeline(photos, lambda path: detector.detect(PhotoPicture(path)), keep)
    return found
