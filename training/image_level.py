"""The paper's image-level scores: does a photo show a class, and does the model say so?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..runtime.detections import Detections
from .labelled import LabelledPhoto


@dataclass(frozen=True)
class Decisions:
    """How well one yes-or-no question was answered. A ratio of nothing is 0."""

    positives: int
    precision: float
    recall: float
    f1: float
    accuracy: float

    @classmethod
    def of(cls, truth: NDArray[np.bool_], said: NDArray[np.bool_]) -> "Decisions":
        hits, positives, claims = int((truth & said).sum()), int(truth.sum()), int(said.sum())
        f1 = 2 * hits / max(positives + claims, 1)
        return cls(positives, hits / max(claims, 1), hits / max(positives, 1), f1, float((truth == said).mean()))


@dataclass(frozen=True)
class ImageLevel:
    """Classes that no photo shows count toward no mean."""

    classes: dict[str, Decisions]
    sound_photos: int
    boxes_on_sound_photos: int

    @property
    def mean_f1(self) -> float:
        return float(np.mean([each.f1 for each in self.classes.values() if each.positives]))


def image_level(photos: Sequence[LabelledPhoto], found: Sequence[Detections], classes: Sequence[str]) -> ImageLevel:
    """`found` holds only the boxes above the model's thresholds."""
    truth, said = (
        np.array([np.isin(range(len(classes)), each.class_ids) for each in side]) for side in (photos, found)
    )
    sound = [len(boxes) for photo, boxes in zip(photos, found, strict=True) if not len(photo.class_ids)]
    return ImageLevel(
        {name: Decisions.of(truth[:, index], said[:, index]) for index, name in enumerate(classes)},
        len(sound),
        sum(sound),
    )


def truths_and_confidences(
    photos: Sequence[LabelledPhoto], found: Sequence[Detections], class_count: int
) -> tuple[NDArray[np.bool_], NDArray[np.float32]]:
    """For each class and photo: whether the photo shows it, and its best box's confidence."""
    confidences = np.zeros((len(found), class_count), np.float32)
    for row, each in zip(confidences, found, strict=True):
        np.maximum.at(row, each.class_ids, each.confidences)
    return np.array([np.isin(range(class_count), photo.class_ids) for photo in photos]).T, confidences.T


def count_at_least(confidences: ArrayLike, levels: ArrayLike) -> NDArray[np.intp]:
    """How many confidences reach each level, compared in FP32 as the detector does."""
    ranked = np.sort(np.asarray(confidences, np.float32))
    return len(ranked) - np.searchsorted(ranked, np.asarray(levels, np.float32))


def image_level_map(photos: Sequence[LabelledPhoto], found: Sequence[Detections], class_count: int) -> float:
    """The mean, over classes and then over the photos that show one, of the precision at that photo's confidence."""
    precisions = []
    for truth, confidences in zip(*truths_and_confidences(photos, found, class_count), strict=True):
        if truth.any():
            hits, claims = (count_at_least(each, confidences[truth]) for each in (confidences[truth], confidences))
            precisions.append(np.mean(hits / claims))
    return float(np.mean(precisions))
