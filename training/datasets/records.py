"""What every format's reader gives: a photo's labels as its file states them."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ...runtime.errors import InputError
from ...runtime.folder_walk import walk

Box = tuple[float, float, float, float]
"""Two opposite corners, in any order."""


class Record(NamedTuple):
    origin: Path  # the file or folder that holds the labels
    photo: Path
    labels: list[tuple[str, Box | None]]
    size: tuple[float, float] | None = None  # what the boxes are measured in, if not the photo's own pixels
    boxed: bool = True


def files_named(folder: Path, suffix: str) -> list[Path]:
    return sorted(path for path in walk(folder) if path.suffix.lower() == suffix)


class PhotoIndex:
    def __init__(self, photos: Iterable[Path]) -> None:
        self._by_stem: dict[str, list[Path]] = {}
        for photo in photos:
            self._by_stem.setdefault(photo.stem, []).append(photo)

    def find(self, origin: Path, stem: str, folders: tuple[str, ...] = ()) -> Path:
        """Of the photos of that name, in those `folders` if there are such, the nearest to its labels."""
        named = self._by_stem.get(stem, [])
        named = [photo for photo in named if folders and photo.parent.parts[-len(folders) :] == folders] or named
        for parent in origin.parents:
            near = [photo for photo in named if parent in photo.parents]
            if len(near) > 1:
                raise InputError(f"{origin} could describe {near[0]} or {near[1]}. Rename or remove one of them.")
            if near:
                return near[0]
        raise InputError(f"{origin} describes a photo named {stem}, which is missing. Add it, or remove its labels.")


def number(text: str, where: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{where} is {text!r}, not a number. Correct it, with a point before any decimals.")
    return value
