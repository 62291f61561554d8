"""Telling from a source's text which kind of camera it is."""

import os
import re
from functools import partial
from pathlib import Path

from ..errors import InputError
from ..photos import source_name
from ..preprocess import Size
from .capture import Camera
from .file_camera import file_captures
from .gstreamer import csi_pipeline, gstreamer_camera
from .rtsp_camera import rtsp_captures
from .usb_camera import usb_captures

_SOURCES = "Give /dev/videoN, csi://N, an rtsp:// address, a GStreamer pipeline or a video file."


def choose_camera(source: str | None, size: Size, frames_per_s: int) -> Camera:
    """Nothing is opened yet. `size` and `frames_per_s` are asked of USB and CSI cameras."""
    if source is None:
        raise InputError(f"No camera was given with --source. {_SOURCES}")
    if source.isdecimal() or (source.startswith("/dev/") and not Path(source).is_file()):  # /dev/shm holds files
        device = Path(f"/dev/video{source}" if source.isdecimal() else source)
        return Camera(device.name, partial(usb_captures, device, size, frames_per_s))
    if sensor := re.fullmatch(r"csi(?:://([0-9]))?", source):
        return gstreamer_camera(csi_pipeline(int(sensor[1] or 0), size, frames_per_s), f"csi{sensor[1] or 0}")
    if re.match(r"rtsps?://", source):
        return Camera("rtsp", partial(rtsp_captures, source))
    if os.path.exists(source):  # noqa: PTH110 - a pipeline can be longer than a file's name, which Path cannot bear
        return Camera(source_name(Path(source)), partial(file_captures, Path(source)), is_file=True)
    if re.match(r"\s*\w+(\s.*!|src\b(?!\.)|src\s)", source, re.DOTALL):
        return gstreamer_camera(source, "gstreamer")
    # A mistyped address may hold a password.
    named = "The source" if re.search(r"[@:=]", source) else source
    raise InputError(f"{named} is no camera, and no such file exists. {_SOURCES}")
