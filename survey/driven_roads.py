"""Roads made from the driven path, for a survey without centrelines. A road driven twice is one road."""

from collections import defaultdict

import numpy as np
import shapely

from ..runtime.camera import Points
from .arrays import Flags
from .coverage import PIECE_M, Pieces, lines_of
from .plane import as_pairs, unit
from .roads import SNAP_M, Road

_SAME_ROAD_M = SNAP_M - 2
_PARALLEL_SINE = 0.6
_BRIEF_PIECES = 4
_CELL_M = 2 * (_SAME_ROAD_M + 1)


def driven_roads(driven: Pieces) -> list[Road]:
    driven = driven.take(driven.start != driven.end)
    new = _first_driven(driven)
    # Where a second pass strays from the first for a moment, it has not found another road.
    stretch = np.cumsum(np.diff(new, prepend=False) | (np.diff(driven.line, prepend=-1) != 0))
    whole_line = np.bincount(stretch)[stretch] == np.bincount(driven.line)[driven.line]
    kept = new & ((np.bincount(stretch)[stretch] > _BRIEF_PIECES) | whole_line)
    lines = lines_of(Pieces(driven.start, driven.end, stretch).take(kept))
    return [Road(f"Track {number}", [simplified(line)]) for number, line in enumerate(lines, 1)]


def simplified(line: Points) -> Points:
    return np.asarray(
        shapely.get_coordinates(shapely.LineString(as_pairs(line)).simplify(0.1, preserve_topology=False)) @ [1, 1j]
    )


def _first_driven(pieces: Pieces) -> Flags:
    """Whether each piece has no earlier, parallel one beside it."""
    middles, directions = (pieces.start + pieces.end) / 2, unit(pieces.end - pieces.start)
    # Cells are twice the search's reach, so four of them hold all that is within it.
    columns, rows = np.floor(as_pairs(middles) / _CELL_M - 0.5).astype(int).T.tolist()
    cells: dict[tuple[int, int], list[tuple[int, int, complex, complex]]] = defaultdict(list)
    new = np.zeros(len(pieces), bool)
    for number, (line, middle, direction, x, y) in enumerate(
        zip(pieces.line.tolist(), middles.tolist(), directions.tolist(), columns, rows, strict=True)
    ):
        for other, other_line, other_middle, other_direction in cells.get(
            (int(middle.real // _CELL_M), int(middle.imag // _CELL_M)), ()
        ):
            offset = (middle - other_middle) / other_direction
            if (
                abs(offset.real) < 0.6 * PIECE_M
                and abs(offset.imag) < _SAME_ROAD_M
                and abs((direction / other_direction).imag) < _PARALLEL_SINE
                and (line != other_line or number - other > 2)
            ):
                break
        else:
            new[number] = True
            for cell in ((x, y), (x + 1, y), (x, y + 1), (x + 1, y + 1)):
                cells[cell].append((number, line, middle, direction))
    return new
