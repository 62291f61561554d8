"""Telling which sightings of one passage show the same damage."""

from dataclasses import dataclass

import numpy as np

from ..runtime.camera import Floats
from .arrays import Flags, Groups, Ints, Table, connected, joined, overlapping_pairs
from .sightings import Sightings

_GATE_SIGMAS = 2.5
_MAX_SLACK_M = 6.0
_OTHER_CLASS_COST = 1.0
_CRACK_BREAK_M, _SIDE_BREAK_M = 0.8, 0.15  # pieces closer than this are one
_MISSED_FRAME_M = 2.5  # a crack that runs out of two pictures, towards each other, is not broken between them
_CRACK_LIKE = 2.5  # times as long as it is wide


@dataclass(frozen=True)
class _Pairs(Table):
    vague: Ints
    sharp: Ints
    cost: Floats
    alike: Flags  # could be the same thing
    touch: Flags  # adjoin or overlap, however the vehicle pitched


def track(seen: Sightings, blind_m: Floats) -> Ints:
    """A group for each sighting. `blind_m` is the unseen road between its frame and the next.

    A distant sighting could belong to either of two potholes, so it must never link them. Each one therefore
    joins a single sharper one, and only then are groups that surely touch put together, as a long crack's are.
    """
    sigma_m = seen.along_sigma_m
    rank = np.argsort(np.argsort(sigma_m, kind="stable"))
    middle_m = seen.odometer_m + seen.ahead_m + seen.passage * 1000.0
    slack_m = seen.length_m / 2 + np.minimum(_GATE_SIGMAS * sigma_m, _MAX_SLACK_M) + blind_m + _MISSED_FRAME_M / 2
    # Each end, moved inwards by its error or outwards where the damage may go on unseen.
    sure_m = seen.length_m[:, None] / 2 - 1.5 * (seen.end_sigmas_m - 0.1) + seen.end_is_cut * blind_m[:, None] / 2
    travel = seen.travel.conj()

    def judge(first: Ints, second: Ints) -> _Pairs:
        swap = rank[first] < rank[second]
        vague, sharp = np.where(swap, second, first), np.where(swap, first, second)
        offset = (seen.centre[vague] - seen.centre[sharp]) * travel[sharp]
        side_sigma_m = np.hypot(seen.side_sigma_m[vague], seen.side_sigma_m[sharp])
        side_gap_m = np.abs(offset.imag) - (seen.width_m[vague] + seen.width_m[sharp]) / 2
        near = side_gap_m < _GATE_SIGMAS * side_sigma_m
        vague, sharp, offset, side_sigma_m, side_gap_m = (
            values[near] for values in (vague, sharp, offset, side_sigma_m, side_gap_m)
        )
        lengths_m, widths_m = (np.stack([sizes[vague], sizes[sharp]]) for sizes in (seen.length_m, seen.width_m))
        along_sigma_m = np.hypot(sigma_m[vague], sigma_m[sharp])
        longer_m, wider_m = np.abs(lengths_m[0] - lengths_m[1]), np.abs(widths_m[0] - widths_m[1])
        # One box may show only a part of what the other does.
        along = np.maximum(np.abs(offset.real) - longer_m / 2, 0) / (along_sigma_m + 0.15 * lengths_m.min(axis=0))
        across = np.maximum(np.abs(offset.imag) - wider_m / 2, 0) / (side_sigma_m + 0.15 * widths_m.min(axis=0))
        misfit = np.hypot(along, across)
        same_class = seen.class_id[vague] == seen.class_id[sharp]
        same_shape = (longer_m < 0.5 * lengths_m.max(axis=0) + along_sigma_m / 2) & (
            wider_m < 0.4 * widths_m.max(axis=0) + 0.1
        )
        moved_m = np.abs(seen.odometer_m[vague] - seen.odometer_m[sharp])
        rides_along = np.abs(seen.ahead_m[vague] - seen.ahead_m[sharp]) < 0.1 * moved_m  # as dirt on the lens does
        in_one_frame = seen.pose[vague] == seen.pose[sharp]
        overlap = (np.abs(offset.real) < lengths_m.mean(axis=0)) & (side_gap_m < 0)
        alike = (misfit < _GATE_SIGMAS) & ~rides_along & (overlap | ~in_one_frame)
        alike &= same_class | (same_shape & (misfit < _GATE_SIGMAS / 2))

        is_ahead = (offset.real > 0).astype(np.int64)
        gap_m = np.abs(offset.real) - sure_m[sharp, is_ahead] - sure_m[vague, 1 - is_ahead]
        goes_on = seen.end_is_cut[sharp, is_ahead] & seen.end_is_cut[vague, 1 - is_ahead]
        crack_like = (lengths_m > _CRACK_LIKE * widths_m).all(axis=0)
        break_m = np.minimum(_CRACK_BREAK_M, goes_on + crack_like * lengths_m.max(axis=0) / 2 + 0.1)
        break_m[goes_on & crack_like] = _MISSED_FRAME_M
        bend_m = np.abs(offset.real * (seen.travel[vague] * travel[sharp]).imag)
        touch = same_class & (gap_m < break_m) & (side_gap_m < _SIDE_BREAK_M + bend_m)
        touch &= (np.maximum(sure_m[vague].sum(axis=1), 0) * np.maximum(sure_m[sharp].sum(axis=1), 0)) > 0
        cost = np.square(misfit) + 2 * np.log(along_sigma_m) + _OTHER_CLASS_COST * ~same_class
        return _Pairs(vague, sharp, cost, alike, touch).take(alike | touch)

    pairs = joined([judge(*batch) for batch in overlapping_pairs(middle_m - slack_m, middle_m + slack_m)])
    groups = Groups(_followed(seen, pairs.take(pairs.alike), rank))
    in_own_class = seen.class_id == groups.elected(seen.class_id, seen.confidence)[groups.of_row]
    pieces = pairs.take(pairs.touch & in_own_class[pairs.vague] & in_own_class[pairs.sharp])
    return connected(len(groups), groups.of_row[pieces.vague], groups.of_row[pieces.sharp])[groups.of_row]


def _followed(seen: Sightings, pairs: _Pairs, rank: Ints) -> Ints:
    """From the sharpest sighting on, each joins its best match, unless that group has another box in its frame."""
    in_one_frame = seen.pose[pairs.vague] == seen.pose[pairs.sharp]
    order = np.lexsort((pairs.cost, ~in_one_frame, rank[pairs.vague]))
    count = len(seen)
    groups, frame_keys = list(range(count)), seen.pose * count
    taken: set[int] = set()
    done = -1
    for batch in np.array_split(order, 1 + len(order) // 100_000):
        columns = pairs.vague[batch], pairs.sharp[batch], frame_keys[pairs.vague[batch]], in_one_frame[batch]
        for vague, sharp, frame_key, overlaps in zip(*(column.tolist() for column in columns), strict=True):
            if vague != done:
                group = groups[sharp]
                if overlaps or (frame_key + group not in taken and frame_keys[group] != frame_key):
                    taken.add(frame_key + group)
                    groups[vague], done = group, vague
    return np.array(groups, np.int64)
