"""Reading a video file's frames with their true times."""

import itertools
from collections.abc import Callable, Iterator
from datetime import datetime
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from dateutil.parser import isoparse

from .errors import InputError, require_file
from .frame_times import without_stray_times
from .photos import source_name
from .pictures import Frame
from .pipeline import usable_cores
from .utc import SECOND_NS
from .video_damage import DamageWatch
from .video_picture import VideoPicture, is_mirrored

MAX_FRAME_PIXELS = 8192 * 4320
# Playlists and the like are left out: they make FFmpeg open other files and addresses.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,nut,yuv4mpegpipe"
# sortdts makes FFmpeg read an AVI by its index, so frames behind a damaged stretch keep their times.
_OPTIONS = {"format_whitelist": _CONTAINERS, "fflags": "+sortdts"}
# Cameras write junk into their metadata, which PyAV before 19 (the newest for Python 3.10) rejects.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
MAX_DECODER_THREADS = 4
_RESYNC_BYTES = 32_768
_REMEDY = "Give a video in MP4, MOV, MKV, TS or AVI."


def stated_time(text: str) -> datetime | None:
    """Cameras that know no time write 1904 or 1970."""
    try:
        time = isoparse(text.partition(";")[0])  # FFmpeg joins the values of a repeated key
    except (ValueError, OverflowError):
        return None
    return time if 1980 < time.year < 2200 else None


class Video:
    """Opening decodes the first frame, so a file that has none is refused before anything is written."""

    def __init__(self, path: Path, most_threads: int = MAX_DECODER_THREADS) -> None:
        require_file(path, _REMEDY)
        self.path, self._threads = path, min(usable_cores(), most_threads)
        self._name = source_name(path)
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
        container: InputContainer = av.open(f"file:{self.path}", container_options=_OPTIONS, **_ANY_METADATA)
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
        # One thread would get only its share of a busy core, and the analysers would run dry.
        decoder.thread_type, decoder.thread_count = "AUTO", self._threads
        self._stream, self._watch = stream, DamageWatch(self.path, self._container, stream)
        self.period_ns = round(SECOND_NS / (stream.average_rate or stream.guessed_rate or 25))
        self.duration_ns: int | None = None
        if stream.duration and stream.time_base:
            self.duration_ns = round(stream.duration * stream.time_base * SECOND_NS)
        elif self._container.duration:
            self.duration_ns = self._container.duration * SECOND_NS // av.time_base
        frames = without_stray_times(self._decode(), self._watch.count_damage)
        first = next(frames, None)
        if first is None:
            raise InputError(
                f"{self.path} is cut off or damaged before its first frame. Copy it from the camera again."
            )
        self.size = first.picture.size
        self._frames = itertools.chain([first], frames)

    def _why_unreadable(self) -> str:
        with self.path.open("rb") as file:
            if file.read(8)[4:] == b"ftyp":
                return (
                    f"{self.path} is cut off: an MP4 or MOV file's index is written last, and this one has none. "
                    "Copy it again, let the camera repair it, or rebuild the index with a tool such as untrunc."
                )
        return f"{self.path} is not a video with frame times, or is cut off before its first frame. {_REMEDY}"

    @property
    def metadata(self) -> dict[str, str]:
        """The file's own, by lower-case key."""
        return {key.lower(): value for key, value in self._container.metadata.items()}

    def measure_duration_ns(self) -> int:
        """For a file that states no duration: reads all of it again, without decoding."""
        with self._open() as container:
            packets = (
                each for each in self._packets(container, lambda: None) if each.stream_index == self._stream.index
            )
            last = max((packet.pts or 0 for packet in packets), default=0)
        return round((last - (self._stream.start_time or 0)) * (self._stream.time_base or Fraction(0)) * SECOND_NS)

    def frames(self) -> Iterator[Frame]:
        """Every sound frame, once, numbered as the decoder gives them."""
        for frame in self._frames:
            self._frames_read, self._last_time_ns = self._frames_read + 1, frame.time_ns
            yield frame

    @property
    def damage(self) -> str | None:
        """What was wrong with the file, once all its frames are read."""
        verdict, seconds = self._watch.verdict(), (self._last_time_ns + self.period_ns) / SECOND_NS
        return (
            verdict
            and f"{self._name} {verdict}; the {self._frames_read} frames that it has ({seconds:.1f} s) were used."
        )

    def _decode(self) -> Iterator[Frame]:
        time_base = self._stream.time_base or Fraction(1)
        # AVI stores no presentation times, only the slots in which its packets lie.
        by_slot = self._container.format.name == "avi"
        # The stream's start, not the first frame that decodes: those before it may be damaged.
        origin = None if by_slot and self._stream.codec_context.has_b_frames else self._stream.start_time
        time_ns = -self.period_ns
        for index, frame in enumerate(self._pictures()):
            if index == 0 and is_mirrored(frame):
                raise InputError(
                    f"{self.path} is marked to be shown mirrored. Switch mirroring off, or encode it again upright."
                )
            stamp = frame.dts if by_slot or frame.pts is None else frame.pts
            if stamp is None:
                time_ns += self.period_ns
            else:
                origin = stamp if origin is None else origin
                time_ns = round((stamp - origin) * time_base * SECOND_NS)
            if frame.is_corrupt:
                self._watch.count_damage()
            else:
                yield Frame(self._name, index, time_ns, VideoPicture(frame))

    def _pictures(self) -> Iterator[av.VideoFrame]:
        held = None
        for packet in self._packets(self._container, self._watch.count_damage):
            self._watch.saw(packet)
            if packet.size and packet.stream_index == self._stream.index:
                if held is not None:
                    yield from self._decode_packet(held)
                held = packet
        # Decoder threads do not always flag a half-written frame.
        if held is not None and not self._watch.ends_inside_a_packet():
            yield from self._decode_packet(held)
        yield from self._decode_packet(None)

    def _packets(self, container: InputContainer, on_damage: Callable[[], None]) -> Iterator["av.Packet[Any]"]:
        for _ in range(1 + self.path.stat().st_size // _RESYNC_BYTES):
            try:
                yield from container.demux()
                return
            except av.BlockingIOError:  # a stretch of junk in a TS file: the next try goes on behind it
                on_damage()
            except (av.InvalidDataError, av.EOFError):
                on_damage()
                return

    def _decode_packet(self, packet: "av.Packet[Any] | None") -> list[av.VideoFrame]:
        try:
            return self._stream.codec_context.decode(packet)
        except av.FFmpegError:
            self._watch.count_damage()
            return []

    def close(self) -> None:
        self._container.close()
