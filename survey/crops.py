"""Copying boxes' photos out of the drive logs."""

import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..runtime.progress import Progress
from .arrays import Ints
from .findings import Findings

CROPS = "crops"
NO_PHOTO = -1
_CROP_NAME = re.compile(r"detection-([0-9]{7,})-([0-9a-f]{8})\.jpg")
_PHOTOS_AT_ONCE = 2000


def photos_jpeg(findings: Findings, boxes: Ints) -> Iterator[tuple[int, bytes]]:
    """Each box that has a photo, with it, in the order of their numbers."""
    for drive, rows, first in findings.by_drive(np.unique(boxes)):
        for batch in np.array_split(rows, 1 + len(rows) // _PHOTOS_AT_ONCE):
            ids = ",".join(map(str, drive.boxes.id[batch].tolist()))
            photos = drive.reader.rows(f"SELECT photo_jpeg FROM detections WHERE id IN ({ids}) ORDER BY id")
            yield from ((row + first, jpeg) for row, (jpeg,) in zip(batch.tolist(), photos, strict=True) if jpeg)


def crop_name(box: int, checksum: int) -> str | None:
    """With its checksum in the name, no photo replaces one that an earlier table still names."""
    return None if checksum == NO_PHOTO else f"{CROPS}/detection-{box + 1:07}-{checksum:08x}.jpg"


def write_crops(findings: Findings, boxes: Ints, out: Path, progress: Progress) -> Ints:
    """Return a checksum for every box of the survey, or NO_PHOTO."""
    (out / CROPS).mkdir(parents=True, exist_ok=True)
    sizes = {f"{CROPS}/{entry.name}": entry.stat().st_size for entry in os.scandir(out / CROPS)}
    checksums = np.full(len(findings.defect_of_box), NO_PHOTO)
    for done, (box, jpeg) in enumerate(photos_jpeg(findings, boxes), 1):
        checksums[box] = checksum = zlib.crc32(jpeg)
        name = str(crop_name(box, checksum))
        if sizes.get(name) != len(jpeg):  # an earlier report has it already
            (out / name).write_bytes(jpeg)
        progress(done, len(boxes))
    return checksums


def remove_stale_crops(checksums: Ints, out: Path) -> None:
    for path in (out / CROPS).iterdir():
        if match := _CROP_NAME.fullmatch(path.name):
            box = int(match[1]) - 1
            if box >= len(checksums) or checksums[box] != int(match[2], 16):
                path.unlink()
