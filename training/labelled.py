"""Photos with their true boxes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

RDD_CLASSES = {"D00": "longitudinal_crack", "D10": "transverse_crack", "D20": "alligator_crack", "D40": "pothole"}


@dataclass(frozen=True)
class LabelledPhoto:
    """Boxes are in pixels of the upright photo. One that is not `boxed` has classes only."""

    path: Path
    boxes_px: NDArray[np.float32]
    class_ids: NDArray[np.intp]
    top_down: bool = False
    boxed: bool = True


def class_key(name: str) -> str:
    """The same for "Alligator Crack" and "alligator_crack"."""
    return "_".join(name.casefold().replace("-", " ").split())
