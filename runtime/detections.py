"""Boxes found in one picture, and how they are picked from a network's output."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from .pictures import Region
from .preprocess import Size

NO_DAMAGE = "no_damage"
NMS_IOU = 0.4
VOTING_IOU = 0.5
_LEAST_VOTE = 0.01
MAX_BOXES = 100
_MAX_CANDIDATES = 1000


@dataclass(frozen=True)
class Detections:
    """One row for each box, the most confident first."""

    boxes_px: NDArray[np.float32]  # x1, y1, x2, y2
    confidences: NDArray[np.float32]
    class_ids: NDArray[np.intp]
    image_scores: NDArray[np.float32] | None = None  # from a model that classifies the whole picture; no damage last

    def __len__(self) -> int:
        return len(self.confidences)

    def above(self, thresholds: Sequence[float]) -> "Detections":
        kept = self.confidences >= np.array(thresholds, np.float32)[self.class_ids]
        return Detections(self.boxes_px[kept], self.confidences[kept], self.class_ids[kept], self.image_scores)

    def image_class(self, class_count: int) -> tuple[int, float | None]:
        """The whole picture's class and its confidence: the model's word, or else the surest box's.

        No damage is `class_count`.
        """
        if self.image_scores is not None:
            return int(self.image_scores.argmax()), float(self.image_scores.max())
        return (int(self.class_ids[0]), float(self.confidences[0])) if len(self) else (class_count, None)

    def rows(self, classes: Sequence[str]) -> Iterator[tuple[str, float, list[float]]]:
        """Each box's class name, confidence and corners, as plain Python values."""
        names = (classes[class_id] for class_id in self.class_ids.tolist())
        return zip(names, self.confidences.tolist(), self.boxes_px.tolist(), strict=True)


def select_boxes(
    boxes_px: NDArray[np.float32],
    scores: NDArray[np.float32],
    thresholds: NDArray[np.float32],
    network: Size,
    region: Region,
) -> Detections:
    """Threshold each class, suppress overlaps within it, and map the network's pixels to the region's."""
    cells, class_ids = np.divmod(np.flatnonzero(scores >= thresholds), scores.shape[1])
    if not len(cells):
        return Detections(boxes_px[cells], scores[cells, class_ids], class_ids)
    best = np.argsort(-scores[cells, class_ids], kind="stable")[:_MAX_CANDIDATES]
    cells, class_ids = cells[best], class_ids[best]
    limits = np.array([*network, *network], np.float32)
    boxes = np.clip(boxes_px[cells], 0, limits)
    corners_and_sizes = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    survivors = cv2.dnn.NMSBoxesBatched(
        corners_and_sizes.tolist(), scores[cells, class_ids].tolist(), class_ids.tolist(), 0.0, NMS_IOU
    )
    kept = np.asarray(survivors, dtype=np.intp)[:MAX_BOXES]
    boxes, cells, class_ids = boxes[kept], cells[kept], class_ids[kept]
    voters = np.flatnonzero(np.bincount(np.flatnonzero(scores >= _LEAST_VOTE) // scores.shape[1]))
    boxes = _voted(boxes, np.clip(boxes_px[voters], 0, limits), scores[voters][:, class_ids].T)
    shares = np.minimum(boxes / limits, 1)
    in_region = shares * (*region.size, *region.size) + (region.left, region.top, region.left, region.top)
    return Detections(in_region.astype(np.float32), scores[cells, class_ids], class_ids)


def _voted(
    boxes: NDArray[np.float32], voters: NDArray[np.float32], voter_scores: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Each box becomes the weighted mean of those like it: a crack's ends are vague, and no one cell sees both well.

    Who votes does not depend on the threshold, so neither does a box.
    """
    weights = (iou(boxes, voters) >= VOTING_IOU) * np.square(voter_scores)
    total = weights.sum(axis=1, keepdims=True)
    return np.where(total > 0, np.einsum("bv,vc->bc", weights, voters) / np.maximum(total, 1e-12), boxes)


def iou(first: NDArray[np.float32], second: NDArray[np.float32]) -> NDArray[np.float32]:
    """Intersection over union, for each pair of boxes."""
    (x1, y1, x2, y2), (left, top, right, bottom) = first.T[..., None], second.T
    across, down = np.minimum(x2, right) - np.maximum(x1, left), np.minimum(y2, bottom) - np.maximum(y1, top)
    shared = np.maximum(across, 0) * np.maximum(down, 0)
    areas = (x2 - x1) * (y2 - y1) + (right - left) * (bottom - top)
    return np.asarray(shared / np.maximum(areas - shared, 1e-9), np.float32)
