from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .console import progress_bar, results, say
from .options import CameraFile

if TYPE_CHECKING:
    from ..survey.report import Summary


def report(
    drives: Annotated[list[Path], typer.Argument(help="Folders written by pavecam replay.")],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the outputs; an earlier report there is replaced.")
    ],
    roads: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Centrelines: GeoJSON, GeoPackage or .shp.", show_default="the driven track"),
    ] = None,
    road_name: Annotated[str | None, typer.Option(metavar="FIELD", help="The field that names each road.")] = None,
    road_layer: Annotated[str | None, typer.Option(metavar="NAME", help="The GeoPackage's layer of roads.")] = None,
    segment_length: Annotated[float, typer.Option(metavar="METRES", help="The length of a segment.")] = 100,
    camera: CameraFile = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The heading of report.html.")] = None,
    all_photos: Annotated[
        bool, typer.Option("--all-photos", help="Write every detection's photo, even beyond 50,000 of them.")
    ] = False,
) -> None:
    """Write all outputs again from one or more drives, an interrupted one too."""
    from ..runtime.camera_file import read_camera
    from ..runtime.errors import InputError
    from ..survey.report import report as write_report
    from ..survey.road_files import RoadFile

    if roads is None and (road_name or road_layer):
        raise InputError("--road-name and --road-layer describe a file of centrelines. Give it with --roads.")
    with progress_bar("Writing") as progress:
        summary = write_report(
            drives,
            out,
            progress,
            camera=None if camera is None else read_camera(camera),
            roads=None if roads is None else RoadFile(roads, road_name, road_layer),
            segment_m=segment_length,
            title=title,
            all_photos=all_photos,
        )
    print_summary(summary, out)


def say_notes(notes: Iterable[str]) -> None:
    from ..survey.notes import GUESSED_CAMERA

    for note in notes:
        say(f"note: {note}" if note.endswith(GUESSED_CAMERA) else f"warning: {note}")


def print_summary(summary: "Summary", out: Path) -> None:
    from ..survey.report import DETECTIONS_CSV, PAGE

    say_notes(summary.notes)
    results.print(f"{summary.detections.total()} detections in {summary.frames} frames: {out / DETECTIONS_CSV}")
    length = f"{summary.surveyed_m:.0f} m" if summary.surveyed_m < 1000 else f"{summary.surveyed_m / 1000:.2f} km"
    results.print(f"{summary.defects.total()} defects on {length} of road: {out / PAGE}")
    for name, count in summary.defects.most_common():
        results.print(f"{count:8} {name}")
    if summary.unconfirmed:
        results.print(f"{summary.unconfirmed:8} more that other frames did not confirm; pavecam review offers them")
