"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from .console import say

if TYPE_CHECKING:
    from ..runtime.detector import Detector

Model = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A model made by pavecam export.", show_default="the shipped model")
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
CsvOut = Annotated[Path, typer.Option(metavar="FILE.csv", help="The table to write.")]
ModelOut = Annotated[Path, typer.Option(metavar="FILE.onnx", help="The model to write.")]


def open_detector(model: Path | None, threshold: float | None, backend: str, **expected: Any) -> "Detector":
    from ..runtime.backend_choice import open_backend
    from ..runtime.detector import Detector

    detector = Detector(open_backend(model, backend, **expected), threshold)
    say(f"Detecting with {detector.backend.device}, in {detector.info.precision.upper().removesuffix('-CPU')}.")
    if detector.info.precision == "fp32":
        say("This model would be faster in a lower precision: see pavecam calibrate precision.")
    return detector
