"""Writing a video whose frames keep their times."""

from fractions import Fraction
from pathlib import Path

import av

from .preprocess import Image

_MILLISECOND = Fraction(1, 1000)


class VideoWriter:
    """H.264 in MP4, at the size of its first picture."""

    def __init__(self, path: Path, metadata: dict[str, str] | None = None) -> None:
        self._container = av.open(f"file:{path}", "w")
        self._container.metadata.update(metadata or {})
        self._stream = self._container.add_stream(
            "libx264", options={"preset": "superfast", "crf": "21", "tune": "zerolatency"}
        )
        self._stream.time_base = self._stream.codec_context.time_base = _MILLISECOND
        self._stream.codec_context.thread_count = 2  # the pixels depend on it, so it must not follow the machine
        self._last_ms = -1

    def add(self, bgr: Image, time_ns: int) -> None:
        if self._last_ms < 0:
            encoder = self._stream.codec_context
            encoder.height, encoder.width = (side + side % 2 for side in bgr.shape[:2])
        frame = av.VideoFrame.from_ndarray(bgr, format="bgr24")
        frame.pts = self._last_ms = max(round(time_ns / 1e6), self._last_ms + 1)
        frame.time_base = _MILLISECOND
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        if self._last_ms >= 0:
            self._container.mux(self._stream.encode())
        self._container.close()
