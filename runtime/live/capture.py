"""A camera's pictures, each with the moment at which it was taken."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from av import VideoFrame
from av.container import InputContainer

from ..pictures import Picture
from ..utc import SECOND_NS
from ..video import use_spare_cores
from ..video_picture import VideoPicture
from .devices import Connection, DeviceLost

OPEN_TIMEOUT_S, FRAME_TIMEOUT_S = 8.0, 2.0
SILENT = "it sends no frames", "Check its cable and its power."
_MAX_DRIFT = 500e-6
_SETTLE_NS = 300_000_000


class Capture(NamedTuple):
    picture: Picture
    taken_ns: int  # on the monotonic clock


@dataclass(frozen=True)
class Camera:
    name: str  # never holds a password
    connect: Callable[[threading.Event], Connection[Capture]]
    is_file: bool = False


class StreamClock:
    """Puts a stream's own timestamps on the monotonic clock, by the frame that came soonest after its stamp.

    So delays in a network or a decoder shift no frame, but for the least delay, which cannot be seen.
    """

    def __init__(self) -> None:
        self._offset_ns = 0
        self._last_stamp_ns: int | None = None

    def taken_ns(self, stamp_ns: int, arrived_ns: int) -> int:
        offset_ns = arrived_ns - stamp_ns
        if self._last_stamp_ns is not None and stamp_ns > self._last_stamp_ns:
            offset_ns = min(offset_ns, self._offset_ns + round(_MAX_DRIFT * (stamp_ns - self._last_stamp_ns)))
        self._offset_ns, self._last_stamp_ns = offset_ns, stamp_ns
        return stamp_ns + offset_ns


def decode(container: InputContainer, stop: threading.Event) -> Connection[Capture]:
    """A live stream's frames, but for the first few: they come in a burst that says nothing about their times."""
    if not container.streams.video:
        raise DeviceLost("its stream has no video", "Choose the camera's video stream.")
    use_spare_cores(container.streams.video[0].codec_context)
    clock, settled_ns = StreamClock(), None
    for frame in _sound_frames(container):
        if stop.is_set():
            return
        arrived_ns = time.monotonic_ns()
        if frame.pts is not None and frame.time_base:
            taken_ns = clock.taken_ns(round(frame.pts * frame.time_base * SECOND_NS), arrived_ns)
            settled_ns = settled_ns or arrived_ns + _SETTLE_NS
            if arrived_ns >= settled_ns:
                yield Capture(VideoPicture(frame), taken_ns)


def _sound_frames(container: InputContainer) -> Iterable[VideoFrame]:
    for packet in container.demux(container.streams.video[0]):
        try:
            frames = packet.decode()
        except ValueError:  # a damaged packet: the next key frame mends the picture
            continue
        yield from (frame for frame in frames if isinstance(frame, VideoFrame) and not frame.is_corrupt)
