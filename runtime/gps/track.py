"""The position at any moment of a drive, between the fixes around it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..utc import SECOND_NS
from .fix import Fix

EARTH_RADIUS_M = 6_371_000.0
MAX_SPEED_MPS = 100.0
JUMP_ALLOWANCE_M = 50.0
MAX_GAP_S = 5.0
MAX_SPARSE_GAP_S = 20.0
STANDSTILL_M, MAX_STANDSTILL_S = 15.0, 300.0
_MAX_STRAY_FIXES = 10
_NOMINAL_MPS = 10.0


def distance_m(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    """Between (latitude, longitude) pairs, on a plane: good for the lengths between fixes."""
    north, east = b[..., 0] - a[..., 0], _wrapped(b[..., 1] - a[..., 1])
    return np.asarray(EARTH_RADIUS_M * np.radians(np.hypot(north, east * np.cos(np.radians(a[..., 0])))))


def _wrapped(longitude: NDArray[np.float64]) -> NDArray[np.float64]:
    return longitude - 360 * np.round(longitude / 360)


def columns_of(fixes: Sequence[Fix]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Their times, and their latitudes and longitudes."""
    times_ns = np.array([fix.time_utc_ns for fix in fixes], np.int64)
    return times_ns, np.array([(fix.latitude, fix.longitude) for fix in fixes], np.float64).reshape(-1, 2)


def _impossible_steps(times_ns: NDArray[np.int64], places: NDArray[np.float64]) -> NDArray[np.bool_]:
    reach_m = JUMP_ALLOWANCE_M + MAX_SPEED_MPS * np.abs(np.diff(times_ns)) / SECOND_NS
    return np.asarray(distance_m(places[:-1], places[1:]) > reach_m)


def without_jumps(fixes: list[Fix]) -> list[Fix]:
    """Drop each few fixes that no vehicle could have reached from the longer runs beside them."""
    jumps = np.flatnonzero(_impossible_steps(*columns_of(fixes))) + 1
    lengths = np.diff([0, *jumps, len(fixes)])
    beside = np.maximum(np.append(lengths[1:], 0), np.insert(lengths[:-1], 0, 0))
    stray = np.repeat((lengths <= _MAX_STRAY_FIXES) & (lengths < beside), lengths)
    return [fix for fix, is_stray in zip(fixes, stray, strict=True) if not is_stray]


class Track:
    """Fixes in time order. Between two of them, the vehicle is placed only where the log vouches for it."""

    def __init__(self, fixes: Sequence[Fix]) -> None:
        times_ns, places = columns_of(fixes)
        self.times_utc_ns, first = np.unique(times_ns, return_index=True)
        self._places = places[first]
        gaps_s = np.diff(self.times_utc_ns) / SECOND_NS
        # Some loggers always write slowly, or skip the points of a straight road; a steady, fast
        # log that pauses has lost its fix.
        usual_s = float(np.percentile(gaps_s, 90, method="lower")) if len(gaps_s) else 0.0
        brief = gaps_s <= np.clip(2 * usual_s, MAX_GAP_S, MAX_SPARSE_GAP_S)
        standing = (distance_m(self._places[:-1], self._places[1:]) <= STANDSTILL_M) & (gaps_s <= MAX_STANDSTILL_S)
        self._bridged = np.append((brief | standing) & ~_impossible_steps(self.times_utc_ns, self._places), False)

    def positions(self, times_utc_ns: ArrayLike) -> NDArray[np.float64]:
        """Latitude and longitude at each time, or NaN where there is no fix around it."""
        times_ns = np.asarray(times_utc_ns, np.int64)
        if not len(self.times_utc_ns):
            return np.full((*times_ns.shape, 2), np.nan)
        before = np.maximum(np.searchsorted(self.times_utc_ns, times_ns, side="right") - 1, 0)
        after = np.minimum(before + 1, len(self.times_utc_ns) - 1)
        elapsed_ns = times_ns - self.times_utc_ns[before]
        share = elapsed_ns / np.maximum(self.times_utc_ns[after] - self.times_utc_ns[before], 1)
        places = _wrapped(
            self._places[before] + share[..., None] * _wrapped(self._places[after] - self._places[before])
        )
        known = (elapsed_ns == 0) | ((elapsed_ns > 0) & self._bridged[before])
        return np.where(known[..., None], places, np.nan)


def nominal_times_ns(fixes: Sequence[Fix | str]) -> NDArray[np.int64]:
    """For photos without times: as if driven at a steady pace, which is all that a survey needs of them."""
    places = np.array([fix[1:3] if isinstance(fix, Fix) else (np.nan, np.nan) for fix in fixes], np.float64)
    steps_s = np.fmax(1.0, distance_m(places[:-1], places[1:]) / _NOMINAL_MPS)
    return np.append(0, np.cumsum(steps_s) * SECOND_NS).astype(np.int64)
