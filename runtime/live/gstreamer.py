"""Any GStreamer pipeline, run by gst-launch-1.0 and read through a pipe.

A process of its own can be killed when a driver hangs, and needs no OpenCV built with GStreamer.
"""

import fcntl
import os
import re
import select
import shlex
import shutil
import signal
import subprocess
import threading
import time
from contextlib import closing, suppress
from functools import partial

import av

from ..errors import InputError
from ..preprocess import Size
from ..utc import SECOND_NS
from .capture import FRAME_TIMEOUT_S, OPEN_TIMEOUT_S, SILENT, Camera, Capture, decode
from .devices import Connection, DeviceLost

_LAUNCHER = "gst-launch-1.0"
_INSTALL = "sudo apt install gstreamer1.0-tools gstreamer1.0-plugins-base gstreamer1.0-plugins-good"
# Matroska carries each raw frame with its timestamp.
_TAIL = (
    "! videoconvert ! video/x-raw,format=I420 ! queue leaky=downstream max-size-buffers=2 max-size-bytes=0 "
    "! matroskamux streamable=true ! fdsink sync=false"
)
# This paces a source that is not live, such as a file. Its lead lets a live one through at once.
_PACE = "! identity sync=true ts-offset=-200000000"
# Stamps count from the pipeline's base time, on the monotonic clock, which the launcher tells only in this log.
_ENVIRONMENT = {"GST_DEBUG": "pipeline:DEBUG", "GST_DEBUG_NO_COLOR": "1", "LC_ALL": "C.UTF-8", "LANGUAGE": "C"}
_BASE_TIME = re.compile(rb"base_time ([0-9]+):([0-9]{2}):([0-9]{2})\.([0-9]{9})")
_PIPE_BYTES, _KEPT_MESSAGE_BYTES = 1 << 20, 1 << 16
_BT709, _UNSPECIFIED, _MAX_SD_ROWS = 1, 2, 576
_STOP_CHECK_S, _EXIT_TIMEOUT_S = 0.1, 0.3


def csi_pipeline(sensor: int, size: Size, frames_per_s: int) -> str:
    return (
        f"nvarguscamerasrc sensor-id={sensor} ! "
        f"video/x-raw(memory:NVMM),width={size[0]},height={size[1]},framerate={frames_per_s}/1 ! "
        "nvvidconv ! video/x-raw,format=I420"
    )


def gstreamer_camera(pipeline: str, name: str) -> Camera:
    """A pipeline written for OpenCV works too: its appsink is left off."""
    if shutil.which(_LAUNCHER) is None:
        raise InputError(f"This camera needs {_LAUNCHER}, which is not installed. Run: {_INSTALL}")
    try:
        words = shlex.split(re.sub(r"!\s*appsink\b[^!]*$", "", pipeline))
    except ValueError as error:
        raise InputError(f"The GStreamer pipeline cannot be read: {error}. Check its quotes.") from None
    return Camera(name, partial(_captures, words))


def _captures(words: list[str], stop: threading.Event) -> Connection[Capture]:
    with (
        closing(_Launch(words, stop)) as launch,
        suppress(av.FFmpegError),
        av.open(launch, "r", "matroska", buffer_size=_PIPE_BYTES) as stream,
    ):
        for decoder in (video.codec_context for video in stream.streams.video):
            if decoder.colorspace == _UNSPECIFIED and decoder.height > _MAX_SD_ROWS:
                decoder.colorspace = _BT709  # what GStreamer means where it says nothing
        yield from decode(stream, stop, lambda: launch.base_time_ns)
    if stop.is_set():
        return
    messages = launch.messages.decode(errors="replace")
    if mistake := re.search(r"erroneous pipeline: (.*)", messages):
        raise InputError(
            f"GStreamer refuses the camera's pipeline: {_without_secrets(mistake[1], words)}. "
            "Correct it or install the element's plugin; it must end in raw video, without a sink."
        )
    if failure := re.search(r"ERROR: from element \S*:(\w+): (.*)", messages):
        cause = f"{failure[1]} failed: {_without_secrets(failure[2], words).rstrip('.')}"
        raise DeviceLost(cause, f"Check the camera, and try the pipeline with {_LAUNCHER}.")
    raise DeviceLost(*SILENT)


def _without_secrets(message: str, words: list[str]) -> str:
    """GStreamer quotes the pipeline in pieces, so where that may hold a password, nothing it quotes is shown."""
    if re.search(r"://|pw|pass|token|key|secret", " ".join(words), re.IGNORECASE):
        return re.sub(r"""["'“].*["'”]|\S*[:@=]\S+.*""", "(hidden)", message)
    return message


class _Launch:
    """The running pipeline, as a file that ends when its frames stop coming."""

    def __init__(self, words: list[str], stop: threading.Event) -> None:
        self.messages = b""
        self.base_time_ns: int | None = None
        self._stop, self._deadline_s = stop, time.monotonic() + OPEN_TIMEOUT_S
        # Not standard output, to which NVIDIA's elements print.
        self._frames, sink = os.pipe()
        try:
            with suppress(PermissionError):  # the user has too many large pipes; a small one only costs time
                fcntl.fcntl(sink, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            self._process = subprocess.Popen(
                [_LAUNCHER, "--quiet", "--no-fault", "--", *words, *_PACE.split(), *_TAIL.split(), f"fd={sink}"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                pass_fds=[sink],
                env=os.environ | _ENVIRONMENT,
                start_new_session=True,  # Ctrl-C is for the survey to handle
            )
        finally:
            os.close(sink)
        assert self._process.stderr is not None
        self._errors = self._process.stderr

    def read(self, byte_count: int) -> bytes:
        while not self._stop.is_set():
            ready = select.select([self._frames, self._errors.fileno()], [], [], _STOP_CHECK_S)[0]
            if self._errors.fileno() in ready and not self._read_messages():
                break
            if self._frames in ready:
                self._deadline_s = time.monotonic() + FRAME_TIMEOUT_S
                return os.read(self._frames, byte_count)
            if time.monotonic() > self._deadline_s:
                break
        return b""

    def _read_messages(self) -> bool:
        text = os.read(self._errors.fileno(), _KEPT_MESSAGE_BYTES)
        for hours, minutes, seconds, nanoseconds in _BASE_TIME.findall(self.messages + text):
            self.base_time_ns = (int(hours) * 3600 + int(minutes) * 60 + int(seconds)) * SECOND_NS + int(nanoseconds)
        self.messages = (self.messages + text)[-_KEPT_MESSAGE_BYTES:]
        return bool(text)

    def close(self) -> None:
        """An interrupt comes first, as it lets a CSI camera's daemon free the sensor."""
        self._process.send_signal(signal.SIGINT)
        os.close(self._frames)
        try:
            self._process.wait(_EXIT_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self._process.kill()  # not waited for, as a driver can hold it; subprocess reaps it later
        else:
            self._read_messages()
        self._errors.close()
