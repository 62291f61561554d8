"""From photos to a new folder of proposed labels."""

import logging
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...runtime.detector import Detector
from ...runtime.errors import InputError
from ...runtime.photos import find_photos, photo_header, read_photo
from ...runtime.pictures import WHOLE, BgrPicture, Crop
from ...runtime.pipeline import run_pipeline, worker_count
from ...runtime.preprocess import Size
from ...runtime.progress import Progress, silent
from . import edges
from .copies import unique_stems, write_copy
from .enhancements import Comparison, Scores, score_enhancements
from .formats import FORMATS, Format, json_file
from .previews import PAGE, PREVIEWS, preview_page, write_preview
from .proposals import IMAGES, Proposals, ProposedPhoto
from .record import DIGESTS_KEY, RECORD, digest
from .tools import cvat_files, label_studio_files

log = logging.getLogger(__name__)

_Outcome = tuple[ProposedPhoto, Scores | None] | InputError


@dataclass(frozen=True)
class Labelled:
    proposals: Proposals
    unreadable: list[str]  # for each photo that was left out, the cause and the remedy
    enhancements: Comparison | None


def label_photos(
    inputs: Sequence[Path],
    out: Path,
    detector: Detector | None = None,
    *,
    label_format: Format = "voc",
    crop: Crop = WHOLE,
    compare_enhancements: bool = False,
    progress: Progress = silent,
) -> Labelled:
    """Propose boxes with the detector, or from edges without one. Ctrl-C leaves a whole set of the photos done."""
    if label_format not in FORMATS:
        raise InputError(f"{label_format} is not a label format. Choose one of {', '.join(FORMATS)}.")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder, and labels are never overwritten. Choose a new --out folder.")
    photos = _originals(inputs, out)
    propose, classes = (detector.detect, detector.info.classes) if detector else (edges.propose_boxes, edges.CLASSES)
    done: list[ProposedPhoto] = []
    scores: list[Scores] = []
    unreadable: list[str] = []

    def analyse(named: tuple[Path, str]) -> _Outcome:
        path, stem = named
        try:
            picture = BgrPicture(read_photo(path))
        except InputError as error:
            return error
        found = propose(picture, crop)
        for folder in (IMAGES, PREVIEWS):
            (out / folder).mkdir(parents=True, exist_ok=True)
        photo = ProposedPhoto(path, write_copy(path, picture.bgr, out / IMAGES, stem), picture.size, found)
        write_preview(out, photo, picture, classes)
        if compare_enhancements:
            return photo, score_enhancements(edges.working_grey(picture, crop.region(picture.size)))
        return photo, None

    def keep(outcome: _Outcome) -> None:
        if isinstance(outcome, InputError):
            unreadable.append(str(outcome))
        else:
            done.append(outcome[0])
            if outcome[1] is not None:
                scores.append(outcome[1])
        progress(len(done) + len(unreadable), len(photos))

    workers = worker_count(max(_sizes(photos), key=math.prod, default=(1, 1)))
    try:
        run_pipeline(zip(photos, unique_stems(photos), strict=True), analyse, keep, workers)
    except KeyboardInterrupt:
        log.warning("%s holds the first %d of %d photos.", out, len(done), len(photos))
        raise
    finally:
        proposals = Proposals(done, classes, "model" if detector else "edges")
        labelled = Labelled(proposals, unreadable, Comparison.of(scores) if scores else None)
        if done:
            _write(labelled, out, label_format, detector)
    if not done:
        raise InputError("\n".join(unreadable) or f"There are no photos to label for {out}. Name photos or folders.")
    return labelled


def _originals(inputs: Sequence[Path], out: Path) -> list[Path]:
    """Each photo once, and without the copies that an earlier run left below a folder."""
    photos: dict[Path, Path] = {}
    for path in inputs:
        if path.resolve() in out.resolve().parents:
            log.warning("%s lies inside %s. Move it out before you train on that folder.", out, path)
        for photo in find_photos([path]):
            if not (path in photo.parent.parent.parents and (photo.parent.parent / RECORD).is_file()):
                photos.setdefault(photo.resolve(), photo)
    return list(photos.values())


def _sizes(photos: Sequence[Path]) -> Iterator[Size]:
    for photo in photos:
        with suppress(InputError), photo_header(photo) as header:
            yield header.size


def _write(labelled: Labelled, out: Path, label_format: Format, detector: Detector | None) -> None:
    proposals = labelled.proposals
    written = FORMATS[label_format](proposals)
    record = {
        "labels": proposals.mark,
        "model": detector.info.model_dump() | {"thresholds": detector.thresholds} if detector else None,
        "originals": {photo.name: str(photo.source.absolute()) for photo in proposals.photos},
        "left_out": labelled.unreadable,
        DIGESTS_KEY: {Path(name).name: digest(content) for name, content in written.data_set.items()},
    }
    files = {
        RECORD: json_file(record),
        PAGE: preview_page(proposals),
        **written.data_set,
        **cvat_files(proposals, written.for_cvat),
        **label_studio_files(proposals, os.fsencode(out.resolve().name)),
    }
    for name, content in files.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        with (out / name).open("xb") as file:
            file.write(content)
    if labelled.enhancements:
        labelled.enhancements.write_csv(out / "enhancements.csv")
