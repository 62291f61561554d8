"""The CSV and GeoJSON files that users open, and their columns."""

import csv
import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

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
ROWS_AT_ONCE = 1024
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


def _as_text(cells: Iterable[Any]) -> list[Any]:
    """Text that a spreadsheet would run gets a leading apostrophe."""
    return [f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell for cell in cells]


@contextmanager
def _csv_writer(path: Path, columns: Sequence[str]) -> Iterator[Any]:
    require_suffix(path, ".csv")
    with replacing(path) as partial, partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_as_text(columns))
        yield writer


@contextmanager
def csv_table(path: Path, columns: Sequence[str]) -> Iterator[Callable[[Row], None]]:
    """Yield a function that adds a row."""
    with _csv_writer(path, columns) as writer:
        yield lambda row: writer.writerow(_as_text(row))


def write_table(
    files: ExitStack, path: Path, columns: Sequence[str], rows: Iterable[Row], as_points: bool = True
) -> None:
    """Write a CSV file, and GeoJSON of the same name. They take their places when `files` closes.

    Turning numbers into text is most of the work, so it is done a column at a time, and once for both files.
    """
    writer, remaining, separator = files.enter_context(_csv_writer(path, columns)), iter(rows), ""
    if as_points:
        partial = files.enter_context(replacing(path.with_suffix(".geojson")))
        geojson = files.enter_context(partial.open("w", encoding="utf-8"))
        geojson.write('{"type": "FeatureCollection", "features": [\n')
    while batch := list(zip(*itertools.islice(remaining, ROWS_AT_ONCE), strict=True)):
        listed = [to_json(column, indent=0).decode()[2:-2] for column in batch]  # a line for each value
        cells = (
            _as_text(column) if '"' in text else text.replace("null", "").split(",\n")
            for column, text in zip(batch, listed, strict=True)
        )
        writer.writerows(zip(*cells, strict=True))
        if as_points:
            geojson.write(
                separator + _features({name: text.split(",\n") for name, text in zip(columns, listed, strict=True)})
            )
            separator = ",\n"
    if as_points:
        geojson.write("\n]}\n")


def _features(json_columns: dict[str, list[str]]) -> str:
    """A row without a position has a null geometry."""
    properties = ",".join(json.dumps(name).replace("%", "%%") + ":%s" for name in json_columns)
    template = '{"type":"Feature","geometry":%s,"properties":{' + properties + "}}"
    geometries = [
        "null" if latitude == "null" else f'{{"type":"Point","coordinates":[{longitude},{latitude}]}}'
        for latitude, longitude in zip(json_columns["latitude"], json_columns["longitude"], strict=True)
    ]
    return ",\n".join(map(template.__mod__, zip(geometries, *json_columns.values(), strict=True)))


def write_track(path: Path, fixes: Sequence[Fix]) -> None:
    with csv_table(path, TRACK_COLUMNS) as add:
        for start in range(0, len(fixes), ROWS_AT_ONCE):
            chunk = fixes[start : start + ROWS_AT_ONCE]
            times = known_times(np.array([fix.time_utc_ns for fix in chunk], np.int64))
            for time, fix in zip(times, chunk, strict=True):
                extras = (None if value is None else round(value, 3) for value in fix[3:])
                add((time, round(fix.latitude, DEGREE_DECIMALS), round(fix.longitude, DEGREE_DECIMALS), *extras))
