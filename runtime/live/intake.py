"""From the camera's every frame to those that are analysed."""

import threading
import time
from collections.abc import Callable

import numpy as np

from ..pictures import Frame
from ..pipeline import Newest
from ..preprocess import Image
from ..sampling import Sampler
from ..utc import SECOND_NS
from .capture import FRAME_TIMEOUT_S, SILENT, Camera, Capture
from .devices import DeviceLost, keep_reading
from .lens import fingerprint, is_covered
from .navigator import Navigator
from .presence import Presence

COVERED = "its lens is covered, or it is too dark"
_FROZEN, _BEHIND = "it repeats one picture", "its frames come too late"
_LENS_CHECK_NS = SECOND_NS // 4
_MAX_AGE_NS = 300_000_000  # leaving out older frames frees a core for the decoder to catch up


class Intake:
    """Runs on the camera's thread, and never waits. Covered and frozen frames are left out: they survey no road."""

    def __init__(
        self,
        camera: Camera,
        navigator: Navigator,
        spacing_m: float | None,
        origin_ns: int,
        on_drop: Callable[[Frame], None],
        stop: threading.Event,
    ) -> None:
        self.due: Newest[Frame] = Newest(stop)
        self.presence = Presence("camera", SECOND_NS, "it is starting")
        self.latest: Frame | None = None
        self.captured = 0
        self._camera, self._navigator, self._origin_ns = camera, navigator, origin_ns
        self._sampler, self._on_drop, self._stop = Sampler(spacing_m) if spacing_m else None, on_drop, stop
        self._covered, self._lens_checked_ns = False, -_LENS_CHECK_NS
        self._fingerprint: Image = np.zeros(0, np.uint8)
        self._faulty_since_ns: int | None = None

    def run(self) -> None:
        keep_reading(self._camera.connect, self._take, self._lose, self._stop)

    def _lose(self, cause: str) -> None:
        self._faulty_since_ns = None
        self.presence.blame(cause)

    def _take(self, capture: Capture) -> None:
        now_ns = time.monotonic_ns() - self._origin_ns
        frame = self.latest = Frame(
            self._camera.name, self.captured, capture.taken_ns - self._origin_ns, capture.picture
        )
        self.captured += 1
        if now_ns - frame.time_ns - capture.transit_ns > _MAX_AGE_NS:
            if self._is_due(frame):
                self._on_drop(frame)
            self._reopen_if_lasting(_BEHIND, now_ns)
        elif self._is_covered(frame):
            self._lose(COVERED)
        elif self._repeats(frame) and self._navigator.is_moving(frame.time_ns):
            self._reopen_if_lasting(_FROZEN, now_ns)
        else:
            self._faulty_since_ns = None
            self.presence.see(frame.time_ns + capture.transit_ns, SILENT[0])
            if self._is_due(frame) and (dropped := self.due.offer(frame)):
                self._on_drop(dropped)

    def _reopen_if_lasting(self, fault: str, now_ns: int) -> None:
        self.presence.blame(fault)
        if self._faulty_since_ns is None:
            self._faulty_since_ns = now_ns
        elif now_ns - self._faulty_since_ns > FRAME_TIMEOUT_S * SECOND_NS and not self._camera.is_file:
            raise DeviceLost(fault)

    def _is_due(self, frame: Frame) -> bool:
        return self._sampler is None or self._sampler.take(frame.time_ns, self._navigator.reckon(frame.time_ns))

    def _is_covered(self, frame: Frame) -> bool:
        if self._covered or frame.time_ns - self._lens_checked_ns >= _LENS_CHECK_NS:
            self._covered, self._lens_checked_ns = is_covered(frame.picture), frame.time_ns
        return self._covered

    def _repeats(self, frame: Frame) -> bool:
        last, self._fingerprint = self._fingerprint, fingerprint(frame.picture)
        return np.array_equal(last, self._fingerprint)
