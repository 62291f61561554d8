"""A flat map of the surveyed area. A point on it is a complex number: metres east, plus i times metres north."""

import numpy as np
import pyproj
import shapely
from numpy.typing import NDArray

from ..runtime.camera import Floats, Points

MAX_RADIUS_M = 2_500_000  # where lengths are 4% too long
_WGS84 = pyproj.Geod(ellps="WGS84")


class Plane:
    """Stereographic about the middle of the places: it keeps angles, and lengths to 0.2% within 500 km."""

    def __init__(self, places: Floats) -> None:
        """`places` are latitude and longitude pairs."""
        latitude, longitude = places[np.argsort(places[:, 0])[len(places) // 2]] if len(places) else (0, 0)
        self._projection = pyproj.Proj(f"+proj=stere +lat_0={latitude:.4f} +lon_0={longitude:.4f} +ellps=WGS84")

    def points(self, places: Floats) -> Points:
        """NaN stays NaN."""
        east_m, north_m = self._transformed(places[:, 1], places[:, 0], inverse=False)
        return np.asarray(east_m + 1j * north_m, np.complex128)

    def places(self, points: Points) -> Floats:
        return self._transformed(points.real, points.imag, inverse=True)[::-1].T

    def _transformed(self, x: Floats, y: Floats, inverse: bool) -> Floats:
        # pyproj takes an array of one for a number, so there are always more.
        result = np.array(self._projection(np.append(x, [0, 0]), np.append(y, [0, 0]), inverse=inverse))[:, :-2]
        return np.where(np.isfinite(result), result, np.nan)

    def lengths_m(self, starts: Points, ends: Points) -> Floats:
        """On the ellipsoid, and so right at any distance from the middle."""
        return self._geodesics(starts, ends)[2]

    def bearings_deg(self, points: Points, directions: Points) -> Floats:
        return np.asarray(self._geodesics(points, points + directions)[0] % 360)

    def directions(self, places: Floats, bearings_deg: Floats) -> Points:
        longitudes, latitudes, _ = _WGS84.fwd(
            list(places[:, 1]), list(places[:, 0]), list(bearings_deg), [1.0] * len(places)
        )
        return unit(self.points(np.column_stack([latitudes, longitudes])) - self.points(places))

    def _geodesics(self, starts: Points, ends: Points) -> list[Floats]:
        first, second = (self.places(np.append(points, [0, 0])).T[::-1] for points in (starts, ends))
        return [values[:-2] for values in _WGS84.inv(*first, *second)]


def unit(vectors: Points) -> Points:
    return np.asarray(np.exp(1j * np.angle(vectors)))


def as_pairs(points: Points) -> Floats:
    return np.stack([points.real, points.imag], axis=-1)


def squares(centres: Points, half_sides_m: Floats | float) -> NDArray[np.object_]:
    """For looking up what lies near each point in a Shapely tree."""
    x, y = centres.real, centres.imag
    return np.asarray(shapely.box(x - half_sides_m, y - half_sides_m, x + half_sides_m, y + half_sides_m))


def line_tree(starts: Points, ends: Points) -> shapely.STRtree:
    lines = shapely.linestrings(as_pairs(np.column_stack([starts, ends]))) if len(starts) else np.zeros(0, object)
    return shapely.STRtree(np.asarray(lines, object))
