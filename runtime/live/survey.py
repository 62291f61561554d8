"""A live survey: the replay's pipeline, between a camera, a receiver and a drive log."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from ..backend_choice import open_backend
from ..detector import Detector
from ..drive_log import AnalysedFrame, DriveFacts
from ..errors import InputError
from ..gps.fix import Reading
from ..pictures import Frame
from ..pipeline import run_pipeline, worker_count
from ..preprocess import Size
from ..recording import from_jpeg, to_jpeg
from ..replay import analyse_frame
from .background import Background
from .cameras import choose_camera
from .capture import Camera
from .dashboard import Dashboard
from .devices import DeviceLost, Trouble, keep_reading
from .intake import Intake
from .journal import Journal
from .navigator import Navigator, usable
from .new_drive import start_drive
from .receivers import choose_receiver
from .settings import Settings
from .status import Alarm, Status
from .status_page import serve
from .systemd import notify

log = logging.getLogger(__name__)

_STATUS_EVERY_S, _STUCK_S = 0.25, 10.0
_NEXT_FIX_S, _HUNG_S = 1.3, 0.1


def check_devices(settings: Settings) -> Size:
    """Refuse what can never work, before anything is written. Returns the pictures' size, as far as it is known."""
    camera = choose_camera(settings.source, settings.size_px, settings.frames_per_s)
    _out(settings)
    if settings.gps:
        choose_receiver(settings.gps, settings.gps_baud)
    try:
        with closing(camera.connect(threading.Event())) as captures:
            return next((capture.picture.size for capture in captures), settings.likely_size())
    except DeviceLost as error:
        log.warning("The camera is not ready: %s. %s", error, error.remedy)
        return settings.likely_size()


def _out(settings: Settings) -> Path:
    if settings.out is None:
        raise InputError("No folder was given for the drives. Give one with --out.")
    if settings.out.is_file():
        raise InputError(f"{settings.out} is not a folder. Give a folder for the drives with --out.")
    return settings.out


