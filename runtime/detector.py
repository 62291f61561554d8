"""From a picture to its boxes."""

import numpy as np

from .backend import Backend
from .detections import Detections, select_boxes
from .errors import InputError
from .model_info import ModelInfo
from .pictures import WHOLE, Crop, Picture, Region
from .preprocess import Image, network_input, network_size


def prepare(picture: Picture, region: Region, info: ModelInfo) -> Image:
    """Crop, resize and enhance a picture as the model expects."""
    size = network_size(picture.size, region.size, info.side_px)
    return network_input(picture.ycrcb(region, size), info.apage_patch_px)


class Detector:
    """One detector serves many threads. Without `threshold`, each class has the model's own."""

    def __init__(self, backend: Backend, threshold: float | None = None) -> None:
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"The threshold {threshold:g} is not a confidence. Give a number from 0 to 1.")
        self.backend, self.info = backend, backend.info
        self.thresholds = self.info.thresholds if threshold is None else (threshold,) * len(self.info.classes)

    def detect(self, picture: Picture, crop: Crop = WHOLE) -> Detections:
        region = crop.region(picture.size)
        image = prepare(picture, region, self.info)
        boxes_px, scores = self.backend.run(image)
        thresholds = np.array(self.thresholds, np.float32)
        return select_boxes(boxes_px, scores, thresholds, (image.shape[1], image.shape[0]), region)
