"""From a data set in any format to labelled photos, counting whatever is changed or left out."""

import logging
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from ...runtime.errors import InputError
from ...runtime.photo_picture import PhotoPicture
from ...runtime.photos import find_photos, photos_in
from ...runtime.pipeline import run_pipeline
from ...runtime.preprocess import Size
from ..labelled import RDD_CLASSES, LabelledPhoto, class_key
from ..labelling.record import still_as_proposed
from .class_folders import SOUND_FOLDERS, read_class_folders
from .coco import read_coco, read_coco_file
from .records import Record
from .voc import read_voc
from .yolo import read_yolo

log = logging.getLogger(__name__)

_FORMATS = (("Pascal VOC", read_voc), ("COCO", read_coco), ("YOLO", read_yolo), ("class folders", read_class_folders))
# For the EXIF orientations that swap the sides: whether x and y run backwards after the swap.
_REVERSED_AXES = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


def read_labelled(path: Path, classes: Sequence[str], renamed: Mapping[str, str] | None = None) -> list[LabelledPhoto]:
    """A folder in the first of `_FORMATS` that it holds, or one COCO file. `renamed` maps its classes to ours."""
    kind, records, photo_count = _records(path)
    class_ids = {class_key(name): index for index, name in enumerate(classes)}
    rdd_ids, renamed_ids = (
        {
            class_key(theirs): class_ids[class_key(ours)]
            for theirs, ours in names.items()
            if class_key(ours) in class_ids
        }
        for names in (RDD_CLASSES, renamed or {})
    )
    class_ids = rdd_ids | class_ids | renamed_ids
    labelled: list[LabelledPhoto] = []
    counts = Counter({"photos without labels left out": photo_count - len(records)})

    def keep(measured: tuple[Record, Size | None]) -> None:
        record, size = measured
        if size is None:
            counts["unreadable photos left out"] += 1
        elif photo := _labelled(record, size, class_ids, counts):
            labelled.append(photo)

    run_pipeline(records, lambda record: (record, _size(record.photo)), keep)
    remarks = "".join(f"; {count} {what}" for what, count in sorted((+counts).items()))
    if not labelled:
        raise InputError(
            f"{path} has no usable photos (read as {kind}{remarks}). "
            f"Give photos with Pascal VOC, COCO or YOLO labels, or in folders named {', '.join(classes)} and normal."
        )
    log.info("%s: %d photos in %s%s.", path, len(labelled), kind, remarks)
    _warn_of_proposals(path, records)
    return labelled


def read_unlabelled(paths: Sequence[Path]) -> list[LabelledPhoto]:
    readable: list[LabelledPhoto] = []

    def keep(measured: tuple[Path, Size | None]) -> None:
        if measured[1]:
            readable.append(LabelledPhoto.unlabelled(measured[0]))

    photos = find_photos(paths)
    run_pipeline(photos, lambda photo: (photo, _size(photo)), keep)
    if not readable:
        raise InputError(f"No photo in {photos[0].parent} can be read. Copy them again from their source.")
    log.info("%d photos without labels; %d unreadable photos left out.", len(readable), len(photos) - len(readable))
    return readable


def has_labels(path: Path, classes: Sequence[str]) -> bool:
    """Folders count as labels only if one is named for a class."""
    if path.is_file():
        return path.suffix.lower() == ".json"
    records = _records(path)[1]
    names = {class_key(name) for name in (*classes, *RDD_CLASSES, *SOUND_FOLDERS)}
    return any(record.boxed or class_key(record.origin.name) in names for record in records)


def _warn_of_proposals(path: Path, records: Sequence[Record]) -> None:
    proposed = still_as_proposed(record.origin for record in records)
    if count := sum(record.origin in proposed for record in records):
        log.warning(
            "%s: the labels of %d of %d photos are just as pavecam label proposed them. Unless they were checked, "
            "training learns their mistakes and scores mislead. Correct them first: see docs/label.md.",
            path,
            count,
            len(records),
        )


def _size(photo: Path) -> Size | None:
    try:
        return PhotoPicture(photo).size
    except InputError as error:
        log.warning("%s", error)
        return None


def _records(path: Path) -> tuple[str, list[Record], int]:
    if path.is_file() and path.suffix.lower() == ".json":
        root = path.parent.parent if path.parent.name.lower() == "annotations" else path.parent
        kind, records = "COCO", read_coco_file(path, photos_in(root))
        photo_count = len(records)
    elif path.is_dir():
        photos = photos_in(path)
        kind, records = next(
            ((name, found) for name, read in _FORMATS if (found := read(path, photos))), ("no known format", [])
        )
        photo_count = len(photos)
    else:
        raise InputError(
            f"{path} is not a folder or a COCO file. Give the folder that holds the photos and their labels."
        )
    origins: dict[Path, Record] = {}
    for record in records:
        if (other := origins.setdefault(record.photo, record)) is not record:
            raise InputError(
                f"{record.photo} is labelled in both {other.origin} and {record.origin}. Remove one of them."
            )
    return kind, records, photo_count


def _labelled(record: Record, size: Size, class_ids: dict[str, int], counts: Counter[str]) -> LabelledPhoto | None:
    known = [(class_ids[class_key(name)], box) for name, box in record.labels if class_key(name) in class_ids]
    counts.update(
        f"{name.strip() or 'unnamed'} {'boxes' if record.boxed else 'photos'} left out"
        for name, _ in record.labels
        if class_key(name) not in class_ids
    )
    ids = np.array([class_id for class_id, _ in known], np.intp)
    if not record.boxed:
        # A folder of another name may show our classes too, so it cannot count as sound.
        return (
            LabelledPhoto(record.photo, np.zeros((0, 4), np.float32), ids, labels="classes")
            if len(known) == len(record.labels)
            else None
        )
    corners = _in_upright_pixels(
        np.array([box for _, box in known], np.float64).reshape(-1, 2, 2), record, size, counts
    )
    boxes_px = np.clip(np.sort(corners, axis=1), 0, size).reshape(-1, 4).astype(np.float32)
    has_area = (boxes_px[:, 2:] > boxes_px[:, :2]).all(axis=1)
    counts["boxes without area left out"] += int(np.count_nonzero(~has_area))
    return LabelledPhoto(record.photo, boxes_px[has_area], ids[has_area])


def _in_upright_pixels(
    corners: NDArray[np.float64], record: Record, size: Size, counts: Counter[str]
) -> NDArray[np.float64]:
    stated = record.size or size
    shares = corners / stated
    if not math.isclose(size[0], size[1], rel_tol=0.02) and math.isclose(
        stated[0] / stated[1], size[1] / size[0], rel_tol=0.01
    ):
        with Image.open(record.photo) as photo:
            reversed_axes = _REVERSED_AXES.get(photo.getexif().get(ExifTags.Base.Orientation, 1))
        if reversed_axes is None or (shares > 1.02).any():
            raise InputError(
                f"{record.origin} was made on {record.photo.name} turned on its side, and nothing says which way. "
                "Label it again upright, or correct the stated size."
            )
        shares = np.where(reversed_axes, 1 - shares[..., ::-1], shares[..., ::-1])
        counts["photos' boxes turned by their EXIF rotation"] += 1
    elif stated not in (size, (1, 1)):
        counts["photos' boxes scaled from another size"] += 1
    return shares * size
