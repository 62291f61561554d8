"""Novatek's GPS records in a TS file, as Viofo cameras write them. ExifTool stops at the first that has no fix."""

import re
import struct
from collections.abc import Iterator
from datetime import datetime, timezone
from typing import BinaryIO

import numpy as np

from ..utc import to_ns
from .fix import Fix
from .log import NO_FIX, Log, number
from .nmea import KNOT_MPS

_PACKET_BYTES, _PACKETS_AT_ONCE = 188, 20_000
_FIRST_PACKET = (0x47, 0x43, 0x00)  # the sync byte, then the start of a payload in stream 0x300
_RECORD = struct.Struct("<6I3sx4f")
_SHAPE = re.compile(rb"(?:.\0\0\0){3}..\0\0(?:.\0\0\0){2}(?:A[NS][EW]|V..).{17}", re.S)


def read_packets(file: BinaryIO, log: Log) -> Iterator[Fix]:
    while chunk := file.read(_PACKET_BYTES * _PACKETS_AT_ONCE):
        packets = np.frombuffer(chunk, np.uint8, len(chunk) - len(chunk) % _PACKET_BYTES).reshape(-1, _PACKET_BYTES)
        for packet in packets[(packets[:, :3] == _FIRST_PACKET).all(axis=1)]:
            if record := _SHAPE.search(packet.tobytes()):
                fix = _fix(record[0])
                if isinstance(fix, str):
                    log.dropped[fix] += 1
                else:
                    yield fix


def _fix(record: bytes) -> Fix | str:
    hour, minute, second, year, month, day, flags, north, east, knots, course_deg = _RECORD.unpack(record)
    if not flags.startswith(b"A"):
        return NO_FIX
    try:
        time_ns = to_ns(datetime(2000 + year % 100, month, day, hour, minute, second, tzinfo=timezone.utc))
    except ValueError:
        return "points with an impossible date"
    latitude, longitude = (
        (value // 100 + value % 100 / 60) * (-1 if side in b"SW" else 1)
        for value, side in zip((north, east), flags[1:], strict=True)
    )
    return Fix(time_ns, latitude, longitude, None, number(str(knots * KNOT_MPS)), number(str(course_deg)))
