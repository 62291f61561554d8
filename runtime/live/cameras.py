"""Telling from a source's text which kind of camera it is, and reading the simple kinds."""

import os
import re
import threading
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np

from ..errors import InputError
from ..photos import source_name
from ..pictures import BgrPicture
from ..preprocess import Size
from ..utc import SECOND_NS
from ..video import Video
from .capture import FRAME_TIMEOUT_S, SILENT, Camera, Capture, StreamClock, decode
from .devices import Connection, DeviceLost, require_device
from .gstreamer import csi_pipeline, gstreamer_camera

_SOURCES = "Give /dev/videoN, csi://N, an rtsp:// address, a GStreamer pipeline or a video file."
# Over UDP, each lost packet would smear the pictures up to the next key frame.
_RTSP_OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video", "fpsprobesize": "0", "probesize": "32"}
_RTSP_OPEN_TIMEOUT_S = 3.0


def choose_camera(source: str | None, size: Size, frames_per_s: int) -> Camera:
    """Nothing is opened yet. `size` and `frames_per_s` are asked of USB and CSI cameras."""
    if source is None:
        raise InputError(f"No camera was given with --source. {_SOURCES}")
    if source.isdecimal() or (source.startswith("/dev/") and not Path(source).is_file()):  # /dev/shm holds files
        device = Path(f"/dev/video{source}" if source.isdecimal() else source)
        return Camera(device.name, partial(_usb, device, size, frames_per_s))
    if sensor := re.fullmatch(r"csi(?:://([0-9]))?", source):
        return gstreamer_camera(csi_pipeline(int(sensor[1] or 0), size, frames_per_s), f"csi{sensor[1] or 0}")
    if re.match(r"rtsps?://", source):
        return Camera("rtsp", partial(_rtsp, source))
    if os.path.exists(source):  # noqa: PTH110 - a pipeline can be longer than a file's name, which Path cannot bear
        return Camera(source_name(Path(source)), partial(_file, Path(source)), True)
    if re.match(r"\s*\w+(\s.*!|src\b(?!\.)|src\s)", source, re.DOTALL):
        return gstreamer_camera(source, "gstreamer")
    # A mistyped address may hold a password.
    named = "The source" if re.search(r"[@:=]", source) else source
    raise InputError(f"{named} is no camera, and no such file exists. {_SOURCES}")


def _file(path: Path, stop: threading.Event) -> Connection[Capture]:
    with closing(Video(path)) as video:
        started_ns = time.monotonic_ns()
        for frame in video.frames():
            if stop.wait(max(0, started_ns + frame.time_ns - time.monotonic_ns()) / SECOND_NS):
                return
            yield Capture(frame.picture, started_ns + frame.time_ns)


def _rtsp(url: str, stop: threading.Event) -> Connection[Capture]:
    try:
        with av.open(url, container_options=_RTSP_OPTIONS, timeout=(_RTSP_OPEN_TIMEOUT_S, FRAME_TIMEOUT_S)) as stream:
            yield from decode(stream, stop)
    except av.ExitError:  # a timeout
        raise DeviceLost(*SILENT) from None
    except av.FFmpegError as error:  # its full text holds the address
        remedy = "Check the camera's address, path, user and password, in which @ is written %40."
        raise DeviceLost(f"its stream cannot be read ({error.strerror})", remedy) from None
    if not stop.is_set():
        raise DeviceLost("it ended its stream", SILENT[1])


def _usb(device: Path, size: Size, frames_per_s: int, stop: threading.Event) -> Connection[Capture]:
    require_device(device, "video", "/dev/v4l/by-id")
    os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", f"{FRAME_TIMEOUT_S:.0f}")
    camera, clock = cv2.VideoCapture(str(device), cv2.CAP_V4L2), StreamClock()
    try:
        if not camera.isOpened():
            raise DeviceLost(f"{device} is busy or is no camera", "Stop what uses it, or try its lowest-numbered node.")
        # Uncompressed, USB 2 carries only five 1080p frames a second.
        camera.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        camera.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        camera.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        camera.set(cv2.CAP_PROP_FPS, frames_per_s)
        while not stop.is_set():
            if not camera.grab():
                raise DeviceLost(*SILENT)
            arrived_ns, stamp_ns = time.monotonic_ns(), round(camera.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
            decoded, bgr = camera.retrieve()
            if decoded:
                # V4L2 drivers stamp on the monotonic clock itself.
                yield clock.capture(BgrPicture(np.asarray(bgr, np.uint8)), stamp_ns, arrived_ns, origin_ns=0)
    except cv2.error as error:
        raise DeviceLost("it sent a frame that cannot be decoded", SILENT[1]) from error
    finally:
        camera.release()
