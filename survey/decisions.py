"""A reviewer's decisions, kept beside the drive log.

They are stored for boxes, which never change, and not for defects, which a new camera file may group anew.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from ..runtime.errors import InputError
from .arrays import Ints
from .drives import Drive

STORE_NAME = "review.sqlite"
FORMAT_VERSION = 1
UNDECIDED, REJECTED = -2, -1
"""A verdict is one of these, or the class that the reviewer accepted."""

_APPLICATION_ID = int.from_bytes(b"pavr", "big")
_SCHEMA = f"""
BEGIN IMMEDIATE;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE IF NOT EXISTS decisions (
    detection_id INTEGER NOT NULL, x1 REAL NOT NULL, y1 REAL NOT NULL, x2 REAL NOT NULL, y2 REAL NOT NULL,
    class TEXT, decided_utc_ns INTEGER NOT NULL, PRIMARY KEY (detection_id, x1, y1, x2, y2)
);
COMMIT;
"""


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA synchronous = EXTRA")  # with less, a power cut can undo the last commit
            if not database.execute("PRAGMA page_count").fetchone()[0]:
                database.executescript(_SCHEMA)
            if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise InputError(f"{path} is not a file of pavecam's review decisions. Move it out of the folder.")
            if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer pavecam. Upgrade to open it.")
            with database:
                yield database
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"{path} cannot be used ({error}). Check that its folder is writable, or restore it from a copy."
        ) from error


def read_verdicts(drive: Drive, classes: dict[str, int]) -> Ints:
    """One for each of the drive's boxes. `classes` gains any that only the reviewer used."""
    verdicts, boxes = np.full(len(drive.boxes), UNDECIDED), drive.boxes
    if (drive.folder / STORE_NAME).exists() and len(boxes):
        with _opened(drive.folder / STORE_NAME) as database:
            stored = database.execute("SELECT class, detection_id, x1, y1, x2, y2 FROM decisions").fetchall()
        table = np.array([row[1:] for row in stored], np.float64).reshape(-1, 5)
        chosen = np.array([REJECTED if row[0] is None else classes.setdefault(row[0], len(classes)) for row in stored])
        rows = np.minimum(np.searchsorted(boxes.id, table[:, 0]), len(boxes) - 1)
        # A drive replayed anew into the same folder gives the same numbers to other boxes.
        same = (boxes.id[rows] == table[:, 0]) & (boxes.corners_px[rows] == table[:, 1:]).all(axis=1)
        verdicts[rows[same]] = chosen[same]
    return verdicts


def store_verdict(drive: Drive, rows: Ints, verdict: int, classes: list[str]) -> None:
    """It is on the disk when this returns."""
    boxes = drive.boxes.take(rows)
    keys = [(box_id, *corners) for box_id, corners in zip(boxes.id.tolist(), boxes.corners_px.tolist(), strict=True)]
    with _opened(drive.folder / STORE_NAME) as database:
        if verdict == UNDECIDED:
            database.executemany("DELETE FROM decisions WHERE (detection_id, x1, y1, x2, y2) = (?, ?, ?, ?, ?)", keys)
        else:
            decision = None if verdict == REJECTED else classes[verdict], time.time_ns()
            database.executemany(
                "REPLACE INTO decisions VALUES (?, ?, ?, ?, ?, ?, ?)", [key + decision for key in keys]
            )
