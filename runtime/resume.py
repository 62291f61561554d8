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
            ((self._frames_done,),) = begun.rows("SELECT count(*) FROM frames")
        self._facts = facts
        self._open(folder)
        self.commit()

    def missing(self, due: Iterable[Frame | None]) -> Iterator[Frame | None]:
        """Frames are logged in order, so those done are the first. Decoding them again keeps sampling in step."""
        seen = 0
        for frame in due:
            seen += frame is not None
            yield frame if seen > self._frames_done else None
