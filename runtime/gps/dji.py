"""DJI's subtitles. Each cue places a moment of the video; its clock, if it has one, is local time."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timezone
from typing import BinaryIO

from ..utc import SECOND_NS, to_ns
from .fix import Fix
from .log import Log, number, text_lines

_CUE = re.compile(r"(\d\d):(\d\d):(\d\d)[,.](\d{3}) *-->")
SIGNATURE = re.compile(_CUE.pattern.encode())
_NUMBER = r" *([-+]?\d{1,5}(?:\.\d+)?)"
_NAMED = [re.compile(rf"\b{name} *:{_NUMBER}") for name in ("latitude", "longt?itude", "(?:altitude|abs_alt)")]
_PAIR = re.compile(rf"\b(?:GPS|RTK) *\({_NUMBER} *,{_NUMBER} *(?:,[^)M]{{0,20}}(M)?)?\)")
_CLOCK = re.compile(r"\b(20\d\d)[-.](\d\d?)[-.](\d\d?) (\d\d?):(\d\d):(\d\d)(?:[,.](\d{3}))?")
_LONGEST_CUE_CHARACTERS = 4000


def read_subtitles(file: BinaryIO, log: Log) -> Iterator[Fix]:
    log.dated = False
    for time_ns, text in _cues(file):
        if log.camera_start_ns is None and (clock := _CLOCK.search(text)):
            year, month, day, hour, minute, second, milliseconds = (int(part or 0) for part in clock.groups())
            with suppress(ValueError):
                wall = datetime(year, month, day, hour, minute, second, milliseconds * 1000, timezone.utc)
                log.camera_start_ns = to_ns(wall) - time_ns
        if fix := _fix(time_ns, text):
            yield fix
        else:
            log.dropped["subtitles without a position"] += 1


def _cues(file: BinaryIO) -> Iterator[tuple[int, str]]:
    time_ns, text = None, ""
    for line in text_lines(file):
        if cue := _CUE.search(line):
            if time_ns is not None:
                yield time_ns, text
            hours, minutes, seconds, milliseconds = map(int, cue.groups())
            time_ns, text = (hours * 3600 + minutes * 60 + seconds) * SECOND_NS + milliseconds * 1_000_000, ""
        elif len(text) < _LONGEST_CUE_CHARACTERS:
            text += line
    if time_ns is not None:
        yield time_ns, text


def _fix(time_ns: int, text: str) -> Fix | None:
    latitude, longitude, altitude_m = (number(found[1]) if (found := each.search(text)) else None for each in _NAMED)
    if latitude is not None and longitude is not None:
        return Fix(time_ns, latitude, longitude, altitude_m)
    if not (pair := _PAIR.search(text)):
        return None
    # Longitude comes first, except in the layout whose third value is a height ending in M.
    latitude, longitude = (float(pair[1]), float(pair[2])) if pair[3] else (float(pair[2]), float(pair[1]))
    return Fix(time_ns, longitude, latitude) if abs(latitude) > 90 else Fix(time_ns, latitude, longitude)
