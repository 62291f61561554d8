"""The parts of a vehicle, for tests and benchmarks: a receiver on a pseudo-terminal, cameras and servers."""

import atexit
import itertools
import os
import random
import shutil
import signal
import socket
import subprocess
import termios
import threading
import time
import tty
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from datetime import datetime, timedelta, timezone
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from helpers import SquareFinder, marked_picture, nmea
from pavecam.runtime.detector import Detector
from pavecam.runtime.drive_log import DriveReader
from pavecam.runtime.gps.track import Track
from pavecam.runtime.live.capture import Camera, Capture
from pavecam.runtime.live.devices import DeviceLost
from pavecam.runtime.live.settings import Settings
from pavecam.runtime.live.survey import LiveSurvey
from pavecam.runtime.pictures import BgrPicture
from pavecam.simulator.drive import Drive

HIGHWAY_MPS = 100 / 3.6
NOISE = "videotestsrc is-live=true pattern=snow ! video/x-raw,format=I420,width=160,height=96,framerate=20/1"
NOISE_H264 = f"{NOISE} ! x264enc tune=zerolatency speed-preset=ultrafast key-int-max=10"
SYSTEM_PYTHON = "/usr/bin/python3"


def wait_for(condition, timeout_s=60):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.02)
    return result


def more(growing, count=3):
    goal = len(growing) + count
    wait_for(lambda: len(growing) >= goal)


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip(f"{name} is not installed")


def free_port():
    """It stays bound, though deaf, so that the system gives it to no other test. A server can still take it."""
    holder = socket.socket()
    atexit.register(holder.close)
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def server(command, port):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **quiet) as process:
        try:
            wait_for(lambda: listens(port))
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@cache
def has_rtsp_server():
    check = [program(SYSTEM_PYTHON), "-c", "import gi; gi.require_version('GstRtspServer', '1.0')"]
    return subprocess.run(check, capture_output=True).returncode == 0


def rtsp_server(port, pipeline=NOISE_H264, password=None):
    if not has_rtsp_server():
        pytest.skip("GStreamer's RTSP server is not installed (gir1.2-gst-rtsp-server-1.0 and python3-gi)")
    script = Path(__file__).with_name("rtsp_server.py")
    return server([SYSTEM_PYTHON, script, port, pipeline, *filter(None, [password])], port)


def gpsd_server(port, receiver):
    """Give the receiver no baud rate, as gpsd sets none on a pseudo-terminal. It opens it without being root."""
    device = receiver.path.resolve()
    device.chmod(0o666)
    return server([program("gpsd"), "--foreground", "--nowait", "--readonly", "-S", port, device], port)


def sentences(utc, latitude, longitude, speed_mps, heading_deg):
    """For a place north of the equator and east of Greenwich."""
    clock = f"{utc:%H%M%S.%f}"[:-3]
    place = f"{int(latitude):02}{latitude % 1 * 60:09.6f},N,{int(longitude):03}{longitude % 1 * 60:09.6f},E"
    return nmea(f"GPGGA,{clock},{place},1,09,0.9,520.5,M,47.0,M,,") + nmea(
        f"GPRMC,{clock},A,{place},{speed_mps * 3600 / 1852:.2f},{heading_deg:.1f},{utc:%d%m%y},,,A"
    )


class PtyReceiver:
    """Reports the simulator's drive as it happens. A listener at the wrong baud rate gets junk, as on a wire."""

    def __init__(self, path, hertz=10, baud=9600, speed_mps=HIGHWAY_MPS, start=Drive.start, delay_s=lambda: 0):
        self.path, self.drive = path, Drive(speed_mps=speed_mps, start=start.astimezone(timezone.utc))
        self.started_ns, self.sent = time.monotonic_ns(), 0
        self.garble = lambda data: data
        self._hertz, self._baud, self._delay_s = hertz, baud and getattr(termios, f"B{baud}"), delay_s
        self._ends, self._lock, self._stop = None, threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._send)

    def __enter__(self):
        self.plug()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        self.unplug()

    def plug(self):
        master, slave = os.openpty()
        tty.setraw(slave)
        os.set_blocking(master, False)
        self.path.symlink_to(os.ttyname(slave))
        self._ends = master, slave

    def unplug(self):
        with self._lock:
            for end in self._ends or ():
                os.close(end)
            self._ends = None
            self.path.unlink(missing_ok=True)

    def place_at(self, monotonic_ns):
        return self.drive.position(self.drive.speed_mps * (monotonic_ns - self.started_ns) / 1e9)

    def _send(self):
        junk, drive = random.Random(0), self.drive
        for elapsed_s in (count / self._hertz for count in itertools.count()):
            if self._stop.wait(max(0, self.started_ns / 1e9 + elapsed_s + self._delay_s() - time.monotonic())):
                return
            utc, place = drive.start + timedelta(seconds=elapsed_s), drive.position(drive.speed_mps * elapsed_s)
            data = self.garble(sentences(utc, *place, drive.speed_mps, drive.heading_deg))
            with self._lock, suppress(BlockingIOError):
                if self._ends:
                    in_tune = self._baud in (None, termios.tcgetattr(self._ends[1])[4])
                    os.write(self._ends[0], data if in_tune else junk.randbytes(len(data)))
                    self.sent += 1


class BenchCamera:
    """Shows a white square on noise, or whatever `scene` makes of a frame's number. None is a pulled cable."""

    def __init__(self, frames_per_s=30):
        pictures = [marked_picture(index) for index in range(8)]
        self.scene = self.road = lambda index: pictures[index % len(pictures)]
        self.camera, self.openings, self._period_s = Camera("bench", self._connect), 0, 1 / frames_per_s

    def _connect(self, stop):
        self.openings += 1
        for index in itertools.count():
            if stop.wait(self._period_s):
                return
            if (bgr := self.scene(index)) is None:
                raise DeviceLost("it is unplugged")
            yield Capture(BgrPicture(bgr), time.monotonic_ns())


@contextmanager
def surveying(out, camera=None, backend=None, **settings):
    settings = Settings(**{"out": out, "status_port": 0, "keep_free_mb": 10} | settings)
    survey = LiveSurvey(settings, Detector(backend or SquareFinder()), camera=camera and camera.camera)
    with ThreadPoolExecutor(1) as runner:
        running = runner.submit(survey.run)
        try:
            yield survey
        finally:
            survey.stop.set()
            running.result()


def alarms(survey):
    return {alarm.title: alarm.cause for alarm in survey.status.alarms}


def analyse_more(survey, frames=10):
    goal = survey.status.analysed + frames
    wait_for(lambda: survey.status.analysed >= goal)


def query(folder, sql):
    with closing(DriveReader(folder)) as reader:
        return list(reader.rows(sql))


def gaps(folder, kind):
    with closing(DriveReader(folder)) as reader:
        return [gap for gap in reader.gaps() if gap.kind == kind]


def placed_frames(folder):
    """Each frame's time on its own clock, its UTC and its position."""
    with closing(DriveReader(folder)) as reader:
        times_ns = np.fromiter(reader.frame_times_ns(), np.int64)
        utc_ns = reader.utc_ns(times_ns)
        return times_ns, utc_ns, Track(reader.fixes()).positions(utc_ns)


def at(text):
    return datetime.fromisoformat(f"{text}+00:00")
