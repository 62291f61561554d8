"""Replaying video or photos with their GPS, or a recorded live drive, into a new drive log."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path

from .annotation import annotate, photos_jpeg
from .backend_choice import open_backend
from .detector import Detector
from .drive_log import AnalysedFrame, DriveFacts, DriveReader, DriveWriter, require_no_drive
from .errors import InputError
from .gps.track import Track
from .inputs import open_timeline
from .pictures import WHOLE, Crop, Frame
from .pipeline import run_pipeline, worker_count
from .preprocess import Image, Size
from .progress import Progress, silent
from .recording import recorded_frames, recorded_size
from .resume import ResumedWriter
from .sampling import DEFAULT_SPACING_M, require_spacing, sample
from .timeline import Timeline
from .utc import SECOND_NS
from .video_writer import VideoWriter

ANNOTATED_NAME = "annotated.mp4"


def analyse_frame(frame: Frame, detector: Detector, crop: Crop) -> AnalysedFrame:
    found = detector.detect(frame.picture, crop)
    return AnalysedFrame(frame, found, photos_jpeg(frame.picture, found, crop.region(frame.picture.size)))


def replay(
    video: Path | Sequence[Path],
    out: Path,
    *,
    gps: Path | None = None,
    start: datetime | None = None,
    time_lapse_s: float | None = None,
    detector: Detector | None = None,
    spacing_m: float | None = DEFAULT_SPACING_M,
    crop: Crop = WHOLE,
    annotated_video: bool = False,
    progress: Progress = silent,
) -> None:
    """Write the drive log of a video, or of clips or photos, in `out`. If `spacing_m` is None, every frame counts.

    All input is checked before anything is written. After an error or Ctrl-C, the log holds the
    frames that were done.
    """
    _require_room(out, annotated_video)
    timeline = open_timeline([video] if isinstance(video, Path) else video, gps, start, time_lapse_s)
    detector = detector or Detector(open_backend(picture=timeline.size, crop=crop))
    replay_timeline(timeline, out, detector, spacing_m, crop, annotated_video, progress)


def replay_timeline(
    timeline: Timeline,
    out: Path,
    detector: Detector,
    spacing_m: float | None,
    crop: Crop,
    annotated_video: bool = False,
    progress: Progress = silent,
    *,
    resume: bool = False,
    clock_offset_s: float = 0.0,
) -> None:
    """With `resume`, `out` holds the beginning of this very replay, and only the frames that it lacks are analysed."""
    if not resume:
        _require_room(out, annotated_video)
    require_spacing(spacing_m)
    spacing_m = None if timeline.is_photos else spacing_m
    facts = DriveFacts.of(detector, crop, spacing_m, timeline.start_ns)
    facts.notes, facts.frames_carry_fixes = tuple(timeline.notes), timeline.frames_carry_fixes
    with ExitStack() as cleanup:
        drive = ResumedWriter(out, facts) if resume else DriveWriter(out, facts, timeline.fixes)
        cleanup.enter_context(closing(drive))
        every_frame = cleanup.enter_context(closing(timeline.frames()))
        frames: Iterable[Frame | None] = every_frame
        if spacing_m is not None:
            start_ns = (timeline.start_ns or 0) + round(clock_offset_s * SECOND_NS)
            frames = sample(every_frame, Track(timeline.fixes), start_ns, spacing_m)
        if isinstance(drive, ResumedWriter):
            frames = drive.missing(frames)
        timeline.fixes.clear()  # a long log's are a large part of the memory
        _analyse_all(frames, timeline.size, timeline.duration_ns, detector, crop, drive, annotated_video, progress)
        drive.finish(timeline.notes)


def replay_drive(
    recorded: Path,
    out: Path,
    *,
    detector: Detector | None = None,
    crop: Crop | None = None,
    annotated_video: bool = False,
    progress: Progress = silent,
) -> None:
    """Analyse every frame of a drive made with `--record` again, into a drive with the same fixes and gaps.

    The crop is the live run's, and so are the thresholds of the default detector, if that has the same model.
    """
    _require_room(out, annotated_video)
    with closing(DriveReader(recorded)) as source:
        size, crop = recorded_size(source), crop or Crop(*source.facts.crop)
        detector = detector or with_thresholds_of(source.facts, Detector(open_backend(picture=size, crop=crop)))
        facts = DriveFacts.of(detector, crop, source.facts.spacing_m, None)
        facts.gps_delay_ms = source.facts.gps_delay_ms
        ((duration_ns,),) = source.rows("SELECT max(time_ns) FROM frames")
        with closing(DriveWriter(out, facts, [])) as drive:
            drive.add_readings(source.readings())
            drive.add_gaps(gap for gap in source.gaps() if gap.kind != "photos")
            lost: list[None] = []
            frames = recorded_frames(recorded, lambda: lost.append(None))
            _analyse_all(frames, size, duration_ns, detector, crop, drive, annotated_video, progress)
            notes = [f"{len(lost)} recorded frames are missing or damaged."] if lost else []
            drive.finish(notes if source.facts.complete else [*notes, "the recorded drive did not run to its end."])


def with_thresholds_of(facts: DriveFacts, detector: Detector) -> Detector:
    """Another model keeps its own."""
    if detector.info == facts.model:
        detector.thresholds = facts.thresholds
    return detector


def _require_room(out: Path, annotated_video: bool) -> None:
    require_no_drive(out)
    if annotated_video and (out / ANNOTATED_NAME).exists():
        raise InputError(f"{out / ANNOTATED_NAME} already exists. Choose a new --out folder.")


def _analyse_all(
    frames: Iterable[Frame | None],
    size: Size,
    duration_ns: int | None,
    detector: Detector,
    crop: Crop,
    drive: DriveWriter,
    annotated_video: bool,
    progress: Progress,
) -> None:
    with ExitStack() as cleanup:
        annotated = (
            cleanup.enter_context(closing(VideoWriter(drive.folder / ANNOTATED_NAME))) if annotated_video else None
        )

        def analyse(frame: Frame) -> tuple[AnalysedFrame, Image | None]:
            analysed = analyse_frame(frame, detector, crop)
            return analysed, annotate(frame.picture, analysed.detections, detector.info.classes) if annotated else None

        def write(result: tuple[AnalysedFrame, Image | None]) -> None:
            analysed, drawing = result
            drive.add(analysed)
            if annotated and drawing is not None:
                annotated.add(drawing, analysed.frame.time_ns)
            progress(analysed.frame.time_ns, duration_ns)

        run_pipeline(frames, analyse, write, worker_count(size))
