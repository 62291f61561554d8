from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ..runtime.errors import InputError
from ..runtime.progress import Progress
from .console import progress_bar, say
from .options import BackendName, CameraFile, CropShares, Model, Start, Threshold, open_detector, parse_time
from .replay_drive import recorded_drive
from .report import report
from .sampling import EveryFrame, Spacing, TimeLapse, spacing_m_of


def replay(
    inputs: Annotated[
        list[Path], typer.Argument(help="One drive: a video, clips or photos, their folder, or a recorded drive.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the drive and its outputs.")],
    gps: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The drive's GPS log.", show_default="the GPS in or beside the footage"),
    ] = None,
    start: Start = None,
    time_lapse: TimeLapse = None,
    camera: CameraFile = None,
    model: Model = None,
    threshold: Threshold = None,
    backend: BackendName = "auto",
    every_frame: EveryFrame = False,
    spacing: Spacing = None,
    crop: CropShares = (0, 0, 1, 1),
    annotated_video: Annotated[
        bool, typer.Option("--annotated-video", help="Also write annotated.mp4, with the boxes drawn.")
    ] = False,
) -> None:
    """Survey a recorded drive, with positions from its GPS."""
    from ..runtime.camera_file import CAMERA_NAME, crop_and_clock_offset
    from ..runtime.drive_log import LOG_NAME
    from ..runtime.inputs import open_timeline
    from ..runtime.pictures import WHOLE, Crop
    from ..runtime.replay import replay_timeline

    spacing_m, start_time, road, first = spacing_m_of(every_frame, spacing), parse_time(start), Crop(*crop), inputs[0]
    require_unused(out)
    if len(inputs) == 1 and (first / LOG_NAME).exists():
        if gps or start or spacing or time_lapse:
            raise InputError(f"{first} has its own GPS, times and frames. Leave out --gps, --start and --spacing.")
        given_crop = None if road == WHOLE else road
        run = recorded_drive(first, out, model, threshold, backend, given_crop, camera, annotated_video)
        replay_and_report(out, run, camera or (first / CAMERA_NAME if (first / CAMERA_NAME).exists() else None))
        return
    timeline = open_timeline(inputs, gps, start_time, time_lapse)
    road, offset_s = crop_and_clock_offset(camera, road, timeline.size)
    detector = open_detector(model, threshold, backend, picture=timeline.size, crop=road)
    replay_and_report(
        out,
        lambda progress: replay_timeline(
            timeline, out, detector, spacing_m, road, annotated_video, progress, clock_offset_s=offset_s
        ),
        camera,
    )


def require_unused(out: Path) -> None:
    from ..runtime.drive_log import require_no_drive
    from ..survey.report import require_no_outputs

    require_no_drive(out)
    require_no_outputs(out)


def replay_and_report(out: Path, run: Callable[[Progress], None], camera: Path | None = None, **options: Any) -> None:
    """`out` has passed `require_unused`, so a drive in it is this run's. `options` are the report's."""
    from ..runtime.camera_file import kept_with_drive
    from ..runtime.drive_log import LOG_NAME

    try:
        with kept_with_drive(camera, out), progress_bar("Detecting") as progress:
            run(progress)
    except (KeyboardInterrupt, InputError):
        if (out / LOG_NAME).exists():
            say("Stopping, and writing what is done.")
            report([out], out, **options)
        raise
    report([out], out, **options)
