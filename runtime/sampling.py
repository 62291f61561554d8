"""Choosing which frames to analyse."""

from collections.abc import Iterable, Iterator

import numpy as np

from .gps.track import Track, distance_m
from .pictures import Frame

DEFAULT_SPACING_M = 2.0
INTERVAL_WITHOUT_FIX_NS = 99_000_000  # ten frames a second, however their times were rounded


def sample(frames: Iterable[Frame], track: Track, start_utc_ns: int, spacing_m: float) -> Iterator[Frame | None]:
    """A frame each time the vehicle has moved `spacing_m`; by time wherever there is no fix; None for the rest.

    Distance is measured straight from the last frame taken, so jitter at a red light never adds up.
    """
    last_place, last_time_ns = np.full(2, np.nan), None
    for frame in frames:
        place = track.positions(start_utc_ns + frame.time_ns)
        moved_m = distance_m(last_place, place)
        if np.isnan(moved_m):
            due = last_time_ns is None or abs(frame.time_ns - last_time_ns) >= INTERVAL_WITHOUT_FIX_NS
        else:
            due = bool(moved_m >= spacing_m)
        if due:
            last_place, last_time_ns = place, frame.time_ns
        yield frame if due else None
