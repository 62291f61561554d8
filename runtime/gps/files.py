"""Telling a GPS source's format from its content, and reading its fixes."""

import logging
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from ..errors import InputError, require_file
from ..limits import MAX_GPS_BYTES, require_at_most
from . import blackvue, dji, embedded, table, table_header
from .fix import Fix
from .gpx import read_gpx
from .log import Log, summary
from .nmea import SENTENCE, read_nmea

logger = logging.getLogger(__name__)

Reader = Callable[[BinaryIO, Log], Iterator[Fix]]
"""Yields a file's fixes. In the log, it counts what it drops and notes how they are tied to a video."""

_FORMATS: tuple[tuple[re.Pattern[bytes], Reader], ...] = (
    (embedded.SIGNATURE, embedded.read_embedded),
    (re.compile(rb"<\0?(?:\w+:)?g\0?p\0?x\0?[\s>]"), read_gpx),  # UTF-8 or UTF-16
    (blackvue.SIGNATURE, blackvue.read_blackvue),
    (SENTENCE, read_nmea),
    (dji.SIGNATURE, dji.read_subtitles),
    (table_header.SIGNATURE, table.read_table),
)
_HEAD_BYTES = 1 << 20
_KINDS = "NMEA, GPX, DJI subtitles, a CSV or capture log in UTF-8 with latitude and longitude columns, or a video"


def reader_for(path: Path) -> Reader | None:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    return next((reader for signature, reader in _FORMATS if signature.search(head)), None)


def read_log(path: Path) -> Log:
    """The usable fixes in the file's order, which may be none."""
    require_file(path, f"Give {_KINDS}.")
    read = reader_for(path)
    if read is not embedded.read_embedded:
        require_at_most(path, MAX_GPS_BYTES, "Split the log by day.")
    if read is None:
        raise InputError(f"{path} is not {_KINDS}. Give the log as the receiver wrote it, or convert it to GPX.")
    log = Log(path)
    with path.open("rb") as file:
        log.keep_usable(read(file, log))
    return log


def usable(log: Log) -> Log:
    """It has at least one fix, and what was left out is reported."""
    log.require_fixes()
    if reasons := summary(log.dropped):
        logger.warning("%s: left out %s.", log.path, reasons)
    return log


def read_fixes(path: Path) -> list[Fix]:
    return usable(read_log(path)).fixes
