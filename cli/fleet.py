from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .console import results, say
from .options import BackendName, CameraFile, CropShares, Model, Threshold
from .report import say_notes
from .sampling import EveryFrame, Spacing, TimeLapse, spacing_m_of

if TYPE_CHECKING:
    from ..survey.fleet_drive import Outcome


def fleet(
    drives: Annotated[list[Path], typer.Argument(help="One video or folder for each drive, with its GPS.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets a folder for each drive. Give it again to go on.")],
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, such as tcp://127.0.0.1:8786.")
    ] = None,
    time_lapse: TimeLapse = None,
    camera: CameraFile = None,
    model: Model = None,
    threshold: Threshold = None,
    backend: BackendName = "auto",
    every_frame: EveryFrame = False,
    spacing: Spacing = None,
    crop: CropShares = (0, 0, 1, 1),
) -> None:
    """Replay many drives, skipping those that are done and resuming any that were interrupted."""
    from ..runtime.pictures import Crop
    from ..survey.fleet import SUMMARY_NAME, survey_fleet
    from ..survey.fleet_drive import Settings

    settings = Settings(camera, model, threshold, backend, spacing_m_of(every_frame, spacing), Crop(*crop), time_lapse)
    outcomes = survey_fleet(drives, out, settings, cluster, _print).values()
    counts = [f"{count} {status}" for status, count in sorted(Counter(each.status for each in outcomes).items())]
    if unreadable := sum(each.unreadable_files for each in outcomes):
        counts.append(f"{unreadable} unreadable files")
    results.print(f"{len(outcomes)} drives ({', '.join(counts)}): {out / SUMMARY_NAME}")
    failed = [each for each in outcomes if each.status == "failed"]
    if failed or unreadable:
        raise typer.Exit(2 if all(each.is_bad_input for each in failed) else 1)


def _print(name: str, outcome: "Outcome") -> None:
    if outcome.status == "failed":
        say(f"error: {name}: {outcome.messages[0]}")
        return
    if outcome.status != "skipped" or outcome.unreadable_files:
        say_notes(outcome.messages)
    results.print(f"{name}: {outcome.status}, {outcome.defects} defects on {outcome.surveyed_m / 1000:.2f} km of road")
