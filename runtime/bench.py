"""Timing the runtime on the user's own device."""

import itertools
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from .annotation import photos_jpeg
from .detector import Detector
from .drive_log import AnalysedFrame, DriveFacts, DriveWriter
from .errors import InputError
from .gps.fix import Fix
from .gps.track import Track
from .pictures import WHOLE, Frame
from .pipeline import run_pipeline, single_threaded_opencv, worker_count
from .progress import Progress, silent
from .replay import analyse_frame
from .utc import EARLIEST_NS, SECOND_NS
from .video import Video

Result = TypeVar("Result")

PERCENTILES = (50, 90, 99)
LATENCY = "frame to tagged result"
MAX_FRAMES = 300
_WARM_UP_FRAMES = 5


@dataclass(frozen=True)
class Timings:
    size: tuple[int, int]
    stages_ms: dict[str, tuple[float, ...]]  # at PERCENTILES, for one frame at a time
    frames_per_s: float  # through the threaded pipeline, decoding included


def bench(video: Path, detector: Detector, progress: Progress = silent) -> Timings:
    """Time the video's first `MAX_FRAMES` frames twice: stage by stage, then with the stages overlapping."""
    with tempfile.TemporaryDirectory() as folder:
        facts = DriveFacts.of(detector, WHOLE, None, None)
        with closing(DriveWriter(Path(folder), facts, [])) as drive:
            # More threads would decode out of the stopwatch's sight.
            with closing(Video(video, most_threads=1)) as source, single_threaded_opencv():
                stages_ms = _stages_ms(source, detector, drive, progress)
            with closing(Video(video)) as source:
                return Timings(source.size, stages_ms, _frames_per_s(source, detector, drive))


def _stages_ms(
    source: Video, detector: Detector, drive: DriveWriter, progress: Progress
) -> dict[str, tuple[float, ...]]:
    samples_ms: dict[str, list[float]] = {}
    track = Track([Fix(EARLIEST_NS + second * SECOND_NS, 48 + second * 1e-4, 11) for second in range(600)])

    def timed(stage: str, work: Callable[..., Result], *arguments: object) -> Result:
        samples, started_s = samples_ms.setdefault(stage, []), time.perf_counter()
        result = work(*arguments)
        samples.append(1000 * (time.perf_counter() - started_s))
        return result

    def tagged(frame: Frame) -> None:
        found = timed("detect: resize, APAGE, network, boxes", detector.detect, frame.picture)
        photos = timed("photo crops", photos_jpeg, frame.picture, found, WHOLE.region(frame.picture.size))
        timed("position", track.positions, EARLIEST_NS + frame.time_ns)
        timed("drive log", drive.add, AnalysedFrame(frame, found, photos))

    frames, count = source.frames(), 0
    while count < MAX_FRAMES and (frame := timed("decode", next, frames, None)):
        picture, size = frame.picture, detector.info.input_size(frame.picture.size)
        timed(LATENCY, tagged, frame)
        ycrcb = timed("alone: resize on the CPU", picture.planes(WHOLE.region(picture.size)).ycrcb, size)
        image = timed("alone: APAGE on the CPU", detector.info.enhance, ycrcb)
        timed("alone: network", detector.backend.run, image)
        timed(
            "alone: resize, APAGE and network",
            detector.backend.run_planes,
            picture.planes(WHOLE.region(picture.size)),
            size,
        )
        count += 1
        progress(count, None)
    if count < 2 * _WARM_UP_FRAMES:
        raise InputError(
            f"{source.path} has only {count} frames, too few to time. Give a video of a few seconds or more."
        )
    order = sorted(samples_ms, key=lambda stage: (stage.startswith("alone"), stage == LATENCY))
    return {
        stage: tuple(np.percentile(samples_ms[stage][_WARM_UP_FRAMES:count], PERCENTILES).tolist()) for stage in order
    }


def _frames_per_s(source: Video, detector: Detector, drive: DriveWriter) -> float:
    written_s: list[float] = []

    def write(analysed: AnalysedFrame) -> None:
        drive.add(analysed)
        written_s.append(time.perf_counter())

    frames = itertools.islice(source.frames(), MAX_FRAMES)
    run_pipeline(frames, lambda frame: analyse_frame(frame, detector, WHOLE), write, worker_count(source.size))
    return (len(written_s) - 1 - _WARM_UP_FRAMES) / (written_s[-1] - written_s[_WARM_UP_FRAMES])
