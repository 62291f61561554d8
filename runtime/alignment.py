"""Tying a camera's clock to its GPS log's. A reading of that clock is believed only where the log bears it out."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .gps.fix import ROLLOVER_NS, Fix
from .gps.track import Track
from .utc import EARLIEST_NS, LATEST_NS, MINUTE_NS, ZONES_NS, to_datetime, to_ns

Times = NDArray[np.int64]

_PROBES = 1000
_WHOLE, _MOST, _AS_GOOD = 0.9, 0.6, 0.1  # shares of the footage that have positions
_DEGREE_NS = 4 * MINUTE_NS
_AHEAD_OF_SUN_NS, _PLAUSIBLE_NS = 45 * MINUTE_NS, 135 * MINUTE_NS  # civil time against the longitude's own


@dataclass(frozen=True)
class Stamped:
    """Clips or photos on the camera's clock."""

    name: str
    starts_ns: Times
    lengths_ns: Times
    claims_utc: bool
    may_be_ends: bool = False
    is_certain: bool = False  # the user's word or the GPS's: it is checked, and never read another way


class _Reading(NamedTuple):
    zone_ns: int
    as_ends: bool
    starts_ns: Times
    share: float


def start_ns_of(start: datetime | None) -> int | None:
    if start is None:
        return None
    if start.utcoffset() is None:
        raise InputError(
            f"The start {start.isoformat()} has no time zone. Add Z for UTC, as in {start.isoformat()}Z, "
            "or the local offset, such as +05:30."
        )
    if not EARLIEST_NS <= to_ns(start) < LATEST_NS:
        raise InputError(f"The start {start.isoformat()} is not between 1980 and 2200. Check the year.")
    return to_ns(start)


def no_utc(camera_start_ns: int | None) -> str:
    example = "2026-05-04T10:21:54" if camera_start_ns is None else iso(camera_start_ns).removesuffix("Z")
    cause = "does not say when it was recorded" if camera_start_ns is None else "has only the camera's local time"
    return f"{cause}, so time_utc is empty. To fill it, give the start with its zone, as in --start {example}+02:00."


def unmatchable(name: str, gps: str, fixes: list[Fix]) -> InputError:
    track = Track(fixes)
    return InputError(
        f"{name} does not say when it was recorded, so it cannot be matched to {gps} ({_span(track.times_utc_ns)}). "
        f"Give the first frame's time; if both began together, that is --start {iso(track.times_utc_ns[0])}."
    )


