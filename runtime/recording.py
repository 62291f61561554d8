"""A live drive's recording: JPEG frames end to end in short files, with their index in the drive log.

A file that is only appended to has no header to finish, so a power cut costs it only its last bytes.
"""

import itertools
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np

from .drive_log import DriveReader, Recorded
from .errors import InputError
from .folders import sync_folder
from .pictures import WHOLE, BgrPicture, Frame, Picture, view
from .preprocess import Size

RECORDING_NAME, FRAMES_SUFFIX = "recording", ".mjpeg"
_SEGMENT_S = 30
_QUALITY = 90
_FRAMES = "recorded JOIN frames ON frames.id = frame_id"


def to_jpeg(picture: Picture) -> bytes:
    bgr = (
        picture.bgr if isinstance(picture, BgrPicture) else view(picture, WHOLE.region(picture.size), max(picture.size))
    )
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()


def from_jpeg(jpeg: bytes) -> BgrPicture | None:
    bgr = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) if jpeg.endswith(b"\xff\xd9") else None
    return None if bgr is None else BgrPicture(np.asarray(bgr, np.uint8))


def _segment_path(drive: Path, number: int, suffix: str) -> Path:
    return drive / RECORDING_NAME / f"{number:06}{suffix}"


class SegmentWriter:
    def __init__(self, drive: Path, suffix: str) -> None:
        self._drive, self._suffix, self._number, self._opened_s = drive, suffix, 0, 0.0
        self._file: BinaryIO | None = None

    def append(self, data: bytes) -> Recorded:
        if self._file is None or time.monotonic() - self._opened_s >= _SEGMENT_S:
            self.close()
            self._number, self._opened_s = self._number + 1, time.monotonic()
            path = _segment_path(self._drive, self._number, self._suffix)
            path.parent.mkdir(exist_ok=True)
            self._file = path.open("xb")
            sync_folder(path.parent)
            sync_folder(self._drive)
        start_byte = self._file.tell()
        self._file.write(data)
        return Recorded(self._number, start_byte, len(data))

    def sync(self) -> None:
        if self._file:
            self._file.flush()
            os.fsync(self._file.fileno())

    def close(self) -> None:
        """The next `append` begins a new segment."""
        if file := self._file:
            try:
                with file:
                    self.sync()
            finally:
                self._file = None


def recorded_size(reader: DriveReader) -> Size:
    """The size of the first recorded frame. A drive that has none is refused."""
    for width_px, height_px in reader.rows(f"SELECT width_px, height_px FROM {_FRAMES} LIMIT 1"):
        if not (reader.path.parent / RECORDING_NAME).is_dir():
            raise InputError(f"{reader.path.parent / RECORDING_NAME} is missing. Copy the whole drive folder again.")
        return width_px, height_px
    raise InputError(
        f"{reader.path.parent} holds no recorded frames. Give its video or photos, or a drive from "
        "pavecam live --record. To write this one's files again, run pavecam report."
    )


def recorded_frames(drive: Path, on_damage: Callable[[], None] = lambda: None, one_in: int = 1) -> Iterator[Frame]:
    """The frames of a drive made with `--record`, pixel for pixel as they were analysed.

    `DriveReader.utc_ns` gives their times in UTC. A frame whose bytes are lost is left out.
    """
    with closing(DriveReader(drive)) as reader:
        recorded_size(reader)
        query = f"SELECT source, frame, time_ns, segment, start_byte, byte_count FROM {_FRAMES} ORDER BY id"
        for source, index, time_ns, *place in itertools.islice(reader.rows(query), 0, None, one_in):
            if picture := from_jpeg(_read(reader.path.parent, Recorded(*place))):
                yield Frame(source, index, time_ns, picture)
            else:
                on_damage()


def _read(drive: Path, place: Recorded) -> bytes:
    try:
        with _segment_path(drive, place.segment, FRAMES_SUFFIX).open("rb") as file:
            file.seek(place.start_byte)
            return file.read(place.byte_count)
    except FileNotFoundError:
        return b""