class LiveSurvey:
    """Making one starts a new drive in `folder`; `run` fills it.

    `camera` takes the place of the settings' source. `picture` is what `check_devices` gave, if it was called.
    """

    def __init__(
        self,
        settings: Settings,
        detector: Detector | None = None,
        stop: threading.Event | None = None,
        camera: Camera | None = None,
        picture: Size | None = None,
    ) -> None:
        self._settings, self.stop = settings, stop or threading.Event()
        self._camera = camera or choose_camera(settings.source, settings.size_px, settings.frames_per_s)
        self._receiver = choose_receiver(settings.gps, settings.gps_baud, self._keep_raw) if settings.gps else None
        picture = picture or (settings.likely_size() if detector or camera else check_devices(settings))
        self._road, self._workers = settings.road(picture), worker_count(picture)
        detector = detector or Detector(
            open_backend(settings.model, settings.backend, picture, self._road), settings.threshold
        )
        self._detector = detector
        spacing_m = None if settings.every_frame else settings.spacing_m
        facts = DriveFacts.of(detector, self._road, spacing_m, None)
        self._drive = start_drive(
            _out(settings), facts.model_copy(update={"gps_delay_ms": settings.gps_delay_ms}), settings.camera
        )
        self.folder = self._drive.folder
        self.origin_ns = time.monotonic_ns()
        """Frames' times count from here."""
        raw_suffix = self._receiver.raw_suffix if self._receiver else ""
        self._journal = Journal(self._drive, settings.keep_free_mb, raw_suffix, settings.record, self._now_ns)
        self._navigator = Navigator(settings.gps_delay_ms)
        self._intake = Intake(
            self._camera, self._navigator, spacing_m, self.origin_ns, self._journal.add_drop, self.stop
        )
        self._dashboard = Dashboard(self._intake, self._navigator, self._journal, detector.info.classes, self._now_ns)
        self._analysing_since_s: dict[int, float] = {}
        self.status = self._dashboard.status(self.folder.name)

    def run(
        self,
        on_status: Callable[[Status], None] = lambda _: None,
        on_analysed: Callable[[AnalysedFrame], None] = lambda _: None,
    ) -> None:
        """Until `stop` is set or a file ends. The first error in any thread is raised, after all else is written."""
        stop, ended, gps_ended, written = self.stop, threading.Event(), threading.Event(), threading.Event()

        def write(result: tuple[AnalysedFrame, bytes | None]) -> None:
            self._journal.add_frame(*result)
            self._dashboard.count(result[0])
            on_analysed(result[0])

        def show() -> None:  # on a thread of its own, as a terminal behind a lost connection blocks
            while not ended.wait(_STATUS_EVERY_S):
                on_status(self.status)

        with closing(self._drive):
            with ExitStack() as cleanup:

                def start(name: str, work: Callable[[], None], end: threading.Event, wait_s: float | None) -> None:
                    cleanup.callback(Background(name, work, stop).finish, wait_s)
                    cleanup.callback(end.set)

                watched = self._intake.presence, self._navigator.presence
                start("journal", lambda: self._journal.run(watched, written), written, None)
                start("camera", self._intake.run, stop, _HUNG_S)
                start("gps", lambda: self._read_gps(gps_ended), gps_ended, _HUNG_S)
                start("watch", lambda: self._watch(ended), ended, _HUNG_S)
                start("show", show, ended, _HUNG_S)
                picture_jpeg = self._dashboard.picture_jpeg
                start("page", lambda: serve(self._settings, lambda: self.status, picture_jpeg, ended), ended, _HUNG_S)
                notify("READY=1")
                run_pipeline(self._intake.due, self._analyse, write, self._workers)
                notify("STOPPING=1")
                ended.set()
                self._intake.presence.end(self._now_ns())
                self._await_next_fix()
            self._drive.finish([])

    def _now_ns(self) -> int:
        return time.monotonic_ns() - self.origin_ns

    def _analyse(self, frame: Frame) -> tuple[AnalysedFrame, bytes | None]:
        """What is recorded is analysed as it will be read back, so that a replay finds exactly the same."""
        self._analysing_since_s[frame.index], jpeg = time.monotonic(), None
        if self._journal.is_recording and (picture := from_jpeg(jpeg := to_jpeg(frame.picture))):
            frame = replace(frame, picture=picture)
        analysed = analyse_frame(frame, self._detector, self._road)
        del self._analysing_since_s[frame.index]
        return analysed, jpeg

    def _keep_raw(self, data: bytes) -> None:
        self._journal.add_raw_gps(data)

    def _read_gps(self, end: threading.Event) -> None:
        presence = self._navigator.presence
        if self._receiver:
            keep_reading(self._receiver.connect, self._take_reading, presence.blame, end)
        else:
            presence.blame("no receiver was given with --gps")
            end.wait()

    def _take_reading(self, heard: Reading | Trouble) -> None:
        if isinstance(heard, Trouble):
            self._navigator.presence.blame(heard.cause)
            return
        reading = usable(heard._replace(arrived_ns=heard.arrived_ns - self.origin_ns))
        if reading and self._navigator.add(reading):
            self._journal.add_reading(reading)

    def _await_next_fix(self) -> None:
        """The last frames can be placed only by a fix that comes after them."""
        last, deadline_s = self._dashboard.last_analysed, time.monotonic() + _NEXT_FIX_S
        if last is None or self._navigator.latest is None:
            return
        gps, needed_ns = self._navigator.presence, last.frame.time_ns + self._settings.gps_delay_ms * 1e6
        while time.monotonic() < deadline_s and not gps.is_lost(self._now_ns()):
            if gps.seen_ns >= needed_ns and self._navigator.locate(last.frame.time_ns):
                return
            time.sleep(0.02)

    def _watch(self, end: threading.Event) -> None:
        """Only a stuck disk or back end starves the watchdog: a restart would not bring a device back."""
        while not end.wait(_STATUS_EVERY_S):
            status = self._dashboard.status(self.folder.name)
            oldest_s = min([self._journal.committed_s, *self._analysing_since_s.copy().values()])
            if time.monotonic() - oldest_s < _STUCK_S:
                notify(f"WATCHDOG=1\nSTATUS={status.line()}")
            else:
                stuck = Alarm("SURVEY STUCK", "the disk or the back end does not answer")
                status = replace(status, alarms=[stuck, *status.alarms])
            self.status = status
