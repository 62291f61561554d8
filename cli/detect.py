from pathlib import Path
from typing import Annotated

import typer

from .console import progress_bar, results
from .options import BackendName, CsvOut, Model, Threshold, open_detector


def detect(
    images: Annotated[list[Path], typer.Argument(help="Photos, or folders of them.")],
    out: CsvOut,
    model: Model = None,
    threshold: Threshold = None,
    backend: BackendName = "auto",
    image_classes: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Also write one class for each whole photo.")
    ] = None,
) -> None:
    """Detect damage in still images. No GPS is needed."""
    from ..survey.photo_table import detect_to_csv

    with progress_bar("Detecting") as progress:
        photos, boxes = detect_to_csv(images, out, open_detector(model, threshold, backend), progress, image_classes)
    results.print(f"{boxes} detections in {photos} photos: {out}")
