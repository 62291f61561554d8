"""A drive's pictures and fixes on one clock, however they were recorded."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable
from pathlib import Path

from .errors import InputError
from .gps.files import read_log
from .gps.fix import Fix
from .gps.log import summary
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


def loose_fixes(logs: list[Path], timeline: Timeline) -> tuple[str, list[Fix]]:
    """The dated fixes of the logs that lie in a drive's folder, with a name for them."""
    used, fixes, failures = [], [], {}
    for path in logs:
        try:
            log = read_log(path)
        except InputError as error:
            failures[path] = error
            continue
        if reasons := summary(log.dropped):
            timeline.note(f"{path.name}: left out {reasons}.")
        if log.dated and log.fixes:
            used.append(path.name)
            fixes += log.fixes
    timeline.leave_out_all(failures, any_left=bool(fixes) or not failures)
    return ", ".join(used), fixes
