"""Tying a video's clock to its GPS log's."""

import logging
from datetime import datetime, timedelta, timezone
from pathlib import Path

from .errors import InputError
from .gps.files import read_fixes
from .gps.fix import ROLLOVER_NS, Fix
from .gps.track import Track
from .utc import EARLIEST_NS, LATEST_NS, SECOND_NS, to_datetime, to_ns
from .video import Video

log = logging.getLogger(__name__)

_ZONE_OFFSETS_MIN = (*range(-12 * 60, 14 * 60 + 1, 30), 5 * 60 + 45, 8 * 60 + 45, 12 * 60 + 45)


def start_ns_of(video: Video, start: datetime | None) -> int | None:
    """The first frame's UTC time: the user's word, or else the file's, or else unknown."""
    if start is None:
        return to_ns(video.created) if video.created else None
    if start.utcoffset() is None:
        raise InputError(
            f"The start {start.isoformat()} has no time zone. Add Z for UTC, as in {start.isoformat()}Z, "
            "or the local offset, such as +05:30."
        )
    if not EARLIEST_NS <= to_ns(start) < LATEST_NS:
        raise InputError(f"The start {start.isoformat()} is not between 1980 and 2200. Check the year.")
    return to_ns(start)


def fixes_for(video: Video, start_ns: int | None, gps: Path) -> list[Fix]:
    """The log's fixes, if any of them lie in the video's time."""
    fixes = read_fixes(gps)
    track = Track(fixes)
    first_ns, last_ns = int(track.times_utc_ns[0]), int(track.times_utc_ns[-1])
    if start_ns is None:
        raise InputError(
            f"{video.path} does not say when it was recorded, so it cannot be matched to {gps} "
            f"({_span(first_ns, last_ns)}). "
            f"Give the first frame's time; if both began together, that is --start {_iso(to_datetime(first_ns))}."
        )
    end_ns = start_ns + (video.duration_ns or video.measure_duration_ns())
    if track.covers_any(start_ns, end_ns):
        return fixes
    if track.covers_any(start_ns - ROLLOVER_NS, end_ns - ROLLOVER_NS):
        log.warning("%s is dated 1024 weeks early, as old receivers' logs are; its dates were moved forward.", gps)
        return [fix._replace(time_utc_ns=fix.time_utc_ns + ROLLOVER_NS) for fix in fixes]
    raise InputError(
        f"{video.path} ({_span(start_ns, end_ns)}) does not overlap {gps} ({_span(first_ns, last_ns)}).\n"
        + _remedy(track, start_ns, end_ns)
    )


def _remedy(track: Track, start_ns: int, end_ns: int) -> str:
    first_ns, last_ns = int(track.times_utc_ns[0]), int(track.times_utc_ns[-1])
    if first_ns < start_ns < last_ns:
        return "The log has no fixes in that time. Check that the files belong together, or correct --start."
    shifts = ((minutes, minutes * 60 * SECOND_NS) for minutes in _ZONE_OFFSETS_MIN)
    fitting = [minutes for minutes, shift_ns in shifts if track.covers_any(start_ns - shift_ns, end_ns - shift_ns)]
    if not fitting:
        return (
            "Check that the files belong together, or give the first frame's time; "
            f"if both began together, that is --start {_iso(to_datetime(first_ns))}."
        )
    likeliest = min(
        fitting, key=lambda minutes: (minutes % 30 > 0, abs(start_ns - minutes * 60 * SECOND_NS - first_ns))
    )
    local = to_datetime(start_ns).replace(tzinfo=timezone(timedelta(minutes=likeliest)))
    hours, minutes = divmod(abs(likeliest), 60)
    return (
        f"A shift of {hours} h {minutes} min makes them overlap, so the camera's clock is probably local time. "
        f"If that is its zone, use --start {_iso(local)}."
    )


def _iso(time: datetime) -> str:
    return time.isoformat().replace("+00:00", "Z")


def _span(start_ns: int, end_ns: int) -> str:
    return f"{to_datetime(start_ns):%Y-%m-%d %H:%M:%S} to {to_datetime(end_ns):%Y-%m-%d %H:%M:%S} UTC"
