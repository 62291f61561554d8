"""What changed between two surveys. Only their survey.gpkg files are needed, so old drives can be archived."""

import logging
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from ..runtime.camera import Floats, Points
from ..runtime.errors import InputError, require_file
from .arrays import Flags, Groups, connected, joined
from .condition import measure_of
from .defects import Footprints
from .geopackage import open_geopackage
from .layer import point_layer, texts
from .matching import match
from .plane import Plane, line_tree, squares
from .report import GEOPACKAGE
from .request import GIVE_A_REPORT
from .sightings import SIGMAS_IN_95
from .tables import write_table

log = logging.getLogger(__name__)

CHANGES_CSV = "changes.csv"
NEW, GROWN, UNCHANGED, GONE = "new", "grown", "unchanged", "gone"
NOT_RESURVEYED, FIRST_SURVEYED = "not resurveyed", "first surveyed"
CHANGES = (NEW, GROWN, UNCHANGED, GONE, NOT_RESURVEYED, FIRST_SURVEYED)
# Times the old extent, plus this, is beyond the error of measuring; which is far larger if a camera was only guessed.
_GROWTH, _GUESSED_GROWTH = {"m": (1.25, 0.5), "m2": (1.5, 0.15)}, {"m": (2.5, 1.0), "m2": (6.0, 1.0)}
_OWN_SIGMA_M = {"calibrated": 0.25, "default": 1.5}
_HALF_LANE_M, _MAX_BESIDE_M, _CORNER_M = 2.0, 12.0, 0.5
_FIELDS = (
    "id",
    "class",
    "length_m",
    "width_m",
    "position_error_m",
    "camera",
    "heading_deg",
    "road",
    "chainage_m",
    "time_utc",
    "photo",
    "latitude",
    "longitude",
)


@dataclass(frozen=True)
class _Survey:
    columns: dict[str, NDArray[Any]]
    coverage: list[Floats]  # lines of latitude and longitude
    detectors: set[str]  # empty in a survey from before they were recorded

    def numbers(self, *names: str) -> Floats:
        return np.column_stack([self.columns[name] for name in names]).astype(float)

    def footprints(self, plane: Plane, classes: list[str]) -> Footprints:
        places = self.numbers("latitude", "longitude")
        length_m, width_m, error_m, heading_deg = self.numbers(
            "length_m", "width_m", "position_error_m", "heading_deg"
        ).T
        own_sigma_m = np.array([_OWN_SIGMA_M[camera] for camera in self.columns["camera"]])
        return Footprints(
            class_id=np.array([classes.index(name) for name in self.columns["class"]], np.int64),
            centre=plane.points(places),
            travel=plane.directions(places, heading_deg),
            length_m=length_m,
            width_m=width_m,
            gps_sigma_m=np.sqrt(np.maximum(np.square(error_m / SIGMAS_IN_95) - np.square(own_sigma_m), 0)),
            own_sigma_m=own_sigma_m,
            time_s=np.full(len(places), np.nan),
            confirmed=np.ones(len(places), bool),
        )


def _read(folder: Path) -> _Survey:
    path = folder if folder.is_file() else folder / GEOPACKAGE
    require_file(path, GIVE_A_REPORT)
    with open_geopackage(path, GIVE_A_REPORT) as package:
        rows = [
            [*(fields[name] for name in _FIELDS), fields.get("detector")] for _, fields in package.features("defects")
        ]
        coverage = [shapely.get_coordinates(line)[:, ::-1] for line, _ in package.features("coverage")]
    if not coverage:
        raise InputError(f"{path} holds no surveyed road. Compare surveys of drives that have a GPS log.")
    *columns, detectors = np.array(rows, object).reshape(-1, len(_FIELDS) + 1).T
    return _Survey(dict(zip(_FIELDS, columns, strict=True)), coverage, set(filter(None, detectors)))


