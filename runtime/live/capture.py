"""A camera's pictures, each with the moment at which it was taken."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from av import VideoFrame
from av.container import InputContainer

from ..pictures import Picture
from ..pipeline import usable_cores
from ..utc import SECOND_NS
from ..video import MAX_DECODER_THREADS
from ..video_picture import VideoPicture
from .devices import Connection, DeviceLost

OPEN_TIMEOUT_S, FRAME_TIMEOUT_S = 8.0, 2.0
SILENT = "it sends no frames", "Check its cable and its power."
_MAX_DRIFT = 500e-6
_SETTLE_NS, _MAX_TRANSIT_NS = 300_000_000, 5 * SECOND_NS
_MAX_FRAMES_IN_DECODER = 64


class Capture(NamedTuple):
    picture: Picture
    taken_ns: int  # on the monotonic clock
    transit_ns: int = 0  # how long after that even a prompt frame arrives


@dataclass(frozen=True)
class Camera:
    name: str  # never holds a password
    connect: Callable[[threading.Event], Connection[Capture]]
    is_file: bool = False


class StreamClock:
    """Puts a stream's own timestamps on the monotonic clock, so that delays on the way shift no frame.

    Where the stamps' origin is unknown, the frame that came soonest after its stamp sets it, and only that
    least delay is left.
    """

    def __init__(self) -> None:
        self._offset_ns = 0
        self._last_stamp_ns: int | None = None

    def capture(self, picture: Picture, stamp_ns: int, arrived_ns: int, origin_ns: int | None = None) -> Capture:
        offset_ns = arrived_ns - stamp_ns
        if self._last_stamp_ns is not None and stamp_ns > self._last_stamp_ns:
            offset_ns = min(offset_ns, self._offset_ns + round(_MAX_DRIFT * (stamp_ns - self._last_stamp_ns)))
        self._offset_ns, self._last_stamp_ns = offset_ns, stamp_ns
        if origin_ns is None or not 0 <= offset_ns - origin_ns < _MAX_TRANSIT_NS:  # they are on another clock
            origin_ns = offset_ns
        return Capture(picture, origin_ns + stamp_ns, offset_ns - origin_ns)


def decode(
    container: InputContainer, stop: threading.Event, origin_ns: Callable[[], int | None] = lambda: None
) -> Connection[Capture]:
    """A live stream's frames, but for the first few: they come in a burst that says nothing about their times.

    A frame's packet sets its time, as a decoder holds a frame back for each of its threads.
    """
    if not container.streams.video:
        raise DeviceLost("its stream has no video", "Choose the camera's video stream.")
    decoder = container.streams.video[0].codec_context
    # Each further thread delays every frame, so only spare cores get one.
    decoder.thread_type, decoder.thread_count = "AUTO", min(max(1, usable_cores() // 2), MAX_DECODER_THREADS)
    packets, frames, first_ns = StreamClock(), StreamClock(), None
    for frame, arrived_ns in _sound_frames(container):
        if stop.is_set():
            return
        first_ns = first_ns or arrived_ns
        if frame.pts is not None and frame.time_base and arrived_ns - first_ns >= _SETTLE_NS // 2:
            stamp_ns = round(frame.pts * frame.time_base * SECOND_NS)
            picture, taken_ns, _ = packets.capture(VideoPicture(frame), stamp_ns, arrived_ns, origin_ns())
            capture = frames.capture(picture, stamp_ns, time.monotonic_ns(), taken_ns - stamp_ns)
            if arrived_ns - first_ns >= _SETTLE_NS:
                yield capture


def _sound_frames(container: InputContainer) -> Iterable[tuple[VideoFrame, int]]:
    """Each with the arrival of its packet."""
    arrivals_ns: deque[tuple[int | None, int]] = deque(maxlen=_MAX_FRAMES_IN_DECODER)
    for packet in container.demux(container.streams.video[0]):
        arrivals_ns.append((packet.pts, now_ns := time.monotonic_ns()))
        try:
            frames = packet.decode()
        except ValueError:  # a damaged packet: the next key frame mends the picture
            continue
        for frame in frames:
            if isinstance(frame, VideoFrame) and not frame.is_corrupt:
                yield frame, dict(arrivals_ns).get(frame.pts, now_ns)
