"""From a picture to its boxes."""

from dataclasses import replace

import numpy as np

from .backend import Backend
from .detections import Detections, select_boxes
from .errors import InputError
from .model_info import ModelInfo
from .pictures import WHOLE, Crop, Picture
from .preprocess import Image


def prepare(picture: Picture, info: ModelInfo) -> Image:
    """The network's input for a whole picture."""
    return info.enhance(picture.planes(WHOLE.region(picture.size)).ycrcb(info.input_size(picture.size)))


class Detector:
    """One detector serves many threads. Without `threshold`, each class has the model's own."""

    def __init__(self, backend: Backend, threshold: float | None = None) -> None:
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"The threshold {threshold:g} is not a confidence. Give a number from 0 to 1.")
        self.backend, self.info = backend, backend.info
        self.thresholds = self.info.thresholds if threshold is None else (threshold,) * len(self.info.classes)

    def detect(self, picture: Picture, crop: Crop = WHOLE) -> Detections:
        region = crop.region(picture.size)
        size = self.info.input_size(picture.size, crop)
        boxes_px, scores, *whole = self.backend.run_planes(picture.planes(region), size)
        found = select_boxes(boxes_px, scores, np.array(self.thresholds, np.float32), size, region)
        return replace(found, image_scores=whole[0]) if whole else found
