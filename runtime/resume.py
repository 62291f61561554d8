"""Going on with a replay that was interrupted."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from .drive_log import DriveFacts, DriveReader, DriveWriter
from .errors import InputError
from .pictures import Frame

_MAY_DIFFER = {"pavecam_version", "backend", "complete", "notes"}


class ResumedWriter(DriveWriter):
    """Adds to the drive in a folder, if the same model, settings and start made it."""

    def __init__(self, folder: Path, facts: DriveFacts) -> None:
        with closing(DriveReader(folder)) as begun:
            if begun.facts.model_dump(exclude=_MAY_DIFFER) != facts.model_dump(exclude=_MAY_DIFFER):
                raise InputError(f"{folder} was begun with another model or start. Delete it, or choose a new --out.")
            ((self._done_ns,),) = begun.rows("SELECT max(time_ns) FROM frames")
        self._facts = facts
        self._open(folder)
        self.commit()

    def missing(self, due: Iterable[Frame | None]) -> Iterator[Frame | None]:
        """Those after the last one logged. The earlier ones are decoded again, which keeps sampling in step."""
        for frame in due:
            yield frame if frame and (self._done_ns is None or frame.time_ns > self._done_ns) else None
