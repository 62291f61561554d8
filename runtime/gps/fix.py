"""One position from a receiver."""

from typing import NamedTuple

from ..utc import EARLIEST_NS, LATEST_NS


class Fix(NamedTuple):
    time_utc_ns: int
    latitude: float
    longitude: float
    altitude_m: float | None = None
    speed_mps: float | None = None
    course_deg: float | None = None
    hdop: float | None = None


def flaw(fix: Fix) -> str | None:
    """Why this cannot be a real fix, if it cannot."""
    if not (abs(fix.latitude) <= 90 and abs(fix.longitude) <= 180) or fix.latitude == fix.longitude == 0:
        return "points with impossible or all-zero coordinates"
    if not EARLIEST_NS <= fix.time_utc_ns < LATEST_NS:
        return "points with an impossible date"
    return None
