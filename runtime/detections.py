"""Boxes found in one picture, and how they are picked from a network's output."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from .pictures import Region
from .preprocess import Size

NMS_IOU = 0.5
MAX_BOXES = 100
_MAX_CANDIDATES = 1000


@dataclass(frozen=True)
class Detections:
    """One row for each box, the most confident first."""

    boxes_px: NDArray[np.float32]  # x1, y1, x2, y2
    confidences: NDArray[np.float32]
    class_ids: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.confidences)

    def above(self, thresholds: Sequence[float]) -> "Detections":
        kept = self.confidences >= np.array(thresholds, np.float32)[self.class_ids]
        return Detections(self.boxes_px[kept], self.confidences[kept], self.class_ids[kept])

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
    best = np.argsort(-scores[cells, class_ids], kind="stable")[:_MAX_CANDIDATES]
    cells, class_ids = cells[best], class_ids[best]
    confidences = scores[cells, class_ids]
    shares = np.clip(boxes_px[cells] / (*network, *network), 0, 1)
    boxes = shares * (*region.size, *region.size) + (region.left, region.top, region.left, region.top)
    corners_and_sizes = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    survivors = cv2.dnn.NMSBoxesBatched(
        corners_and_sizes.tolist(), confidences.tolist(), class_ids.tolist(), 0.0, NMS_IOU
    )
    kept = np.asarray(survivors, dtype=np.intp)[:MAX_BOXES]
    return Detections(boxes[kept].astype(np.float32), confidences[kept], class_ids[kept])


def iou(first: NDArray[np.float32], second: NDArray[np.float32]) -> NDArray[np.float32]:
    """Intersection over union, for each pair of boxes."""
    a, b = first[:, None], second[None]
    shared = np.clip(np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2]), 0, None).prod(axis=-1)
    areas = (a[..., 2:] - a[..., :2]).prod(axis=-1) + (b[..., 2:] - b[..., :2]).prod(axis=-1)
    return np.asarray(shared / np.maximum(areas - shared, 1e-9), np.float32)
