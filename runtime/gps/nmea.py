"""NMEA 0183. Sentences are framed on bytes, so binary data and line prefixes do no harm."""

import math
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import lru_cache, reduce
from operator import xor
from typing import BinaryIO

from ..utc import DAY_NS, SECOND_NS, to_ns
from .fix import Fix, Reading, above_ellipsoid_m
from .log import NO_FIX, Log

# Only the look-ahead tells a log without checksums from a sentence that junk cut short.
SENTENCE = re.compile(rb"\$[A-OQ-Z][A-Z](?:RMC|GGA|ZDA),[^$*\r\n\x80-\xff]{0,200}(?:\*[0-9A-Fa-f]{2}|(?=[\r\n]))")

KNOT_MPS = 1852 / 3600
_MEASURED_QUALITIES = frozenset("123459")  # not none, dead reckoning, manual or simulated
_UNMEASURED_MODES = frozenset("NEMS")
_SIGNS = {"N": 1, "S": -1, "E": 1, "W": -1}
_CHUNK_BYTES = 1 << 20
_LONGEST_SENTENCE_BYTES = 256
_MAX_UNDATED = 86_400


@dataclass(slots=True)
class _Cycle:
    """What the sentences of one instant say together."""

    time_of_day_ns: int
    arrived_ns: int
    midnight_ns: int | None = None
    void: bool = False
    position: tuple[float, float] | None = None
    altitude_m: float | None = None
    speed_mps: float | None = None
    course_deg: float | None = None
    hdop: float | None = None
    geoid_m: float | None = None
    satellites: int | None = None
    finished: bool = False


class NmeaReader:
    """Takes bytes as they come, and gives one fix for each instant, with the arrival of its first sentence."""

    def __init__(self, dropped: Counter[str], require_checksums: bool = False) -> None:
        self.sound_sentences, self.is_void = 0, False
        self.undated: deque[_Cycle] = deque(maxlen=_MAX_UNDATED)
        self._dropped, self._has_checksums = dropped, require_checksums
        self._rest, self._rest_arrived_ns = b"", 0
        self._cycle: _Cycle | None = None
        self._last_ns: int | None = None

    def feed(self, chunk: bytes, arrived_ns: int = 0) -> Iterator[Reading]:
        data, end = self._rest + chunk, 0
        for match in SENTENCE.finditer(data):
            yield from self._read(match[0], self._rest_arrived_ns if match.start() < len(self._rest) else arrived_ns)
            end = match.end()
        begun = data.rfind(b"$", max(end, len(data) - _LONGEST_SENTENCE_BYTES))
        if begun >= len(self._rest):
            self._rest_arrived_ns = arrived_ns
        self._rest = data[begun:] if begun >= 0 else b""

    def pause(self) -> Iterator[Reading]:
        """The line has fallen quiet, so a dated fix need not wait for the next instant."""
        cycle = self._cycle
        if cycle and cycle.position and (cycle.midnight_ns is not None or self._last_ns is not None):
            yield from self.finish()

    def finish(self) -> Iterator[Reading]:
        """The latest instant's fix. One without a date takes the day that puts it nearest the last fix."""
        cycle, last_ns = self._cycle, self._last_ns
        if cycle is None or cycle.finished:
            return
        cycle.finished = True
        if cycle.void:
            self._dropped[NO_FIX] += 1
            return
        # A date is trusted only beside a fix: receivers start up in 1980 or 1999.
        if cycle.position is None:
            return
        if cycle.midnight_ns is not None:
            time_ns = cycle.midnight_ns + cycle.time_of_day_ns
            # Some receivers change the date a moment before or after midnight.
            if last_ns is not None and _near_midnight(cycle) and abs(abs(time_ns - last_ns) - DAY_NS) < 10 * SECOND_NS:
                time_ns = _nearest(cycle, last_ns)
        elif last_ns is not None:
            time_ns = _nearest(cycle, last_ns)
        else:
            self.undated.append(cycle)
            return
        yield from (_reading(early, _nearest(early, time_ns)) for early in self.undated)
        self.undated.clear()
        self._last_ns = time_ns
        yield _reading(cycle, time_ns)

    def _read(self, sentence: bytes, arrived_ns: int) -> Iterator[Reading]:
        self._has_checksums |= b"*" in sentence
        try:
            body, _, checksum = sentence[1:].partition(b"*")
            if self._has_checksums and int(checksum, 16) != reduce(xor, body):
                raise ValueError(sentence)
            kind, *fields = body.decode("ascii").split(",")
            self.sound_sentences, self.is_void = self.sound_sentences + 1, True
            if not fields[0]:  # no time yet, so no fix
                self._dropped["sentences without a satellite fix"] += 1
                return
            time_of_day_ns = _time_of_day_ns(fields[0])
            if self._cycle is None or self._cycle.time_of_day_ns != time_of_day_ns:
                yield from self.finish()
                self._cycle = _Cycle(time_of_day_ns, arrived_ns)
            _READERS[kind[2:]](self._cycle, fields)
            self.is_void = self._cycle.void
        except (ValueError, LookupError):
            self._dropped["damaged sentences"] += 1


