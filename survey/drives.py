"""A drive log read into arrays, with the camera that it was recorded with."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..runtime.camera import DEFAULT_CAMERA, Camera, Floats
from ..runtime.camera_file import CAMERA_NAME, read_camera
from ..runtime.drive_log import DriveReader
from ..runtime.gps.track import Track
from ..runtime.preprocess import Size
from ..runtime.utc import SECOND_NS
from .arrays import Ints, Table

_TIED_CLOCK_ERROR_S, _READ_CLOCK_ERROR_S = 0.1, 1.0
_UNSET_DELAY_S = 0.3  # an allowance, not a measurement: receivers report a fix some tenths of a second late


@dataclass(frozen=True)
class Frames(Table):
    source: Ints  # into the drive's sources
    index: Ints
    time_ns: Ints  # on the clock of the fixes, with the camera's offset
    size: Ints  # into the drive's sizes
    place: Floats  # the antenna's latitude and longitude, or NaN


@dataclass(frozen=True)
class Boxes(Table):
    id: Ints
    frame: Ints  # into the drive's frames
    class_id: Ints  # into the survey's classes
    confidence: Floats
    corners_px: Floats


class Drive:
    def __init__(self, reader: DriveReader, camera: Camera | None, classes: dict[str, int]) -> None:
        """Without `camera`, the drive's own file or the default is used. `classes` gains the drive's."""
        self.reader, self.facts, self.fixes = reader, reader.facts, reader.fixes()
        if camera is None and (self.folder / CAMERA_NAME).exists():
            camera = read_camera(self.folder / CAMERA_NAME)
        self.camera, self.calibrated = camera or DEFAULT_CAMERA, camera is not None
        for name in self.facts.model.classes:
            classes.setdefault(name, len(classes))

        sources: dict[str, int] = {}
        sizes: dict[Size, int] = {}
        query = "SELECT id, source, frame, time_ns, width_px, height_px FROM frames ORDER BY id"
        rows = (
            (row[0], sources.setdefault(row[1], len(sources)), row[2], row[3], sizes.setdefault(row[4:], len(sizes)))
            for row in reader.rows(query)
        )
        frame_ids, source, index, time_ns, size = np.fromiter(rows, np.dtype((np.int64, 5))).T
        offset_s = 0 if self.facts.frames_carry_fixes else self.camera.clock_offset_s
        time_ns = reader.utc_ns(time_ns) + round(offset_s * SECOND_NS)
        self.sources, self.sizes = list(sources), list(sizes)
        self.frames = Frames(source, index, time_ns, size, Track(self.fixes).positions(time_ns))

        query = "SELECT class, id, frame_id, confidence, x1, y1, x2, y2 FROM detections ORDER BY id"
        boxes = ((classes.setdefault(row[0], len(classes)), *row[1:]) for row in reader.rows(query))
        table = np.asarray(np.fromiter(boxes, np.dtype((np.float64, 8))), np.float64)
        class_id, box_id, frame_id = table[:, :3].T.astype(np.int64)
        self.boxes = Boxes(box_id, np.searchsorted(frame_ids, frame_id), class_id, table[:, 3], table[:, 4:])

    @property
    def folder(self) -> Path:
        return self.reader.path.parent

    @property
    def clock_error_s(self) -> float:
        """A start in whole seconds was read off a camera's clock or typed, and is no better than that."""
        if self.camera.clock_error_s is not None:
            return self.camera.clock_error_s
        if self.reader.is_live and not (self.facts.gps_delay_ms or self.camera.clock_offset_s):
            return _UNSET_DELAY_S
        start_ns = self.facts.start_utc_ns
        is_tied = self.facts.frames_carry_fixes or start_ns is None or start_ns % SECOND_NS
        return _TIED_CLOCK_ERROR_S if is_tied else _READ_CLOCK_ERROR_S

    def road_px(self, size: Size) -> Floats:
        """The left, top, right and bottom of what was analysed and is road."""
        crops = np.array([self.facts.crop, self.camera.crop])
        return np.asarray(np.append(crops[:, :2].max(axis=0), crops[:, 2:].min(axis=0)) * (*size, *size))
