"""One video of a drive: its length, its pace, and what it and its own GPS say about its time."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .gps.log import Log, number
from .preprocess import Size
from .stamps import Stamp, stamp_of
from .utc import SECOND_NS
from .video import Video

_REAL_TIME = 2 / 3, 3 / 2  # the paces that a clock's jitter could explain
_SLACK_NS = 2_500_000_000


@dataclass
class Clip:
    path: Path
    size: Size
    period_ns: int
    played_ns: int
    stamp: Stamp | None = None
    gps_start_ns: int | None = None  # the first frame's UTC, by the clip's own GPS
    knots_ns: NDArray[np.float64] | None = None  # of a time-lapse: times as played, and as they passed

    def passed_ns(self, played_ns: ArrayLike) -> NDArray[np.int64]:
        if self.knots_ns is None:
            return np.asarray(played_ns, np.int64)
        return np.asarray(np.rint(np.interp(np.asarray(played_ns), self.knots_ns[0], self.knots_ns[1])), np.int64)

    @property
    def length_ns(self) -> int:
        return int(self.passed_ns(self.played_ns))

    def set_pace(self, pace: float) -> None:
        self.knots_ns = np.outer([1, pace], [0, 2 * self.played_ns + SECOND_NS]).astype(np.float64)


def read_clip(path: Path, own: Log | None, time_lapse_s: float | None) -> Clip:
    """`own` is the GPS that was recorded with this clip, inside it or beside it."""
    with closing(Video(path)) as video:
        played_ns = video.duration_ns or video.measure_duration_ns() + video.period_ns
        clip = Clip(path, video.size, video.period_ns, played_ns)
        if own and own.fixes and own.ties_ns:
            _tie(clip, own)
        elif own and own.fixes and own.dated and own.path == path:
            _stretch(clip, own)
        captured_fps = number(video.metadata.get("com.android.capture.fps")) or 0
        if time_lapse_s:
            clip.set_pace(time_lapse_s * SECOND_NS / video.period_ns)
        # A phone's ordinary video states the rate too, and falls short of it in poor light.
        elif captured_fps > 0.001 and not 1 / 3 < (pace := SECOND_NS / captured_fps / video.period_ns) < 2:
            clip.set_pace(pace)
        clip.stamp = stamp_of(video, clip.length_ns, own.camera_start_ns if own else None)
    if own and own.fixes and own.dated and clip.stamp is None and clip.gps_start_ns is None:
        _stretch(clip, own, may_be_time_lapse=False)
    return clip


def _tie(clip: Clip, own: Log) -> None:
    """Medians, so that a few wrong stamps move nothing."""
    ties_ns = np.array(own.ties_ns, np.int64)
    played_ns, first = np.unique(ties_ns[:, 0], return_index=True)
    base_ns = int(np.sort(ties_ns[:, 1])[len(ties_ns) // 2])
    utc_ns = ties_ns[first, 1] - base_ns
    pace = float(np.median(np.diff(utc_ns) / np.diff(played_ns))) if len(first) > 2 else 1.0
    if pace <= 0 or _REAL_TIME[0] < pace < _REAL_TIME[1]:
        clip.gps_start_ns = base_ns + int(np.sort(utc_ns - played_ns)[len(first) // 2])
        return
    # The pace may vary, as in a TimeWarp, so every tie counts that is not wildly off it.
    in_order = np.abs(utc_ns - played_ns * pace - np.median(utc_ns - played_ns * pace)) <= clip.played_ns * pace
    played_ns, utc_ns = played_ns[in_order], np.maximum.accumulate(utc_ns[in_order])
    start_ns, beyond_ns = utc_ns[0] - played_ns[0] * pace, clip.played_ns + SECOND_NS
    clip.gps_start_ns = base_ns + round(start_ns)
    knots_ns = np.array([[0, *played_ns], [0, *(utc_ns - start_ns)]])
    clip.knots_ns = np.column_stack([knots_ns, knots_ns[:, -1] + [beyond_ns, beyond_ns * pace]])


def _stretch(clip: Clip, own: Log, may_be_time_lapse: bool = True) -> None:
    """Fixes that do not say where in the clip they lie date it only if they fill it."""
    times_ns = np.unique([fix.time_utc_ns for fix in own.fixes])
    step_ns = int(np.median(np.diff(times_ns))) if len(times_ns) > 1 else SECOND_NS
    # After a cold start, some cameras repeat the last fix of the drive before.
    times_ns = times_ns[np.abs(times_ns - times_ns[len(times_ns) // 2]) <= len(times_ns) * step_ns + clip.played_ns]
    logged_ns = int(np.ptp(times_ns)) + step_ns
    if abs(logged_ns - clip.played_ns) <= _SLACK_NS:
        clip.gps_start_ns = int(times_ns[0])
    elif may_be_time_lapse and logged_ns > _REAL_TIME[1] * clip.played_ns + _SLACK_NS:
        clip.gps_start_ns = int(times_ns[0])
        clip.set_pace(logged_ns / max(1, clip.played_ns))
