from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from .console import progress_bar, results
from .options import ModelOut

app = typer.Typer(help="Fit a model to the hardware it will run on.", no_args_is_help=True)


class Precision(str, Enum):
    INT8 = "int8"


@app.command("precision")
def calibrate_precision(
    model: Annotated[Path, typer.Argument(help="An FP32 model made by pavecam export.")],
    images: Annotated[list[Path], typer.Option(metavar="DIR", help="Photos like those it will see. May be repeated.")],
    precision: Annotated[Precision, typer.Option(help="The arithmetic to run in.")],
    out: ModelOut,
) -> None:
    """Make a faster model, and check that it finds the same boxes."""
    from ..calibration.precision import calibrate_int8

    with progress_bar("Calibrating"):
        agreed, total = calibrate_int8(model, images, out)
    results.print(f"{precision.name} and FP32 agree on {agreed} of {total} boxes ({agreed / total:.1%}): {out}")
