"""One position from a receiver."""

from typing import NamedTuple

from ..utc import DAY_NS, EARLIEST_NS, LATEST_NS

ROLLOVER_NS = 1024 * 7 * DAY_NS
"""GPS counts weeks in ten bits, so an old receiver's date is early by this."""


class Fix(NamedTuple):
    time_utc_ns: int
    latitude: float
    longitude: float
    altitude_m: float | None = None  # above sea level, unless the source has only the one above the ellipsoid
    speed_mps: float | None = None
    course_deg: float | None = None
    hdop: float | None = None
    altitude_ellipsoid_m: float | None = None
    accuracy_m: float | None = None  # horizontal, by the receiver's own estimate

    @property
    def elevation_m(self) -> float | None:
        """Above sea level."""
        return None if self.altitude_m == self.altitude_ellipsoid_m else self.altitude_m


class Reading(NamedTuple):
    """A fix, and when it reached this computer, on the monotonic clock."""

    fix: Fix
    arrived_ns: int
    satellites: int | None = None


class Capture(NamedTuple):
    """A row of a capture log."""

    name: str  # of a photo, perhaps with folders
    fix: Fix | str  # without its time; or why there is none
    time_ns: int | None = None
    is_utc: bool = False


def above_ellipsoid_m(elevation_m: float | None, geoid_m: float | None) -> float | None:
    """A receiver without a model of the geoid gives its height as 0."""
    return elevation_m + geoid_m if elevation_m is not None and geoid_m else None


def flaw(fix: Fix, dated: bool = True) -> str | None:
    """Why this cannot be a real fix, if it cannot."""
    if not (abs(fix.latitude) <= 90 and abs(fix.longitude) <= 180) or fix.latitude == fix.longitude == 0:
        return "points with impossible or all-zero coordinates"
    if not (EARLIEST_NS if dated else 0) <= fix.time_utc_ns < LATEST_NS:
        return "points with an impossible date"
    return None
