"""The one thread that writes a live drive, so that a slow disk holds up no camera or receiver."""

import queue
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

from ..drive_log import AnalysedFrame, DriveWriter
from ..gaps import Gap, Kind
from ..gps.fix import Reading
from ..pictures import Frame
from ..recording import FRAMES_SUFFIX, SegmentWriter
from ..utc import SECOND_NS
from .disk import free_mb, lacks_room_for
from .presence import Presence

Item = TypeVar("Item")

_COMMIT_EVERY_S = 0.25
_MAX_WAITING_FRAMES, _MAX_WAITING_NOTES = 16, 100_000
_FULL = "the disk was nearly full"


def _drain(waiting: deque[Item]) -> list[Item]:
    return [waiting.popleft() for _ in range(len(waiting))]


class Journal:
    """Only `add_frame` ever waits. `run` commits four times a second, whether or not frames come."""

    def __init__(
        self, drive: DriveWriter, keep_free_mb: int, raw_gps_suffix: str, record: bool, now_ns: Callable[[], int]
    ) -> None:
        self.committed_s = time.monotonic()
        self.dropped = 0
        self._drive, self._keep_free_mb, self._record, self._now_ns = drive, keep_free_mb, record, now_ns
        self._frames: queue.Queue[tuple[AnalysedFrame, bytes | None]] = queue.Queue(_MAX_WAITING_FRAMES)
        self._readings: deque[Reading] = deque(maxlen=_MAX_WAITING_NOTES)
        self._raw_gps: deque[bytes] = deque(maxlen=_MAX_WAITING_NOTES)
        self._drops_ns: deque[int] = deque(maxlen=_MAX_WAITING_NOTES)
        self._pictures = SegmentWriter(drive.folder, FRAMES_SUFFIX)
        self._sentences = SegmentWriter(drive.folder, raw_gps_suffix)
        self._gaps: dict[tuple[Kind, int], Gap] = {}  # not yet committed
        self._running: dict[Kind, Gap] = {}
        self._ended = False
        self._look_at_disk()

    @property
    def is_recording(self) -> bool:
        return self._record and "recording" not in self.lacking

    def add_frame(self, analysed: AnalysedFrame, jpeg: bytes | None) -> None:
        while not self._ended:
            with suppress(queue.Full):
                return self._frames.put((analysed, jpeg), timeout=_COMMIT_EVERY_S)
        return None

    def add_reading(self, reading: Reading) -> None:
        self._readings.append(reading)

    def add_raw_gps(self, data: bytes) -> None:
        if self.is_recording:
            self._raw_gps.append(data)

    def add_drop(self, frame: Frame) -> None:
        self.dropped += 1
        self._drops_ns.append(frame.time_ns)

    def run(self, watched: Sequence[Presence], end: threading.Event) -> None:
        """Until `end`, and then until all is written."""
        try:
            with closing(self._pictures), closing(self._sentences):
                last_round = False
                while not last_round:
                    last_round = end.is_set()
                    with self._bearing_a_full_disk():
                        self._write_frames(end)
                        self._commit(watched)
                    self._look_at_disk()
                    self.committed_s = time.monotonic()
        finally:
            self._ended = True

    def _look_at_disk(self) -> None:
        self.free_mb = free_mb(self._drive.folder)
        self.lacking = lacks_room_for(self.free_mb, self._keep_free_mb, self._record)

    @contextmanager
    def _bearing_a_full_disk(self) -> Iterator[None]:
        """Something else may fill the disk between two looks at it."""
        try:
            yield
        except (OSError, sqlite3.OperationalError):
            self._look_at_disk()
            if "detections" not in self.lacking:
                raise
            self._drive.roll_back()
            for segments in (self._pictures, self._sentences):
                with suppress(OSError):
                    segments.close()

    def _write_frames(self, end: threading.Event) -> None:
        deadline_s = time.monotonic() + _COMMIT_EVERY_S
        while (left_s := deadline_s - time.monotonic()) > 0 or (end.is_set() and not self._frames.empty()):
            try:
                self._write_frame(*self._frames.get(timeout=max(0, min(left_s, _COMMIT_EVERY_S / 5))))
            except queue.Empty:
                if end.is_set():
                    return

    def _write_frame(self, analysed: AnalysedFrame, jpeg: bytes | None) -> None:
        if "photos" in self.lacking:
            analysed = replace(analysed, photos_jpeg=[b""] * len(analysed.photos_jpeg))
        if "detections" not in self.lacking:
            self._drive.add_uncommitted(analysed, self._pictures.append(jpeg) if jpeg and self.is_recording else None)

    def _commit(self, watched: Sequence[Presence]) -> None:
        now_ns, readings, raw_gps = self._now_ns(), _drain(self._readings), b"".join(_drain(self._raw_gps))
        gaps = [gap for presence in watched for gap in presence.take_gaps(now_ns)]
        gaps += [self._extend(Gap(kind, now_ns - SECOND_NS // 4, now_ns, _FULL)) for kind in self.lacking]
        gaps += [self._extend(Gap("dropped", at_ns, at_ns, "too slow", 1)) for at_ns in _drain(self._drops_ns)]
        self._gaps |= {(gap.kind, gap.start_ns): gap for gap in gaps}
        if raw_gps and self.is_recording:
            self._sentences.append(raw_gps)
        # The pictures first, so that the log never names bytes that a power cut took.
        self._pictures.sync()
        self._sentences.sync()
        if "detections" not in self.lacking:
            self._drive.add_readings(readings)
        self._drive.add_gaps(self._gaps.values())
        self._drive.commit()
        self._gaps.clear()

    def _extend(self, gap: Gap) -> Gap:
        """Joins it to the last of its kind, if that ended within a second."""
        last = self._running.get(gap.kind)
        if last and gap.start_ns - last.end_ns <= SECOND_NS:
            gap = last._replace(end_ns=max(last.end_ns, gap.end_ns), frames=last.frames + gap.frames)
        self._running[gap.kind] = gap
        return gap
