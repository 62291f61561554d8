"""The drive log: one SQLite file of facts, from which positions and every output are derived."""

import contextlib
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from .detections import Detections
from .detector import Detector
from .errors import InputError, require_file
from .folders import sync_folder
from .gaps import Gap, summarise
from .gps.clock import GpsClock
from .gps.fix import Fix, Reading
from .model_info import ModelInfo
from .pictures import Crop, Frame

LOG_NAME = "drive.sqlite"
FORMAT_VERSION = 2  # format 1 lacks the last two columns of fixes, which are then read as unknown
_APPLICATION_ID = int.from_bytes(b"pave", "big")
_COMMIT_EVERY_S = 0.5
_ADD_FIX = f"INSERT INTO fixes VALUES ({', '.join('?' * len(Fix._fields))})"

_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE drive (facts TEXT NOT NULL);
CREATE TABLE fixes (
    time_utc_ns INTEGER NOT NULL, latitude REAL NOT NULL, longitude REAL NOT NULL,
    altitude_m REAL, speed_mps REAL, course_deg REAL, hdop REAL, altitude_ellipsoid_m REAL, accuracy_m REAL
);
CREATE TABLE frames (
    id INTEGER PRIMARY KEY, source TEXT NOT NULL, frame INTEGER NOT NULL, time_ns INTEGER NOT NULL,
    width_px INTEGER NOT NULL, height_px INTEGER NOT NULL
);
CREATE TABLE detections (
    id INTEGER PRIMARY KEY, frame_id INTEGER NOT NULL REFERENCES frames,
    class TEXT NOT NULL, confidence REAL NOT NULL,
    x1 REAL NOT NULL, y1 REAL NOT NULL, x2 REAL NOT NULL, y2 REAL NOT NULL, photo_jpeg BLOB NOT NULL
);
CREATE TABLE arrivals (fix_id INTEGER PRIMARY KEY, time_ns INTEGER NOT NULL);
CREATE TABLE gaps (
    kind TEXT NOT NULL, start_ns INTEGER NOT NULL, end_ns INTEGER NOT NULL, cause TEXT NOT NULL,
    frames INTEGER NOT NULL, PRIMARY KEY (kind, start_ns)
);
CREATE TABLE recorded (
    frame_id INTEGER PRIMARY KEY REFERENCES frames,
    segment INTEGER NOT NULL, start_byte INTEGER NOT NULL, byte_count INTEGER NOT NULL
);
"""


class DriveFacts(BaseModel):
    """What made a drive. A video's frame has the UTC time `start_utc_ns` plus its `time_ns`.

    A live drive stores no start: its reader works that out from the fixes' arrivals.
    """

    pavecam_version: str
    model: ModelInfo
    backend: str
    thresholds: tuple[float, ...]
    crop: tuple[float, float, float, float]
    spacing_m: float | None
    start_utc_ns: int | None
    gps_delay_ms: float = 0.0
    frames_carry_fixes: bool = False  # so that no clock can be off
    complete: bool = False
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, detector: Detector, crop: Crop, spacing_m: float | None, start_utc_ns: int | None) -> "DriveFacts":
        return cls(
            pavecam_version=version("pavecam"),
            model=detector.info,
            backend=detector.backend.device,
            thresholds=detector.thresholds,
            crop=astuple(crop),
            spacing_m=spacing_m,
            start_utc_ns=start_utc_ns,
        )


@dataclass(frozen=True)
class AnalysedFrame:
    frame: Frame
    detections: Detections
    photos_jpeg: Sequence[bytes]  # empty bytes where a full disk left no room for a photo


class Recorded(NamedTuple):
    """Where a frame's JPEG lies in the recording."""

    segment: int
    start_byte: int
    byte_count: int


def require_no_drive(folder: Path) -> None:
    if (folder / LOG_NAME).exists():
        raise InputError(
            f"{folder} already holds a drive. Choose a new --out folder; pavecam report writes this one's files again."
        )


