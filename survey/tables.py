"""The CSV and GeoJSON files that users open, and their columns."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from ..runtime.errors import require_suffix
from ..runtime.files import replacing
from ..runtime.gps.fix import Fix
from ..runtime.utc import known_times

Row = Sequence[str | float | None]

DETECTION_COLUMNS = (
    "source",
    "frame",
    "time_utc",
    "class",
    "confidence",
    "x1",
    "y1",
    "x2",
    "y2",
    "latitude",
    "longitude",
)
TRACK_COLUMNS = ("time_utc", *Fix._fields[1:])
DEGREE_DECIMALS = 8  # a millimetre
_FIXES_AT_ONCE = 4096
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def detection_row(
    source: str,
    frame: int,
    time_utc: str | None,
    class_name: str,
    confidence: float,
    box_px: Iterable[float],
    position: Sequence[float] | None,
) -> Row:
    place = (round(degrees, DEGREE_DECIMALS) for degrees in position) if position else (None, None)
    return (source, frame, time_utc, class_name, round(confidence, 4), *(round(side, 1) for side in box_px), *place)


@contextmanager
def csv_table(path: Path, columns: Sequence[str]) -> Iterator[Callable[[Row], None]]:
    """Yield a function that adds a row. Text that a spreadsheet would run gets a leading apostrophe."""
    require_suffix(path, ".csv")
    with replacing(path) as partial, partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        yield lambda row: writer.writerow(
            [f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell for cell in row]
        )


@contextmanager
def geojson_points(path: Path, columns: Sequence[str]) -> Iterator[Callable[[Row], None]]:
    """Yield a function that adds a row as a feature. One without a position has a null geometry."""
    with replacing(path) as partial, partial.open("wb") as file:
        separator = b""

        def add(row: Row) -> None:
            nonlocal separator
            properties = dict(zip(columns, row, strict=True))
            point = {"type": "Point", "coordinates": [properties["longitude"], properties["latitude"]]}
            geometry = None if properties["latitude"] is None else point
            file.write(separator + to_json({"type": "Feature", "geometry": geometry, "properties": properties}))
            separator = b",\n"

        file.write(b'{"type": "FeatureCollection", "features": [\n')
        yield add
        file.write(b"\n]}\n")


def write_table(
    files: ExitStack, path: Path, columns: Sequence[str], rows: Iterable[Row], as_points: bool = True
) -> None:
    """Write a CSV file, and GeoJSON of the same name. They take their places when `files` closes."""
    adders = [files.enter_context(csv_table(path, columns))]
    if as_points:
        adders.append(files.enter_context(geojson_points(path.with_suffix(".geojson"), columns)))
    for row in rows:
        for add in adders:
            add(row)


def write_track(path: Path, fixes: Sequence[Fix]) -> None:
    with csv_table(path, TRACK_COLUMNS) as add:
        for start in range(0, len(fixes), _FIXES_AT_ONCE):
            chunk = fixes[start : start + _FIXES_AT_ONCE]
            times = known_times(np.array([fix.time_utc_ns for fix in chunk], np.int64))
            for time, fix in zip(times, chunk, strict=True):
                extras = (None if value is None else round(value, 3) for value in fix[3:])
                add((time, round(fix.latitude, DEGREE_DECIMALS), round(fix.longitude, DEGREE_DECIMALS), *extras))
