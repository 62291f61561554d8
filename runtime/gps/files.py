"""Telling a GPS file's format from its content, and reading its fixes."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from ..errors import InputError, require_file
from .fix import Fix, flaw
from .gpx import read_gpx
from .nmea import SENTENCE, read_nmea
from .track import without_jumps

log = logging.getLogger(__name__)

Reader = Callable[[BinaryIO, Counter[str]], Iterator[Fix]]
"""Yields a file's fixes, and counts what it drops under the reason."""

_FORMATS: tuple[tuple[str, re.Pattern[bytes], Reader], ...] = (
    ("GPX", re.compile(rb"<\0?(?:\w+:)?g\0?p\0?x\0?[\s>]"), read_gpx),  # UTF-8 or UTF-16
    ("NMEA", SENTENCE, read_nmea),
)
_HEAD_BYTES = 1 << 20


def read_fixes(path: Path) -> list[Fix]:
    """A GPS file's usable fixes, in the file's order. There is at least one."""
    names = " or ".join(name for name, _, _ in _FORMATS)
    require_file(path, f"Give a GPS log in {names}.")
    dropped: Counter[str] = Counter()
    fixes = []
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        read = next((reader for _, signature, reader in _FORMATS if signature.search(head)), None)
        if read is None:
            raise InputError(f"{path} is not {names}. Give the log as the receiver wrote it, or convert it to GPX.")
        file.seek(0)
        for fix in read(file, dropped):
            if reason := flaw(fix):
                dropped[reason] += 1
            else:
                fixes.append(fix)
    kept = without_jumps(fixes)
    dropped["points that jump impossibly far"] = len(fixes) - len(kept)
    reasons = "; ".join(f"{count} {reason}" for reason, count in (+dropped).most_common())
    if not kept:
        raise InputError(
            f"{path} has no fixes: it holds {reasons or 'no track points'}. "
            "Give a log with times, recorded while the receiver could see the sky."
        )
    if reasons:
        log.warning("%s: left out %s.", path, reasons)
    return kept
