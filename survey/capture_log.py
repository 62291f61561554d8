"""The capture log: a row for each analysed picture, with where and when it was taken and its boxes by class."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from ..runtime.camera import Floats
from ..runtime.utc import SECOND_NS, iso_times
from .drives import Drive
from .findings import Findings
from .layer import texts, values
from .tables import DEGREE_DECIMALS, ROWS_AT_ONCE, Row, write_table

CAPTURE_LOG = "capture_log.csv"
_MEASURES = ("elevation_m", "altitude_ellipsoid_m", "accuracy_m")
_COLUMNS = ("source", "frame", "latitude", "longitude", *_MEASURES, "time_utc")
_SPARSEST_NS = 2 * SECOND_NS


def write_capture_log(files: ExitStack, out: Path, findings: Findings) -> None:
    """It takes its place in the folder `out` when `files` closes."""
    columns = (*_COLUMNS, *(f"count_{name}" for name in findings.classes))
    rows = (row for drive in findings.drives for row in _rows(drive, len(findings.classes)))
    write_table(files, out / CAPTURE_LOG, columns, rows, as_points=False)


def _rows(drive: Drive, class_count: int) -> Iterator[Row]:
    counts = np.zeros((len(drive.frames), class_count), np.int32)
    np.add.at(counts, (drive.boxes.frame, drive.boxes.class_id), 1)
    measures, sources = _measures(drive), texts(drive.sources)
    for batch in np.array_split(np.arange(len(counts)), 1 + len(counts) // ROWS_AT_ONCE):
        frames = drive.frames.take(batch)
        yield from zip(
            sources[frames.source].tolist(),
            frames.index.tolist(),
            *map(values, frames.place.round(DEGREE_DECIMALS).T),
            *map(values, measures[batch].round(2).T),
            [None] * len(batch) if drive.facts.start_utc_ns is None else iso_times(frames.time_ns),
            *counts[batch].T.tolist(),
            strict=True,
        )


def _measures(drive: Drive) -> Floats:
    """Each frame's, between the fixes around it. NaN where they do not say, or where it has no position."""
    measures = np.full((len(drive.frames), len(_MEASURES)), np.nan)
    times_ns, first = np.unique(np.array([fix.time_utc_ns for fix in drive.fixes], np.int64), return_index=True)
    for column, name in enumerate(_MEASURES):
        logged = np.array([getattr(fix, name) for fix in drive.fixes], np.float64)[first]
        if not (known := ~np.isnan(logged)).any():
            continue
        # A receiver may give its height once a second among ten positions, but a photo's fix stands alone.
        gaps_ns = np.diff(times_ns[known], prepend=-np.inf, append=np.inf)[np.cumsum(known)]
        kept = known | (gaps_ns > _SPARSEST_NS) | drive.facts.frames_carry_fixes
        measures[:, column] = np.interp(drive.frames.time_ns - times_ns[0], times_ns[kept] - times_ns[0], logged[kept])
    measures[np.isnan(drive.frames.place[:, 0])] = np.nan
    return measures
