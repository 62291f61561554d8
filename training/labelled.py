"""Photos with their true boxes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

RDD_CLASSES = {"D00": "longitudinal_crack", "D10": "transverse_crack", "D20": "alligator_crack", "D40": "pothole"}


@dataclass(frozen=True)
class LabelledPhoto:
    """Boxes are in pixels of the upright photo. Where its `labels` are not boxes, any boxes are the model's own."""

    path: Path
    boxes_px: NDArray[np.float32]
    class_ids: NDArray[np.intp]
    top_down: bool = False
    labels: Literal["boxes", "classes", "none"] = "boxes"

    @property
    def boxed(self) -> bool:
        return self.labels == "boxes"

    @classmethod
    def unlabelled(cls, path: Path) -> "LabelledPhoto":
        return cls(path, np.zeros((0, 4), np.float32), np.zeros(0, np.intp), labels="none")


def class_key(name: str) -> str:
    """The same for "Alligator Crack" and "alligator_crack"."""
    return "_".join(name.casefold().replace("-", " ").split())
