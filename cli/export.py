from pathlib import Path
from typing import Annotated

import typer

from .console import progress_bar, results
from .options import ModelOut


def export(
    out: ModelOut,
    checkpoint: Annotated[
        Path | None,
        typer.Argument(help="A checkpoint written by pavecam train.", show_default="the shipped checkpoint"),
    ] = None,
) -> None:
    """Turn a checkpoint into one self-describing FP32 ONNX file."""
    from ..export.onnx_file import export_onnx
    from ..training.checkpoint import SHIPPED_CHECKPOINT

    with progress_bar("Exporting"):
        export_onnx(out, checkpoint or SHIPPED_CHECKPOINT)
    results.print(f"Model, checked against torch: {out}")
