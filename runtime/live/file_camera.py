"""A video file in a camera's place, played once at its own rate."""

import threading
import time
from contextlib import closing
from pathlib import Path

from ..utc import SECOND_NS
from ..video import Video
from .capture import Capture
from .devices import Connection


def file_captures(path: Path, stop: threading.Event) -> Connection[Capture]:
    with closing(Video(path)) as video:
        started_ns = time.monotonic_ns()
        for frame in video.frames():
            if stop.wait(max(0, started_ns + frame.time_ns - time.monotonic_ns()) / SECOND_NS):
                return
            yield Capture(frame.picture, started_ns + frame.time_ns)
