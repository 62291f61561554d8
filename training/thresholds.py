"""Each class's least confidence, picked on validation photos."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..runtime.detections import Detections
from ..runtime.model_info import ModelInfo
from .image_level import count_at_least, truths_and_confidences
from .labelled import LabelledPhoto
from .metrics import Scores

_LEVELS = np.arange(4, 200) / 200
_at_least = partial(count_at_least, levels=_LEVELS)
_PENALTIES = (0, *np.geomspace(1e-5, 1, 200))


def best_thresholds(
    photos: Sequence[LabelledPhoto],
    found: Sequence[Detections],
    boxes: Scores | None,
    info: ModelInfo,
    sound_boxes: float | None = None,
) -> tuple[float, ...]:
    """Those with the best sum of F1 scores, within `sound_boxes` for each photo without damage if that is given.

    F1 is of `boxes` if they were scored, and else of images. A class without labels keeps the model's.
    """
    f1 = _box_f1(boxes, info.classes) if boxes else _image_f1(photos, found, len(info.classes))
    sound = [each for photo, each in zip(photos, found, strict=True) if not len(photo.class_ids)]
    false_boxes = np.zeros_like(f1)
    for each in sound:
        np.add.at(false_boxes, each.class_ids, each.confidences[:, None] >= _LEVELS.astype(np.float32))
    scored = f1.max(axis=1) > 0
    for penalty in _PENALTIES:
        merit = f1 - penalty * false_boxes
        levels = np.array([_middle_of_best(each) for each in merit])
        left = false_boxes[np.arange(len(levels)), levels][scored].sum()
        if sound_boxes is None or left <= sound_boxes * len(sound):
            break
    return tuple(np.where(scored, _LEVELS[levels], info.thresholds).tolist())


def _middle_of_best(merit: NDArray[np.float64]) -> int:
    best = np.flatnonzero(merit == merit.max())
    return int(best[len(best) // 2])


def _box_f1(boxes: Scores, classes: Sequence[str]) -> NDArray[np.float64]:
    f1 = np.zeros((len(classes), len(_LEVELS)))
    for each in boxes.classes:
        f1[classes.index(each.name)] = (
            2 * _at_least(each.hit_confidences) / (each.true_boxes + _at_least(each.confidences))
        )
    return f1


def _image_f1(photos: Sequence[LabelledPhoto], found: Sequence[Detections], class_count: int) -> NDArray[np.float64]:
    return np.array(
        [
            2 * _at_least(confidences[truth]) / np.maximum(truth.sum() + _at_least(confidences), 1)
            for truth, confidences in zip(*truths_and_confidences(photos, found, class_count), strict=True)
        ]
    )
