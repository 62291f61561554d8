"""A capture log gives each photo its fix by the file's name, so no clocks need to be matched."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import median_low

from ..photos import source_name
from .exif import Shot
from .fix import Capture, Fix
from .log import NO_TIME, Log, plain
from .track import nominal_times_ns

_UNLISTED = "photos that the capture log does not list"
_NAMESAKES = "photos whose names the capture log does not tell apart"


def track_of(log: Log) -> Iterator[Fix]:
    """The rows as a track. Without UTC, its times count from the first photo."""
    rows = list(dict.fromkeys(log.captures))
    times_ns = [row.time_ns for row in rows]
    known_ns = [time_ns for time_ns in times_ns if time_ns is not None]
    log.dated = 2 * sum(row.is_utc for row in rows) >= len(rows)
    if log.dated:
        times_ns = [row.time_ns if row.is_utc else None for row in rows]
    elif 2 * len(known_ns) >= len(rows):
        log.camera_start_ns = min(known_ns)
    else:
        times_ns = nominal_times_ns([row.fix for row in rows]).tolist()
    for row, time_ns in zip(rows, times_ns, strict=True):
        if isinstance(row.fix, str) or time_ns is None:
            log.dropped[row.fix if isinstance(row.fix, str) else NO_TIME] += 1
        else:
            yield row.fix._replace(time_utc_ns=time_ns - (log.camera_start_ns or 0))


def placed(shots: list[Shot], captures: Sequence[Capture], note: Callable[[str], None]) -> list[Shot] | None:
    """The photos with the log's fixes in place of their own, or None if it lists none of them."""
    rows = _rows_of(shots, captures)
    if all(row == _UNLISTED for row in rows):
        return None
    if unused := sorted({row.name for row in set(captures).difference(rows)}):
        note(f"{len(unused)} names in the capture log match no photo, such as {unused[0]}.")
    pairs = [
        (shot, row if isinstance(row, Capture) else Capture("", shot.fix if isinstance(shot.fix, Fix) else row))
        for shot, row in zip(shots, rows, strict=True)
    ]
    if not any(row.is_utc for _, row in pairs):  # EXIF has the finer time, and perhaps its zone
        return [
            replace(shot, fix=row.fix, camera_ns=shot.camera_ns or (None if shot.gps_ns else row.time_ns))
            for shot, row in pairs
        ]
    aheads_ns = [shot.camera_ns - row.time_ns for shot, row in pairs if shot.camera_ns and row.time_ns and row.is_utc]
    ahead_ns = median_low(aheads_ns) if aheads_ns else None

    def utc_ns(shot: Shot, row: Capture) -> int | None:
        if row.is_utc:
            return row.time_ns
        return shot.camera_ns - ahead_ns if shot.camera_ns and ahead_ns is not None else shot.gps_ns

    return [Shot(shot.path, shot.size, None, None, utc_ns(shot, row), row.fix) for shot, row in pairs]


def _rows_of(shots: list[Shot], captures: Sequence[Capture]) -> list[Capture | str]:
    """Each photo's row, or why it has none. Namesakes are told apart by their folders, or by the order of times."""
    listed, found = defaultdict(list), defaultdict(list)
    for row in dict.fromkeys(captures):
        listed[_parts(row.name)[-1]].append(row)
    for index, shot in enumerate(shots):
        found[_parts(source_name(shot.path))[-1]].append(index)
    rows: list[Capture | str] = [_UNLISTED] * len(shots)
    for name in listed.keys() & found.keys():
        named, indices = listed[name], found[name]
        times_ns = [shots[index].camera_ns or shots[index].gps_ns for index in indices]
        if len(named) == len(indices) and (len(named) == 1 or (all(times_ns) and all(row.time_ns for row in named))):
            in_order = [index for _, index in sorted(zip(times_ns, indices, strict=True))]
            for index, row in zip(in_order, sorted(named, key=lambda row: row.time_ns or 0), strict=True):
                rows[index] = row
            continue
        for index in indices:
            ending = _parts(str(shots[index].path.absolute()))[-2:]
            in_folder = [row for row in named if _parts(row.name)[-2:] == ending]
            rows[index] = in_folder[0] if len(in_folder) == 1 else _NAMESAKES
    return rows


def _parts(path: str) -> list[str]:
    """As cells are read, and as Windows compares names."""
    return plain(path).casefold().replace("\\", "/").split("/")
