"""A table with a geometry for each row, as every GIS file is written from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import shapely
from numpy.typing import NDArray

from ..runtime.camera import Points
from .plane import Plane
from .tables import DEGREE_DECIMALS, ROWS_AT_ONCE


@dataclass(frozen=True)
class Layer:
    """Text is in arrays of objects. NaN, None and masked values are empty. Geometries are longitude and latitude."""

    name: str
    kind: Literal["POINT", "LINESTRING"]
    columns: dict[str, NDArray[Any]]
    geometries: NDArray[np.object_]

    def __len__(self) -> int:
        return len(self.geometries)

    def types(self) -> dict[str, type]:
        return {name: {"f": float, "i": int}.get(column.dtype.kind, str) for name, column in self.columns.items()}

    def rows(self) -> Iterator[tuple[Any, ...]]:
        for start in range(0, len(self), ROWS_AT_ONCE):
            yield from zip(
                *(values(column[start : start + ROWS_AT_ONCE]) for column in self.columns.values()), strict=True
            )


def values(column: NDArray[Any]) -> list[Any]:
    return list((np.ma.masked_invalid(column) if column.dtype.kind == "f" else column).tolist())


def texts(items: Sequence[str | None]) -> NDArray[np.object_]:
    return np.array(items, object)


def point_layer(name: str, columns: dict[str, NDArray[Any]], points: Points, plane: Plane) -> Layer:
    """With `latitude` and `longitude` as its last columns."""
    latitude, longitude = plane.places(points).round(DEGREE_DECIMALS).T
    geometries = np.asarray(shapely.points(np.column_stack([longitude, latitude])))
    return Layer(name, "POINT", columns | {"latitude": latitude, "longitude": longitude}, geometries)


def line_layer(name: str, columns: dict[str, NDArray[Any]], lines: Sequence[Points], plane: Plane) -> Layer:
    places = plane.places(np.concatenate([np.zeros(0, complex), *lines])).round(DEGREE_DECIMALS)
    numbers = np.repeat(np.arange(len(lines)), [len(line) for line in lines])
    geometries = shapely.linestrings(places[:, ::-1], indices=numbers) if lines else np.zeros(0, object)
    return Layer(name, "LINESTRING", columns, np.asarray(geometries))
