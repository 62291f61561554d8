"""COCO's average precision, from pycocotools."""

import contextlib
import io
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from ..runtime.detections import Detections
from .labelled import LabelledPhoto

MAP_THRESHOLD = 0.01
"""Average precision needs the unlikely boxes too."""


@dataclass(frozen=True)
class ClassScore:
    name: str
    true_boxes: int
    ap50: float
    ap50_95: float
    precisions: tuple[float, ...]  # at IoU 0.5, for recalls in even steps from 0 to 1
    confidences: tuple[float, ...]  # of every box found
    hit_confidences: tuple[float, ...]  # of those that match a true box at IoU 0.5


@dataclass(frozen=True)
class Scores:
    """Classes without a true box have no score and count toward no mean."""

    photos: int
    classes: tuple[ClassScore, ...]

    @property
    def map50(self) -> float:
        return float(np.mean([score.ap50 for score in self.classes]))

    @property
    def map50_95(self) -> float:
        return float(np.mean([score.ap50_95 for score in self.classes]))


def score(photos: Sequence[LabelledPhoto], found: Sequence[Detections], classes: Sequence[str]) -> Scores:
    with contextlib.redirect_stdout(io.StringIO()):
        truths = _coco(
            [(photo.boxes_px, photo.class_ids, np.ones(len(photo.class_ids))) for photo in photos], len(classes)
        )
        guesses = _coco([(each.boxes_px, each.class_ids, each.confidences) for each in found], len(classes))
        evaluation = COCOeval(truths, guesses, "bbox")
        evaluation.params.areaRng, evaluation.params.maxDets = evaluation.params.areaRng[:1], [100]
        evaluation.evaluate()
        evaluation.accumulate()
    precision = np.asarray(evaluation.eval["precision"])[..., 0, 0]  # IoU × recall × class
    confidences: list[list[float]] = [[] for _ in classes]
    hit_confidences: list[list[float]] = [[] for _ in classes]
    matches: list[Any] = evaluation.evalImgs
    for each in filter(None, matches):
        confidences[each["category_id"]] += each["dtScores"]
        hit_confidences[each["category_id"]] += itertools.compress(each["dtScores"], each["dtMatches"][0])
    counts = np.bincount(np.concatenate([photo.class_ids for photo in photos]), minlength=len(classes))
    return Scores(
        len(photos),
        tuple(
            ClassScore(
                name,
                int(counts[index]),
                float(precision[0, :, index].mean()),
                float(precision[..., index].mean()),
                tuple(precision[0, :, index].tolist()),
                tuple(confidences[index]),
                tuple(hit_confidences[index]),
            )
            for index, name in enumerate(classes)
            if counts[index]
        ),
    )


def _coco(photos: list[tuple[NDArray[Any], NDArray[Any], NDArray[Any]]], class_count: int) -> Any:
    annotations: list[dict[str, Any]] = []
    for photo_id, columns in enumerate(photos):
        for (x1, y1, x2, y2), class_id, confidence in zip(*(column.tolist() for column in columns), strict=True):
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": photo_id,
                    "category_id": class_id,
                    "bbox": [x1, y1, x2 - x1, y2 - y1],
                    "area": (x2 - x1) * (y2 - y1),
                    "iscrowd": 0,
                    "score": confidence,
                }
            )
    coco: Any = COCO()
    coco.dataset = {
        "images": [{"id": index} for index in range(len(photos))],
        "categories": [{"id": index} for index in range(class_count)],
        "annotations": annotations,
    }
    coco.createIndex()
    return coco
