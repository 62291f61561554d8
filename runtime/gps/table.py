"""The rows of a CSV file from a phone logger or a spreadsheet, or of a capture log."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ..errors import InputError
from ..name_times import time_in_name
from ..photos import PHOTO_SUFFIXES
from .captures import track_of
from .fix import Capture, Fix
from .log import NO_FIX, NO_TIME, Log, number, plain, text_lines
from .table_header import Header, read_header, scale, split
from .table_times import TimeColumn

_Cells = dict[str, str]

_VOID = frozenset({"0", "v", "no", "none", "false", "void", "invalid", "nofix", "no fix", "network"})
_DEGREES = re.compile(
    r"([NSEW]?) *([-+]?[\d.]+(?:E[-+]?\d+)?) *°?(?: *([\d.]+) *['\u2032](?: *([\d.]+) *[\"\u2033])?)? *([NSEW]?)"
)
_MEASURE = re.compile(r"([-+]?\d+(?:[ ,.]\d{3})*?)(?:[.,](\d+))? *([A-Za-z°/]*)")  # the last mark is the decimal one
_MEASURES = ("elevation", "speed", "course", "hdop", "ellipsoid", "accuracy")
_SIGNED = ("elevation", "ellipsoid")


def read_table(file: BinaryIO, log: Log) -> Iterator[Fix]:
    """A table that begins with a photo's name is a capture log."""
    lines, is_track = text_lines(file), False
    try:
        header = read_header(lines, log.path)
        # BasicAirData's GPS Logger writes UTC, and does not say so.
        times = TimeColumn(plain(header.name_of("time")) + " UTC" * ("sat_inview" in header.names))
        scales = {column: scale(column, header.name_of(column)) for column in _MEASURES if column in header.columns}
        for line, cells in _rows(lines, header, log):
            fix, name = _fix(cells, scales), cells.get("file", "")
            text, date = cells.get("time", ""), cells.get("date", "")
            if log.captures or (name and not is_track and Path(name).suffix.lower() in PHOTO_SUFFIXES):
                log.add_capture(Capture(name, fix, *times.of_photo(text, date, time_in_name(Path(name)))))
            elif isinstance(fix, str):
                log.dropped[fix] += 1
            elif (time_ns := times.utc_ns(text, date, cells.get("milliseconds", ""), (log.path, line))) is None:
                log.dropped[NO_TIME] += 1
            else:
                is_track = True
                yield Fix(time_ns, *fix[1:])
    except csv.Error as error:
        raise InputError(f"{log.path} is not readable CSV ({error}). Look for an unclosed quote.") from error
    if log.captures:
        yield from track_of(log)


def _rows(lines: Iterator[str], header: Header, log: Log) -> Iterator[tuple[int, _Cells]]:
    width, needed = len(header.names), max(header.columns.get(name, 0) for name in ("time", "latitude", "longitude"))
    if header.delimiter == " ":  # an empty cell would shift the rest
        needed = width - 1
    for line, row in enumerate(split(lines, header.delimiter), start=header.line + 1):
        if not "".join(row).strip() or row == header.names:
            continue
        if len(row) <= needed or "".join(row[width:]).strip():
            log.dropped["rows whose cells do not match the header"] += 1
        else:
            yield line, {name: plain(row[column]) for name, column in header.columns.items() if column < len(row)}


def _fix(cells: _Cells, scales: dict[str, float | None]) -> Fix | str:
    """Without its time; or why there is none."""
    if cells.get("fix", "").lower() in _VOID or cells.get("provider", "").lower() in _VOID:
        return NO_FIX
    latitude = _degrees(cells["latitude"], cells.get("north", ""))
    longitude = _degrees(cells["longitude"], cells.get("east", ""))
    if latitude is None or longitude is None:
        return "rows without a latitude and longitude in degrees"
    thousands = "." if "," in cells["latitude"] else ","
    values = {column: _measure(column, cells.get(column, ""), unit, thousands) for column, unit in scales.items()}
    elevation_m, speed_mps, course_deg, hdop, ellipsoid_m, accuracy_m = map(values.get, _MEASURES)
    altitude_m = ellipsoid_m if elevation_m is None else elevation_m
    return Fix(0, latitude, longitude, altitude_m, speed_mps, course_deg, hdop, ellipsoid_m, accuracy_m or None)


def _measure(column: str, text: str, unit: float | None, thousands: str) -> float | None:
    """A unit in the cell overrides the header's. In 1,521 the mark is a decimal one only if the latitude's is too."""
    value = None if thousands in text else number(text)
    if value is None and (cell := _MEASURE.fullmatch(text.lstrip("± "))):
        grouped = len(cell[2] or "") == 3 and cell[0][cell.end(1)] == thousands
        value = number(re.sub("[ ,.]", "", cell[1]) + ("" if grouped else ".") + (cell[2] or "0"))
        unit = scale(column, cell[3]) if cell[3] else unit
    # Phones write -1 for what they did not measure.
    return None if value is None or unit is None or (value < 0 and column not in _SIGNED) else value * unit


def _degrees(text: str, hemisphere: str) -> float | None:
    """Decimal, or with minutes and seconds; signed, or with the hemisphere's letter in this cell or another."""
    if not hemisphere and (signed := number(text)) is not None:
        return signed
    if not (match := _DEGREES.fullmatch(text.upper().replace(",", "."))):
        return None
    degrees, minutes, seconds = (number(part or "0") for part in match.group(2, 3, 4))
    if degrees is None or minutes is None or seconds is None:
        return None
    negative = match[2].startswith("-") or bool({"S", "W"} & {match[1], match[5], hemisphere[:1].upper()})
    return (abs(degrees) + minutes / 60 + seconds / 3600) * (-1 if negative else 1)
