"""Reading a user's centrelines from GeoJSON, GeoPackage or a shapefile."""

import json
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import shapely
import shapely.geometry
from pyproj.exceptions import ProjError
from shapely.errors import ShapelyError

from ..runtime.errors import InputError, require_file
from ..runtime.limits import MAX_ROADS_BYTES, require_at_most
from .geopackage import open_geopackage
from .plane import Plane
from .roads import Road

_REMEDY = "Give centrelines as a GeoJSON, GeoPackage or .shp file."
_NAME_FIELDS = ("name", "roadname", "streetname", "fullname", "stname", "road", "street", "route", "ref", "id")
_Features = list[tuple[Any, dict[str, Any]]]


@dataclass(frozen=True)
class RoadFile:
    path: Path
    name_field: str | None = None
    layer: str | None = None


def read_roads(file: RoadFile, plane: Plane) -> list[Road]:
    """A road for each feature with a line, in the file's order."""
    require_file(file.path, _REMEDY)
    read = _READERS.get(file.path.suffix.lower())
    if read is None:
        raise InputError(f"{file.path} does not end in {', '.join(_READERS)}. {_REMEDY}")
    try:
        features, crs = read(file)
        to_degrees = None if crs is None else pyproj.Transformer.from_crs(crs, "OGC:CRS84", always_xy=True)
    except ProjError as error:
        raise InputError(f"{file.path} has an unknown coordinate system. Export it again in WGS 84.") from error
    except (
        ShapelyError,
        struct.error,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        NotImplementedError,
        RecursionError,
    ) as error:
        raise InputError(
            f"{file.path} cannot be read ({error}). Export it again from your GIS, in UTF-8 and with plain lines."
        ) from error
    if to_degrees is None:
        raise InputError(
            f"{file.path} does not say its coordinate system. Export it with one; a shapefile's is its .prj."
        )

    field, roads = _name_field(file, features), []
    for number, (geometry, fields) in enumerate(features, 1):
        parts = []
        for line in _lines(geometry):
            places = np.column_stack(to_degrees.transform(*shapely.get_coordinates(line).T)[::-1])
            if not (np.abs(places) <= (90, 360)).all():
                raise InputError(
                    f"{file.path}: feature {number} lies outside the Earth in the file's coordinate system. "
                    "Export it again in WGS 84, with longitude before latitude."
                )
            parts.append(plane.points(places))
        if parts:
            name = fields.get(field or "")
            roads.append(Road(f"Road {number}" if name in (None, "") else _printable(str(name)), parts))
    if not roads:
        raise InputError(f"{file.path} holds no lines. {_REMEDY}")
    return roads


def _lines(geometry: Any) -> list[Any]:
    """Parts that meet are joined. They keep the file's order, as chainage follows it."""
    lines = [part for part in shapely.get_parts(geometry) if part.geom_type == "LineString" and part.length > 0]
    if len(lines) < 2:
        return lines
    numbers = {line.coords[0][:2]: number for number, line in reversed(list(enumerate(lines)))}
    joined = shapely.get_parts(shapely.line_merge(shapely.MultiLineString(lines), directed=True))
    return sorted(joined, key=lambda line: numbers[line.coords[0][:2]])


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode().replace("\0", "")


def _name_field(file: RoadFile, features: _Features) -> str | None:
    fields = dict.fromkeys(name for _, each in features for name in each)
    by_key = {name.casefold().replace("_", "").replace(" ", ""): name for name in fields}
    if file.name_field is None:
        return next((by_key[key] for key in _NAME_FIELDS if key in by_key), None)
    if file.name_field not in fields:
        raise InputError(f"{file.path} has no field {file.name_field}. Give --road-name one of: {', '.join(fields)}.")
    return file.name_field


def _geojson(file: RoadFile) -> tuple[_Features, pyproj.CRS | None]:
    require_at_most(file.path, MAX_ROADS_BYTES, "Clip it to the area, or export it as a GeoPackage.")
    document = json.loads(file.path.read_bytes())
    feature = document if document["type"] == "Feature" else {"geometry": document}
    features = document["features"] if document["type"] == "FeatureCollection" else [feature]
    crs = pyproj.CRS(document["crs"]["properties"]["name"] if document.get("crs") else "OGC:CRS84")
    return [
        (shapely.geometry.shape(each["geometry"]) if each["geometry"] else None, dict(each.get("properties") or {}))
        for each in features
    ], crs


def _geopackage(file: RoadFile) -> tuple[_Features, pyproj.CRS | None]:
    with open_geopackage(file.path, _REMEDY) as package:
        names = [name for name, kind in package.kinds().items() if "POINT" not in kind and "POLYGON" not in kind]
        chosen = [name for name in names if file.layer in (None, name)]
        if names and len(chosen) != 1:
            raise InputError(
                f"{file.path} has these layers of lines: {', '.join(names)}. Give --road-layer one of them."
            )
        return (list(package.features(chosen[0])), package.crs(chosen[0])) if chosen else ([], pyproj.CRS("OGC:CRS84"))


def _shapefile(file: RoadFile) -> tuple[_Features, pyproj.CRS | None]:
    import shapefile  # slow to load, and every replay ends in a report

    beside = {path.suffix.lower(): path for path in file.path.parent.iterdir() if path.stem == file.path.stem}
    if ".dbf" not in beside:
        raise InputError(f"{file.path} has no .dbf file beside it. Copy all of the shapefile's files.")
    # As in GDAL, one that states no encoding is Latin-1.
    stated = beside[".cpg"].read_text(encoding="ascii").split()[-1] if ".cpg" in beside else "latin-1"
    try:
        with shapefile.Reader(
            str(file.path), encoding=stated.replace("8859", "iso8859-") if stated.isdigit() else stated
        ) as reader:
            # By number, since a deleted record keeps its shape, and pairing them in turn would shift every name.
            pairs = [(reader.shape(record.oid), record.as_dict()) for record in reader.iterRecords()]
    except shapefile.ShapefileException as error:
        raise ValueError(error) from error
    features: _Features = [(shapely.geometry.shape(shape) if shape.points else None, fields) for shape, fields in pairs]
    return features, pyproj.CRS(beside[".prj"].read_text(encoding="utf-8-sig")) if ".prj" in beside else None


_READERS: dict[str, Callable[[RoadFile], tuple[_Features, pyproj.CRS | None]]] = {
    ".geojson": _geojson,
    ".json": _geojson,
    ".gpkg": _geopackage,
    ".shp": _shapefile,
}
