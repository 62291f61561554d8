"""A USB camera, through OpenCV and V4L2."""

import os
import threading
import time
from pathlib import Path

import cv2
import numpy as np

from ..pictures import BgrPicture
from ..preprocess import Size
from .capture import FRAME_TIMEOUT_S, SILENT, Capture, StreamClock
from .devices import Connection, DeviceLost, require_device


def usb_captures(device: Path, size: Size, frames_per_s: int, stop: threading.Event) -> Connection[Capture]:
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
