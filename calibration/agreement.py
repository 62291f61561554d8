"""How well two versions of a model agree on the same pictures."""

from collections.abc import Sequence

import numpy as np

from ..runtime.detections import Detections, iou

MIN_IOU = 0.5
NEAR_THRESHOLD_SHARE = 0.8
"""A box just above the threshold in one model and just below it in the other is no disagreement."""


def agreed_boxes(
    first: Sequence[Detections], second: Sequence[Detections], thresholds: Sequence[float]
) -> tuple[int, int]:
    """Of both models' boxes above the thresholds, how many the other also finds, and how many there are."""
    agreed = total = 0
    for pair in zip(first, second, strict=True):
        for own, other in (pair, pair[::-1]):
            sure = own.confidences >= np.take(thresholds, own.class_ids)
            twins = (iou(own.boxes_px, other.boxes_px) >= MIN_IOU) & (own.class_ids[:, None] == other.class_ids)
            twins &= other.confidences >= NEAR_THRESHOLD_SHARE * np.take(thresholds, other.class_ids)
            agreed += int(twins[sure].any(axis=1).sum())
            total += int(sure.sum())
    return agreed, total
