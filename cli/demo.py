import itertools
from pathlib import Path
from typing import Annotated

import typer

from .console import progress_bar, results
from .options import open_detector
from .replay import replay_and_report, require_unused

_DEFAULT_NAME = "pavecam-demo"
_SEGMENT_M = 25


def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder for the demo.", show_default=_DEFAULT_NAME)
    ] = None,
) -> None:
    """Simulate a drive, replay it with the shipped model, and write the outputs."""
    from ..runtime.camera_file import CAMERA_NAME, read_camera
    from ..runtime.replay import ANNOTATED_NAME, replay
    from ..simulator.demo import DEMO
    from ..simulator.drive import GPS_NAME, TRUTH_NAME, VIDEO_NAME, simulate
    from ..survey.report import PAGE

    folder = out or _unused_folder()
    require_unused(folder)
    detector = open_detector(None, None, "auto")
    drive, simulated = DEMO, folder / "simulated"
    with progress_bar("Simulating") as progress:
        simulate(drive, simulated, progress)
    replay_and_report(
        folder,
        lambda progress: replay(
            simulated / VIDEO_NAME,
            folder,
            gps=simulated / GPS_NAME,
            start=drive.start,
            detector=detector,
            crop=read_camera(simulated / CAMERA_NAME).road_crop(drive.camera.size),
            spacing_m=None,
            annotated_video=True,
            progress=progress,
        ),
        simulated / CAMERA_NAME,
        segment_length=_SEGMENT_M,
        title="Road damage survey of a simulated drive",
    )
    results.print(f"Open {folder / PAGE} in a browser, or watch {folder / ANNOTATED_NAME}.")
    results.print(f"The simulated damage is listed in {simulated / TRUTH_NAME}.")


def _unused_folder() -> Path:
    names = itertools.chain([_DEFAULT_NAME], (f"{_DEFAULT_NAME}-{number}" for number in itertools.count(2)))
    return next(path for path in map(Path, names) if not path.exists())
