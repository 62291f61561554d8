import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

from ..runtime.errors import InputError
from .console import progress_bar, results, say
from .report import print_summary


def review(
    report: Annotated[Path, typer.Argument(help="A folder written by pavecam report or replay.")],
    export: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write what has been reviewed as training data, and stop.")
    ] = None,
    video: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="A drive's video, to export whole frames of road, not crops. May be repeated."
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port on loopback.", show_default="a free one")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in the browser.")] = True,
) -> None:
    """Accept, reject or relabel each defect by keyboard in the browser."""
    from ..survey.report import write_report
    from ..survey.request import Request
    from ..survey.review_server import serve_review

    if export:
        from ..survey.training_export import export_training_data

        exported = export_training_data(report, export, video or [])
        if exported.undecided:
            say(f"warning: {exported.undecided} pictures are left out, as they also show boxes that are undecided.")
        results.print(f"{exported.boxes} boxes in {exported.pictures} pictures, as Pascal VOC: {export}")
        return
    if video:
        raise InputError("--video is for an export. Add --export DIR.")
    with serve_review(report, port) as server, suppress(KeyboardInterrupt):
        results.print(f"Review at {server.url}")
        say("Decisions are saved at once. Finish there, or press Ctrl-C, to update the report.")
        if browser:  # some browsers return only when they are closed
            Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.finished.wait()
    with progress_bar("Writing") as progress:
        summary = write_report(Request.read(report), report, progress)
    print_summary(summary, report)