def compare(old: Path, new: Path, out: Path) -> Counter[str]:
    """Write changes.csv and changes.geojson in `out`, with a row for each defect of either survey, and count them."""
    surveys = _read(old), _read(new)
    old_times, new_times = (list(filter(None, survey.columns["time_utc"])) for survey in surveys)
    if old_times and new_times and min(old_times) > max(new_times):
        log.warning("%s was driven after %s, so new and gone are swapped. Give the earlier survey first.", old, new)
    if all(survey.detectors for survey in surveys) and surveys[0].detectors != surveys[1].detectors:
        log.warning(
            "%s and %s were made with different models or thresholds, so some changes are not the road's. "
            "Replay both with the same.",
            old,
            new,
        )
    plane = Plane(np.concatenate(surveys[1].coverage))
    columns = {name: np.concatenate([survey.columns[name] for survey in surveys]) for name in _FIELDS}
    classes = sorted(set(columns["class"]))
    before, after = (survey.footprints(plane, classes) for survey in surveys)
    matches, is_new = match(before, after), np.arange(len(before) + len(after)) >= len(before)
    groups = Groups(connected(len(is_new), matches.first, matches.second + len(before)))

    both = joined([before, after])
    latest = groups.best(is_new * 1e6 + both.length_m)
    class_id, extent = both.class_id[latest], np.zeros(len(both))
    for number, measure in enumerate(map(measure_of, classes)):
        extent += measure.of(both.length_m, both.width_m) * (class_id[groups.of_row] == number)
    units, guessed = texts([measure_of(name).unit for name in classes])[class_id], columns["camera"] == "default"
    growths = [(_GUESSED_GROWTH if g else _GROWTH)[unit] for unit, g in zip(units, groups.max(guessed), strict=True)]
    factor, margin = np.reshape(growths, (-1, 2)).T
    was, now = groups.sum(extent * ~is_new), groups.sum(extent * is_new)
    in_old, in_new = ~groups.min(is_new), groups.max(is_new)
    by_the_other = np.append(_covered(before, surveys[1], plane), _covered(after, surveys[0], plane))[latest]
    changes = np.select(
        [in_old & in_new & (now > was * factor + margin), in_old & in_new, in_old & by_the_other, in_old, by_the_other],
        [GROWN, UNCHANGED, GONE, NOT_RESURVEYED, NEW],
        FIRST_SURVEYED,
    ).astype(object)

    table: dict[str, NDArray[Any]] = {"change": changes} | {
        name: columns[name][latest] for name in ("class", "road", "chainage_m")
    }
    for side, chosen, is_in, total in (("old", ~is_new, in_old, was), ("new", is_new, in_new, now)):
        main = groups.best(chosen * both.length_m)
        table[f"{side}_extent"] = np.where(is_in, total.round(2), np.nan)
        table |= {
            f"{side}_{name}": np.where(is_in, columns[name][main], texts([None]))
            for name in ("id", "time_utc", "photo")
        }
    table["unit"] = units
    layer = point_layer("changes", table, both.centre[latest], plane)
    with ExitStack() as files:
        write_table(files, out / CHANGES_CSV, list(layer.columns), layer.rows())
    return Counter(changes.tolist())


def _covered(defects: Footprints, survey: _Survey, plane: Plane) -> Flags:
    """Whether the survey saw the road from a little before each defect to a little beyond it.

    GPS cannot tell lanes apart, so driving the other way counts only where it is known to have been the same lane.
    """
    places = plane.points(np.concatenate(survey.coverage))
    line = np.repeat(np.arange(len(survey.coverage)), [len(each) for each in survey.coverage])
    edges = np.flatnonzero((np.diff(line) == 0) & (np.diff(places) != 0))
    tree = line_tree(places[edges], places[edges + 1])
    error_m = SIGMAS_IN_95 * np.sqrt(2) * defects.gps_sigma_m

    def is_seen(points: Points) -> Flags:
        rows, found = tree.query(squares(points, _MAX_BESIDE_M))
        start, step = places[edges[found]], np.diff(places)[edges[found]]
        offset, turn = (points[rows] - start) * np.abs(step) / step, (defects.travel[rows] * np.abs(step) / step).real
        beside_m = np.minimum(_HALF_LANE_M + error_m[rows] * np.sign(turn), _MAX_BESIDE_M)
        abreast = np.abs(offset.real - np.abs(step) / 2) < np.abs(step) / 2 + _CORNER_M
        return np.isin(np.arange(len(points)), rows[abreast & (np.abs(offset.imag) < beside_m) & (np.abs(turn) > 0.7)])

    reach = defects.travel * (np.minimum(defects.length_m / 2, 10) + _CORNER_M + defects.gps_sigma_m)
    return is_seen(defects.centre - reach) & is_seen(defects.centre) & is_seen(defects.centre + reach)
