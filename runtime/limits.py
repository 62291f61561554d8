"""How much of each input is read. Each limit lies well above what people bring, and is checked before the work."""

from pathlib import Path

from .errors import InputError

MAX_PHOTO_PIXELS = 250_000_000
MAX_PHOTO_BYTES = MAX_GPS_BYTES = MAX_COCO_BYTES = MAX_ROADS_BYTES = 1_000_000_000
MAX_SMALL_FILE_BYTES = 10_000_000  # settings, and the labels of one photo
MAX_FIXES = 2_000_000
MAX_LINE_CHARACTERS = 100_000
MAX_NESTING = 100


def require_at_most(path: Path, most_bytes: int, remedy: str = "Check that it is the right file.") -> None:
    if (size := path.stat().st_size) > most_bytes:
        raise InputError(f"{path} is {size / 1e6:,.0f} MB, and the limit is {most_bytes / 1e6:,.0f} MB. {remedy}")
