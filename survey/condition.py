"""The damage index: what a camera can know of a stretch's need for repair. It is not PCI, and knows no severity."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runtime.camera import Floats
from .layer import texts


class Measure(NamedTuple):
    """How a class's extent is measured, and the index points for each unit of it and for each defect."""

    extent: Literal["length", "width", "area"]
    points_per_unit: float
    points_each: float = 0.0

    @property
    def unit(self) -> str:
        return "m2" if self.extent == "area" else "m"

    def of(self, length_m: Floats, width_m: Floats) -> Floats:
        return {"length": length_m, "width": width_m, "area": length_m * width_m}[self.extent]


_MEASURES = {
    "longitudinal_crack": Measure("length", 1),
    "transverse_crack": Measure("width", 1),
    "alligator_crack": Measure("area", 2),
    "pothole": Measure("area", 0, points_each=15),
}
_OTHER = Measure("area", 1)

INDEX_PER_M = 100.0
BANDS = {"light": 0.0, "moderate": 25.0, "heavy": 75.0, "very heavy": 200.0}  # each from this index up
NONE_FOUND, PARTLY_SURVEYED, UNSURVEYED = "none found", "partly surveyed", "unsurveyed"
SURVEYED_SHARE, GLIMPSED_SHARE = 0.8, 0.1
_LEAST_BASIS_SHARE = 0.5


def measure_of(class_name: str) -> Measure:
    return _MEASURES.get(class_name, _OTHER)


def damage_index(points: Floats, surveyed_m: Floats, length_m: Floats, segment_m: float) -> Floats:
    """Points for each 100 m surveyed, or NaN. A short glimpse of one pothole must not head the list."""
    index = points * INDEX_PER_M / np.maximum(surveyed_m, _LEAST_BASIS_SHARE * min(segment_m, INDEX_PER_M))
    return np.where((points > 0) | (surveyed_m >= GLIMPSED_SHARE * length_m), index, np.nan)


def conditions(index: Floats, surveyed_share: Floats) -> NDArray[np.object_]:
    """Road is called free of damage only where most of it was seen."""
    damaged = texts(list(BANDS))[np.searchsorted(list(BANDS.values()), np.nan_to_num(index), side="right") - 1]
    clear = texts([PARTLY_SURVEYED, NONE_FOUND])[(surveyed_share >= SURVEYED_SHARE).astype(int)]
    return np.where(np.isnan(index), texts([UNSURVEYED]), np.where(index > 0, damaged, clear))
