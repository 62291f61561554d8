"""A drive's pictures and fixes on one clock, however they were recorded."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable
from pathlib import Path

from .errors import InputError
from .gps.files import read_log
from .gps.fix import Fix
from .gps.log import Log, summary
from .pictures import Frame
from .preprocess import Size


class Timeline(ABC):
    """A frame was taken at `start_ns` plus its own time. If that is unknown, the fixes count from the first frame."""

    is_photos = False
    frames_carry_fixes = False
    size: Size
    duration_ns: int
    start_ns: int | None

    def __init__(self, notes: Iterable[str]) -> None:
        self.fixes: list[Fix] = []
        self.notes: list[str] = []  # reading the frames adds to these
        self.unreadable: list[Path] = []
        for text in notes:
            self.note(text)

    @abstractmethod
    def frames(self) -> Generator[Frame, None, None]:
        """In time order, and no moment twice."""

    def read_logs(self, paths: list[Path], are_needed: bool) -> list[Log]:
        """Those that lie in the drive's folder, the fullest first."""
        logs, failures = [], {}
        for path in paths:
            try:
                logs.append(read_log(path))
            except InputError as error:
                failures[path] = error
        self.leave_out_all(failures, any_left=not (are_needed and failures) or any(log.fixes for log in logs))
        for log in logs:
            if reasons := summary(log.dropped):
                self.note(f"{log.path.name}: left out {reasons}.")
        return sorted(logs, key=lambda log: -len(log.fixes))

    def leave_out(self, path: Path, error: InputError) -> None:
        self.unreadable.append(path)
        self.note(str(error).replace(str(path), path.name))

    def leave_out_all(self, failures: dict[Path, InputError], any_left: bool) -> None:
        if not any_left:
            raise next(iter(failures.values()))
        for path, error in failures.items():
            self.leave_out(path, error)

    def note(self, text: str) -> None:
        self.notes.append(text.encode(errors="replace").decode())  # a file's name may be any bytes
