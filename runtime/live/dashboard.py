"""Gathering a running survey's status and picture. None of it is on the way from camera to disk."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np

from ..annotation import annotate
from ..detections import Detections
from ..drive_log import AnalysedFrame
from ..gps.track import MAX_GAP_S
from ..utc import SECOND_NS, iso_times
from .intake import COVERED, Intake
from .journal import Journal
from .navigator import Navigator
from .status import Alarm, Finding, Status, hottest_c

_NO_BOXES = Detections(np.zeros((0, 4), np.float32), np.zeros(0, np.float32), np.zeros(0, np.intp))
_PICTURE_EVERY_NS, _PICTURE_SIDE_PX, _PICTURE_QUALITY = SECOND_NS // 4, 960, 70
_RATE_SAMPLES = 9
_HOT_C = 90


class Dashboard:
    def __init__(
        self, intake: Intake, navigator: Navigator, journal: Journal, classes: Sequence[str], now_ns: Callable[[], int]
    ) -> None:
        self._intake, self._navigator, self._journal = intake, navigator, journal
        self._classes, self._now_ns = classes, now_ns
        self._analysed, self._counts = 0, Counter(dict.fromkeys(classes, 0))
        self.last_analysed: AnalysedFrame | None = None
        self._waiting: deque[tuple[int, Finding]] = deque(maxlen=1)
        self._unplaced: tuple[int, Finding] | None = None
        self._latest: Finding | None = None
        self._totals: deque[tuple[int, int, int, int]] = deque([(0, 0, 0, 0)], maxlen=_RATE_SAMPLES)
        self._drawing, self._jpeg, self._drawn_ns = threading.Lock(), b"", -_PICTURE_EVERY_NS

    def count(self, analysed: AnalysedFrame) -> None:
        self.last_analysed, self._analysed = analysed, self._analysed + 1
        rows = list(analysed.detections.rows(self._classes))
        self._counts.update(name for name, _, _ in rows)
        if rows:
            self._waiting.append((analysed.frame.time_ns, Finding(*rows[0][:2])))

    def status(self, drive: str) -> Status:
        """Call from one thread, a few times a second."""
        now_ns, navigator, journal = self._now_ns(), self._navigator, self._journal
        self._totals.append((now_ns, self._intake.captured, self._analysed, journal.dropped))
        span_ns, captured, analysed, dropped = np.subtract(self._totals[-1], self._totals[0]).tolist()
        reading = None if navigator.presence.is_lost(now_ns) else navigator.latest
        temperature_c = hottest_c()
        self._place_finding(now_ns)
        return Status(
            drive=drive,
            alarms=list(self._alarms(now_ns, dropped, temperature_c)),
            has_fix=reading is not None,
            satellites=reading.satellites if reading else None,
            hdop=reading.fix.hdop if reading else None,
            speed_mps=navigator.speed_mps if reading else None,
            driven_m=navigator.driven_m,
            camera_frames_per_s=captured * SECOND_NS / max(1, span_ns),
            analysed_frames_per_s=analysed * SECOND_NS / max(1, span_ns),
            analysed=self._analysed,
            dropped=journal.dropped,
            detections=dict(self._counts),
            latest=self._latest,
            recording=journal.is_recording,
            free_mb=journal.free_mb,
            temperature_c=temperature_c,
        )

    def _alarms(self, now_ns: int, dropped: int, temperature_c: float | None) -> Iterator[Alarm]:
        camera, gps = self._intake.presence, self._navigator.presence
        if camera.is_lost(now_ns):
            yield Alarm("LENS COVERED" if camera.cause == COVERED else "CAMERA LOST", camera.cause)
        if gps.is_lost(now_ns):
            yield Alarm("GPS LOST", gps.cause)
        if lacking := self._journal.lacking:
            urgent = "detections" in lacking
            yield Alarm("DISK FULL" if urgent else "DISK LOW", f"no room for {' or '.join(lacking)}", urgent)
        if dropped:
            yield Alarm("DROPPING FRAMES", "the computer does not keep up", urgent=False)
        if temperature_c is not None and temperature_c >= _HOT_C:
            yield Alarm("HOT", "the computer is about to slow down", urgent=False)

    def _place_finding(self, now_ns: int) -> None:
        """A finding waits for the fix after it, for as long as that could still place it."""
        if self._unplaced is None and self._waiting:
            self._unplaced = self._waiting.pop()
        if self._unplaced:
            time_ns, finding = self._unplaced
            if place := self._navigator.locate(time_ns):
                finding = Finding(finding.class_name, finding.confidence, iso_times(np.array(place[:1]))[0], *place[1:])
            if place or now_ns - time_ns > MAX_GAP_S * SECOND_NS:
                self._latest, self._unplaced = finding, None

    def picture_jpeg(self) -> bytes:
        """Drawn only when asked for, and no more often for many viewers than for one. Empty without a camera."""
        with self._drawing:
            if (now_ns := self._now_ns()) - self._drawn_ns >= _PICTURE_EVERY_NS:
                self._jpeg, self._drawn_ns = self._draw(now_ns), now_ns
            return self._jpeg

    def _draw(self, now_ns: int) -> bytes:
        """At a standstill nothing is analysed, and the camera's own picture serves to aim it."""
        analysed, frame, boxes = self.last_analysed, self._intake.latest, _NO_BOXES
        camera = self._intake.presence
        if frame is None or (camera.is_lost(now_ns) and camera.cause != COVERED):
            return b""
        if analysed and frame.time_ns - analysed.frame.time_ns < SECOND_NS:
            frame, boxes = analysed.frame, analysed.detections
        bgr = annotate(frame.picture, boxes, self._classes, _PICTURE_SIDE_PX)
        return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _PICTURE_QUALITY])[1].tobytes()
