"""One position from a receiver."""

from typing import NamedTuple

from ..utc import DAY_NS, EARLIEST_NS, LATEST_NS

ROLLOVER_NS = 1024 * 7 * DAY_NS
"""GPS counts weeks in ten bits, so an old receiver's date is early by this."""


class Fix(NamedTuple):
    time_utc_ns: int
    latitude: float
    longitude: float
    altitude_m: float | None = None
    speed_mps: float | None = None
    course_deg: float | None = None
    hdop: float | None = None


class Reading(NamedTuple):
    """A fix, and when it reached this computer, on the monotonic clock."""

    fix: Fix
    arrived_ns: int
    satellites: int | None = None


def flaw(fix: Fix, dated: bool = True) -> str | None:
    """Why this cannot be a real fix, if it cannot."""
    if not (abs(fix.latitude) <= 90 and abs(fix.longitude) <= 180) or fix.latitude == fix.longitude == 0:
        return "points with impossible or all-zero coordinates"
    if not (EARLIEST_NS if dated else 0) <= fix.time_utc_ns < LATEST_NS:
        return "points with an impossible date"
    return None
