"""Tying the monotonic clock to UTC by the moments at which fixes arrived. The system clock plays no part."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..utc import SECOND_NS
from .fix import Reading
from .track import without_jumps

_STEP_NS = 700_000_000
_LEAST_RUN = 3
_WINDOW_NS, _MAX_WINDOW = 30 * SECOND_NS, 600


class GpsClock:
    """A fix can be held up on its way, but never be early, so the promptest fixes around a moment set its UTC.

    That follows the computer's drift. `delay_ms` is what even the promptest take, which arrivals cannot show.
    """

    def __init__(self, readings: Sequence[Reading], delay_ms: float = 0.0) -> None:
        readings = _without_strays(readings)
        times_ns, arrivals_ns = _columns(readings)
        runs = _runs(times_ns, arrivals_ns)
        offsets_ns = np.concatenate([_promptest(times_ns[run], arrivals_ns[run]) for run in runs])
        # A receiver steps back when it learns the leap seconds. What it said before is put right, so
        # that no time has two positions.
        for first in (run.start for run in runs[1:]):
            if times_ns[first] <= times_ns[first - 1]:
                step_ns = round((offsets_ns[first] - offsets_ns[first - 1]) / SECOND_NS) * SECOND_NS
                times_ns[:first] += step_ns
                offsets_ns[:first] += step_ns
        self.fixes = without_jumps(
            [each.fix._replace(time_utc_ns=time_ns) for each, time_ns in zip(readings, times_ns.tolist(), strict=True)]
        )
        # Floats hold the offsets' differences to the nanosecond, but not UTC itself.
        self._base_ns, self._delay_ns = int(offsets_ns[-1]), round(delay_ms * 1e6)
        self._knots_ns = np.maximum.accumulate(times_ns - offsets_ns).astype(np.float64)
        self._drifts_ns = (offsets_ns - self._base_ns).astype(np.float64)

    def utc_ns(self, monotonic_ns: NDArray[np.int64]) -> NDArray[np.int64]:
        reported_ns = monotonic_ns + self._delay_ns
        drifts_ns = np.rint(np.interp(reported_ns, self._knots_ns, self._drifts_ns)).astype(np.int64)
        return np.asarray(reported_ns + self._base_ns + drifts_ns, np.int64)


def _columns(readings: Sequence[Reading]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    times_ns = np.array([reading.fix.time_utc_ns for reading in readings], np.int64)
    return times_ns, np.array([reading.arrived_ns for reading in readings], np.int64)


def _runs(times_ns: NDArray[np.int64], arrivals_ns: NDArray[np.int64]) -> list[slice]:
    """The stretches in which both clocks keep step."""
    starts = (np.flatnonzero(np.abs(np.diff(times_ns - arrivals_ns)) > _STEP_NS) + 1).tolist()
    return [slice(start, end) for start, end in zip([0, *starts], [*starts, len(times_ns)], strict=True)]


def _without_strays(readings: Sequence[Reading]) -> Sequence[Reading]:
    """A time that no neighbours bear out is junk, or stale. If most are so, a log is being played at another pace."""
    runs = (readings[run] for run in _runs(*_columns(readings)))
    steady = [reading for run in runs if len(run) >= _LEAST_RUN for reading in run]
    return steady if 2 * len(steady) >= len(readings) else readings


def _promptest(times_ns: NDArray[np.int64], arrivals_ns: NDArray[np.int64]) -> NDArray[np.int64]:
    """UTC less arrival, with its dips filled: a morphological closing, which leaves a slope as it is."""
    interval_ns = max(1, int(np.median(np.diff(times_ns)))) if len(times_ns) > 1 else _WINDOW_NS
    window = int(np.clip(_WINDOW_NS // interval_ns, 1, min(len(times_ns), _MAX_WINDOW)))
    highest = sliding_window_view(times_ns - arrivals_ns, window).max(axis=1)
    return np.asarray(sliding_window_view(np.pad(highest, window - 1, "edge"), window).min(axis=1), np.int64)
