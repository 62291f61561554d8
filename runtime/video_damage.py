"""Telling whether a video file is whole. FFmpeg reads a cut-off file to its end without complaint."""

from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

_TS_PACKET_BYTES = (188, 192, 204)
_END_TOLERANCE_S = 0.1


class DamageWatch:
    """Sees every packet of a file, and compares them with what its header promised."""

    def __init__(self, path: Path, container: InputContainer, stream: av.VideoStream) -> None:
        self.undecodable = 0
        self._path, self._container, self._stream = path, container, stream
        self._video_packets, self._lead_in_s, self._end_s = 0, 0.0, 0.0

    def saw(self, packet: "av.Packet[Any]") -> None:
        self._video_packets += packet.size > 0 and packet.stream_index == self._stream.index
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is not None and packet.time_base:
            self._lead_in_s = max(self._lead_in_s, -float(stamp * packet.time_base))  # a sound codec's delay
            self._end_s = max(self._end_s, float((stamp + (packet.duration or 0)) * packet.time_base))

    def verdict(self) -> str | None:
        """What is wrong with the file, once all of it is read."""
        if self._ends_early():
            return "is cut off"
        return f"is cut off or damaged in {self.undecodable} places" if self.undecodable else None

    def _ends_early(self) -> bool:
        kind, stream = self._container.format.name, self._stream
        if kind == "mpegts":  # no header: a recorder writes whole packets until its power fails
            return all(self._path.stat().st_size % packet_bytes for packet_bytes in _TS_PACKET_BYTES)
        if self._container.duration is None:  # a recorder fills this in last
            return True
        if self._video_packets >= stream.frames > 0:
            return False
        promised_s = self._container.duration / av.time_base
        if kind == "avi" and stream.time_base:  # FFmpeg shortens an AVI's duration to fit the file's size
            promised_s = float(stream.frames * stream.time_base)
        return self._lead_in_s + self._end_s < promised_s - _END_TOLERANCE_S
