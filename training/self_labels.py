"""Boxes for photos that have none, from the model in training."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ..runtime.detections import Detections
from .labelled import LabelledPhoto

_SHARE_OF_BEST = 0.7
_SURE_QUANTILE = 0.9


def self_labelled(photos: Sequence[LabelledPhoto], found: Sequence[Detections]) -> list[LabelledPhoto]:
    """An image-level label keeps the best boxes of its classes, and no others.

    A photo without one keeps the boxes that come near the surest in all the photos. Confidence
    drops on unfamiliar roads, so the model's own thresholds would call most damage sound.
    """
    sure = float(np.quantile([each.confidences.max(initial=0) for each in found], _SURE_QUANTILE))
    labelled = []
    for photo, each in zip(photos, found, strict=True):
        kept = (each.boxes_px[:, 2:] > each.boxes_px[:, :2]).all(axis=1)  # the picture's edge can clip one flat
        if photo.labels == "classes":
            same_class = each.class_ids[:, None] == each.class_ids
            best = (same_class * each.confidences).max(axis=1, initial=0)
            kept &= np.isin(each.class_ids, photo.class_ids) & (each.confidences >= _SHARE_OF_BEST * best)
            if set(each.class_ids[kept]) != set(photo.class_ids):
                continue  # without a box, its damage would be learnt as sound road
        else:
            kept &= each.confidences >= _SHARE_OF_BEST * sure
        labelled.append(dataclasses.replace(photo, boxes_px=each.boxes_px[kept], class_ids=each.class_ids[kept]))
    return labelled
