"""A BlackVue sidecar: NMEA with the camera's own clock, in milliseconds, before each sentence."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from ..limits import MAX_LINE_CHARACTERS
from ..name_times import time_in_name
from ..utc import SECOND_NS
from .fix import Fix
from .log import Log
from .nmea import readings_of

SIGNATURE = re.compile(rb"\[(\d{13})\]\$")
_LONGEST_CLIP_NS = 600 * SECOND_NS


def read_blackvue(file: BinaryIO, log: Log) -> Iterator[Fix]:
    """The file's name gives the clip's start on the same clock, which ties each fix to the video."""
    start_ns = time_in_name(log.path)
    lines = iter(lambda: file.readline(MAX_LINE_CHARACTERS), b"")
    stamped = ((line, int(stamp[1]) * 1_000_000 if (stamp := SIGNATURE.search(line)) else 0) for line in lines)
    for fix, camera_ns, _ in readings_of(stamped, log.dropped):
        if start_ns is not None and 0 <= camera_ns - start_ns < _LONGEST_CLIP_NS:
            log.ties_ns.append((camera_ns - start_ns, fix.time_utc_ns))
        yield fix
