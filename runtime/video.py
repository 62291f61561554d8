"""Reading a video file's frames with their true times."""

import contextlib
from collections.abc import Iterator
from datetime import datetime
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from dateutil.parser import isoparse

from .errors import InputError, require_file
from .pictures import Frame
from .pipeline import usable_cores
from .utc import SECOND_NS
from .video_damage import DamageWatch
from .video_picture import VideoPicture

MAX_FRAME_PIXELS = 8192 * 4320
# Playlists and the like are left out: they make FFmpeg open other files and addresses.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,nut,yuv4mpegpipe"
# Cameras write junk into their metadata, which PyAV before 19 (the newest for Python 3.10) rejects.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
_MAX_DECODER_THREADS = 4
_MAX_STEP_BACK_NS = SECOND_NS
_REMEDY = "Give a video in MP4, MOV, MKV, TS or AVI."


class Video:
    """Opening decodes the first frame, so a file that has none is refused before anything is written."""

    def __init__(self, path: Path) -> None:
        require_file(path, _REMEDY)
        self.path = path
        self._name = bytes(Path(path.name)).decode(errors="replace")
        self._frames_read = self._last_time_ns = 0
        try:
            self._container = self._open()
        except av.FFmpegError as error:
            raise InputError(self._why_unreadable()) from error
        try:
            self._start_decoding()
        except BaseException:
            self.close()
            raise

    def _open(self) -> InputContainer:
        container: InputContainer = av.open(
            f"file:{self.path}", options={"format_whitelist": _CONTAINERS}, **_ANY_METADATA
        )
        return container

    def _start_decoding(self) -> None:
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            raise InputError(f"{self.path} has no video stream that can be decoded. {_REMEDY}")
        decoder = stream.codec_context
        if decoder.width * decoder.height > MAX_FRAME_PIXELS:
            raise InputError(
                f"{self.path} has {decoder.width}×{decoder.height} frames, and the limit is 8192×4320. Scale it down."
            )
        decoder.thread_type = "AUTO"
        # With few cores, analysis keeps them all busy, and decoder threads only add overhead.
        decoder.thread_count = min(max(1, usable_cores() // 2), _MAX_DECODER_THREADS)
        self._stream, self._watch = stream, DamageWatch(self.path, self._container, stream)
        self._period_ns = round(SECOND_NS / (stream.average_rate or stream.guessed_rate or 25))
        self.duration_ns: int | None = None
        if stream.duration and stream.time_base:
            self.duration_ns = round(stream.duration * stream.time_base * SECOND_NS)
        elif self._container.duration:
            self.duration_ns = self._container.duration * SECOND_NS // av.time_base
        self._decoded = self._decode()
        self._first = next(self._decoded, None)
        if self._first is None:
            raise InputError(
                f"{self.path} is cut off or damaged before its first frame. Copy it from the camera again."
            )

    def _why_unreadable(self) -> str:
        with self.path.open("rb") as file:
            if file.read(8)[4:] == b"ftyp":
                return (
                    f"{self.path} is cut off: an MP4 or MOV file's index is written last, and this one has none. "
                    "Copy it again, let the camera repair it, or rebuild the index with a tool such as untrunc."
                )
        return f"{self.path} is not a video with frame times, or is cut off before its first frame. {_REMEDY}"

    @property
    def created(self) -> datetime | None:
        """The time in the file's metadata. Cameras that know none write 1904 or 1970."""
        try:
            time = isoparse(self._container.metadata.get("creation_time", ""))
        except (ValueError, OverflowError):
            return None
        return time if time.tzinfo and time.year > 1980 else None

    def measure_duration_ns(self) -> int:
        """For a file that states no duration: reads all of it again, without decoding."""
        stamps = [0.0]
        with self._open() as container, contextlib.suppress(av.InvalidDataError, av.EOFError):
            packets = container.demux(container.streams[self._stream.index])
            stamps.extend(float(packet.pts * packet.time_base) for packet in packets if packet.pts and packet.time_base)
        return round((max(stamps) - min(stamps[1:], default=0.0)) * SECOND_NS)

    def frames(self) -> Iterator[Frame]:
        """Every frame, once. Damaged ones are left out but keep their number."""
        if self._first is not None:
            first, self._first = self._first, None
            yield first
        yield from self._decoded

    @property
    def damage(self) -> str | None:
        """What was wrong with the file, once all its frames are read."""
        verdict, seconds = self._watch.verdict(), (self._last_time_ns + self._period_ns) / SECOND_NS
        return (
            verdict
            and f"{self._name} {verdict}; the {self._frames_read} frames that it has ({seconds:.1f} s) were used."
        )

    def _decode(self) -> Iterator[Frame]:
        time_base = self._stream.time_base or Fraction(1)
        origin: int | None = None
        for index, frame in enumerate(self._pictures()):
            # AVI stores no presentation times, only the slots in which its packets lie.
            stamp = frame.pts if frame.pts is not None and self._container.format.name != "avi" else frame.dts
            if stamp is None:
                time_ns = self._last_time_ns + self._period_ns if index else 0
            else:
                origin = stamp if origin is None else origin
                time_ns = round((stamp - origin) * time_base * SECOND_NS)
            if time_ns < self._last_time_ns - _MAX_STEP_BACK_NS:
                raise InputError(
                    f"{self.path}'s clock jumps back at frame {index}, as where clips were joined, so later frames "
                    "cannot be placed. Replay the original clips one by one."
                )
            self._last_time_ns = time_ns
            if frame.is_corrupt:
                self._watch.undecodable += 1
                continue
            self._frames_read += 1
            yield Frame(self._name, index, time_ns, VideoPicture(frame))

    def _pictures(self) -> Iterator[av.VideoFrame]:
        try:
            for packet in self._container.demux():
                self._watch.saw(packet)
                if packet.size and packet.stream_index == self._stream.index:
                    yield from self._decode_packet(packet)
        except (av.InvalidDataError, av.EOFError):
            self._watch.undecodable += 1
        yield from self._decode_packet(None)

    def _decode_packet(self, packet: "av.Packet[Any] | None") -> list[av.VideoFrame]:
        try:
            return self._stream.codec_context.decode(packet)
        except av.FFmpegError:
            self._watch.undecodable += 1
            return []

    def close(self) -> None:
        self._container.close()
