"""UTC as whole nanoseconds since 1970. The host's time zone is never used."""

from datetime import datetime, timedelta, timezone

import numpy as np
from numpy.typing import NDArray

SECOND_NS = 10**9
DAY_NS = 86_400 * SECOND_NS
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
EARLIEST_NS = 3_657 * DAY_NS  # 6 January 1980, when GPS time begins
LATEST_NS = 84_006 * DAY_NS  # the year 2200, well inside 64 bits


def to_ns(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(microseconds=1) * 1000


def to_datetime(time_ns: int) -> datetime:
    return _EPOCH + timedelta(microseconds=int(time_ns) // 1000)


def known_times(times_ns: NDArray[np.int64]) -> list[str | None]:
    """A drive without a date counts its time from zero, and that is never shown as 1970."""
    return [text if known else None for text, known in zip(iso_times(times_ns), times_ns >= EARLIEST_NS, strict=True)]


def iso_times(times_ns: NDArray[np.int64]) -> list[str]:
    """ISO 8601 to the nearest millisecond, which is 3 cm at 100 km/h."""
    milliseconds = ((times_ns + 500_000) // 1_000_000).astype("datetime64[ms]")
    return list(np.datetime_as_string(milliseconds, timezone="UTC").tolist())
