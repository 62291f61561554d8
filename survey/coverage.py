"""The road that the camera saw, and the path that the vehicle took."""

from dataclasses import dataclass

import numpy as np

from ..runtime.camera import Floats, Points
from .arrays import Ints, Table, counted_ranges, joined, slices_of, union
from .drives import Drive
from .poses import Poses
from .sightings import Views

PIECE_M = 5.0
_SURE_SHARE = 0.7  # of the camera's reach: farther damage is placed when it is found, but is often missed
_RUNS_APART_M = 1000.0


@dataclass(frozen=True)
class Pieces(Table):
    """Short straight lines in the direction of travel. Those that share a `line` follow on from each other."""

    start: Points
    end: Points
    line: Ints


def view_spans_m(drive: Drive, poses: Poses, views: Views) -> Floats:
    """From where to where each view shows the road, in metres from the antenna in the direction of travel."""
    spans_m = np.zeros((len(drive.sizes), 2))
    for size_id, size in enumerate(drive.sizes):
        left, top, right, bottom = drive.road_px(size)
        across, down = (left + right) / 2, (top + bottom) / 2
        edges = drive.camera.to_road(np.array([[across, top], [across, bottom], [left, down], [right, down]]), size)
        nearest_m = np.abs(edges).min()
        sure_m = min(max(_SURE_SHARE * drive.camera.reach_m, 1.5 * nearest_m), drive.camera.reach_m)
        spans_m[size_id] = np.clip([edges.real.min(), edges.real.max()], -sure_m, sure_m)
    forward_m = spans_m[drive.frames.size[views.frame]] - drive.camera.antenna_forward_m
    return np.sort(forward_m * poses.gear[views.pose, None], axis=1)


def seen_and_driven(poses: Poses, views: Views, spans_m: Floats) -> tuple[Pieces, Pieces]:
    """The driven path goes on at its ends as far as the camera saw."""
    none = Pieces(np.zeros(0, complex), np.zeros(0, complex), np.zeros(0, np.int64))
    seen, driven, travel = [none], [none], poses.travel
    for rows in slices_of(poses.run):
        odometer_m, antenna = poses.odometer_m[rows], poses.antenna[rows]
        if not poses.has_heading[rows.start]:
            continue
        inside = slice(*np.searchsorted(views.pose, [rows.start, rows.stop]))
        lows_m, highs_m = union(*(poses.odometer_m[views.pose[inside], None] + spans_m[inside]).T)
        marks_m = np.concatenate([odometer_m[:1] - _RUNS_APART_M, odometer_m, odometer_m[-1:] + _RUNS_APART_M])
        beyond = antenna[[0, -1]] + _RUNS_APART_M * travel[rows][[0, -1]] * [-1, 1]
        path = np.concatenate([beyond[:1], antenna, beyond[1:]])
        seen.append(_pieces(lows_m, highs_m, marks_m, path))
        whole_m = np.concatenate([lows_m, highs_m, odometer_m[[0, -1]]])
        driven.append(_pieces(whole_m.min(keepdims=True), whole_m.max(keepdims=True), marks_m, path))
    return chained(seen), chained(driven)


def chained(parts: list[Pieces]) -> Pieces:
    """One table, in which no two parts share a line."""
    firsts = np.cumsum([0, *(part.line.max(initial=-1) + 1 for part in parts)])
    return joined([Pieces(part.start, part.end, part.line + first) for part, first in zip(parts, firsts, strict=False)])


def _pieces(lows_m: Floats, highs_m: Floats, marks_m: Floats, path: Points) -> Pieces:
    counts = np.ceil((highs_m - lows_m) / PIECE_M).astype(np.int64)
    line, number = counted_ranges(np.zeros_like(counts), counts)
    start, end = (
        np.interp(lows_m[line] + (highs_m - lows_m)[line] * (number + step) / counts[line], marks_m, path)
        for step in (0, 1)
    )
    return Pieces(np.asarray(start), np.asarray(end), line)


def lines_of(pieces: Pieces) -> list[Points]:
    return [np.append(pieces.start[rows], pieces.end[rows.stop - 1]) for rows in slices_of(pieces.line)]
