"""Proposed boxes, as every format's writer takes them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...runtime.detections import Detections
from ...runtime.preprocess import Size

IMAGES = "images"


class Box(NamedTuple):
    class_id: int
    confidence: float
    left: int
    top: int
    right: int
    bottom: int

    @property
    def corners_px(self) -> tuple[int, int, int, int]:
        return self.left, self.top, self.right, self.bottom

    @property
    def size(self) -> Size:
        return self.right - self.left, self.bottom - self.top


@dataclass(frozen=True)
class ProposedPhoto:
    source: Path
    name: str  # of its copy in `IMAGES`
    size: Size
    found: Detections

    @property
    def stem(self) -> str:
        return Path(self.name).stem

    def boxes(self) -> Iterator[Box]:
        """In whole pixels, so that all formats agree. Tools refuse a box without area."""
        corners = np.rint(self.found.boxes_px).astype(int)
        corners[:, :2] = np.minimum(corners[:, :2], np.subtract(self.size, 1))
        corners[:, 2:] = np.maximum(corners[:, 2:], corners[:, :2] + 1)
        for class_id, confidence, box_px in zip(self.found.class_ids, self.found.confidences, corners, strict=True):
            yield Box(int(class_id), round(float(confidence), 3), *box_px.tolist())


@dataclass(frozen=True)
class Proposals:
    photos: Sequence[ProposedPhoto]
    classes: Sequence[str]
    method: str

    @property
    def mark(self) -> str:
        return f"machine-made by pavecam label --method {self.method}"

    @property
    def box_count(self) -> int:
        return sum(len(photo.found) for photo in self.photos)
