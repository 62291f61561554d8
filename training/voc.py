"""Reading Pascal VOC data sets."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from ..runtime.errors import InputError
from ..runtime.photos import photos_in, read_photo
from .labelled import RDD_CLASSES, LabelledPhoto

log = logging.getLogger(__name__)


def read_voc(folder: Path, classes: Sequence[str]) -> list[LabelledPhoto]:
    """Every photo below `folder` that has an XML file of the same name, wherever each lies."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give one that holds photos and their Pascal VOC files.")
    photos: dict[str, list[Path]] = {}
    for path in photos_in(folder):
        photos.setdefault(path.stem, []).append(path)
    annotations = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() == ".xml")
    if not annotations:
        raise InputError(f"{folder} holds no Pascal VOC files. Give each photo an .xml file of the same name.")
    left_out: Counter[str] = Counter()
    class_ids = {name.casefold(): index for index, name in enumerate(classes)}
    class_ids = {
        code.casefold(): class_ids[name] for code, name in RDD_CLASSES.items() if name in class_ids
    } | class_ids
    labelled = [_read(path, _photo_of(path, photos), class_ids, left_out) for path in annotations]
    left_out["photos without an annotation"] = sum(map(len, photos.values())) - len(labelled)
    if +left_out:
        log.info(
            "%s: left out %s.", folder, ", ".join(f"{count} {what}" for what, count in sorted((+left_out).items()))
        )
    return labelled


def _photo_of(annotation: Path, photos: dict[str, list[Path]]) -> Path:
    """Of the photos with the annotation's name, the nearest in the folder tree."""
    for folder in annotation.parents:
        near = [photo for photo in photos.get(annotation.stem, []) if folder in photo.parents]
        if len(near) > 1:
            raise InputError(f"{annotation} could describe {near[0]} or {near[1]}. Rename or remove one of them.")
        if near:
            return near[0]
    raise InputError(f"{annotation} has no photo named {annotation.stem}. Add the photo or remove the annotation.")


def _read(annotation: Path, photo: Path, class_ids: dict[str, int], left_out: Counter[str]) -> LabelledPhoto:
    try:
        root = ElementTree.parse(annotation).getroot()
    except (ParseError, DefusedXmlException, ValueError, LookupError) as error:
        raise InputError(f"{annotation} is not plain XML ({error}). Export the labels again.") from error
    if root is None or root.tag != "annotation":
        raise InputError(f"{annotation} is not a Pascal VOC file: it has no <annotation>. Move it out of the data set.")
    height, width = read_photo(photo).shape[:2]
    # Photos are often resized after labelling; some tools write no size, or zero.
    scale_x = width / (_number(root, "size/width", annotation, missing="0") or width)
    scale_y = height / (_number(root, "size/height", annotation, missing="0") or height)
    if width != height and math.isclose(scale_x * height / width, scale_y * width / height, rel_tol=0.01):
        raise InputError(
            f"{annotation} was made on {photo.name} turned on its side, probably with its EXIF rotation ignored. "
            "Remove the photo's rotation tag, or label it again upright."
        )
    boxes, ids = [], []
    for labelled in root.findall("object"):
        name = labelled.findtext("name", "").strip()
        if name.casefold() not in class_ids:
            left_out[f"{name or 'unnamed'} boxes"] += 1
            continue
        x1, x2 = np.clip(
            sorted(_number(labelled, f"bndbox/x{end}", annotation) * scale_x for end in ("min", "max")), 0, width
        )
        y1, y2 = np.clip(
            sorted(_number(labelled, f"bndbox/y{end}", annotation) * scale_y for end in ("min", "max")), 0, height
        )
        if x1 == x2 or y1 == y2:
            left_out["boxes without area"] += 1
            continue
        boxes.append((x1, y1, x2, y2))
        ids.append(class_ids[name.casefold()])
    return LabelledPhoto(photo, np.array(boxes, np.float32).reshape(-1, 4), np.array(ids, np.intp))


def _number(element: Element, path: str, annotation: Path, missing: str = "") -> float:
    text = element.findtext(path, "").strip() or missing
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{annotation}: <{path}> is {text!r}, not a number of pixels. Correct it, as in 120 or 120.5.")
    return number