class DriveWriter:
    """Use from one thread at a time. A killed process loses only the frames since the last commit."""

    def __init__(self, folder: Path, facts: DriveFacts, fixes: Sequence[Fix]) -> None:
        require_no_drive(folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / LOG_NAME).touch(exist_ok=False)  # of two runs into one folder, only one gets past
        self._facts = facts
        self._open(folder)
        self._database.executescript(f"BEGIN; {_SCHEMA}")
        self._database.execute("INSERT INTO drive VALUES (?)", [facts.model_dump_json()])
        self._database.executemany(_ADD_FIX, fixes)
        self.commit()

    def _open(self, folder: Path) -> None:
        self.folder = folder
        self._database = sqlite3.connect(folder / LOG_NAME, check_same_thread=False)
        self._database.execute("PRAGMA journal_mode = WAL")
        self._database.execute("PRAGMA synchronous = FULL")  # a commit then survives a power cut

    def move_to(self, folder: Path) -> None:
        """Rename the drive's folder, so that a name never holds a log that is half made."""
        self._database.close()
        self._open(self.folder.rename(folder))
        sync_folder(folder.parent)

    def add(self, analysed: AnalysedFrame) -> None:
        self.add_uncommitted(analysed)
        if time.monotonic() - self._committed_s >= _COMMIT_EVERY_S:
            self.commit()

    def add_uncommitted(self, analysed: AnalysedFrame, recorded: Recorded | None = None) -> None:
        frame, found = analysed.frame, analysed.detections
        row = (frame.source, frame.index, frame.time_ns, *frame.picture.size)
        frame_id = self._database.execute("INSERT INTO frames VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
        boxes = zip(found.rows(self._facts.model.classes), analysed.photos_jpeg, strict=True)
        self._database.executemany(
            "INSERT INTO detections VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(frame_id, name, confidence, *box_px, photo) for (name, confidence, box_px), photo in boxes],
        )
        if recorded:
            self._database.execute("INSERT INTO recorded VALUES (?, ?, ?, ?)", (frame_id, *recorded))

    def add_readings(self, readings: Iterable[Reading]) -> None:
        for reading in readings:
            fix_id = self._database.execute(_ADD_FIX, reading.fix).lastrowid
            self._database.execute("INSERT INTO arrivals VALUES (?, ?)", (fix_id, reading.arrived_ns))

    def add_gaps(self, gaps: Iterable[Gap]) -> None:
        """A gap that has grown replaces its earlier self."""
        self._database.executemany("INSERT OR REPLACE INTO gaps VALUES (?, ?, ?, ?, ?)", gaps)

    def finish(self, notes: Sequence[str]) -> None:
        """Record that the drive ran to its end, with whatever its reader should know."""
        facts = self._facts.model_copy(update={"complete": True, "notes": tuple(notes)})
        self._database.execute("UPDATE drive SET facts = ?", [facts.model_dump_json()])

    def close(self) -> None:
        try:
            self.commit()
            # Without its write-ahead log, a finished drive also opens on read-only media. This mode
            # gets there without a journal file, which a kill would leave behind.
            with contextlib.suppress(sqlite3.OperationalError):  # someone is reading it now
                self._database.execute("PRAGMA journal_mode = MEMORY")
        finally:
            self._database.close()

    def commit(self) -> None:
        self._database.commit()
        self._committed_s = time.monotonic()

    def roll_back(self) -> None:
        self._database.rollback()


class DriveReader:
    """Sees the drive as it was when opened, even while it is still being written."""

    def __init__(self, folder: Path) -> None:
        self.path = folder if folder.name == LOG_NAME else folder / LOG_NAME
        require_file(self.path, "Give a folder written by pavecam replay or live.")
        self._database = sqlite3.connect(f"{self.path.resolve().as_uri()}?mode=ro", uri=True, check_same_thread=False)
        try:
            self.facts = self._read_facts()
            readings = self.readings()
            self._clock = GpsClock(readings, self.facts.gps_delay_ms) if readings else None
            if self._clock:
                self.facts.start_utc_ns = int(self._clock.utc_ns(np.zeros(1, np.int64))[0])
        except BaseException:
            self.close()
            raise

    def _read_facts(self) -> DriveFacts:
        if self._value("PRAGMA application_id") != _APPLICATION_ID:
            raise InputError(
                f"{self.path} is not a pavecam drive log, or was copied without its -wal file. "
                "Give the whole folder that pavecam replay or live wrote."
            )
        if self._value("PRAGMA user_version") > FORMAT_VERSION:
            raise InputError(f"{self.path} was written by a newer pavecam. Upgrade to open it.")
        self._database.execute("BEGIN")
        try:
            return DriveFacts.model_validate_json(self._value("SELECT facts FROM drive"))
        except ValidationError as error:
            raise InputError(
                f"{self.path} cannot be read: its description is damaged. Replay the video again."
            ) from error

    @property
    def is_live(self) -> bool:
        """Whether its fixes have arrivals, which tie the frames to them."""
        return self._clock is not None

    def fixes(self) -> list[Fix]:
        if self._clock:
            return list(self._clock.fixes)
        return [Fix(*row) for row in self.rows("SELECT * FROM fixes ORDER BY rowid")]

    def readings(self) -> list[Reading]:
        """A live drive's fixes as they came, stray ones too, with their arrivals on the frames' clock."""
        query = "SELECT time_ns, fixes.* FROM arrivals JOIN fixes ON fixes.rowid = fix_id ORDER BY fix_id"
        return [Reading(Fix(*fix), arrived_ns) for arrived_ns, *fix in self.rows(query)]

    def gaps(self) -> list[Gap]:
        return [Gap(*row) for row in self.rows("SELECT * FROM gaps ORDER BY start_ns")]

    def utc_ns(self, times_ns: NDArray[np.int64]) -> NDArray[np.int64]:
        """Frames' times on the clock of the fixes. They are true UTC only if `facts.start_utc_ns` is known."""
        return self._clock.utc_ns(times_ns) if self._clock else times_ns + (self.facts.start_utc_ns or 0)

    def notes(self) -> list[str]:
        """What a reader of the survey should know about how the drive went."""
        return [*self.facts.notes, *summarise(self.gaps())]

    def frame_times_ns(self) -> Iterator[int]:
        return (time_ns for (time_ns,) in self.rows("SELECT time_ns FROM frames ORDER BY id"))

    def detection_count(self) -> int:
        return int(self._value("SELECT count(*) FROM detections"))

    def _value(self, query: str) -> Any:
        return next(self.rows(query))[0]

    def rows(self, query: str) -> Iterator[Any]:
        try:
            yield from self._database.execute(query)
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{self.path} cannot be read ({error}). Copy the whole drive folder again, or replay the video."
            ) from error

    def close(self) -> None:
        self._database.close()
