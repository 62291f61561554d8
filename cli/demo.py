import itertools
from pathlib import Path
from typing import Annotated

import typer

from .console import progress_bar, results
from .options import open_detector
from .replay import replay_and_report, require_unused

_DEFAULT_NAME = "pavecam-demo"


def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder for the demo.", show_default=_DEFAULT_NAME)
    ] = None,
) -> None:
    """Simulate a drive, replay it with the shipped model, and write the outputs."""
    from ..runtime.replay import ANNOTATED_NAME, replay
    from ..simulator.drive import GPS_NAME, TRUTH_NAME, VIDEO_NAME, Drive, simulate

    folder = out or _unused_folder()
    require_unused(folder)
    detector = open_detector(None, None, "auto")
    drive, simulated = Drive(), folder / "simulated"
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
            annotated_video=True,
            progress=progress,
        ),
    )
    results.print(f"Watch {folder / ANNOTATED_NAME}. The simulated damage is listed in {simulated / TRUTH_NAME}.")


def _unused_folder() -> Path:
    names = itertools.chain([_DEFAULT_NAME], (f"{_DEFAULT_NAME}-{number}" for number in itertools.count(2)))
    return next(path for path in map(Path, names) if not path.exists())
