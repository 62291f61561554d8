"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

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
CsvOut = Annotated[Path, typer.Option(metavar="FILE.csv", help="The table to write.")]
ModelOut = Annotated[Path, typer.Option(metavar="FILE.onnx", help="The model to write.")]


def open_detector(model: Path | None, threshold: float | None) -> "Detector":
    from ..runtime.detector import Detector
    from ..runtime.model_info import SHIPPED_MODEL
    from ..runtime.onnx_backend import OnnxBackend

    return Detector(OnnxBackend(model or SHIPPED_MODEL), threshold)
