"""Merging the defects of many passages into one record each."""

from collections.abc import Sequence

import numpy as np

from .arrays import Groups, Ints, connected, joined
from .defects import Defects
from .matching import match


def merged(passages: Sequence[Defects]) -> tuple[Defects, Ints]:
    """The merged defects, and which of them each given one became.

    Halves are merged and then merged with each other, so a road driven fifty times is not matched 1,225 times.
    """
    if len(passages) == 1:
        return passages[0], np.arange(len(passages[0]))
    half = len(passages) // 2
    (first, into_first), (second, into_second) = merged(passages[:half]), merged(passages[half:])
    both, matches = joined([first, second]), match(first, second)
    into_both = np.append(into_first, into_second + len(first))
    if not len(matches):
        return both, into_both
    groups = Groups(connected(len(both), matches.first, matches.second + len(first)))
    of_row, is_second = groups.of_row, np.arange(len(both)) >= len(first)
    shift = np.zeros(len(both), complex)
    shift[matches.second + len(first)] = matches.shift

    # Ends are compared as the first pass would have placed them.
    longest = groups.best(both.length_m * np.where(both.confirmed, 1, 1e-3))
    travel, origin = both.travel[longest], (both.centre - shift)[longest]
    along_m = ((both.centre - shift - origin[of_row]) * travel[of_row].conj()).real
    first_m, last_m = groups.min(along_m - both.length_m / 2), groups.max(along_m + both.length_m / 2)
    sharpness = both.passes / np.square(both.own_sigma_m) * np.where(both.confirmed, 1, 0.01)
    usual_m = groups.mean(both.length_m, sharpness)
    in_pieces = last_m - first_m > 1.25 * usual_m + 1
    trust = (
        both.passes / (np.square(both.gps_sigma_m) + np.square(both.own_sigma_m)) * np.where(both.confirmed, 1, 0.01)
    )
    whole = origin + travel * (first_m + last_m) / 2 + groups.mean(shift, trust)
    surest, clearest = groups.best(trust), groups.best(both.clarity)
    return Defects(
        class_id=groups.elected(both.class_id, both.votes),
        centre=np.where(in_pieces, whole, groups.mean(both.centre, trust)),
        travel=travel,
        length_m=np.where(in_pieces, last_m - first_m, usual_m),
        width_m=groups.mean(both.width_m, sharpness),
        gps_sigma_m=groups.mean(both.gps_sigma_m, trust),
        own_sigma_m=both.own_sigma_m[surest],
        time_s=np.where(np.bincount(of_row) == 1, both.time_s[surest], np.nan),
        confirmed=groups.max(both.confirmed),
        confidence=groups.max(both.confidence),
        votes=groups.sum(both.votes),
        sightings=groups.sum(both.sightings),
        passes=groups.max(both.passes * is_second) + groups.max(both.passes * ~is_second),
        best_box=both.best_box[clearest],
        clarity=both.clarity[clearest],
    ), of_row[into_both]
