"""Recognising the same defects in two passes, although each has its own GPS error.

That error is metres, more than lies between two potholes. But it changes slowly, so neighbours are shifted
alike, and the pairs that agree on a shift are the right ones.
"""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from ..runtime.camera import Floats, Points
from .arrays import Flags, Ints, Table
from .defects import Footprints
from .plane import squares

_GATE_SIGMAS = 3.5
_MAX_GATE_M = 30.0
_DRIFT_TIME_S = 40.0
_DRIFT_PER_M = 0.025  # how far the shift may change along the road
_NEIGHBOURHOOD_M = 60.0
_PAIRS_ASKED, _MATCHES_ASKED, _QUORUM = 24, 4, 4  # the first two on each side
_LONG_M = 6.0


@dataclass(frozen=True)
class Matches(Table):
    first: Ints
    second: Ints
    shift: Points  # the second pass's position error, less the first's


@dataclass(frozen=True)
class _Pairs(Table):
    first: Ints
    second: Ints
    place: Points
    travel: Points
    offset: Points
    play: Points  # how far the centres may differ along and across the road, where one pass saw more of it
    reach: Points  # how far they may differ before the two no longer touch
    gps_sigma_m: Floats
    own_sigma_m: Floats
    unlikeness: Floats
    same_class: Flags

    def beyond(self, allowance: Points, shift: Points | complex = 0j) -> Points:
        """What is left of the offset after a shift, and after an allowance along and across the road."""
        local = (self.offset - shift) * self.travel.conj()
        along = local.real - np.clip(local.real, -allowance.real, allowance.real)
        across = local.imag - np.clip(local.imag, -allowance.imag, allowance.imag)
        return np.asarray((along + 1j * across) * self.travel)


def match(first: Footprints, second: Footprints) -> Matches:
    """Mostly one to one, but a long defect may match several pieces. `first` is in the order driven."""
    pairs = _candidates(first, second)
    apart = pairs.beyond(pairs.play)
    cost = np.square(np.abs(apart) / np.hypot(pairs.gps_sigma_m, pairs.own_sigma_m)) / 2 + pairs.unlikeness
    cost[pairs.same_class] -= _support(pairs.take(pairs.same_class))
    drafted = _one_to_one(pairs, cost, pairs.same_class)

    voters = drafted & (pairs.play.real < 1)
    shift, spread_m = (values[pairs.first] for values in _consensus(first.centre, pairs.take(voters)))
    agreed = ~np.isnan(shift)
    misfit_m = np.abs(pairs.beyond(pairs.play, np.nan_to_num(shift)))
    tolerance_m = 0.6 + 2 * pairs.own_sigma_m + 3.5 * spread_m
    fits = np.where(pairs.same_class, misfit_m < tolerance_m, (misfit_m < 0.7) & (pairs.unlikeness < 0.3))
    allowed = np.where(agreed, fits, pairs.same_class)
    cost += np.where(agreed, 4 * np.square(misfit_m / tolerance_m), 0) + 100 * ~pairs.same_class
    chosen = _one_to_one(pairs, cost, allowed)

    # A piece that is left over belongs to the defect that it lies on.
    shift = np.where(agreed & (np.abs(pairs.play) > 1), shift, apart)
    first_shift, second_shift = np.full(len(first), np.nan, complex), np.full(len(second), np.nan, complex)
    first_shift[pairs.first[chosen]] = second_shift[pairs.second[chosen]] = shift[chosen]
    by_first, by_second = first_shift[pairs.first], second_shift[pairs.second]
    shift = np.where(np.isnan(by_second), by_first, by_second)
    left_over = pairs.same_class & (np.isnan(by_first) != np.isnan(by_second)) & (pairs.reach.real > 1.5)
    pieces = left_over & (np.abs(pairs.beyond(pairs.reach, np.nan_to_num(shift))) < 0.3)
    return Matches(pairs.first, pairs.second, shift.astype(complex)).take(chosen | pieces)


