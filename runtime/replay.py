"""Replaying a recorded video, and its GPS log, into a drive log."""

import logging
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path

from .alignment import fixes_for, start_ns_of
from .annotation import annotate, photos_jpeg
from .backend_choice import open_backend
from .detector import Detector
from .drive_log import AnalysedFrame, DriveFacts, DriveWriter, require_no_drive
from .errors import InputError
from .gps.track import Track
from .pictures import WHOLE, Crop, Frame
from .pipeline import run_pipeline, worker_count
from .preprocess import Image
from .progress import Progress, silent
from .sampling import DEFAULT_SPACING_M, sample
from .utc import to_datetime
from .video import Video
from .video_writer import VideoWriter

log = logging.getLogger(__name__)

ANNOTATED_NAME = "annotated.mp4"


def analyse_frame(frame: Frame, detector: Detector, crop: Crop) -> AnalysedFrame:
    found = detector.detect(frame.picture, crop)
    return AnalysedFrame(frame, found, photos_jpeg(frame.picture, found, crop.region(frame.picture.size)))


def replay(
    video: Path,
    out: Path,
    *,
    gps: Path | None = None,
    start: datetime | None = None,
    detector: Detector | None = None,
    spacing_m: float | None = DEFAULT_SPACING_M,
    crop: Crop = WHOLE,
    annotated_video: bool = False,
    progress: Progress = silent,
) -> None:
    """Write the drive log in `out`, analysing every frame if `spacing_m` is None.

    All input is checked before anything is written. After an error or Ctrl-C, the log holds the
    frames that were done.
    """
    require_no_drive(out)
    if annotated_video and (out / ANNOTATED_NAME).exists():
        raise InputError(f"{out / ANNOTATED_NAME} already exists. Choose a new --out folder.")
    if spacing_m is not None and not 0 < spacing_m <= 1000:
        raise InputError(f"The spacing {spacing_m:g} m is out of range. Give more than 0 and at most 1000 m.")
    with ExitStack() as cleanup:
        source = cleanup.enter_context(closing(Video(video)))
        start_ns = start_ns_of(source, start)
        fixes = fixes_for(source, start_ns, gps) if gps else []
        if gps and start is None and start_ns is not None:
            log.info(
                "The video's metadata says that it starts at %s; --start overrides that.",
                to_datetime(start_ns).isoformat(),
            )
        detector = detector or Detector(open_backend(picture=source.size, crop=crop))
        facts = DriveFacts.of(detector, crop, spacing_m, start_ns)
        drive = cleanup.enter_context(closing(DriveWriter(out, facts, fixes)))
        annotated = cleanup.enter_context(closing(VideoWriter(out / ANNOTATED_NAME))) if annotated_video else None

        def analyse(frame: Frame) -> tuple[AnalysedFrame, Image | None]:
            analysed = analyse_frame(frame, detector, crop)
            return analysed, annotate(frame.picture, analysed.detections, detector.info.classes) if annotated else None

        def write(result: tuple[AnalysedFrame, Image | None]) -> None:
            analysed, drawing = result
            drive.add(analysed)
            if annotated and drawing is not None:
                annotated.add(drawing, analysed.frame.time_ns)
            progress(analysed.frame.time_ns, source.duration_ns)

        frames = (
            source.frames() if spacing_m is None else sample(source.frames(), Track(fixes), start_ns or 0, spacing_m)
        )
        fixes.clear()  # a long log's are a large part of the memory
        run_pipeline(frames, analyse, write, worker_count(source.size))
        drive.finish([source.damage] if source.damage else [])
