"""Options that several commands share."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ..runtime.errors import InputError
from .console import say

if TYPE_CHECKING:
    from ..runtime.detector import Detector


def model_file(given: Path | None) -> Path | None:
    if given != Path("faster-rcnn"):
        return given
    from ..runtime.model_info import SHIPPED_FASTER_RCNN

    return SHIPPED_FASTER_RCNN


Model = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="A model made by pavecam export, or faster-rcnn for a second opinion.",
        show_default="the shipped model",
        callback=model_file,
    ),
]
Threshold = Annotated[
    float | None,
    typer.Option(
        metavar="T", help="The least confidence kept, from 0 to 1.", show_default="the model's own for each class"
    ),
]
BackendName = Annotated[
    Literal["auto", "tensorrt", "cuda", "cpu"],
    typer.Option(case_sensitive=False, help="auto takes the fastest that works."),
]
CropShares = Annotated[
    tuple[float, float, float, float],
    typer.Option(metavar="LEFT TOP RIGHT BOTTOM", help="The road's part of the picture, in shares from 0 to 1."),
]
CameraFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="A camera.toml; see pavecam calibrate camera.", show_default="the drive's own, or a guess"
    ),
]
Start = Annotated[
    str | None,
    typer.Option(
        metavar="TIME",
        help="The first frame's time, such as 2026-05-04T10:21:54+02:00.",
        show_default="by the GPS, metadata or name",
    ),
]
CsvOut = Annotated[Path, typer.Option(metavar="FILE.csv", help="The table to write.")]
ModelOut = Annotated[Path, typer.Option(metavar="FILE.onnx", help="The model to write.")]


def open_detector(model: Path | None, threshold: float | None, backend: str, **expected: Any) -> "Detector":
    from ..runtime.backend_choice import open_backend
    from ..runtime.detector import Detector

    detector = Detector(open_backend(model, backend, **expected), threshold)
    say(f"Detecting with {detector.backend.device}, in {detector.info.precision.upper().removesuffix('-CPU')}.")
    if detector.info.precision == "fp32" and detector.info.network == "ddacdn":
        say("This model would be faster in a lower precision: see pavecam calibrate precision.")
    return detector


def parse_time(text: str | None) -> datetime | None:
    from dateutil.parser import isoparse

    try:
        return None if text is None else isoparse(text.strip())
    except (ValueError, OverflowError) as error:
        raise InputError(f"--start {text} is not an ISO 8601 time. Write it like 2026-05-04T10:21:54+02:00.") from error
