from pathlib import Path
from typing import Annotated, Literal

import typer

from .console import progress_bar, results
from .options import ModelOut

app = typer.Typer(help="Fit a model to the hardware it will run on.", no_args_is_help=True)


@app.command("precision")
def calibrate_precision(
    model: Annotated[Path, typer.Argument(help="An FP32 model made by pavecam export.")],
    images: Annotated[
        list[Path],
        typer.Option(metavar="DIR", help="Photos, or a drive's video, like those it will see. May be repeated."),
    ],
    out: ModelOut,
    precision: Annotated[
        Literal["fp16", "int8", "int8-cpu"], typer.Option(case_sensitive=False, help="fp16 and int8 are for GPUs.")
    ] = "fp16",
) -> None:
    """Make a faster model, and check that it finds the same boxes."""
    from ..calibration.precision import calibrate_precision as calibrate

    with progress_bar("Calibrating"):
        calibration = calibrate(model, images, precision, out)
    results.print("Kept in FP32:")
    for layer, reason in calibration.kept_in_fp32.items():
        results.print(f"  {layer}: {reason}")
    agreed, boxes = calibration.agreed_boxes, calibration.boxes
    results.print(f"{precision.upper()} and FP32 agree on {agreed} of {boxes} boxes ({agreed / boxes:.1%}): {out}")
