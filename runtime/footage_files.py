"""Which files below a folder are footage of the road."""

import re
from collections.abc import Callable
from pathlib import Path

from .folder_walk import walk
from .name_times import time_in_name
from .photos import natural_order

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".mov", ".m4v", ".3gp", ".mkv", ".webm", ".ts", ".mts", ".m2ts", ".avi", ".mpg", ".mpeg", ".wmv", ".mxf"}
)
_OTHER_VIEW_WORD = re.compile(r"(?i)(?<![a-z])(?:rear|interior|cabin)(?![a-z])")
# Words that a route's name may have too count only in a name with a time, as cameras write them.
_OTHER_VIEW_ENDING = re.compile(r"(?i)[-_\d](?:[NEPMT]?[RI]|[BC]|R[HL]|FL|back|(?:left|right)_\w+)$")
_OTHER_VIEW_LETTER = re.compile(r"\d[-_]?[NEPMT]?[RI]$|_R$")
_OTHER_VIEW_FOLDERS = frozenset({"r", "rear", "back", "interior", "cabin"})


def files_in(folder: Path) -> list[Path]:
    """An earlier survey is given as its folder."""
    return sorted(walk(folder, enter_surveys=False), key=natural_order)


def facing_the_road(files: list[Path], note: Callable[[str], None]) -> list[Path]:
    """A rear camera's files are used only where there are no others."""
    others = dict.fromkeys(filter(_is_other_view, files))
    if len(others) in (0, len(files)):
        return files
    note(f"{len(others)} files of a rear, side or cabin camera were left out, such as {next(iter(others)).name}.")
    return [file for file in files if file not in others]


def _is_other_view(file: Path) -> bool:
    return bool(
        file.parent.name.casefold() in _OTHER_VIEW_FOLDERS
        or _OTHER_VIEW_WORD.search(file.stem)
        or _OTHER_VIEW_LETTER.search(file.stem)
        or (_OTHER_VIEW_ENDING.search(file.stem) and time_in_name(file))
    )
