"""What was read from one GPS source, and what its readers share."""

import io
import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from ..errors import InputError
from ..limits import MAX_FIXES, MAX_LINE_CHARACTERS
from .fix import Capture, Fix, flaw
from .track import without_jumps

NO_FIX = "points without a satellite fix"
NO_TIME = "rows without a date and time"
_TYPED_MARKS = str.maketrans(dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-") | {"\u2033": '"'})


@dataclass
class Log:
    path: Path
    fixes: list[Fix] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    dated: bool = True  # if not, the fixes' times count from the video's first frame
    ties_ns: list[tuple[int, int]] = field(default_factory=list)  # moments in the video, each with its UTC
    camera_start_ns: int | None = None  # the first frame on the camera's clock, whose zone is unknown
    captures: list[Capture] = field(default_factory=list)  # of a capture log

    def keep_usable(self, fixes: Iterable[Fix]) -> None:
        sound: list[Fix] = []
        for fix in fixes:
            if reason := flaw(fix, self.dated):
                self.dropped[reason] += 1
            elif len(sound) < MAX_FIXES:
                sound.append(fix)
            else:
                raise InputError(f"{self.path} has more than {MAX_FIXES:,} fixes, the limit. Split it by day.")
        self.fixes = without_jumps(sound)
        self.dropped["points that jump impossibly far"] = len(sound) - len(self.fixes)

    def add_capture(self, row: Capture) -> None:
        if len(self.captures) >= MAX_FIXES:
            raise InputError(f"{self.path} lists more than {MAX_FIXES:,} photos, the limit. Split it by day.")
        reason = None if isinstance(row.fix, str) else flaw(row.fix, dated=False)
        self.captures.append(row._replace(fix=reason) if reason else row)

    def require_fixes(self) -> None:
        if not self.fixes:
            raise InputError(
                f"{self.path} has no fixes: it holds {summary(self.dropped) or 'no track points'}. "
                "Give a log with times, recorded while the receiver could see the sky."
            )


def summary(dropped: Counter[str]) -> str:
    return "; ".join(f"{count} {reason}" for reason, count in (+dropped).most_common())


def text_lines(file: BinaryIO) -> Iterator[str]:
    with io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace") as text:
        while line := text.readline(MAX_LINE_CHARACTERS + 1):
            if len(line) <= MAX_LINE_CHARACTERS:
                yield line.replace("\0", "")
            elif line.strip("\0"):  # a power cut leaves zeros
                raise InputError(f"{file.name} has a line of over {MAX_LINE_CHARACTERS:,} characters. Export it again.")


def plain(cell: str) -> str:
    """Without full-width digits, no-break spaces, dashes for minus, or a spreadsheet's apostrophe before text."""
    return (cell if cell.isascii() else unicodedata.normalize("NFKC", cell.translate(_TYPED_MARKS))).strip().lstrip("'")


def number(text: str | None) -> float | None:
    try:
        value = float(text or "nan")
    except ValueError:
        return None
    return value if math.isfinite(value) else None