def _candidates(first: Footprints, second: Footprints) -> _Pairs:
    def surroundings(each: Footprints) -> NDArray[np.object_]:
        error_m = _GATE_SIGMAS / np.sqrt(2) * np.hypot(each.gps_sigma_m, each.own_sigma_m)
        return squares(each.centre, np.minimum(error_m, _MAX_GATE_M / 2) + np.hypot(each.length_m, each.width_m) / 2)

    a, b = shapely.STRtree(surroundings(second)).query(surroundings(first))
    lengths_m, widths_m = (
        np.stack([first.length_m[a], second.length_m[b]]),
        np.stack([first.width_m[a], second.width_m[b]]),
    )
    offset, reach = second.centre[b] - first.centre[a], lengths_m.mean(axis=0) + 1j * widths_m.mean(axis=0)
    is_long = lengths_m.min(axis=0) > _LONG_M
    bend_m = np.abs(offset * (first.travel[a] * second.travel[b].conj()).imag) / 2 * is_long
    play = np.where(is_long, reach.real, np.ptp(lengths_m, axis=0) / 2) + 1j * (np.ptp(widths_m, axis=0) / 2 + bend_m)
    elapsed_s = np.nan_to_num(np.abs(first.time_s[a] - second.time_s[b]), nan=1e9)
    pairs = _Pairs(
        first=a,
        second=b,
        place=first.centre[a],
        travel=first.travel[a],
        offset=offset,
        play=play,
        reach=reach + 1j * bend_m,
        gps_sigma_m=np.hypot(first.gps_sigma_m[a], second.gps_sigma_m[b])
        * np.sqrt(1 - np.exp(-elapsed_s / _DRIFT_TIME_S)),
        own_sigma_m=np.hypot(first.own_sigma_m[a], second.own_sigma_m[b]),
        unlikeness=np.ptp(np.log(lengths_m + 0.5), axis=0) ** 2
        + np.ptp(np.log(widths_m + 0.5), axis=0) ** 2
        + 2.0 * ~(first.confirmed[a] & second.confirmed[b]),
        same_class=first.class_id[a] == second.class_id[b],
    )
    return pairs.take(np.abs(pairs.beyond(play)) < _GATE_SIGMAS * np.hypot(pairs.gps_sigma_m, pairs.own_sigma_m))


def _support(pairs: _Pairs) -> Floats:
    """How much likelier each pair is for its neighbours having the same offset, as a logarithm."""
    support, variance = np.zeros(len(pairs)), np.square(pairs.own_sigma_m) + np.square(np.abs(pairs.play))
    for lag in range(1, min(_PAIRS_ASKED + 1, len(pairs))):
        one, other = pairs.take(slice(lag, None)), pairs.take(slice(-lag))
        distance_m = np.abs(one.place - other.place)
        both = variance[lag:] + variance[:-lag] + np.square(_DRIFT_PER_M * distance_m)
        odds = (
            0.5 * np.square(one.gps_sigma_m) / both * np.exp(-np.square(np.abs(one.offset - other.offset)) / both / 2)
        )
        gain = np.log1p(odds) * (
            (one.first != other.first) & (one.second != other.second) & (distance_m < _NEIGHBOURHOOD_M)
        )
        support[lag:] += gain
        support[:-lag] += gain
    return support


def _one_to_one(pairs: _Pairs, cost: Floats, allowed: Flags) -> Flags:
    rows = np.flatnonzero(allowed)
    rows = rows[np.argsort(cost[rows], kind="stable")]
    chosen = np.zeros(len(pairs), bool)
    firsts: set[int] = set()
    seconds: set[int] = set()
    for row, first, second in zip(rows.tolist(), pairs.first[rows].tolist(), pairs.second[rows].tolist(), strict=True):
        if first not in firsts and second not in seconds:
            chosen[row] = True
            firsts.add(first)
            seconds.add(second)
    return chosen


def _consensus(places: Points, voters: _Pairs) -> tuple[Points, Floats]:
    """At each place, the median offset of the matches around it and their spread; NaN where there are too few."""
    shift, spread_m = np.full(len(places), np.nan, complex), np.zeros(len(places))
    if len(voters) >= _QUORUM:
        around = np.searchsorted(voters.first, np.arange(len(places)))[:, None] + np.arange(
            -_MATCHES_ASKED, _MATCHES_ASKED + 1
        )
        rows = np.clip(around, 0, len(voters) - 1)
        votes = (rows == around) & (np.abs(voters.place[rows] - places[:, None]) < _NEIGHBOURHOOD_M)
        known = votes.sum(axis=1) >= _QUORUM
        offsets = np.where(votes, voters.offset[rows], complex(np.nan, np.nan))[known]
        shift[known] = np.nanmedian(offsets.real, axis=1) + 1j * np.nanmedian(offsets.imag, axis=1)
        spread_m[known] = np.nanmedian(np.abs(offsets - shift[known, None]), axis=1)
    return shift, spread_m
