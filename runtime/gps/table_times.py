"""Times as loggers and spreadsheets write them. One that could mean two moments is refused."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from functools import lru_cache
from pathlib import Path

from dateutil.parser import isoparse, parse

from ..errors import InputError
from ..utc import DAY_NS, EARLIEST_NS, LATEST_NS, MINUTE_NS, SECOND_NS, to_ns

_NUMBER = re.compile(r"\d{1,19}(?:\.\d+)?(?:[eE]\+?\d\d?)?")
_CLOCK = re.compile(r"(?<![\d:+])(\d\d?):([0-5]?\d)(?!\d)(?::(\d\d?(?:[.,]\d+)?))?")
_HEADER_ZONE = re.compile(r"(?i)(?:UTC|GMT)(?: *([-+]) *(1[0-4]|0?\d)(?:[.,](5|75)|[:.]?(\d\d))?)?")
_NO_DATE = datetime(1, 1, 1)  # noqa: DTZ001
_SPREADSHEET_DAY_0 = datetime(1899, 12, 30, tzinfo=timezone.utc)


class _Unclear(Exception):
    """The message is the cause and the remedy."""


class TimeColumn:
    """Its name may give the zone of the cells that have none. A `date` serves a cell with only the time of day."""

    def __init__(self, name: str) -> None:
        self._name, self._zone_ns = name, None
        if zone := _HEADER_ZONE.search(name):
            minutes = 60 * float(f"{zone[2] or 0}.{zone[3] or 0}") + int(zone[4] or 0)
            self._zone_ns = round(minutes) * MINUTE_NS * (-1 if zone[1] == "-" else 1)

    def utc_ns(self, text: str, date: str, milliseconds: str, where: tuple[Path, int]) -> int | None:
        """None for a cell that holds no time."""
        try:
            time_ns, is_utc = self._read(text, date)
            if time_ns is not None and not is_utc:
                raise _Unclear(
                    f"{text} has no time zone. Name the zone in the column's header, "
                    f'as in "{self._name} (UTC)" or "{self._name} (UTC+02:00)".'
                )
        except _Unclear as error:
            raise InputError(f"{where[0]}, line {where[1]}: {error}") from error
        if time_ns and milliseconds.isdecimal() and len(milliseconds) <= 3 and not time_ns % SECOND_NS:
            time_ns += int(milliseconds) * 1_000_000
        return time_ns

    def of_photo(self, text: str, date: str, in_name_ns: int | None) -> tuple[int | None, bool]:
        """The time, and whether it is UTC. The photo's name stands in for a cell that is unclear or lacks seconds."""
        with suppress(_Unclear):
            time_ns, is_utc = self._read(text, date)
            if time_ns is not None and EARLIEST_NS <= time_ns < LATEST_NS:
                return time_ns, is_utc
        if in_name_ns and self._zone_ns is not None and (clock := _CLOCK.search(text)):
            # The header's zone is the name's too if both show the same minute, or the next.
            ahead_ns = (int(clock[1]) * 60 + int(clock[2]) + 1) * MINUTE_NS - in_name_ns
            if ahead_ns % (DAY_NS // 2) <= 2 * MINUTE_NS:
                return in_name_ns - self._zone_ns, True
        return in_name_ns, False

    def _read(self, text: str, date: str) -> tuple[int | None, bool]:
        if _NUMBER.fullmatch(digits := text.replace(",", ".")):
            if not (len(text) == 6 and text.isdigit() and date.isdigit()):
                return _since_1970_ns(digits), True
            text = f"{'20' * (len(date) == 6)}{date}T{text}"  # 260504 and 093000
        hour, past_ns = text, 0
        if clock := _CLOCK.search(text):
            if not clock[3]:
                raise _Unclear(f"{text} has no seconds; a spreadsheet may have cut them off. Give the original log.")
            if (seconds := float(clock[3].replace(",", "."))) >= 61:
                return None, False
            # The rows of an hour differ only in this, so the slow parser sees one of them.
            past_ns = int(clock[2]) * MINUTE_NS + round(seconds * SECOND_NS)
            hour = f"{text[: clock.start()] or _day(date)}{int(clock[1]):02}:00:00{text[clock.end() :]}"
        elif not re.search(r"\dT\d{6}", text):
            return None, False
        readings = _readings(hour)
        if len(readings) > 1:
            raise _Unclear(
                f"in {date if clock and not clock.start() else text}, either the day or the month could come first. "
                "Write the times like 2026-05-04T09:30:00Z."
            )
        if not readings:
            return None, False
        ((time_ns, has_zone),) = readings
        return time_ns + past_ns - (0 if has_zone else self._zone_ns or 0), has_zone or self._zone_ns is not None


def _day(date: str) -> str:
    if len(date) == 5 and date.isdecimal():
        return f"{_SPREADSHEET_DAY_0 + timedelta(days=int(date)):%Y-%m-%d} "
    return f"{date} "


def _since_1970_ns(text: str) -> int | None:
    """In seconds, or thousandths, millionths or billionths of them: only one of these gives a likely year."""
    value = Decimal(text)
    for unit_ns in (10**9, 10**6, 10**3, 1):
        if EARLIEST_NS <= value * unit_ns < LATEST_NS:
            if 10 ** int(value.as_tuple().exponent) * unit_ns > 10**9 and len(value.as_tuple().digits) < 8:
                raise _Unclear(f"a spreadsheet has rounded the time to {text}. Give the original log.")
            return int(value * unit_ns)
    return None


@lru_cache(maxsize=4)
def _readings(text: str) -> frozenset[tuple[int, bool]]:
    """Each moment that the text could mean, and whether it states its zone."""
    # dateutil reads UTC+2 as POSIX does, backwards, and would take a zone's name for the host's.
    spelled = re.sub(r"(?i)(?:UTC|GMT)(?=[-+])", "", text)
    year_first, dotted = re.match(r" *\d{4}\D", text), re.match(r" *\d\d?\.\d\d?\.", text)
    with suppress(ValueError, ArithmeticError):
        try:
            times = [isoparse(text)]
        except ValueError:
            times = [
                parse(spelled, default=_NO_DATE, dayfirst=day_first, tzinfos=lambda _, offset_s: offset_s)
                for day_first in ([False] if year_first else [True] if dotted else [False, True])
            ]
        return frozenset((to_ns(time), bool(time.tzinfo)) for time in times if time.year != _NO_DATE.year)
    return frozenset()
