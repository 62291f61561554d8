"""Telling which sightings of one passage show the same damage."""

from dataclasses import dataclass

import numpy as np

from ..runtime.camera import Floats, Points
from .arrays import Flags, Groups, Ints, Table, connected, joined, overlapping_pairs
from .sightings import Sightings

GATE_SIGMAS, _SURE_SIGMAS = 2.5, 1.5
_MAX_SLACK_M = 6.0
_OTHER_CLASS_COST = 1.0
_CRACK_BREAK_M, _SIDE_BREAK_M = 0.8, 0.15  # pieces closer than this are one
_MISSED_FRAME_M = 2.5  # a crack that runs out of two pictures, towards each other, is not broken between them
_BAND_M, _BAND_BREAK_M = 3.0, 1.5
_CRACK_LIKE = 2.5  # times as long as it is wide


@dataclass(frozen=True)
class _Pairs(Table):
    vague: Ints
    sharp: Ints
    cost: Floats
    touch: Flags


def track(seen: Sightings, blind_m: Floats) -> Ints:
    """A group for each sighting. `blind_m` is the unseen road between its frame and the next.

    A distant sighting could belong to either of two potholes, so it must never link them. Each one therefore
    joins a single sharper one, and only then are groups that surely touch put together, as a long crack's are.
    """
    sigma_m = seen.along_sigma_m
    rank = np.argsort(np.argsort(sigma_m, kind="stable"))
    middle_m = seen.odometer_m + seen.ahead_m + seen.passage * 1000.0
    reach_m = seen.length_m / 2 + np.minimum(GATE_SIGMAS * sigma_m, _MAX_SLACK_M) + blind_m + _MISSED_FRAME_M / 2

    def judged(first: Ints, second: Ints) -> _Pairs:
        swap = rank[first] < rank[second]
        vague, sharp = np.where(swap, second, first), np.where(swap, first, second)
        offset = (seen.centre[vague] - seen.centre[sharp]) * seen.travel[sharp].conj()
        side_gap_m = np.abs(offset.imag) - (seen.width_m[vague] + seen.width_m[sharp]) / 2
        near = side_gap_m < GATE_SIGMAS * np.hypot(seen.side_sigma_m[vague], seen.side_sigma_m[sharp])
        vague, sharp, offset = vague[near], sharp[near], offset[near]
        one, other = seen.take(vague), seen.take(sharp)
        cost, touch = _cost(one, other, offset), _touch(one, other, offset, blind_m[sharp])
        return _Pairs(vague, sharp, cost, touch).take(np.isfinite(cost) | touch)

    pairs = joined([judged(*batch) for batch in overlapping_pairs(middle_m - reach_m, middle_m + reach_m)])
    groups = Groups(_followed(seen, pairs.take(np.isfinite(pairs.cost)), rank))
    in_own_class = seen.class_id == groups.elected(seen.class_id, seen.confidence)[groups.of_row]
    pieces = pairs.take(pairs.touch & in_own_class[pairs.vague] & in_own_class[pairs.sharp])
    return connected(len(groups), groups.of_row[pieces.vague], groups.of_row[pieces.sharp])[groups.of_row]


def _cost(one: Sightings, other: Sightings, offset: Points) -> Floats:
    """How badly two sightings fit being the same thing: infinite if they cannot be. One may show only a part."""
    lengths_m, widths_m = np.stack([one.length_m, other.length_m]), np.stack([one.width_m, other.width_m])
    longer_m, wider_m = np.ptp(lengths_m, axis=0), np.ptp(widths_m, axis=0)
    along_sigma_m = np.hypot(one.along_sigma_m, other.along_sigma_m)
    side_sigma_m = np.hypot(one.side_sigma_m, other.side_sigma_m)
    misfit = np.hypot(
        np.maximum(np.abs(offset.real) - longer_m / 2, 0) / (along_sigma_m + 0.15 * lengths_m.min(axis=0)),
        np.maximum(np.abs(offset.imag) - wider_m / 2, 0) / (side_sigma_m + 0.15 * widths_m.min(axis=0)),
    )
    same_class = one.class_id == other.class_id
    same_shape = (longer_m < (lengths_m.max(axis=0) + along_sigma_m) / 2) & (wider_m < 0.4 * widths_m.max(axis=0) + 0.1)
    # Dirt on the lens stays where it is in the picture while the vehicle moves.
    rides_along = np.abs(one.ahead_m - other.ahead_m) < 0.1 * np.abs(one.odometer_m - other.odometer_m)
    overlap = (np.abs(offset.real) < lengths_m.mean(axis=0)) & (np.abs(offset.imag) < widths_m.mean(axis=0))
    possible = np.where(same_class, misfit < GATE_SIGMAS, same_shape & (misfit < GATE_SIGMAS / 2))
    possible &= ~rides_along & (overlap | (one.pose != other.pose))
    return np.where(possible, np.square(misfit) + 2 * np.log(along_sigma_m) + _OTHER_CLASS_COST * ~same_class, np.inf)


def _touch(one: Sightings, other: Sightings, offset: Points, blind_m: Floats) -> Flags:
    """Whether two sightings adjoin or overlap, however the vehicle pitched."""
    both, rows, is_ahead = (one, other), np.arange(len(offset)), (offset.real > 0).astype(np.int64)
    facing = (one, (rows, 1 - is_ahead)), (other, (rows, is_ahead))  # the ends that point at each other
    gap_m = np.abs(offset.real) - (one.length_m + other.length_m) / 2
    doubt_m = sum(_SURE_SIGMAS * (each.end_sigmas_m[end] - 0.1) for each, end in facing)
    cut = np.stack([each.end_is_cut[end] for each, end in facing])
    crack_like = np.all([each.length_m > _CRACK_LIKE * each.width_m for each in both], axis=0)
    break_m = np.minimum(
        _CRACK_BREAK_M, cut.all(axis=0) + crack_like * np.maximum(one.length_m, other.length_m) / 2 + 0.1
    )
    break_m[cut.all(axis=0) & crack_like] = _MISSED_FRAME_M
    adjoin = gap_m + doubt_m < break_m + cut.mean(axis=0) * blind_m
    adjoin &= np.all([each.length_m > _SURE_SIGMAS * 2 * (each.along_sigma_m - 0.1) for each in both], axis=0)

    # A band of damage runs out of the same edge of one picture after another, and its boxes fade out with distance.
    is_band = np.all([each.length_m + np.add(*each.end_slacks_m.T) > _BAND_M for each in both], axis=0)
    is_band &= np.logical_or(*(one.end_is_cut & other.end_is_cut).T)
    goes_on = is_band & (gap_m - sum(each.end_slacks_m[end] for each, end in facing) < _BAND_BREAK_M)
    bend_m = np.abs(offset.real * (one.travel * other.travel.conj()).imag)
    in_line = np.abs(offset.imag) - (one.width_m + other.width_m) / 2 < _SIDE_BREAK_M + bend_m
    return np.asarray((one.class_id == other.class_id) & in_line & (adjoin | goes_on))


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