def read_nmea(file: BinaryIO, log: Log) -> Iterator[Fix]:
    chunks = iter(lambda: (file.read(_CHUNK_BYTES), 0), (b"", 0))
    return (reading.fix for reading in readings_of(chunks, log.dropped))


def readings_of(chunks: Iterable[tuple[bytes, int]], dropped: Counter[str]) -> Iterator[Reading]:
    """A whole log's, from its bytes and when they arrived."""
    reader = NmeaReader(dropped)
    for chunk, arrived_ns in chunks:
        yield from reader.feed(chunk, arrived_ns)
    yield from reader.finish()
    dropped["points without a date (the receiver must send RMC or ZDA)"] += len(reader.undated)


def _near_midnight(cycle: _Cycle) -> bool:
    return min(cycle.time_of_day_ns, DAY_NS - cycle.time_of_day_ns) < 10 * SECOND_NS


def _nearest(cycle: _Cycle, known_ns: int) -> int:
    return known_ns + (cycle.time_of_day_ns - known_ns + DAY_NS // 2) % DAY_NS - DAY_NS // 2


def _reading(cycle: _Cycle, time_ns: int) -> Reading:
    assert cycle.position is not None
    ellipsoid_m = above_ellipsoid_m(cycle.altitude_m, cycle.geoid_m)
    fix = Fix(time_ns, *cycle.position, cycle.altitude_m, cycle.speed_mps, cycle.course_deg, cycle.hdop, ellipsoid_m)
    return Reading(fix, cycle.arrived_ns, cycle.satellites)


def _read_rmc(cycle: _Cycle, fields: list[str]) -> None:
    _, status, latitude, north, longitude, east, knots, course, date, *rest = fields
    if status != "A" or (len(rest) > 2 and rest[2] in _UNMEASURED_MODES):
        cycle.void = True
        return
    midnight_ns = _midnight_ns(date, "%d%m%y") if date else cycle.midnight_ns
    position = _degrees(latitude, north), _degrees(longitude, east)
    cycle.midnight_ns, cycle.position = midnight_ns, cycle.position or position
    cycle.speed_mps, cycle.course_deg = _optional(knots, KNOT_MPS), _optional(course)


def _read_gga(cycle: _Cycle, fields: list[str]) -> None:
    _, latitude, north, longitude, east, quality, satellites, hdop, altitude_m, *rest = fields
    if quality not in _MEASURED_QUALITIES:
        cycle.void = True
        return
    position = _degrees(latitude, north), _degrees(longitude, east)
    cycle.position, cycle.hdop, cycle.altitude_m = cycle.position or position, _optional(hdop), _optional(altitude_m)
    cycle.satellites = int(satellites) if satellites.isdigit() else None
    cycle.geoid_m = _optional(rest[1]) if len(rest) > 1 else None


def _read_zda(cycle: _Cycle, fields: list[str]) -> None:
    if cycle.midnight_ns is None and all(fields[1:4]):
        cycle.midnight_ns = _midnight_ns(" ".join(fields[1:4]), "%d %m %Y")


_READERS = {"RMC": _read_rmc, "GGA": _read_gga, "ZDA": _read_zda}


@lru_cache(maxsize=1)  # an instant's sentences come together
def _time_of_day_ns(text: str) -> int:
    hours, minutes, seconds = int(text[:2]), int(text[2:4]), float(text[4:])
    if not (0 <= hours < 24 and 0 <= minutes < 60 and 0 <= seconds < 61):
        raise ValueError(text)
    return (hours * 3600 + minutes * 60) * SECOND_NS + round(seconds * SECOND_NS)


@lru_cache(maxsize=8)
def _midnight_ns(date: str, layout: str) -> int:
    return to_ns(datetime.strptime(date, layout).replace(tzinfo=timezone.utc))


@lru_cache(maxsize=2)
def _degrees(text: str, hemisphere: str) -> float:
    degrees, minutes = divmod(float(text), 100)
    if not (degrees >= 0 and minutes <= 60):
        raise ValueError(text)
    return _SIGNS[hemisphere] * (degrees + minutes / 60)


def _optional(text: str, unit: float = 1.0) -> float | None:
    number = float(text) * unit if text else math.nan
    return number if math.isfinite(number) else None
