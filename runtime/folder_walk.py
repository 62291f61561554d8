"""What lies below a folder. Every command that searches one does so by these rules."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

from .drive_log import LOG_NAME

_SURVEY_OUTPUTS = frozenset({"crops", "annotated.mp4", "capture_log.csv", "defects.csv", "detections.csv"})
_BINS = frozenset({"$recycle.bin", "system volume information", "lost.dir", "lost+found", "@eadir", "__macosx"})


def walk(root: Path, enter_surveys: bool = True) -> Iterator[Path]:
    """The files to any depth, without hidden ones, the system's bins and what a survey wrote.

    A survey that is not entered is given as its folder.
    """
    waiting, seen = deque([root]), set[Path]()
    while waiting:
        folder = waiting.popleft()
        if folder.resolve() in seen:  # links may form a loop
            continue
        seen.add(folder.resolve())
        ignored = _BINS | _SURVEY_OUTPUTS if _is_survey(folder) else _BINS
        for path in sorted(folder.iterdir()):
            if path.name.startswith(".") or path.name.casefold() in ignored:
                continue
            if path.is_file() or (not enter_surveys and _is_survey(path)):
                yield path
            elif path.is_dir():
                # Links come last, so that a folder goes by its own name.
                (waiting.append if path.is_symlink() else waiting.appendleft)(path)


def _is_survey(folder: Path) -> bool:
    return (folder / LOG_NAME).exists() or ((folder / "survey.json").exists() and (folder / "crops").exists())
