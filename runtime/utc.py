"""UTC as whole nanoseconds since 1970. The host's time zone is never used."""

from datetime import datetime, timedelta, timezone

import numpy as np
from numpy.typing import NDArray

SECOND_NS = 10**9
MINUTE_NS = 60 * SECOND_NS
DAY_NS = 86_400 * SECOND_NS
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
EARLIEST_NS = 3_657 * DAY_NS  # 6 January 1980, when GPS time begins
LATEST_NS = 84_006 * DAY_NS  # the year 2200, well inside 64 bits
_ODD_ZONES_MIN = (-570, -210, -150, 210, 270, 330, 345, 390, 525, 570, 630, 765, 825)
ZONES_NS = tuple(minutes * MINUTE_NS for minutes in (*range(-12 * 60, 14 * 60 + 1, 60), *_ODD_ZONES_MIN))
_AGREEMENT_NS = 3 * SECOND_NS


def to_ns(time: datetime) -> int:
    """A time without a zone is taken for UTC."""
    return ((time if time.tzinfo else time.replace(tzinfo=timezone.utc)) - _EPOCH) // timedelta(microseconds=1) * 1000


def to_datetime(time_ns: int) -> datetime:
    return _EPOCH + timedelta(microseconds=int(time_ns) // 1000)


def zone_near(offset_ns: int) -> int | None:
    """The time zone that explains the difference between two clocks, if one does."""
    return next((zone_ns for zone_ns in ZONES_NS if abs(offset_ns - zone_ns) <= _AGREEMENT_NS), None)


def known_times(times_ns: NDArray[np.int64]) -> list[str | None]:
    """A drive without a date counts its time from zero, and that is never shown as 1970."""
    return [text if known else None for text, known in zip(iso_times(times_ns), times_ns >= EARLIEST_NS, strict=True)]


def iso_times(times_ns: NDArray[np.int64]) -> list[str]:
    """ISO 8601 to the nearest millisecond, which is 3 cm at 100 km/h."""
    milliseconds = ((times_ns + 500_000) // 1_000_000).astype("datetime64[ms]")
    return list(np.datetime_as_string(milliseconds, timezone="UTC").tolist())
