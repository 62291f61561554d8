"""Where the vehicle was, which way it faced and whether it was reversing, from its fixes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime.camera import Floats, Points
from ..runtime.gps.fix import Fix
from ..runtime.gps.track import STANDSTILL_M, Track
from ..runtime.utc import SECOND_NS
from .arrays import Flags, Groups, Ints, Table, slices_of
from .plane import Plane

_STEP_M = 3.0  # a shorter step's direction is mostly the receiver's noise
_STOPPED_MPS, _STANDING_MPS, _CREEPING_MPS = 0.1, 0.4, 1.0
_MAX_REVERSE_MPS, _MAX_REVERSE_M = 7.0, 200.0
_CUSP_RAD = np.radians(125)
_LONG_STOP_S = 5.0
_MAX_TURN_RAD = np.radians(150)
_WINDOW_NS = SECOND_NS // 2


@dataclass(frozen=True)
class Poses(Table):
    """One row for each moment that has a position, in time order."""

    time_ns: Ints
    antenna: Points
    facing: Points  # the vehicle's nose, as a unit vector
    gear: Floats  # 1 forwards, -1 in reverse
    has_heading: Flags
    speed_mps: Floats
    hdop: Floats
    odometer_m: Floats  # never falls, and leaves out what the position drifts at a standstill
    run: Ints  # a stretch in one gear without a gap in the fixes
    passage: Ints  # a part of a run that cannot meet itself, and has no long stop

    @property
    def travel(self) -> Points:
        return self.facing * self.gear


def poses_at(frame_times_ns: Ints, fixes: Sequence[Fix], plane: Plane) -> Poses:
    """At the frames that have a position, and at the fixes between them, where no frame need have been analysed."""
    track = Track(fixes)
    times_ns = np.union1d(frame_times_ns, track.times_utc_ns)
    antenna = plane.points(track.positions(times_ns))
    blind = np.isnan(antenna)
    broken = np.isnan(track.positions(times_ns[:-1] + np.diff(times_ns) // 2)[:, 0])
    stretch = np.cumsum(np.append(False, broken)[: len(blind)] | blind)[~blind]
    times_ns, antenna = times_ns[~blind], antenna[~blind]

    speed_mps = _speeds_mps(times_ns, antenna, track, plane)
    moving = _moving(antenna, speed_mps, _reported(fixes, "speed_mps", times_ns, np.inf), stretch)
    facing, gear, has_heading = np.full(len(antenna), 1j), np.ones(len(antenna)), np.zeros(len(antenna), bool)
    at_fix = np.isin(times_ns, track.times_utc_ns)
    for rows in slices_of(stretch):
        seconds = (times_ns[rows] - times_ns[rows.start]) / SECOND_NS
        nodes = _nodes(antenna[rows], moving[rows] & at_fix[rows])
        if len(nodes) > 1:
            facing[rows], gear[rows] = _headings(seconds, antenna[rows], nodes)
            has_heading[rows] = True

    run = np.cumsum((_steps(stretch) != 0) | (_steps(gear) != 0))
    rolled = (moving | np.roll(moving, 1)) & (_steps(stretch) == 0)
    odometer_m = np.cumsum(np.abs((_steps(antenna) * facing.conj()).real) * rolled)
    passage = _passages(times_ns, facing, moving, run)
    hdop = _reported(fixes, "hdop", times_ns, 1.0)
    poses = Poses(times_ns, antenna, facing, gear, has_heading, speed_mps, hdop, odometer_m, run, passage)
    first_ns, last_ns = (frame_times_ns.min(), frame_times_ns.max()) if len(frame_times_ns) else (1, 0)
    return poses.take((first_ns <= times_ns) & (times_ns <= last_ns))


def _steps(values: NDArray[Any]) -> NDArray[Any]:
    return np.diff(values, prepend=values[:1])


def _reported(fixes: Sequence[Fix], field: str, times_ns: Ints, otherwise: float) -> Floats:
    known = sorted((fix.time_utc_ns, value) for fix in fixes if (value := getattr(fix, field)) is not None)
    # Some loggers write 0 for what they do not measure.
    if len(known) < len(fixes) / 2 or not any(value for _, value in known):
        return np.full(len(times_ns), otherwise)
    return np.asarray(np.interp(times_ns, *np.array(known, np.float64).T), np.float64)


def _speeds_mps(times_ns: Ints, antenna: Points, track: Track, plane: Plane) -> Floats:
    before, after = (
        np.abs(plane.points(track.positions(times_ns + shift_ns)) - antenna) for shift_ns in (-_WINDOW_NS, _WINDOW_NS)
    )
    return np.asarray(np.nan_to_num(np.fmax(before, after)) * SECOND_NS / _WINDOW_NS)


def _moving(antenna: Points, speed_mps: Floats, reported_mps: Floats, stretch: Ints) -> Flags:
    """A queue creeps as slowly as a standing receiver drifts, but it gets farther."""
    spells, rows = Groups(stretch + np.cumsum(_steps(speed_mps > _CREEPING_MPS))), np.arange(len(antenna))
    gets_far = (np.abs(antenna[spells.max(rows)] - antenna[spells.min(rows)]) > STANDSTILL_M)[spells.of_row]
    is_plain = (speed_mps > _STANDING_MPS) & (reported_mps > _STANDING_MPS / 2)
    return np.asarray(is_plain | (gets_far & (speed_mps <= _CREEPING_MPS) & (reported_mps > _STOPPED_MPS)))


def _nodes(antenna: Points, usable: Flags) -> Ints:
    """Rows at least a step apart, or the first and last of a drive too short for that."""
    rows = np.flatnonzero(usable)
    nodes, last = [], complex(np.inf)
    for row, point in zip(rows.tolist(), antenna[rows].tolist(), strict=True):
        if abs(point - last) >= _STEP_M:
            nodes.append(row)
            last = point
    return rows[[0, -1]] if len(nodes) == 1 < len(rows) else np.array(nodes, np.int64)


def _headings(seconds: Floats, antenna: Points, nodes: Ints) -> tuple[Points, Floats]:
    steps, node_seconds = np.diff(antenna[nodes]), seconds[nodes]
    gears = _gears(steps, np.diff(node_seconds))
    angles = np.interp(seconds, (node_seconds[:-1] + node_seconds[1:]) / 2, np.unwrap(np.angle(steps * gears)))
    return np.exp(1j * angles), gears[np.searchsorted(node_seconds[1:-1], seconds)]


def _gears(steps: Points, durations_s: Floats) -> Floats:
    """A track that doubles back on the spot has changed gear. Whatever is fast or long was driven forwards."""
    legs = Groups(np.cumsum(np.append(False, np.abs(np.angle(steps[1:] / steps[:-1])) > _CUSP_RAD)))
    lengths_m = legs.sum(np.abs(steps))
    forwards = (legs.max(np.abs(steps) / durations_s) > _MAX_REVERSE_MPS) | (lengths_m > _MAX_REVERSE_M)
    known = np.flatnonzero(forwards) if forwards.any() else np.array([lengths_m.argmax()])
    numbers = np.arange(len(legs))
    last_known = known[np.maximum(np.searchsorted(known, numbers, side="right") - 1, 0)]
    return np.where((numbers - last_known) % 2, -1.0, 1.0)[legs.of_row]


def _passages(times_ns: Ints, facing: Points, moving: Flags, run: Ints) -> Ints:
    opens = _steps(run) != 0
    rows = np.flatnonzero(moving)
    opens[rows[1:][np.diff(times_ns[rows]) > _LONG_STOP_S * SECOND_NS]] = True
    least = most = 0.0
    for row, (angle, opened) in enumerate(zip(np.unwrap(np.angle(facing)).tolist(), opens.tolist(), strict=True)):
        if opened or not row or angle - least > _MAX_TURN_RAD or most - angle > _MAX_TURN_RAD:
            opens[row], least, most = True, angle, angle
        elif angle < least:
            least = angle
        elif angle > most:
            most = angle
    return np.cumsum(opens)
