"""Copies of photos that every labelling tool names, opens and turns alike."""

import shutil
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import cv2
from PIL import ExifTags

from ...runtime.errors import InputError
from ...runtime.photos import JPEG_FORMATS, photo_header
from ...runtime.preprocess import Image

_MAX_NAME_BYTES = 100
_RESERVED_STEMS = ("classes",)  # YOLO readers take classes.txt for the list of names
_JPEG_QUALITY = 95


def unique_stems(photos: Sequence[Path]) -> list[str]:
    """A label file has only its photo's stem, so equal ones get their folder's name, and then a number."""
    stems = [_plain(photo.stem) for photo in photos]
    uses = Counter(stem.casefold() for stem in (*stems, *_RESERVED_STEMS))
    taken = set(uses)
    for index, (photo, stem) in enumerate(zip(photos, stems, strict=True)):
        if uses[stem.casefold()] > 1:
            name = with_folder = f"{_plain(photo.absolute().parent.name)}-{stem}"
            number = 1
            while name.casefold() in taken:
                number += 1
                name = f"{with_folder}-{number}"
            taken.add(name.casefold())
            stems[index] = name
    return stems


def _plain(name: str) -> str:
    """Letters and digits of any script stay. The rest could break a list of files, a URL or XML."""
    letters = unicodedata.normalize("NFC", name)
    plain = "".join(each if each == "-" or unicodedata.category(each)[0] in "LMN" else "_" for each in letters)
    return plain.encode()[:_MAX_NAME_BYTES].decode(errors="ignore") or "_"


def write_copy(photo: Path, upright: Image, folder: Path, stem: str) -> str:
    """Returns the copy's name. Tools disagree on EXIF rotation and browsers show no TIFF, so those are encoded anew."""
    try:
        with photo_header(photo) as header:
            kind = header.format
            is_plain = header.mode in ("RGB", "L") and header.getexif().get(ExifTags.Base.Orientation, 1) == 1
    except InputError:  # its pixels were read, so only its EXIF is damaged
        kind, is_plain = None, False
    is_jpeg = kind in JPEG_FORMATS
    copy = folder / f"{stem}{'.jpg' if is_jpeg else '.png'}"
    if is_plain and (is_jpeg or kind == "PNG"):
        shutil.copyfile(photo, copy)
    else:
        quality = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY] if is_jpeg else []
        copy.write_bytes(cv2.imencode(copy.suffix, upright, quality)[1].tobytes())
    return copy.name
