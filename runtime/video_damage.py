"""Telling whether a video file is whole. FFmpeg reads a cut-off file to its end without complaint."""

from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

_TS_PACKET_BYTES = (188, 192, 204)
_END_TOLERANCE_S = 0.1
_UNREAD_BYTES, _UNREAD_SHARE = 65_536, 0.01


class DamageWatch:
    """Sees every packet of a file, and compares them with what its header promised."""

    def __init__(self, path: Path, container: InputContainer, stream: av.VideoStream) -> None:
        self._path, self._container, self._stream = path, container, stream
        self._damaged = self._corrupt_packets = self._video_packets = self._end_byte = 0
        self._lead_in_s = self._end_s = 0.0

    def saw(self, packet: "av.Packet[Any]") -> None:
        if packet.size and packet.stream_index == self._stream.index:
            self._video_packets += 1
            self._corrupt_packets += packet.is_corrupt  # the HEVC decoder takes these without complaint
        self._end_byte = max(self._end_byte, (packet.pos or 0) + packet.size)
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is not None and packet.time_base:
            self._lead_in_s = max(self._lead_in_s, -float(stamp * packet.time_base))  # a sound codec's delay
            self._end_s = max(self._end_s, float((stamp + (packet.duration or 0)) * packet.time_base))

    def count_damage(self) -> None:
        self._damaged += 1

    def ends_inside_a_packet(self) -> bool:
        """A TS file has no header: a recorder writes whole packets until its power fails."""
        file_bytes = self._path.stat().st_size
        return self._container.format.name == "mpegts" and all(file_bytes % size for size in _TS_PACKET_BYTES)

    def verdict(self) -> str | None:
        """What is wrong with the file, once all of it is read."""
        if self._container.duration is None:  # a recorder fills this in last
            return "does not state its length, so it is probably cut off"
        if self._ends_early(self._container.duration / av.time_base):
            return "is cut off or damaged"
        places = max(self._damaged, self._corrupt_packets)
        return f"is cut off or damaged in {places} place{'s' * (places > 1)}" if places else None

    def _ends_early(self, promised_s: float) -> bool:
        kind, stream, file_bytes = self._container.format.name, self._stream, self._path.stat().st_size
        if kind == "mpegts":
            return self.ends_inside_a_packet()
        if self._video_packets >= stream.frames > 0:
            return False
        # A fragmented MP4 promises only the fragments that could be found.
        if (
            kind.startswith("mov")
            and not stream.frames
            and file_bytes - self._end_byte > _UNREAD_BYTES + _UNREAD_SHARE * file_bytes
        ):
            return True
        if kind == "avi" and stream.time_base:  # FFmpeg shortens an AVI's duration to fit the file's size
            promised_s = float(stream.frames * stream.time_base)
        return self._lead_in_s + self._end_s < promised_s - _END_TOLERANCE_S
