from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from ..runtime.errors import InputError
from ..runtime.progress import Progress
from .console import progress_bar, say
from .options import BackendName, CameraFile, CropShares, Model, Start, Threshold, open_detector, parse_time
from .replay_drive import recorded_drive
from .report import report


def replay(
    video: Annotated[Path, typer.Argument(help="The road video (MP4, MOV, MKV, TS or AVI), or a recorded drive.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the drive and its outputs.")],
    gps: Annotated[Path | None, typer.Option(metavar="FILE", help="The drive's NMEA or GPX log.")] = None,
    start: Start = None,
    camera: CameraFile = None,
    model: Model = None,
    threshold: Threshold = None,
    backend: BackendName = "auto",
    every_frame: Annotated[bool, typer.Option("--every-frame", help="Analyse every frame, at any speed.")] = False,
    spacing: Annotated[
        float | None, typer.Option(metavar="METRES", help="The distance between analysed frames.", show_default="2")
    ] = None,
    crop: CropShares = (0, 0, 1, 1),
    annotated_video: Annotated[
        bool, typer.Option("--annotated-video", help="Also write annotated.mp4, with the boxes drawn.")
    ] = False,
) -> None:
    """Survey a recorded video, with positions from its GPS log."""
    from ..runtime.camera_file import CAMERA_NAME, read_camera
    from ..runtime.pictures import WHOLE, Crop
    from ..runtime.replay import replay as replay_video
    from ..runtime.sampling import DEFAULT_SPACING_M
    from ..runtime.video import Video

    if every_frame and spacing is not None:
        raise InputError("--every-frame and --spacing contradict each other. Give one of them.")
    spacing_m = DEFAULT_SPACING_M if spacing is None else spacing
    start_time, road = parse_time(start), Crop(*crop)
    require_unused(out)
    if video.is_dir():
        if gps or start or spacing:
            raise InputError(f"{video} has its own GPS, times and frames. Leave out --gps, --start and --spacing.")
        given_crop = None if road == WHOLE else road
        run = recorded_drive(video, out, model, threshold, backend, given_crop, camera, annotated_video)
        replay_and_report(out, run, camera or (video / CAMERA_NAME if (video / CAMERA_NAME).exists() else None))
        return
    with closing(Video(video)) as source:
        picture = source.size
    if camera:
        cameras_road = read_camera(camera).road_crop(picture)
        road = cameras_road if road == WHOLE else road
    detector = open_detector(model, threshold, backend, picture=picture, crop=road)
    replay_and_report(
        out,
        lambda progress: replay_video(
            video,
            out,
            gps=gps,
            start=start_time,
            detector=detector,
            spacing_m=None if every_frame else spacing_m,
            crop=road,
            annotated_video=annotated_video,
            progress=progress,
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
