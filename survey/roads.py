"""Roads laid end to end on one line of stations, so that a place on any of them is one number."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..runtime.camera import Floats, Points
from .arrays import Groups, Ints
from .plane import Plane, line_tree, squares

SNAP_M = 15.0
_PARTS_APART_M = 100.0
_CROSSING_COST_M = 30.0  # so that a junction's damage goes to the road that was being driven


@dataclass(frozen=True)
class Road:
    name: str
    parts: list[Points]  # chainage goes on from one to the next


class Network:
    def __init__(self, roads: Sequence[Road], plane: Plane) -> None:
        parts = [part[np.append(True, np.diff(part) != 0)] for road in roads for part in road.parts]
        self.names = [road.name for road in roads]
        self.road_of_part = np.repeat(np.arange(len(roads)), [len(road.parts) for road in roads])
        self.vertices = np.concatenate([np.zeros(0, complex), *parts])
        self._part = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        inside = np.diff(self._part) == 0
        steps_m = np.where(inside, plane.lengths_m(self.vertices[:-1], self.vertices[1:]), _PARTS_APART_M)
        self.stations_m = np.append(0, np.cumsum(steps_m))[: len(self.vertices)]
        self.part_starts_m, self.part_ends_m = (
            Groups(self._part).min(self.stations_m),
            Groups(self._part).max(self.stations_m),
        )
        self._edges = np.flatnonzero(inside)
        self._tree = line_tree(self.vertices[self._edges], self.vertices[self._edges + 1])

    def snap(self, points: Points, travel: Points) -> tuple[Ints, Floats, Points]:
        """For the points that have a road near: their rows, their stations, and their travel as the road sees it.

        That is 1 along the road, -1 against it, and imaginary across it.
        """
        rows, found = self._tree.query(squares(points, SNAP_M))
        edges = self._edges[found]
        start, step = self.vertices[edges], self.vertices[edges + 1] - self.vertices[edges]
        share = np.clip(((points[rows] - start) / step).real, 0, 1)
        distance_m, turn = np.abs(points[rows] - start - share * step), travel[rows] * np.abs(step) / step
        cost_m = np.where(distance_m <= SNAP_M, distance_m + _CROSSING_COST_M * np.square(turn.imag), np.inf)
        best = Groups(rows).best(-cost_m)
        best = best[np.isfinite(cost_m[best])]
        stations_m = self.stations_m[edges] + share * (self.stations_m[edges + 1] - self.stations_m[edges])
        return rows[best], stations_m[best], turn[best]

    def at(self, stations_m: Floats) -> Points:
        return np.asarray(np.interp(stations_m, self.stations_m, self.vertices) if len(stations_m) else [], complex)

    def lines(self, starts_m: Floats, ends_m: Floats) -> list[Points]:
        firsts, lasts = np.searchsorted(self.stations_m, starts_m, "right"), np.searchsorted(self.stations_m, ends_m)
        return [
            np.concatenate([[start], self.vertices[first:last], [end]])
            for start, first, last, end in zip(self.at(starts_m), firsts, lasts, self.at(ends_m), strict=True)
        ]
