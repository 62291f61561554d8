"""The table of detections in still images."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ..runtime.detections import Detections
from ..runtime.detector import Detector
from ..runtime.errors import InputError
from ..runtime.photos import find_photos, read_photo
from ..runtime.pictures import BgrPicture
from ..runtime.pipeline import run_pipeline
from ..runtime.progress import Progress, silent
from .tables import DETECTION_COLUMNS, csv_table, detection_row

log = logging.getLogger(__name__)

_COLUMNS = (*DETECTION_COLUMNS, "path")  # the path tells apart photos of the same name


def detect_to_csv(
    inputs: Sequence[Path], out: Path, detector: Detector, progress: Progress = silent
) -> tuple[int, int]:
    """Detect in photos and folders of them; return how many photos and boxes there were.

    Ctrl-C keeps the rows that are done. An unreadable photo is an error once the others are written.
    """
    photos = find_photos(inputs)
    done, boxes, unreadable = 0, 0, []

    def analyse(photo: Path) -> Detections | InputError:
        try:
            return detector.detect(BgrPicture(read_photo(photo)))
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
            boxes += len(found)
        done += 1
        progress(done, len(photos))

    interrupt = None
    with csv_table(out, _COLUMNS) as add:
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
