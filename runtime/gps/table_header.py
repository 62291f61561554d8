"""Which column of a table holds what, and in which unit, by the names that loggers and people give them."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError

_WORD_START = rb"(?:(?<![a-z])|(?-i:(?=L)))"  # as in locationLatitude, and not in "along the flat"
_HEADER_WORDS = (
    _WORD_START + rb"lat(?:itude)?[^a-z]",
    _WORD_START + rb"(?:lon|lng|long|longitude)[^a-z]",
    rb"time|date|utc|unix|epoch|recorded|file|image|photo",
)
SIGNATURE = re.compile(rb"(?i)(?:\A|[\r\n])" + b"".join(rb"(?=[^\r\n]*?(?:%b))" % word for word in _HEADER_WORDS))

# How a column's name begins, after any prefix. The earlier beginnings are preferred.
_NAMES = {
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon", "lng", "long"),
    "north": ("n s", "ns", "latitude ref", "lat ref", "lat dir"),
    "east": ("e w", "ew", "longitude ref", "lon ref", "lon dir"),
    "time": ("utc", "unix", "unixtime", "epoch", "timestamp", "datetime", "time", "recorded", "date"),
    "date": ("utc date", "date"),
    "milliseconds": ("ms", "milliseconds"),
    "file": ("file", "filename", "image", "source", "photo", "picture", "name"),
    "elevation": ("elevation", "ele", "altitude msl", "alt msl", "altitude above mean", "altitude above sea"),
    "ellipsoid": ("altitude ellipsoid", "ellipsoid", "ellipsoidal", "altitude hae", "alt hae"),
    "altitude": ("altitude", "alt"),
    "speed": ("speed",),
    "course": ("course", "bearing"),
    "hdop": ("hdop",),
    "accuracy": ("accuracy", "hacc"),
    "fix": ("fix", "valid", "status"),
    "provider": ("provider",),
}
_PREFIXES = frozenset({"gps", "gnss", "location", "position", "local", "horizontal"})
_OTHER_QUANTITIES = frozenset({"accuracy", "error", "offset", "elapsed", "zone", "vertical", "gain"})
_LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "feet": 0.3048}
_SPEEDS = {"mps": 1.0, "km": 1 / 3.6, "kmh": 1 / 3.6, "kph": 1 / 3.6, "mph": 0.44704, "knots": 0.514444}
_UNITS = dict.fromkeys(("elevation", "ellipsoid", "altitude", "accuracy"), _LENGTHS) | {"speed": _SPEEDS}
# A unit, a time of day and what stands in brackets belong to the cell before them.
_BETWEEN_CELLS = re.compile(r"(?<!\s)\s+(?!\s|m\b|-name|\d\d?:\d\d|\(|[^(]{0,20}\))")
_MAX_TITLE_LINES = 100


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: list[str]
    columns: dict[str, int]

    def name_of(self, column: str) -> str:
        return self.names[self.columns[column]] if column in self.columns else ""


def read_header(lines: Iterator[str], path: Path) -> Header:
    """The first line that is one. `lines` goes on behind it."""
    for number, line in enumerate(itertools.islice(lines, _MAX_TITLE_LINES), start=1):
        for delimiter in ",;\t| ":
            names = next(split([line], delimiter), [])
            columns = _columns(names)
            is_prose = delimiter == " " and 3 * len(set(columns.values())) < 2 * len(names)
            if {"latitude", "longitude"} <= columns.keys() and {"time", "file"} & columns.keys() and not is_prose:
                return Header(number, delimiter, names, columns)
    raise InputError(
        f"{path} has no header row that names a time or a photo's file, a latitude and a longitude. "
        "Add one such as time_utc,latitude,longitude."
    )


def split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == " ":  # as a table is copied from a page
        return (_BETWEEN_CELLS.split(line.strip()) for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def scale(column: str, name: str) -> float | None:
    """To SI, by the unit in `name`. A speed without one is left out; a length without one is in metres."""
    words = _words(re.sub(r"\bm[/ _]s\b", "mps", name))
    scales = (value for unit, value in _UNITS.get(column, {}).items() if unit in words)
    return next(scales, None if column == "speed" else 1.0)


def _words(name: str) -> list[str]:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=GPS)", " ", name).lower())
    return list(itertools.dropwhile(_PREFIXES.__contains__, words))


def _columns(names: list[str]) -> dict[str, int]:
    words, columns = [_words(name) for name in names], dict[str, int]()
    for column, beginnings in _NAMES.items():
        taken = {columns.get("elevation"), columns.get("ellipsoid")}
        ranked = [
            (column == "time" and "date" in each and "time" not in each, "utc" not in each, rank, len(each), index)
            for index, each in enumerate(words)
            for rank, beginning in enumerate(map(str.split, beginnings))
            if each[: len(beginning)] == beginning and _OTHER_QUANTITIES.isdisjoint(each[1:]) and index not in taken
        ]
        if ranked:
            columns[column] = min(ranked)[-1]
    if "altitude" in columns:  # it is above the ellipsoid only beside a height above sea level
        columns.setdefault("ellipsoid" if "elevation" in columns else "elevation", columns.pop("altitude"))
    return columns
