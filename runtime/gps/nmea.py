"""NMEA 0183 logs. Sentences are framed on bytes, so binary data and line prefixes do no harm."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import lru_cache
from typing import BinaryIO

import pynmea2

from ..utc import DAY_NS, SECOND_NS, to_ns
from .fix import Fix

# Only the look-ahead tells a log without checksums from a sentence that junk cut short.
SENTENCE = re.compile(rb"\$[A-OQ-Z][A-Z](?:RMC|GGA|ZDA),[^$*\r\n\x80-\xff]{0,200}(?:\*[0-9A-Fa-f]{2}|(?=[\r\n]))")

_KNOT_MPS = 1852 / 3600
_MEASURED_QUALITIES = frozenset("123459")  # not none, dead reckoning, manual or simulated
_UNMEASURED_MODES = frozenset("NEMS")
_SIGNS = {"N": 1, "S": -1, "E": 1, "W": -1}
_CHUNK_BYTES = 1 << 20
_LONGEST_SENTENCE_BYTES = 256


@dataclass(slots=True)
class _Cycle:
    """What the sentences of one instant say together."""

    time_of_day_ns: int
    midnight_ns: int | None = None
    void: bool = False
    position: tuple[float, float] | None = None
    altitude_m: float | None = None
    speed_mps: float | None = None
    course_deg: float | None = None
    hdop: float | None = None


def read_nmea(file: BinaryIO, dropped: Counter[str]) -> Iterator[Fix]:
    """One fix for each instant. One without a date takes the day that puts it nearest the last fix."""
    last_ns: int | None = None
    undated: list[_Cycle] = []
    for cycle in _cycles(file, dropped):
        if cycle.void:
            dropped["points without a satellite fix"] += 1
            continue
        # A date is trusted only beside a fix: receivers start up in 1980 or 1999.
        if cycle.position is None:
            continue
        if cycle.midnight_ns is not None:
            time_ns = cycle.midnight_ns + cycle.time_of_day_ns
            # Some receivers change the date a moment before or after midnight.
            if last_ns is not None and _near_midnight(cycle) and abs(abs(time_ns - last_ns) - DAY_NS) < 10 * SECOND_NS:
                time_ns = _nearest(cycle, last_ns)
        elif last_ns is not None:
            time_ns = _nearest(cycle, last_ns)
        else:
            undated.append(cycle)
            continue
        yield from (_fix(early, _nearest(early, time_ns)) for early in undated)
        undated.clear()
        yield _fix(cycle, time_ns)
        last_ns = time_ns
    dropped["points without a date (the receiver must send RMC or ZDA)"] += len(undated)


def _near_midnight(cycle: _Cycle) -> bool:
    return min(cycle.time_of_day_ns, DAY_NS - cycle.time_of_day_ns) < 10 * SECOND_NS


def _nearest(cycle: _Cycle, known_ns: int) -> int:
    return known_ns + (cycle.time_of_day_ns - known_ns + DAY_NS // 2) % DAY_NS - DAY_NS // 2


def _fix(cycle: _Cycle, time_ns: int) -> Fix:
    assert cycle.position is not None
    return Fix(time_ns, *cycle.position, cycle.altitude_m, cycle.speed_mps, cycle.course_deg, cycle.hdop)


def _sentences(file: BinaryIO) -> Iterator[bytes]:
    rest = b""
    while chunk := file.read(_CHUNK_BYTES):
        data, end = rest + chunk, 0
        for match in SENTENCE.finditer(data):
            yield match[0]
            end = match.end()
        rest = data[max(end, len(data) - _LONGEST_SENTENCE_BYTES) :]


def _cycles(file: BinaryIO, dropped: Counter[str]) -> Iterator[_Cycle]:
    cycle: _Cycle | None = None
    has_checksums = False
    for sentence in _sentences(file):
        has_checksums |= b"*" in sentence
        try:
            message = pynmea2.parse(sentence.decode("ascii"), check=has_checksums)
            if not message.data[0]:  # no time yet, so no fix
                dropped["sentences without a satellite fix"] += 1
                continue
            time_of_day_ns = _time_of_day_ns(message.data[0])
            if cycle is None or cycle.time_of_day_ns != time_of_day_ns:
                if cycle is not None:
                    yield cycle
                cycle = _Cycle(time_of_day_ns)
            _READERS[message.sentence_type](cycle, message.data)
        except (ValueError, LookupError):
            dropped["damaged sentences"] += 1
    if cycle is not None:
        yield cycle


def _read_rmc(cycle: _Cycle, fields: list[str]) -> None:
    _, status, latitude, north, longitude, east, knots, course, date, *rest = fields
    if status != "A" or (len(rest) > 2 and rest[2] in _UNMEASURED_MODES):
        cycle.void = True
        return
    midnight_ns = _midnight_ns(date, "%d%m%y") if date else cycle.midnight_ns
    position = _degrees(latitude, north), _degrees(longitude, east)
    cycle.midnight_ns, cycle.position = midnight_ns, cycle.position or position
    cycle.speed_mps, cycle.course_deg = _optional(knots, _KNOT_MPS), _optional(course)


def _read_gga(cycle: _Cycle, fields: list[str]) -> None:
    _, latitude, north, longitude, east, quality, _, hdop, altitude_m, *_ = fields
    if quality not in _MEASURED_QUALITIES:
        cycle.void = True
        return
    position = _degrees(latitude, north), _degrees(longitude, east)
    cycle.position, cycle.hdop, cycle.altitude_m = cycle.position or position, _optional(hdop), _optional(altitude_m)


def _read_zda(cycle: _Cycle, fields: list[str]) -> None:
    if cycle.midnight_ns is None and all(fields[1:4]):
        cycle.midnight_ns = _midnight_ns(" ".join(fields[1:4]), "%d %m %Y")


_READERS = {"RMC": _read_rmc, "GGA": _read_gga, "ZDA": _read_zda}


def _time_of_day_ns(text: str) -> int:
    hours, minutes, seconds = int(text[:2]), int(text[2:4]), float(text[4:])
    if not (0 <= hours < 24 and 0 <= minutes < 60 and 0 <= seconds < 61):
        raise ValueError(text)
    return (hours * 3600 + minutes * 60) * SECOND_NS + round(seconds * SECOND_NS)


@lru_cache(maxsize=8)
def _midnight_ns(date: str, layout: str) -> int:
    return to_ns(datetime.strptime(date, layout).replace(tzinfo=timezone.utc))


def _degrees(text: str, hemisphere: str) -> float:
    degrees, minutes = divmod(float(text), 100)
    if not (degrees >= 0 and minutes <= 60):
        raise ValueError(text)
    return _SIGNS[hemisphere] * (degrees + minutes / 60)


def _optional(text: str, unit: float = 1.0) -> float | None:
    number = float(text) * unit if text else math.nan
    return number if math.isfinite(number) else None
