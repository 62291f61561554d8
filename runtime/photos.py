"""Finding and reading still images."""

import re
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from .errors import InputError
from .preprocess import Image

PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"})


def natural_order(path: Path) -> list[str | int]:
    """A sort key that puts `9.jpg` before `10.jpg`."""
    parts = re.split(r"([0-9]+)", str(path).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def photos_in(folder: Path, suffixes: frozenset[str] = PHOTO_SUFFIXES) -> list[Path]:
    """The images in a folder and those below it, hidden ones aside."""
    photos = (
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    return sorted(photos, key=natural_order)


def find_photos(inputs: Iterable[Path]) -> list[Path]:
    """The named files, with each folder replaced by its images."""
    photos = []
    for path in inputs:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        found = photos_in(path) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path} holds no images. Give a folder with {', '.join(sorted(PHOTO_SUFFIXES))} files.")
        photos += found
    return photos


def read_photo(path: Path) -> Image:
    """The upright picture as 8-bit BGR."""
    try:
        picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check its permissions and the disk.") from error
    except cv2.error:  # no bytes at all, or an absurd size in the header
        picture = None
    if picture is None:
        raise InputError(f"{path} is empty, damaged or not an image. Copy it again from its source, or leave it out.")
    return np.asarray(picture)
