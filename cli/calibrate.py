from pathlib import Path
from typing import Annotated, Literal

import typer

from .console import progress_bar, results
from .options import ModelOut, Start, parse_time

app = typer.Typer(help="Measure a camera, or fit a model to the hardware it will run on.", no_args_is_help=True)


@app.command("precision")
def calibrate_precision(
    model: Annotated[Path, typer.Argument(help="An FP32 model made by pavecam export.")],
    images: Annotated[
        list[Path],
        typer.Option(metavar="PATH", help="Photos, videos or recorded drives like those it will see. May be repeated."),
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


@app.command("camera")
def calibrate_camera(
    footage: Annotated[Path, typer.Argument(help="A video, photo or folder of photos from the mounted camera.")],
    out: Annotated[Path, typer.Option(metavar="FILE.toml", help="The camera file to write.")] = Path("camera.toml"),
    height: Annotated[float | None, typer.Option(metavar="METRES", help="From the road to the lens.")] = None,
    fov: Annotated[float | None, typer.Option(metavar="DEGREES", help="The horizontal field of view.")] = None,
    points: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Marks on the road: x_px, y_px, forward_m, left_m.")
    ] = None,
    pitch: Annotated[
        float | None, typer.Option(metavar="DEGREES", help="0 is level and 90 straight down.", show_default="fitted")
    ] = None,
    rear: Annotated[bool, typer.Option("--rear", help="The camera looks backwards.")] = False,
    checkerboard: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A video or photos of a checkerboard, for the lens.")
    ] = None,
    corners: Annotated[tuple[int, int], typer.Option(metavar="N M", help="The checkerboard's inner corners.")] = (9, 6),
    antenna_forward: Annotated[float | None, typer.Option(metavar="METRES", help="From camera to antenna.")] = None,
    antenna_left: Annotated[float | None, typer.Option(metavar="METRES", help="From camera to antenna.")] = None,
    bonnet: Annotated[
        float | None, typer.Option(metavar="SHARE", min=0, max=0.9, help="How much of the picture's height it hides.")
    ] = None,
    gps: Annotated[Path | None, typer.Option(metavar="FILE", help="The video's GPS log, to match the clocks.")] = None,
    start: Start = None,
    camera: Annotated[Path | None, typer.Option(metavar="FILE", help="A camera file to start from.")] = None,
) -> None:
    """Write camera.toml from a tape measure and some marks or a drive, with a grid to check it by."""
    from ..calibration.camera import calibrate_camera as calibrate

    known = {
        "height_m": height,
        "horizontal_fov_deg": fov,
        "pitch_deg": pitch,
        "antenna_forward_m": antenna_forward,
        "antenna_left_m": antenna_left,
        "crop": None if bonnet is None else (0, 0, 1, round(1 - bonnet, 4)),
    }
    with progress_bar("Calibrating") as progress:
        calibration = calibrate(
            footage,
            out,
            known={key: value for key, value in known.items() if value is not None},
            based_on=camera,
            points=points,
            rear=rear,
            checkerboard=checkerboard,
            corners=corners,
            gps=gps,
            start=parse_time(start),
            progress=progress,
        )
    found = calibration.camera
    results.print(*calibration.remarks, sep="\n", end="\n" * bool(calibration.remarks))
    results.print(f"Pitch {found.pitch_deg:g}°, yaw {found.yaw_deg:g}°, roll {found.roll_deg:g}°: {out}")
    results.print(f"Check that the squares in {calibration.grid} are a metre wide and follow the lane.")
