"""Trying each part of an installation, as a survey would use it."""

import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from ..backend_choice import open_backend
from ..detector import Detector
from ..errors import BackendError, InputError
from ..gps.fix import Reading
from ..pictures import BgrPicture, Picture
from ..pipeline import run_pipeline, worker_count
from ..utc import SECOND_NS, to_datetime
from .cameras import choose_camera
from .capture import OPEN_TIMEOUT_S, SILENT
from .devices import NO_SKY, DeviceLost, Trouble
from .disk import free_mb, lacks_room_for
from .lens import is_covered
from .navigator import usable
from .receivers import choose_receiver
from .settings import Settings

Verdict = Literal["ok", "warning", "failed", "skipped"]

_WATCH_S, _GPS_TIMEOUT_S, _TIMED_FRAMES = 2.0, 20.0, 20
_HIGHWAY_MPS = 100 / 3.6
_SLOW_SYNC_S = 0.5
_MAX_DELAY_MS, _HARMLESS_DELAY_MS = 1000, 18  # half a metre at 100 km/h


class Check(NamedTuple):
    verdict: Verdict
    finding: str
    remedy: str = ""


@contextmanager
def _stopping_after(seconds: float) -> Iterator[threading.Event]:
    stop = threading.Event()
    timer = threading.Timer(seconds, stop.set)
    timer.start()
    try:
        yield stop
    finally:
        timer.cancel()


