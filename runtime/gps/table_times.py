"""Times as loggers and spreadsheets write them. One that could mean two moments is refused."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from decimal import Decimal

from dateutil.parser import isoparse, parse

from ..errors import InputError
from ..utc import EARLIEST_NS, LATEST_NS, to_ns

_NUMBER = re.compile(r"\d{1,19}(?:\.\d+)?(?:[eE]\+?\d\d?)?")
_CLOCK = re.compile(r"(?<![\d:+])\d\d?:\d\d(:\d\d)?")
_HEADER_ZONE = re.compile(r"(?i)(?:UTC|GMT)(?: *([-+])(1[0-4]|0?\d):?(\d\d)?)?")
_NO_DATE = datetime(1, 1, 1)  # noqa: DTZ001
_SPREADSHEET_DAY_0 = datetime(1899, 12, 30, tzinfo=timezone.utc)
_ISO_REMEDY = "Write the times like 2026-05-04T09:30:00Z."


def time_ns_of(text: str, date: str, column: str, where: str) -> int | None:
    """None for a cell that holds no time. `date` serves a cell that has only the time of day."""
    if _NUMBER.fullmatch(digits := text.replace(",", ".")):
        if not (len(text) == 6 and text.isdigit() and date.isdigit()):
            return _since_1970_ns(digits, where)
        text = f"{'20' * (len(date) == 6)}{date}T{text}"  # 260504 and 093000
    elif (clock := _CLOCK.search(text)) and not clock[1]:
        raise InputError(f"{where}: {text} has no seconds; a spreadsheet may have cut them off. Give the original log.")
    elif clock and clock.start() == 0:
        if len(date) == 5 and date.isascii() and date.isdigit():
            date = f"{_SPREADSHEET_DAY_0 + timedelta(days=int(date)):%Y-%m-%d}"
        text = f"{date} {text}"
    elif not clock and not re.search(r"\dT\d{6}", text):
        return None
    time = _parsed(text, where)
    if time is None or time.year == _NO_DATE.year:
        return None
    if time.tzinfo:
        return to_ns(time)
    if not (zone := _HEADER_ZONE.search(column)):
        raise InputError(
            f"{where}: {text} has no time zone. Name the zone in the column's header, "
            f'as in "{column.strip()} (UTC)" or "{column.strip()} (UTC+02:00)".'
        )
    offset = timedelta(hours=int(zone[2] or 0), minutes=int(zone[3] or 0))
    return to_ns(time.replace(tzinfo=timezone(-offset if zone[1] == "-" else offset)))


def _since_1970_ns(text: str, where: str) -> int | None:
    """In seconds, or thousandths, millionths or billionths of them: only one of these gives a likely year."""
    value = Decimal(text)
    for unit_ns in (10**9, 10**6, 10**3, 1):
        if EARLIEST_NS <= value * unit_ns < LATEST_NS:
            if 10 ** int(value.as_tuple().exponent) * unit_ns > 10**9 and len(value.as_tuple().digits) < 8:
                raise InputError(f"{where}: a spreadsheet has rounded the time to {text}. Give the original log.")
            return int(value * unit_ns)
    return None


def _parsed(text: str, where: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        return isoparse(text)
    # dateutil reads UTC+2 as POSIX does, backwards, and would take a zone's name for the host's.
    spelled = re.sub(r"(?i)(?:UTC|GMT)(?=[-+])", "", text)
    year_first, dotted = re.match(r" *\d{4}\D", text), re.match(r" *\d\d?\.\d\d?\.", text)
    try:
        readings = {
            parse(spelled, default=_NO_DATE, dayfirst=day_first, tzinfos=lambda _, offset_s: offset_s)
            for day_first in ([False] if year_first else [True] if dotted else [False, True])
        }
        [each.utcoffset() for each in readings]  # raises for an offset of over a day
    except (ValueError, ArithmeticError):
        return None
    if len(readings) > 1:
        raise InputError(f"{where}: in {text}, either the day or the month could come first. {_ISO_REMEDY}")
    return readings.pop()
