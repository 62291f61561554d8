"""CSV from phone loggers and spreadsheets: any delimiter, with the columns found by their names."""

import csv
import itertools
import re
import unicodedata
from collections.abc import Iterator
from typing import BinaryIO

from ..errors import InputError
from .fix import Fix
from .log import NO_FIX, Log, number, text_lines
from .table_times import time_ns_of

_HEADER_WORDS = (rb"lat(?:itude)?[^a-z]", rb"(?:lon|lng|long|longitude)[^a-z]", rb"time|date|utc|unix|epoch|recorded")
SIGNATURE = re.compile(rb"(?i)(?:\A|[\r\n])" + b"".join(rb"(?=[^\r\n]*?(?:%b))" % word for word in _HEADER_WORDS))

# A column's first word, after any prefix. The earlier names are preferred.
_NAMES = {
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon", "lng", "long"),
    "time": ("utc", "unix", "unixtime", "epoch", "timestamp", "datetime", "time", "recorded", "date"),
    "date": ("date",),
    "altitude": ("altitude", "alt", "elevation", "ele"),
    "speed": ("speed",),
    "course": ("course", "bearing"),
    "hdop": ("hdop",),
    "fix": ("fix", "valid", "status"),
    "provider": ("provider",),
}
_PREFIXES = frozenset({"gps", "gnss", "location", "position", "local"})
_UNITS = {
    "altitude": {"m": 1.0, "ft": 0.3048, "feet": 0.3048},
    "speed": {"mps": 1.0, "km": 1 / 3.6, "kmh": 1 / 3.6, "kph": 1 / 3.6, "mph": 0.44704, "knots": 0.514444, "s": 1.0},
}
_VOID = frozenset({"0", "v", "no", "none", "false", "void", "invalid", "nofix", "no fix", "network"})
_DEGREES = re.compile(
    r"([NSEW]?) *([-+]?[\d.]+(?:E[-+]?\d+)?) *°?(?: *([\d.]+) *['\u2032](?: *([\d.]+) *[\"\u2033])?)? *([NSEW]?)"
)
_MEASURE = re.compile(r"([-+]?\d+(?:[ ,.]\d{3})*?)(?:[.,](\d+))? *([^\d\s.,]*)")  # the last mark is the decimal one
_MAX_TITLE_LINES = 100


def read_table(file: BinaryIO, log: Log) -> Iterator[Fix]:
    lines = text_lines(file)
    try:
        header_line, delimiter, header, columns = _header(lines, log)
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        # BasicAirData's GPS Logger writes UTC, and does not say so.
        time_name = header[columns["time"]] + (" UTC" if "sat_inview" in header else "")
        scales = {name: _scale(name, header[column]) for name, column in columns.items() if name in _UNITS}
        for row in rows:
            if not "".join(row).strip() or row == header:
                continue
            if len(row) <= max(columns[name] for name in ("time", "latitude", "longitude")) or (
                "".join(row[len(header) :]).strip()
            ):
                log.dropped["rows whose cells do not match the header"] += 1
                continue
            cells = {name: _plain(row[column]) for name, column in columns.items() if column < len(row)}
            fix = _fix(cells, scales, time_name, f"{log.path}, line {header_line + rows.line_num}")
            if isinstance(fix, str):
                log.dropped[fix] += 1
            else:
                yield fix
    except csv.Error as error:
        raise InputError(f"{log.path} is not readable CSV ({error}). Look for an unclosed quote.") from error


def _header(lines: Iterator[str], log: Log) -> tuple[int, str, list[str], dict[str, int]]:
    for line_number, line in enumerate(itertools.islice(lines, _MAX_TITLE_LINES), start=1):
        for delimiter in ",;\t|":
            header = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            columns = _columns(header)
            if {"latitude", "longitude", "time"} <= columns.keys():
                return line_number, delimiter, header, columns
    raise InputError(
        f"{log.path} has no header row that names a time, a latitude and a longitude. "
        "Add one such as time_utc,latitude,longitude."
    )


def _plain(cell: str) -> str:
    """Without full-width digits, no-break spaces, or the apostrophe that marks text in a spreadsheet."""
    return unicodedata.normalize("NFKC", cell.replace("\u2033", '"')).replace("\u2212", "-").strip().lstrip("'")


def _words(name: str) -> list[str]:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return list(itertools.dropwhile(_PREFIXES.__contains__, words))


def _columns(header: list[str]) -> dict[str, int]:
    words = [_words(name) for name in header]
    columns = {}
    for column, names in _NAMES.items():
        ranked = [
            (column == "time" and "date" in each and "time" not in each, "utc" not in each, rank, len(each), index)
            for index, each in enumerate(words)
            for rank, name in enumerate(names)
            if each[:1] == [name] and not {"accuracy", "error", "offset", "elapsed", "zone"} & set(each)
        ]
        if ranked:
            columns[column] = min(ranked)[-1]
    return columns


def _scale(column: str, name: str) -> float | None:
    """A speed without a unit is left out; an altitude without one is in metres."""
    words = _words(name)
    return next((scale for unit, scale in _UNITS[column].items() if unit in words), None if column == "speed" else 1.0)


def _fix(cells: dict[str, str], scales: dict[str, float | None], time_name: str, where: str) -> Fix | str:
    if {cells.get("fix", "").lower(), cells.get("provider", "").lower()} & _VOID:
        return NO_FIX
    latitude, longitude = _degrees(cells["latitude"]), _degrees(cells["longitude"])
    if latitude is None or longitude is None:
        return "rows without a latitude and longitude in degrees"
    time_ns = time_ns_of(cells["time"], cells.get("date", ""), time_name, where)
    if time_ns is None:
        return "rows without a date and time"

    def measure(name: str) -> float | None:
        if not (cell := _MEASURE.fullmatch(cells.get(name, ""))):
            return None
        # In 1,521 the mark is a decimal one only if the latitude's is the same.
        grouped = len(cell[2] or "") == 3 and cell[0][cell.end(1)] == ("." if "," in cells["latitude"] else ",")
        value = number(re.sub("[ ,.]", "", cell[1]) + ("" if grouped else ".") + (cell[2] or "0"))
        scale = _scale(name, cell[3]) if cell[3] and name in _UNITS else scales.get(name, 1.0)
        # Phones write -1 for what they did not measure.
        return None if value is None or scale is None or (value < 0 and name != "altitude") else value * scale

    return Fix(time_ns, latitude, longitude, *map(measure, ("altitude", "speed", "course", "hdop")))


def _degrees(text: str) -> float | None:
    """Decimal, or with minutes and seconds; signed, or with the hemisphere's letter."""
    if not (match := _DEGREES.fullmatch(text.upper().replace(",", "."))):
        return None
    degrees, minutes, seconds = (number(part or "0") for part in match.group(2, 3, 4))
    if degrees is None or minutes is None or seconds is None:
        return None
    negative = match[2].startswith("-") or bool({"S", "W"} & {match[1], match[5]})
    return (abs(degrees) + minutes / 60 + seconds / 3600) * (-1 if negative else 1)
