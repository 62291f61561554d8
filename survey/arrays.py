"""Tables as columns of arrays, and work on groups of their rows."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..runtime.camera import Floats

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
_Table = TypeVar("_Table", bound="Table")

_PAIRS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Table:
    """Every field of a subclass is an array with one entry for each row."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def take(self: _Table, rows: Ints | Flags | slice) -> _Table:
        if isinstance(rows, slice):
            return type(self)(**{name: column[rows] for name, column in vars(self).items()})
        numbers = np.flatnonzero(rows) if rows.dtype == bool else rows  # far faster than indexing each column
        return type(self)(**{name: column.take(numbers, axis=0) for name, column in vars(self).items()})


def joined(tables: Sequence[_Table]) -> _Table:
    columns = {name: np.concatenate([getattr(table, name) for table in tables]) for name in vars(tables[0])}
    return type(tables[0])(**columns)


def counted_ranges(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Each row's number, beside each of the `counts` whole numbers from its start."""
    rows = np.repeat(np.arange(len(starts)), counts)
    return rows, np.arange(len(rows)) + (starts - np.cumsum(counts) + counts)[rows]


def slices_of(labels: Ints) -> list[slice]:
    """Each stretch of equal labels."""
    bounds = [0, *(np.flatnonzero(np.diff(labels)) + 1).tolist(), len(labels)]
    return [slice(start, stop) for start, stop in itertools.pairwise(bounds) if stop > start]


def overlapping_pairs(lows: Floats, highs: Floats) -> Iterator[tuple[Ints, Ints]]:
    """Each pair of intervals that overlap, once, in batches."""
    order = np.argsort(lows, kind="stable")
    nexts = np.arange(1, len(order) + 1)
    counts = np.maximum(np.searchsorted(lows[order], highs[order], side="right") - nexts, 0)
    for batch in np.split(nexts - 1, np.flatnonzero(np.diff(np.cumsum(counts) // _PAIRS_AT_ONCE)) + 1):
        rows, others = counted_ranges(nexts[batch], counts[batch])
        yield order[batch[rows]], order[others]


def connected(count: int, first: Ints, second: Ints) -> Ints:
    """A group for each of `count` rows, shared by those that pairs link, and numbered by its first row."""
    roots = np.arange(count)
    while (roots[first] != roots[second]).any():
        np.minimum.at(roots, np.maximum(roots[first], roots[second]), np.minimum(roots[first], roots[second]))
        while (roots[roots] != roots).any():
            roots = roots[roots]
    return np.unique(roots, return_inverse=True)[1]


def union(lows: Floats, highs: Floats) -> tuple[Floats, Floats]:
    """Sorted, separate intervals that cover the same as those given."""
    order = np.argsort(lows)
    lows, highs = lows[order], np.maximum.accumulate(highs[order])
    opens = lows > np.append(-np.inf, highs[:-1])
    return lows[opens], highs[np.roll(opens, -1)]


class Groups:
    """Sums and extremes over the rows that share a label. Groups are in the order of their labels."""

    def __init__(self, labels: Ints) -> None:
        self._order = np.argsort(labels, kind="stable")
        opens = np.diff(labels[self._order], prepend=np.iinfo(np.int64).min // 2) != 0
        self._starts = np.flatnonzero(opens)
        self.of_row = np.empty(len(labels), np.int64)
        self.of_row[self._order] = np.cumsum(opens) - 1

    def __len__(self) -> int:
        return len(self._starts)

    def _reduce(self, operation: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(operation.reduceat(values[self._order], self._starts))

    def sum(self, values: NDArray[Any]) -> NDArray[Any]:
        return self._reduce(np.add, values)

    def min(self, values: NDArray[Any]) -> NDArray[Any]:
        return self._reduce(np.minimum, values)

    def max(self, values: NDArray[Any]) -> NDArray[Any]:
        return self._reduce(np.maximum, values)

    def mean(self, values: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self.sum(values * weights) / self.sum(weights))

    def best(self, scores: NDArray[Any]) -> Ints:
        """Each group's first row with its highest score."""
        return self.min(np.where(scores == self.max(scores)[self.of_row], np.arange(len(scores)), len(scores)))

    def elected(self, choices: Ints, votes: Floats) -> Ints:
        """Each group's choice with the most votes."""
        ballots = Groups(self.of_row * (choices.max(initial=0) + 1) + choices)
        return choices[self.best(ballots.sum(votes)[ballots.of_row])]
