from pathlib import Path
from typing import Annotated

import typer

from .console import progress_bar, results, say


def report(
    drives: Annotated[list[Path], typer.Argument(help="Folders written by pavecam replay.")],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the outputs; an earlier report there is replaced.")
    ],
) -> None:
    """Write all outputs again from one or more drives, an interrupted one too."""
    from ..survey.report import DETECTIONS_CSV
    from ..survey.report import report as write_report

    with progress_bar("Writing") as progress:
        summary = write_report(drives, out, progress)
    for note in summary.notes:
        say(f"warning: {note}")
    results.print(f"{summary.detections.total()} detections in {summary.frames} frames: {out / DETECTIONS_CSV}")
    for name, count in summary.detections.most_common():
        results.print(f"{count:8} {name}")
