"""Roads cut into equal lengths, each with what was seen and found on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime.camera import Floats
from .arrays import Groups, Ints, Table, counted_ranges, union
from .condition import conditions, damage_index, measure_of
from .coverage import Pieces
from .defects import Defects
from .layer import Layer, line_layer, texts
from .plane import Plane, unit
from .roads import Network

DEFAULT_SEGMENT_M = 100.0
_SLIVER_SHARE = 0.2  # a shorter rest joins the segment before it
_ALONG_COSINE = 0.75
_SEAM_SHARE = 1.08  # pieces meet on the driven path, but not quite on a centreline outside its bend


@dataclass(frozen=True)
class Placed(Table):
    """For each defect. One that has no road near has segment -1."""

    segment: Ints
    chainage_m: Floats


def segments_of(
    network: Network, defects: Defects, seen: Pieces, classes: Sequence[str], plane: Plane, segment_m: float
) -> tuple[Layer, Placed]:
    part_lengths_m = network.part_ends_m - network.part_starts_m
    counts = np.maximum(np.ceil(part_lengths_m / segment_m - _SLIVER_SHARE), 1).astype(np.int64)
    part, number = counted_ranges(np.zeros_like(counts), counts)
    starts_m = network.part_starts_m[part] + number * segment_m
    ends_m = np.where(number + 1 == counts[part], network.part_ends_m[part], starts_m + segment_m)
    before_m = np.cumsum(part_lengths_m) - part_lengths_m
    roads = Groups(network.road_of_part)
    to_chainage_m = (before_m - roads.min(before_m)[roads.of_row] - network.part_starts_m)[part]

    length_m = ends_m - starts_m
    surveyed_m = _overlaps_m(*union(*_seen_stations_m(network, seen)), starts_m, ends_m)
    rows, stations_m, _ = network.snap(defects.centre, defects.travel)
    segment, on_road = np.searchsorted(starts_m, stations_m, side="right") - 1, defects.take(rows)
    # A defect counts where its middle is, but its extent is shared out among the segments that it lies in.
    lows_m = np.maximum(stations_m - on_road.length_m / 2, network.part_starts_m[part[segment]])
    highs_m = np.minimum(stations_m + on_road.length_m / 2, network.part_ends_m[part[segment]])

    by_class: dict[str, NDArray[Any]] = {}
    points = np.zeros(len(part))
    for class_id, name in enumerate(classes):
        own, measure = on_road.class_id == class_id, measure_of(name)
        density = measure.of(on_road.length_m[own], on_road.width_m[own]) / (highs_m - lows_m)[own]
        count, extent = (
            np.bincount(segment[own], minlength=len(part)),
            _overlaps_m(lows_m[own], highs_m[own], starts_m, ends_m, density),
        )
        by_class |= {f"{name}_count": count, f"{name}_{measure.unit}": extent.round(2)}
        points += measure.points_per_unit * extent + measure.points_each * count
    share = (surveyed_m / length_m).round(3)
    index = np.ceil(damage_index(points, surveyed_m, length_m, segment_m).round(4) * 10) / 10
    rank = np.argsort(np.argsort(-index, kind="stable")) + 1.0
    columns = {
        "id": np.arange(len(part)) + 1,
        "road": texts(network.names)[network.road_of_part[part]],
        "start_m": np.abs(starts_m + to_chainage_m).round(1),
        "end_m": (ends_m + to_chainage_m).round(1),
        "length_m": length_m.round(1),
        "surveyed_share": share,
        "condition": conditions(index, share),
        "damage_index": index,
        "rank": np.ma.masked_where(~(index > 0), rank.astype(np.int64)),
        "defects": np.bincount(segment, minlength=len(part)),
    }
    for name, column in by_class.items():
        columns[name] = np.ma.masked_where(np.isnan(index), column)
    columns["defects"] = np.ma.masked_where(np.isnan(index), columns["defects"])
    placed = Placed(np.full(len(defects), -1), np.full(len(defects), np.nan))
    placed.segment[rows], placed.chainage_m[rows] = segment, stations_m + to_chainage_m[segment]
    return line_layer("segments", columns, network.lines(starts_m, ends_m), plane), placed


def _seen_stations_m(network: Network, seen: Pieces) -> tuple[Floats, Floats]:
    """Crossing a road does not survey it."""
    middles, travel = (seen.start + seen.end) / 2, unit(seen.end - seen.start)
    rows, stations_m, turn = network.snap(middles, travel)
    half_m = np.abs(seen.end - seen.start)[rows] / 2 * _SEAM_SHARE
    # Beyond a road's end, a piece snaps to that end without lying on it.
    stations_m = stations_m + ((middles[rows] - network.at(stations_m)) * turn / travel[rows]).real
    along = np.abs(turn.real) > _ALONG_COSINE
    return (stations_m - half_m)[along], (stations_m + half_m)[along]


def _overlaps_m(
    lows_m: Floats, highs_m: Floats, starts_m: Floats, ends_m: Floats, density: Floats | float = 1.0
) -> Floats:
    """How much of the intervals lies in each segment."""
    first = np.searchsorted(ends_m, lows_m, side="right")
    rows, segment = counted_ranges(first, np.maximum(np.searchsorted(starts_m, highs_m) - first, 0))
    inside_m = np.minimum(highs_m[rows], ends_m[segment]) - np.maximum(lows_m[rows], starts_m[segment])
    return np.bincount(segment, inside_m * np.broadcast_to(density, lows_m.shape)[rows], len(starts_m)).astype(float)
