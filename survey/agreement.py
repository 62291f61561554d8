"""Dropping false boxes: real damage is seen again by the frames that have as good a view of it."""

import numpy as np

from .arrays import Flags, Groups, counted_ranges
from .defects import Defects
from .drives import Drive
from .poses import Poses
from .sightings import Sightings, Views

_AS_GOOD = 2.2  # times the distance of the nearest sighting
_MISSES_ALLOWED = {1: 1, 2: 8}  # by the number of frames that saw it; three are always enough


def confirmed(defects: Defects, seen: Sightings, groups: Groups, drive: Drive, poses: Poses, views: Views) -> Flags:
    frames = Groups(groups.of_row * len(poses) + seen.pose)
    hits = np.bincount(frames.max(groups.of_row), minlength=len(groups))
    doubted = np.flatnonzero(hits <= max(_MISSES_ALLOWED))
    nearest = seen.take(groups.best(-np.abs(seen.ahead_m))[doubted])
    camera = drive.camera
    if not drive.calibrated and (hits[groups.of_row] > 1).sum() < len(seen) / 2:
        return np.ones(len(groups), bool)  # the frames disagree because the guess at the camera is wrong
    good_m = np.minimum(_AS_GOOD * np.hypot(nearest.ahead_m, camera.height_m), camera.reach_m)

    odometer_m, at_m = poses.odometer_m[views.pose], nearest.odometer_m + nearest.ahead_m
    first, last = np.searchsorted(odometer_m, at_m - good_m), np.searchsorted(odometer_m, at_m + good_m)
    rows, view = counted_ranges(first, last - first)
    pose = views.pose[view]
    on_road = (defects.centre[doubted][rows] - poses.antenna[pose]) * poses.facing[pose].conj() + camera.antenna
    in_view = np.zeros(len(rows), bool)
    for size_id, size in enumerate(drive.sizes):
        chosen = drive.frames.size[views.frame[view]] == size_id
        pixels, road_px = camera.to_pixels(on_road[chosen], size), drive.road_px(size)
        in_view[chosen] = ((road_px[:2] < pixels) & (pixels < road_px[2:])).all(axis=1)
    missed = in_view & ~np.isin(doubted[rows] * len(poses) + pose, groups.of_row * len(poses) + seen.pose)

    misses = np.bincount(doubted[rows][missed], minlength=len(groups))
    result = np.ones(len(groups), bool)
    for count, allowed in _MISSES_ALLOWED.items():
        result[(hits == count) & (misses > allowed)] = False
    return result
