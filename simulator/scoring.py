"""Scattering damage along a road, and scoring a survey of it against the truth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyproj

from .damage import Damage
from .drive import Drive

_SIZES_M = {  # the least and most length, and width
    "longitudinal_crack": ((2.0, 4.5), (0.2, 0.3)),
    "transverse_crack": ((0.25, 0.35), (1.0, 1.8)),
    "alligator_crack": ((2.0, 3.4), (1.2, 1.8)),
    "pothole": ((0.5, 0.9), (0.5, 0.8)),
}


def scattered(start_m: float, end_m: float, seed: int, gaps_m: tuple[float, float] = (2.0, 12.0)) -> tuple[Damage, ...]:
    """Damage of every class in the vehicle's lane, with sound road between."""
    rng, along_m = np.random.default_rng(seed), start_m
    damages: list[Damage] = []
    while True:
        name = str(rng.choice(list(_SIZES_M)))
        length_m, width_m = (rng.uniform(*limits) for limits in _SIZES_M[name])
        if along_m + length_m > end_m:
            return tuple(damages)
        damages.append(
            Damage(name, along_m + length_m / 2, rng.uniform(-1, 1) * (1.3 - width_m / 2), length_m, width_m)
        )
        along_m += length_m + rng.uniform(*gaps_m)


@dataclass
class Score:
    """Each reported defect is put down to one true damage, or is false."""

    near_m: float = 1.5
    any_class: bool = True
    true: int = 0
    found: int = 0
    twice: int = 0
    false: int = 0
    errors_m: list[float] = field(default_factory=list)
    stated_m: list[float] = field(default_factory=list)

    def add(
        self, drive: Drive, truth: Sequence[Damage], reported: Sequence[Mapping[str, Any]], drifts: Sequence[Drive] = ()
    ) -> "Score":
        """`reported` are rows of defects.csv.

        A row is put down to the nearest damage that it lies on or within `near_m` of, by preference one of its class.
        For that alone, the mean GPS drift of the passes in `drifts` is taken out; errors include it.
        """
        self.true += len(truth)
        plane = pyproj.Proj(proj="aeqd", lat_0=drive.origin[0], lon_0=drive.origin[1], ellps="WGS84")
        along_m, right_m, length_m, width_m = np.array([list(vars(each).values())[1:] for each in truth]).T
        centres, names = drive.course.point(along_m, right_m), np.array([each.class_name for each in truth])
        shifts = [each.drift_at(along_m) for each in drifts] or [np.zeros(len(truth), complex)]
        counts = np.zeros(len(truth), int)
        for row in reported:
            point = complex(*plane(float(row["longitude"]), float(row["latitude"])))
            # One that only some passes saw has only their drift.
            offsets = (point - centres - [*shifts, np.mean(shifts, axis=0)]) / drive.course.direction(along_m)
            gaps_m = np.hypot(
                np.maximum(np.abs(offsets.real) - length_m / 2, 0), np.maximum(np.abs(offsets.imag) - width_m / 2, 0)
            ).min(axis=0)
            costs = gaps_m + 0.1 * np.abs(offsets).min(axis=0) + 2 * (names != row["class"])
            possible = (gaps_m < self.near_m) & (self.any_class | (names == row["class"]))
            nearest = np.argmin(np.where(possible, costs, np.inf))
            if possible[nearest]:
                counts[nearest] += 1
                self.errors_m.append(abs(point - centres[nearest]))
                self.stated_m.append(float(row["position_error_m"]))
            else:
                self.false += 1
        self.found += int((counts > 0).sum())
        self.twice += int((counts > 1).sum())
        return self

    def share_within(self, radius_m: float) -> float:
        return float(np.mean(np.less_equal(self.errors_m, radius_m)))

    @property
    def share_covered(self) -> float:
        """By the stated error."""
        return float(np.mean(np.less_equal(self.errors_m, self.stated_m)))

    @property
    def share_twice(self) -> float:
        return self.twice / self.found