def aligned(footage: Stamped, fixes: list[Fix], gps: str, note: Callable[[str], None]) -> Times:
    """Each clip's start in UTC. If the fixes are dated 1024 weeks early, they are put right in place."""
    track = Track(fixes)
    if footage.starts_ns.min() - track.times_utc_ns[-1] > ROLLOVER_NS // 2:
        moved = [fix._replace(time_utc_ns=fix.time_utc_ns + ROLLOVER_NS) for fix in fixes]
        if any(each.share for each in _readings(footage, Track(moved))):
            note(f"{gps} is dated 1024 weeks early, as old receivers' logs are; its dates were moved forward.")
            fixes[:], track = moved, Track(moved)
    stated, *others = readings = _readings(footage, track)
    longitude = fixes[len(fixes) // 2].longitude
    best = max(each.share for each in readings)
    fitting = [each for each in readings if each.share >= max(_MOST, best - _AS_GOOD)]
    fitting.sort(key=lambda each: _from_solar_time_ns(each.zone_ns, longitude))
    # The reading that asks for the fewest faults of the clock: local time is one, stamping the end another.
    faults = [each.as_ends + (footage.claims_utc and each.zone_ns != 0) for each in fitting]
    simplest = [each for each, count in zip(fitting, faults, strict=True) if count == min(faults)]

    if stated.share and (footage.is_certain or (footage.claims_utc and not fitting)):
        return stated.starts_ns
    if footage.claims_utc and stated.share >= _MOST and (best < _WHOLE or stated.share >= best - _AS_GOOD):
        rivals = [each for each in fitting if each.zone_ns and not each.as_ends]
        if rivals and _from_solar_time_ns(rivals[0].zone_ns, longitude) < _PLAUSIBLE_NS:
            note(
                f"the camera's clock was taken as UTC, as it claims, but {gps} is long enough to fit local time too. "
                f"If the camera writes local time, use the likes of {_flag(rivals[0])}."
            )
        return stated.starts_ns
    if len(simplest) == 1 and not footage.is_certain and not (footage.claims_utc and stated.share >= _MOST):
        if (only := simplest[0]) is not stated:
            note(f"the camera's clock was read as {_meaning(only)}, since that fits {gps}: {_flag(only)}.")
        return only.starts_ns

    ends_ns = np.append(footage.starts_ns, footage.starts_ns + footage.lengths_ns)
    relation = "fits" if stated.share or len(simplest) > 1 else "does not overlap"
    raise InputError(
        f"{footage.name} ({_span(ends_ns, 'UTC' if footage.claims_utc else 'by its own clock')}) {relation} {gps} "
        f"({_span(track.times_utc_ns)}){' in more than one way, or only in part' if relation == 'fits' else ''}.\n"
        + _remedy(simplest or [each for each in others if each.share == best > 0], stated, track)
    )


def _readings(footage: Stamped, track: Track) -> list[_Reading]:
    """The stated one first. A share is of the footage, or of the log if that is the shorter."""
    lengths_ns = footage.lengths_ns
    weights = np.maximum(lengths_ns, 1).astype(np.float64)
    along = (np.arange(_PROBES) + 0.5) / _PROBES * weights.sum()
    clip = np.searchsorted(np.cumsum(weights), along)
    within_ns = (along - (np.cumsum(weights) - weights)[clip]).astype(np.int64)
    logged_ns = max(1, int(np.ptp(track.times_utc_ns)))
    scale = max(1.0, lengths_ns.sum() / logged_ns)
    readings = []
    for as_ends in (False, True)[: 1 + footage.may_be_ends]:
        for zone_ns in sorted(ZONES_NS, key=abs):
            starts_ns = footage.starts_ns - zone_ns - lengths_ns * as_ends
            share = min(1.0, float(np.mean(~np.isnan(track.positions(starts_ns[clip] + within_ns)[:, 0]))) * scale)
            first, last = np.searchsorted(track.times_utc_ns, [starts_ns, starts_ns + lengths_ns + 1])
            readings.append(_Reading(zone_ns, as_ends, starts_ns, max(share, (last > first).any() / _PROBES)))
    return readings


def _from_solar_time_ns(zone_ns: int, longitude: float) -> float:
    return abs(zone_ns - longitude * _DEGREE_NS - _AHEAD_OF_SUN_NS)


def _remedy(likely: list[_Reading], stated: _Reading, track: Track) -> str:
    if not likely:
        if track.times_utc_ns[0] < stated.starts_ns.min() < track.times_utc_ns[-1]:
            return "The log has no fixes in that time. Check that the files belong together, or correct --start."
        return (
            "Check that the files belong together, or give the first frame's time; "
            f"if both began together, that is --start {iso(track.times_utc_ns[0])}."
        )
    rest = [each for each in (*likely[1:4], *([stated] if stated.share else [])) if each is not likely[0]]
    flags = list(dict.fromkeys(map(_flag, rest)))
    return f"The clock is probably {_meaning(likely[0])}. If so, use {_flag(likely[0])}." + (
        f" Also possible: {', '.join(flags)}." if flags else ""
    )


def _meaning(reading: _Reading) -> str:
    hours, minutes = divmod(abs(reading.zone_ns) // MINUTE_NS, 60)
    zone = f"local time, {hours} h {minutes} min {'ahead of' if reading.zone_ns > 0 else 'behind'} UTC"
    return (zone if reading.zone_ns else "UTC") + (", stamped at the clip's end" if reading.as_ends else "")


def _flag(reading: _Reading) -> str:
    return f"--start {iso(reading.starts_ns.min(), reading.zone_ns)}"


def iso(time_ns: int, zone_ns: int = 0) -> str:
    time = to_datetime(time_ns).astimezone(timezone(timedelta(minutes=zone_ns // MINUTE_NS)))
    return time.isoformat(timespec="milliseconds" if time.microsecond else "seconds").replace("+00:00", "Z")


def _span(times_ns: Times, clock: str = "UTC") -> str:
    return f"{to_datetime(times_ns.min()):%Y-%m-%d %H:%M:%S} to {to_datetime(times_ns.max()):%Y-%m-%d %H:%M:%S} {clock}"
