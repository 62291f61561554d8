"""GeoPackage, which is SQLite with a few tables of description and a header before each geometry."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pyproj
import shapely
from shapely.errors import ShapelyError

from ..runtime.errors import InputError
from ..runtime.files import replacing
from .layer import Layer

_WGS84 = 4326
_HEADER = b"GP\0\1" + _WGS84.to_bytes(4, "little")
_ENVELOPE_BYTES = (0, 32, 48, 48, 64)
_KEY = "fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL"
_SQL_TYPES = {str: "TEXT", int: "INTEGER", float: "REAL"}
_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA application_id = 1196444487;
PRAGMA user_version = 10200;
CREATE TABLE gpkg_spatial_ref_sys (
    srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY, organization TEXT NOT NULL,
    organization_coordsys_id INTEGER NOT NULL, definition TEXT NOT NULL, description TEXT
);
INSERT INTO gpkg_spatial_ref_sys VALUES
    ('Undefined Cartesian SRS', -1, 'NONE', -1, 'undefined', NULL),
    ('Undefined geographic SRS', 0, 'NONE', 0, 'undefined', NULL);
CREATE TABLE gpkg_contents (
    table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL, identifier TEXT UNIQUE, description TEXT DEFAULT '',
    last_change DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
    min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE, srs_id INTEGER REFERENCES gpkg_spatial_ref_sys (srs_id)
);
CREATE TABLE gpkg_geometry_columns (
    table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents (table_name), column_name TEXT NOT NULL,
    geometry_type_name TEXT NOT NULL, srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys (srs_id),
    z TINYINT NOT NULL, m TINYINT NOT NULL, PRIMARY KEY (table_name, column_name)
);
"""
_WGS84_WKT = (
    'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],PRIMEM["Greenwich",0],'
    'UNIT["degree",0.0174532925199433],AUTHORITY["EPSG","4326"]]'
)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def replacing_geopackage(path: Path) -> Iterator[Path]:
    """A GIS that has the old file open keeps a journal beside it, which SQLite would play into the new one."""
    with replacing(path) as partial:
        yield partial
        for journal in ("-wal", "-shm", "-journal"):
            path.with_name(path.name + journal).unlink(missing_ok=True)


def write_geopackage(layers: Sequence[Layer], path: Path) -> None:
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(_SCHEMA)
        database.execute(
            "INSERT INTO gpkg_spatial_ref_sys VALUES ('WGS 84', 4326, 'EPSG', 4326, ?, NULL)", [_WGS84_WKT]
        )
        for layer in layers:
            bounds = shapely.total_bounds(layer.geometries).tolist() if len(layer) else [None] * 4
            database.execute(
                "INSERT INTO gpkg_contents (table_name, data_type, identifier, min_x, min_y, max_x, max_y, srs_id) "
                "VALUES (?, 'features', ?, ?, ?, ?, ?, 4326)",
                [layer.name, layer.name, *bounds],
            )
            database.execute(
                "INSERT INTO gpkg_geometry_columns VALUES (?, 'geom', ?, 4326, 0, 0)", [layer.name, layer.kind]
            )
            columns = "".join(f", {_quoted(name)} {_SQL_TYPES[kind]}" for name, kind in layer.types().items())
            database.execute(f"CREATE TABLE {layer.name} ({_KEY}, geom {layer.kind}{columns})")
            blobs = (_HEADER + wkb for wkb in shapely.to_wkb(layer.geometries))
            database.executemany(
                f"INSERT INTO {layer.name} VALUES (NULL, ?{', ?' * len(layer.columns)})",
                ((blob, *row) for blob, row in zip(blobs, layer.rows(), strict=True)),
            )


class GeoPackage:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        query = """SELECT table_name, column_name, geometry_type_name,
            organization, organization_coordsys_id, definition
            FROM gpkg_geometry_columns JOIN gpkg_spatial_ref_sys USING (srs_id)"""
        self._layers = {row[0]: row[1:] for row in database.execute(query)}

    def kinds(self) -> dict[str, str]:
        """Each layer's type of geometry."""
        return {name: description[1].upper() for name, description in self._layers.items()}

    def crs(self, layer: str) -> pyproj.CRS | None:
        organisation, code, definition = self._layers[layer][2:]
        if organisation.upper() == "EPSG":
            return pyproj.CRS.from_epsg(code)
        return None if definition == "undefined" else pyproj.CRS(definition)

    def features(self, layer: str) -> Iterator[tuple[Any, dict[str, Any]]]:
        """Each row's geometry, or None, and its other fields."""
        cursor = self._database.execute(f"SELECT * FROM {_quoted(layer)}")
        names = [column[0] for column in cursor.description]
        geometry = [name.lower() for name in names].index(self._layers[layer][0].lower())  # SQLite ignores case
        for row in cursor:
            fields = dict(zip(names, row, strict=True))
            blob = fields.pop(names[geometry])
            yield blob and shapely.from_wkb(blob[8 + _ENVELOPE_BYTES[blob[3] >> 1 & 7] :]), fields


@contextmanager
def open_geopackage(path: Path, remedy: str) -> Iterator[GeoPackage]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            yield GeoPackage(database)
    except (sqlite3.DatabaseError, LookupError, ValueError, ShapelyError) as error:
        raise InputError(f"{path} is damaged or not the GeoPackage expected ({error}). {remedy}") from error
