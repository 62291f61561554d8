"""Choosing which frames to analyse."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .gps.track import Track, distance_m
from .pictures import Frame

DEFAULT_SPACING_M = 2.0
INTERVAL_WITHOUT_FIX_NS = 99_000_000  # ten frames a second, however their times were rounded


def require_spacing(spacing_m: float | None) -> None:
    if spacing_m is not None and not 0 < spacing_m <= 1000:
        raise InputError(f"The spacing {spacing_m:g} m is out of range. Give more than 0 and at most 1000 m.")


class Sampler:
    """A frame is due each time the vehicle has moved `spacing_m`, and by time wherever there is no fix.

    Distance is measured straight from the last frame taken, so jitter at a red light never adds up.
    """

    def __init__(self, spacing_m: float) -> None:
        self._spacing_m, self._last_place = spacing_m, np.full(2, np.nan)
        self._last_time_ns: int | None = None

    def take(self, time_ns: int, place: NDArray[np.float64]) -> bool:
        moved_m = distance_m(self._last_place, place)
        if np.isnan(moved_m):
            due = self._last_time_ns is None or abs(time_ns - self._last_time_ns) >= INTERVAL_WITHOUT_FIX_NS
        else:
            due = bool(moved_m >= self._spacing_m)
        if due:
            self._last_place, self._last_time_ns = place, time_ns
        return due


def sample(frames: Iterable[Frame], track: Track, start_utc_ns: int, spacing_m: float) -> Iterator[Frame | None]:
    """The frames that are due, and None for each of the rest."""
    sampler = Sampler(spacing_m)
    for frame in frames:
        yield frame if sampler.take(frame.time_ns, track.positions(start_utc_ns + frame.time_ns)) else None
