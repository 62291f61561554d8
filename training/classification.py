"""One class for each whole photo: the confusion matrix and the ROC curves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..runtime.detections import NO_DAMAGE, Detections
from .image_level import count_at_least, truths_and_confidences
from .labelled import LabelledPhoto

ANY_DAMAGE = "any damage"
_SHIFTS = np.array(sorted(np.arange(-40, 41) / 10, key=abs))


@dataclass(frozen=True)
class RocCurve:
    false_positive_rates: NDArray[np.float64]
    true_positive_rates: NDArray[np.float64]

    @classmethod
    def of(cls, truth: NDArray[np.bool_], confidences: NDArray[np.float32]) -> "RocCurve":
        levels = np.append(np.inf, np.unique(confidences)[::-1])
        return cls(*(count_at_least(confidences[side], levels) / side.sum() for side in (~truth, truth)))

    @property
    def area(self) -> float:
        heights = (self.true_positive_rates[1:] + self.true_positive_rates[:-1]) / 2
        return float(np.diff(self.false_positive_rates) @ heights)


@dataclass(frozen=True)
class Confusion:
    names: tuple[str, ...]  # no damage last
    counts: NDArray[np.intp]  # labelled class × the model's

    @property
    def accuracy(self) -> float:
        return float(self.counts.trace() / self.counts.sum())


def confusion(photos: Sequence[LabelledPhoto], found: Sequence[Detections], classes: Sequence[str]) -> Confusion:
    """A photo with several classes is right for any of them, and else counts under that of its largest box."""
    counts = np.zeros((len(classes) + 1,) * 2, np.intp)
    for photo, each in zip(photos, found, strict=True):
        said, _ = each.image_class(len(classes))
        counts[said if said in photo.class_ids else _main_class(photo, len(classes)), said] += 1
    return Confusion((*classes, NO_DAMAGE), counts)


def best_no_damage_shift(photos: Sequence[LabelledPhoto], found: Sequence[Detections]) -> float:
    """What to add to the logit of no damage for the most right answers, and the least that does so.

    Training sets hold few photos of sound road, so a network learns to expect damage.
    """
    scores = np.array([each.image_scores for each in found])
    sound = np.array([not len(photo.class_ids) for photo in photos])
    if sound.all() or not sound.any():
        return 0.0
    named = np.array(
        [said in photo.class_ids for photo, said in zip(photos, scores[:, :-1].argmax(axis=1), strict=True)]
    )
    says_sound = np.exp(_SHIFTS)[:, None] * scores[:, -1] > scores[:, :-1].max(axis=1)
    return float(_SHIFTS[np.where(says_sound, sound, named).sum(axis=1).argmax()])


def _main_class(photo: LabelledPhoto, class_count: int) -> int:
    if not len(photo.class_ids):
        return class_count
    areas = (photo.boxes_px[:, 2:] - photo.boxes_px[:, :2]).prod(axis=1)
    return int(photo.class_ids[areas.argmax() if len(areas) else 0])


def roc_curves(
    photos: Sequence[LabelledPhoto], candidates: Sequence[Detections], classes: Sequence[str]
) -> dict[str, RocCurve]:
    """For each class, and for damage of any, that some of the photos show and others do not."""
    truths, confidences = truths_and_confidences(photos, candidates, len(classes))
    of_any = confidences.max(axis=0)
    if candidates[0].image_scores is not None:
        whole = np.array([each.image_scores for each in candidates]).T
        confidences, of_any = whole[:-1], 1 - whole[-1]
    questions = zip(
        (*classes, ANY_DAMAGE), np.vstack([truths, truths.any(axis=0)]), (*confidences, of_any), strict=True
    )
    return {name: RocCurve.of(truth, sureness) for name, truth, sureness in questions if 0 < truth.sum() < len(truth)}