class Doctor:
    """The back end is tried on the camera's picture, and the clock against the receiver's."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._picture: Picture | None = None
        self._readings: list[Reading] = []
        self._needed_per_s = _HIGHWAY_MPS / settings.spacing_m

    def checks(self) -> Iterator[tuple[str, Check]]:
        parts: dict[str, Callable[[], Check]] = {
            "camera": self._camera,
            "GPS": self._gps,
            "back end": self._backend,
            "disk": self._disk,
            "clock": self._clock,
        }
        for part, check in parts.items():
            try:
                yield part, check()
            except DeviceLost as error:
                yield part, Check("failed", f"{error}.", error.remedy)
            except InputError as error:
                yield part, Check("failed", str(error))
            except BackendError as error:
                yield part, Check("failed", f"{error}.", "See docs/gpu.md, or use --backend cpu.")

    def _camera(self) -> Check:
        settings = self._settings
        if settings.source is None:
            return Check("skipped", "none was given.", "Give --source.")
        camera, times_ns = choose_camera(settings.source, settings.size_px, settings.frames_per_s), []
        with _stopping_after(OPEN_TIMEOUT_S + 2 * _WATCH_S) as stop, closing(camera.connect(stop)) as captures:
            for self._picture, taken_ns, _ in captures:
                times_ns.append(taken_ns)
                if taken_ns - times_ns[0] >= _WATCH_S * SECOND_NS:
                    break
        if self._picture is None or times_ns[-1] <= times_ns[0]:
            raise DeviceLost(*SILENT)
        per_s = (len(times_ns) - 1) * SECOND_NS / (times_ns[-1] - times_ns[0])
        finding = f"{camera.name} gives {self._picture.size[0]}×{self._picture.size[1]} at {per_s:.0f} frames a second"
        if is_covered(self._picture):
            return Check("failed", f"{finding}, which show nothing.", "Uncover the lens, or wait for daylight.")
        return self._judge_rate(finding, per_s, "Choose a smaller size_px, or a faster mode of the camera.")

    def _judge_rate(self, finding: str, per_s: float, remedy: str) -> Check:
        if per_s >= self._needed_per_s:
            return Check("ok", f"{finding}.")
        spacing_m = self._settings.spacing_m
        limit = f"enough for one each {spacing_m:g} m only up to {per_s * spacing_m * 3.6:.0f} km/h"
        return Check("warning", f"{finding}: {limit}.", remedy)

    def _gps(self) -> Check:
        if self._settings.gps is None:
            return Check("skipped", "none was given.", "Give --gps.")
        receiver, trouble = choose_receiver(self._settings.gps, self._settings.gps_baud), NO_SKY
        readings = self._readings = []
        with _stopping_after(_GPS_TIMEOUT_S) as stop, closing(receiver.connect(stop)) as heard:
            for news in heard:
                if isinstance(news, Trouble):
                    trouble = news
                elif reading := usable(news):
                    readings.append(reading)
                    if reading.arrived_ns - readings[0].arrived_ns >= _WATCH_S * SECOND_NS:
                        break
        if not readings:
            raise DeviceLost(*trouble)
        fix, _, satellites = readings[-1]
        sky = f" from {satellites} satellites" if satellites else ""
        return Check("ok", f"{receiver.name} has a fix at {fix.latitude:.5f}, {fix.longitude:.5f}{sky}.")

    def _backend(self) -> Check:
        settings = self._settings
        picture = self._picture or BgrPicture(np.zeros((*settings.likely_size()[::-1], 3), np.uint8))
        road = settings.road(picture.size)
        detector = Detector(open_backend(settings.model, settings.backend, picture.size, road))
        for _ in range(2):  # the first round warms it up
            started_s = time.monotonic()
            run_pipeline(
                [picture] * _TIMED_FRAMES,
                lambda each: detector.detect(each, road),
                lambda _: None,
                worker_count(picture.size),
            )
        per_s = _TIMED_FRAMES / (time.monotonic() - started_s)
        finding = f"{detector.backend.device} analyses {per_s:.0f} frames a second"
        return self._judge_rate(finding, per_s, "Crop to the road, or use a GPU: see docs/gpu.md.")

    def _disk(self) -> Check:
        out = (self._settings.out or Path()).absolute()
        folder = next(path for path in (out, *out.parents) if os.path.lexists(path))
        try:
            with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
                started_s = time.monotonic()
                file.write(bytes(1 << 20))
                os.fsync(file.fileno())
                sync_s = time.monotonic() - started_s
        except OSError as error:
            remedy = "Mount the disk, free some of it, or choose an --out folder that you may write."
            return Check("failed", f"{folder} cannot be written: {error.strerror}.", remedy)
        free = free_mb(folder)
        finding = f"{folder} has {free / 1000:.1f} GB free, and syncs a megabyte in {sync_s * 1000:.0f} ms"
        if lacking := lacks_room_for(free, self._settings.keep_free_mb, self._settings.record):
            return Check("failed", f"{finding}: no room for {' or '.join(lacking)}.", "Move older drives off it.")
        if sync_s > _SLOW_SYNC_S:
            return Check("warning", f"{finding}, so a power cut may take over a second.", "Use an SSD.")
        return Check("ok", f"{finding}.")

    def _clock(self) -> Check:
        system = f"the system clock says {to_datetime(time.time_ns()):%Y-%m-%d %H:%M:%S} UTC"
        if not self._readings:
            return Check("skipped", f"{system}, and there is no GPS time to compare it with.", "Get a GPS fix first.")
        gps_ns = max(each.fix.time_utc_ns - each.arrived_ns for each in self._readings) + time.monotonic_ns()
        delay_ms = round((time.time_ns() - gps_ns) / 1e6)
        if not -_HARMLESS_DELAY_MS <= delay_ms <= _MAX_DELAY_MS:
            return Check(
                "warning",
                f"{system}, and GPS says {to_datetime(gps_ns):%Y-%m-%d %H:%M:%S}: {abs(delay_ms) / 1000:.2f} s apart.",
                "Surveys use GPS time. Set the clock over a network once, to measure gps_delay_ms here.",
            )
        finding = f"{system}, and by it fixes come {delay_ms} ms late"
        if self._settings.gps_delay_ms or delay_ms <= _HARMLESS_DELAY_MS:
            return Check("ok", f"{finding}.")
        return Check(
            "warning",
            f"{finding}, which is {delay_ms / 1000 * _HIGHWAY_MPS:.1f} m at 100 km/h.",
            f"If the clock is set over a network, set gps_delay_ms = {delay_ms}, less a network camera's delay.",
        )
