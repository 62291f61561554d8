"""The line that the road follows. Points are complex: metres east, plus i times metres north."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Points = NDArray[np.complex128]

_STEP_M, _RUN_OUT_M = 0.5, 1e7


class Bend(NamedTuple):
    start_m: float
    length_m: float
    left_deg: float


class Course:
    """Straight but for its bends, and without end."""

    def __init__(self, heading_deg: float, bends: Sequence[Bend] = ()) -> None:
        marks_m = np.unique([0, *(mark for bend in bends for mark in bend[0] + np.arange(0, bend[1] + 1, _STEP_M))])
        self._marks_m = np.concatenate([[-_RUN_OUT_M], marks_m, [_RUN_OUT_M]])
        turned_deg = np.zeros(len(self._marks_m))
        for bend in bends:
            turned_deg += bend.left_deg * np.clip((self._marks_m - bend.start_m) / bend.length_m, 0, 1)
        self._angles = np.radians(90 - heading_deg + turned_deg)
        steps = np.diff(self._marks_m) * np.exp(0.5j * (self._angles[:-1] + self._angles[1:]))
        self._points = np.concatenate([-steps[:1], [0], np.cumsum(steps[1:])])

    def direction(self, along_m: ArrayLike) -> Points:
        return np.asarray(np.exp(1j * np.interp(np.asarray(along_m, float), self._marks_m, self._angles)))

    def point(self, along_m: ArrayLike, right_m: ArrayLike = 0.0) -> Points:
        middle = np.interp(np.asarray(along_m, float), self._marks_m, self._points)
        return np.asarray(middle - 1j * np.asarray(right_m) * self.direction(along_m))

    def locate(self, points: Points, near_m: float) -> tuple[Floats, Floats]:
        """How far along the road and to its right each point lies."""
        along_m = np.full(points.shape, near_m)
        for _ in range(4):
            offset = (points - self.point(along_m)) / self.direction(along_m)
            along_m = along_m + offset.real
        return along_m, -offset.imag
