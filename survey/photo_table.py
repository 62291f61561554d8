"""The table of detections in still images."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from ..runtime.detections import NO_DAMAGE, Detections
from ..runtime.detector import Detector
from ..runtime.errors import InputError
from ..runtime.photo_picture import PhotoPicture
from ..runtime.photos import find_photos
from ..runtime.pipeline import run_pipeline
from ..runtime.progress import Progress, silent
from .tables import DETECTION_COLUMNS, csv_table, detection_row

log = logging.getLogger(__name__)

_COLUMNS = (*DETECTION_COLUMNS, "path")  # the path tells apart photos of the same name
_IMAGE_COLUMNS = ("source", "class", "confidence", "boxes", "path")


def detect_to_csv(
    inputs: Sequence[Path],
    out: Path,
    detector: Detector,
    progress: Progress = silent,
    image_classes: Path | None = None,
) -> tuple[int, int]:
    """Detect in photos and folders of them; return how many photos and boxes there were.

    `image_classes` is a second table, with a row for each photo. Ctrl-C keeps the rows that are done.
    An unreadable photo is an error once the others are written.
    """
    if image_classes and image_classes.resolve() == out.resolve():
        raise InputError(f"{out} is named for both tables. Give --image-classes another name.")
    photos, names = find_photos(inputs), (*detector.info.classes, NO_DAMAGE)
    done, boxes, unreadable = 0, 0, []

    def analyse(photo: Path) -> Detections | InputError:
        try:
            return detector.detect(PhotoPicture(photo))
        except InputError as error:
            return error

    def write(found: Detections | InputError) -> None:
        nonlocal done, boxes
        if isinstance(found, InputError):
            unreadable.append(str(found))
        else:
            for class_name, confidence, box_px in found.rows(detector.info.classes):
                add(
                    (
                        *detection_row(photos[done].name, done, None, class_name, confidence, box_px, None),
                        str(photos[done]),
                    )
                )
            if add_image:
                class_id, sureness = found.image_class(len(detector.info.classes))
                add_image(
                    (photos[done].name, names[class_id], sureness and round(sureness, 4), len(found), str(photos[done]))
                )
            boxes += len(found)
        done += 1
        progress(done, len(photos))

    interrupt = None
    with (
        csv_table(out, _COLUMNS) as add,
        csv_table(image_classes, _IMAGE_COLUMNS) if image_classes else nullcontext() as add_image,
    ):
        try:
            run_pipeline(photos, analyse, write)
        except KeyboardInterrupt as stopped:
            interrupt = stopped
        if len(unreadable) == len(photos):
            raise InputError("\n".join(unreadable))
    if interrupt:
        log.warning("%s holds the first %d of %d photos.", out, done, len(photos))
        raise interrupt
    if unreadable:
        raise InputError("\n".join([*unreadable, f"The other {done - len(unreadable)} photos are in {out}."]))
    return done, boxes
