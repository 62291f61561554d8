"""What the fixes so far say about the vehicle now."""

import time
from collections import deque

import numpy as np
from numpy.typing import NDArray

from ..gps.clock import GpsClock
from ..gps.fix import ROLLOVER_NS, Reading, flaw
from ..gps.track import JUMP_ALLOWANCE_M, MAX_GAP_S, MAX_SPEED_MPS, Track, distance_m
from ..utc import DAY_NS, SECOND_NS
from .presence import Presence

_WRITTEN_NS = 20_454 * DAY_NS  # 1 January 2026: no live fix can be older than this program
_FAR_FUTURE_NS = 8 * 365 * DAY_NS  # for a system clock that says 1970
_PATIENCE_NS = 2_500_000_000
_STANDING_MPS, _WANDER_M = 0.5, 5.0
_RECENT_FIXES = 120
_NOWHERE = np.full(2, np.nan)
_UNEXPLAINED = "the receiver gave no fix"


def usable(reading: Reading) -> Reading | None:
    """The reading in the present round of GPS weeks, unless it cannot be a fix."""
    if flaw(reading.fix):
        return None
    rounds = max(0, -((reading.fix.time_utc_ns - _WRITTEN_NS) // ROLLOVER_NS))
    rolled_ns = reading.fix.time_utc_ns + rounds * ROLLOVER_NS
    if rolled_ns > max(time.time_ns(), _WRITTEN_NS) + _FAR_FUTURE_NS:  # an old log, played on the bench
        return reading
    return reading._replace(fix=reading.fix._replace(time_utc_ns=rolled_ns))


class Navigator:
    """One thread adds readings, with their arrivals on the frames' clock; any may ask."""

    def __init__(self, delay_ms: float) -> None:
        self.presence = Presence("gps", _PATIENCE_NS, _UNEXPLAINED)
        self.latest: Reading | None = None
        self.speed_mps: float | None = None
        self.driven_m = 0.0
        self._delay_ms = delay_ms
        self._recent: deque[Reading] = deque(maxlen=_RECENT_FIXES)
        self._course = _NOWHERE, _NOWHERE, 0  # a place, degrees a nanosecond from there, and since when

    def add(self, reading: Reading) -> bool:
        """False for a fix that a frozen receiver repeats."""
        last, fix = self.latest, reading.fix
        if last and fix.time_utc_ns == last.fix.time_utc_ns:
            return False
        place, rate, speed_mps = np.array(fix[1:3]), _NOWHERE, fix.speed_mps
        if last and 0 < (step_ns := fix.time_utc_ns - last.fix.time_utc_ns) <= MAX_GAP_S * SECOND_NS:
            before = np.array(last.fix[1:3])
            step_m, step_s = float(distance_m(before, place)), step_ns / SECOND_NS
            if step_m <= JUMP_ALLOWANCE_M + MAX_SPEED_MPS * step_s:
                speed_mps = step_m / step_s if speed_mps is None else speed_mps
                if speed_mps >= _STANDING_MPS:
                    rate = ((place - before + 180) % 360 - 180) / step_ns
                    self.driven_m += step_m
                else:  # a standing receiver wanders by metres
                    parked = self._course[0]
                    place, rate = parked if distance_m(parked, place) < _WANDER_M else place, np.zeros(2)
        self._course = place, rate, reading.arrived_ns
        self._recent.append(reading)
        self.latest, self.speed_mps = reading, speed_mps
        self.presence.see(reading.arrived_ns, _UNEXPLAINED)
        return True

    def is_moving(self, time_ns: int) -> bool:
        return not self.presence.is_lost(time_ns) and (self.speed_mps or 0) >= 2 * _STANDING_MPS

    def reckon(self, time_ns: int) -> NDArray[np.float64]:
        """A guess from the last two fixes, or NaN. It serves to choose frames, and is never stored."""
        place, rate, since_ns = self._course
        return _NOWHERE if self.presence.is_lost(time_ns) else place + rate * (time_ns - since_ns)

    def locate(self, time_ns: int) -> tuple[int, float, float] | None:
        """UTC, latitude and longitude at a recent moment, once there is a fix on each side of it."""
        if not (readings := list(self._recent.copy())):
            return None
        clock = GpsClock(readings, self._delay_ms)
        utc_ns = int(clock.utc_ns(np.array(time_ns)))
        latitude, longitude = Track(clock.fixes).positions(utc_ns).tolist()
        return None if np.isnan(latitude) else (utc_ns, latitude, longitude)
