"""The offset between a video's clock and GPS time, from when each says that the vehicle sped up and slowed down."""

from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np

from ..runtime.camera import Camera, Floats
from ..runtime.errors import InputError
from ..runtime.gps.track import Track, distance_m
from ..runtime.inputs import open_timeline
from ..runtime.pictures import WHOLE, view
from ..runtime.progress import Progress, silent
from ..runtime.utc import SECOND_NS
from ..runtime.video import Video

SEARCH_S = 60.0
_LONGEST_S = 300.0
_PICTURE_SIDE_PX, _CELLS = 960, (96, 256)  # across and along the road
_LEAST_PEAK = 0.08
_STEP_S, _BIN_S = 0.02, 0.25
_DISTINCT_S, _DISTINCT_TIMES = 1.5, 1.5
_LEAST_CHANGE_MPS = 1.0
_BOOTSTRAPS, _BLOCK_S = 100, 2.0
_LEAST_ERROR_S = 0.05


@dataclass(frozen=True)
class ClockFit:
    offset_s: float  # to add to the video's times
    error_s: float
    scale: float  # the distance that the camera measures, over the receiver's; 1 if its height and angles are right


def fit_clock(video: Path, gps: Path, start: datetime | None, camera: Camera, progress: Progress = silent) -> ClockFit:
    timeline = open_timeline([video], gps, start)
    start_ns, track = timeline.start_ns, Track(timeline.fixes)
    with closing(Video(video)) as source:
        times_s, seen_mps = _road_speeds(source, camera, progress)
    unclear = InputError(
        f"The speeds in {video} and {gps} do not single out one clock offset within {SEARCH_S:g} s. Give a drive that "
        "pulls away or brakes clearly in its first five minutes, or leave --gps out and set clock_offset_s by hand."
    )
    if len(times_s) < 10 or np.ptp(np.percentile(seen_mps, [5, 95])) < _LEAST_CHANGE_MPS:
        raise unclear

    # Each step between fixes gives the speed at its middle.
    fixes_s, places = (track.times_utc_ns - (start_ns or 0)) / SECOND_NS, track.positions(track.times_utc_ns)
    middles_ns = track.times_utc_ns[:-1] + np.diff(track.times_utc_ns) // 2
    if not len(middles_ns):
        raise unclear
    gps_mps = distance_m(places[:-1], places[1:]) / np.diff(fixes_s) + 0 * track.positions(middles_ns)[:, 0]
    offsets_s = np.arange(-SEARCH_S, SEARCH_S, _STEP_S)
    logged_mps = np.interp(times_s + offsets_s[:, None], (fixes_s[:-1] + fixes_s[1:]) / 2, gps_mps, np.nan, np.nan)
    overlaps = np.isfinite(logged_mps).mean(axis=1) > 0.6
    if not overlaps.any():
        raise unclear
    offsets_s, logged_mps = offsets_s[overlaps], logged_mps[overlaps]
    scales = np.nanmedian((seen_mps + 0.05) / (logged_mps + 0.05), axis=1, keepdims=True).clip(0.5, 2)
    misses = np.log1p(np.square((seen_mps / scales - logged_mps) / 0.5))  # a frame that was misread counts for little
    costs = np.nanmean(misses, axis=1)
    best = int(costs.argmin())
    apart_s = np.abs(offsets_s - offsets_s[best])
    if (
        best in (0, len(costs) - 1)
        or costs[apart_s > _DISTINCT_S].min(initial=np.inf) < _DISTINCT_TIMES * costs[best] + 0.02
    ):
        raise unclear

    blocks = ((times_s - times_s[0]) // _BLOCK_S).astype(int)
    weights = np.random.default_rng(0).exponential(size=(blocks.max() + 1, _BOOTSTRAPS))[blocks]
    near = apart_s <= _DISTINCT_S
    spread_s = offsets_s[near][(np.nan_to_num(misses[near]) @ weights).argmin(axis=0)].std()
    return ClockFit(
        round(offsets_s[best].item(), 2), round(_LEAST_ERROR_S + 2 * spread_s.item(), 2), scales[best].item()
    )


def _road_speeds(video: Video, camera: Camera, progress: Progress) -> tuple[Floats, Floats]:
    """Times and speeds, from how far the road, seen from above, slides between one frame and the next."""
    crop = camera.road_crop(video.size)
    middle = (crop.left + crop.right) / 2
    far, near = camera.to_road(np.array([[middle, crop.top], [middle, crop.bottom]]) * video.size, video.size).real
    ahead_m = np.linspace(near, near + np.clip(far - near, -5 * camera.height_m, 5 * camera.height_m), _CELLS[1])
    road = ahead_m[:, None] + 1j * np.linspace(-1, 1, _CELLS[0]) * min(1.4, camera.height_m)
    scale = min(1.0, _PICTURE_SIDE_PX / max(video.size))
    lookup = np.nan_to_num(camera.to_pixels(road, video.size) * scale - 0.5).astype(np.float32)
    window = cv2.createHanningWindow(_CELLS, cv2.CV_32F)

    samples, last, last_s = [], None, 0.0
    for frame in video.frames():
        time_s = frame.time_ns / SECOND_NS
        if time_s > _LONGEST_S:
            break
        grey = cv2.cvtColor(view(frame.picture, WHOLE.region(video.size), _PICTURE_SIDE_PX), cv2.COLOR_BGR2GRAY)
        above = cv2.remap(
            grey, lookup[..., 0], lookup[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        ).astype(np.float32)
        above = (above - cv2.GaussianBlur(above, (0, 0), 6)) * window
        if last is not None and time_s > last_s:
            (_, slid), peak = cv2.phaseCorrelate(last, above)
            if peak > _LEAST_PEAK:
                samples.append(((time_s + last_s) / 2, abs(slid * (ahead_m[1] - ahead_m[0])) / (time_s - last_s)))
        last, last_s = above, time_s
        progress(time_s, video.duration_ns and min(video.duration_ns / SECOND_NS, _LONGEST_S))
    table = np.reshape(samples, (-1, 2))
    bins = np.split(table, np.flatnonzero(np.diff(table[:, 0] // _BIN_S)) + 1)
    times_s, speeds_mps = np.reshape([np.median(each, axis=0) for each in bins if len(each)], (-1, 2)).T
    return times_s, speeds_mps
