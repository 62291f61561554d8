"""Finding and reading still images."""

import re
import struct
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from .errors import InputError
from .folder_walk import walk
from .limits import MAX_PHOTO_BYTES, MAX_PHOTO_PIXELS, require_at_most
from .preprocess import Image

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

# Pillow warns of large pictures and odd EXIF. Both are judged here, and reported in the product's words.
warnings.filterwarnings("ignore", module=r"PIL\.(Image|TiffImagePlugin|JpegImagePlugin)$")

PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"})
JPEG_FORMATS = ("JPEG", "MPO")  # as Pillow names them
_MODES = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}


def natural_order(path: Path) -> list[str | int]:
    """A sort key that puts `9.jpg` before `10.jpg`."""
    parts = re.split(r"([0-9]+)", str(path).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def photos_in(folder: Path) -> list[Path]:
    return sorted((path for path in walk(folder) if path.suffix.lower() in PHOTO_SUFFIXES), key=natural_order)


def find_photos(inputs: Iterable[Path]) -> list[Path]:
    """The named files, with each folder replaced by its images."""
    lacking = f"images. Give a folder with {', '.join(sorted(PHOTO_SUFFIXES))} files."
    return find_files(inputs, photos_in, lacking)


def find_files(inputs: Iterable[Path], in_folder: Callable[[Path], list[Path]], lacking: str) -> list[Path]:
    """The named files, with each folder replaced by what it holds. `lacking` ends the error for an empty one."""
    files = []
    for path in inputs:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        found = in_folder(path) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path} holds no {lacking}")
        files += found
    return files


def source_name(path: Path) -> str:
    """The file's name as text that can be stored, whatever bytes it is made of."""
    return bytes(Path(path.name)).decode(errors="replace")


@contextmanager
def photo_header(path: Path) -> Iterator["ImageFile"]:
    """A photo within the limits, not yet decoded. Whatever goes wrong in the block is blamed on the file."""
    import PIL.Image

    PIL.Image.MAX_IMAGE_PIXELS = MAX_PHOTO_PIXELS
    too_large = InputError(f"{path} has more than {MAX_PHOTO_PIXELS // 10**6} megapixels, the limit. Scale it down.")
    try:
        require_at_most(path, MAX_PHOTO_BYTES, "Scale it down.")
        with PIL.Image.open(path, formats=("JPEG", "PNG", "BMP", "TIFF", "WEBP")) as header:
            if header.width * header.height > MAX_PHOTO_PIXELS:
                raise too_large
            yield header
    except PIL.Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, ValueError, LookupError, SyntaxError, struct.error, cv2.error) as error:
        if cause := getattr(error, "strerror", None):
            raise InputError(f"{path} cannot be read: {cause}. Check its permissions and the disk.") from error
        raise InputError(
            f"{path} is empty, damaged or not an image. Copy it again from its source, or leave it out."
        ) from error


def read_photo(path: Path) -> Image:
    """The upright picture as 8-bit BGR."""
    with photo_header(path):
        return decode_photo(path)


def decode_photo(path: Path, shrink: int = 1) -> Image:
    """Only within `photo_header`, which holds the limits and words the errors. `shrink` is 1, 2, 4 or 8."""
    picture = cv2.imdecode(np.fromfile(path, np.uint8), _MODES[shrink])
    if picture is None:
        raise ValueError(path)
    return np.asarray(picture)
