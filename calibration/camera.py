"""Writing camera.toml from a tape measure and what the camera shows."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import cv2

from ..runtime.camera import DEFAULT_CAMERA, INTRINSICS, Camera
from ..runtime.camera_file import checked_camera, read_camera, write_camera
from ..runtime.errors import InputError, require_suffix
from ..runtime.files import replacing
from ..runtime.progress import Progress, silent
from .clock import fit_clock
from .footage import pictures
from .grid import with_grid
from .ground_points import aimed_at_points
from .lens import lens_keys
from .vanishing_point import aimed_along_lane

_SCALE_TOLERANCE = 0.1


@dataclass(frozen=True)
class CameraCalibration:
    camera: Camera
    grid: Path
    remarks: list[str]


def calibrate_camera(
    footage: Path,
    out: Path,
    *,
    known: dict[str, object],
    based_on: Path | None = None,
    points: Path | None = None,
    rear: bool = False,
    checkerboard: Path | None = None,
    corners: tuple[int, int] = (9, 6),
    gps: Path | None = None,
    start: datetime | None = None,
    progress: Progress = silent,
) -> CameraCalibration:
    """Write the camera file, and beside it the first frame with a grid.

    `known` are keys of the file, which go before those of `based_on`. The angles are fitted to `points`; without
    those or a known pitch, to the lane's lines.
    """
    require_suffix(out, ".toml")
    grid, remarks = out.with_name(f"{out.stem}-grid.png"), []
    if out.exists() and not (based_on and based_on.exists() and out.samefile(based_on)):
        raise InputError(f"{out} already exists. Choose another --out, or give it as --camera too, to update it.")
    if start and not gps:
        raise InputError("--start is for matching the clocks. Add the video's log with --gps, or leave it out.")
    keys = read_camera(based_on).model_dump(exclude_none=True) if based_on else {}
    if "horizontal_fov_deg" in known and "fx_px" in keys:
        keys = {key: value for key, value in keys.items() if key not in (*INTRINSICS, "distortion")}
    if rear and abs(keys.get("yaw_deg", 0)) < 90:
        keys["yaw_deg"] = 180
    keys |= known
    if "height_m" not in keys:
        raise InputError(
            "The camera's height is needed. Measure from the road to the lens, and give --height in metres."
        )
    if checkerboard:
        lens, error_px = lens_keys(checkerboard, corners)
        keys = keys | lens | {"horizontal_fov_deg": None}
        remarks.append(f"The lens fits the checkerboard to {error_px:.2f} pixels.")
    find_fov = "horizontal_fov_deg" not in keys and "fx_px" not in keys
    if find_fov and not points:
        raise InputError(
            "The lens is unknown. Give its horizontal field of view with --fov, or --checkerboard, or --points."
        )
    first = next(pictures(footage, 1))
    size = first.shape[1], first.shape[0]
    guesses = {"horizontal_fov_deg": DEFAULT_CAMERA.horizontal_fov_deg} if find_fov else {}
    camera = checked_camera({"pitch_deg": 0, **guesses, **keys}, "The options")

    if points:
        camera, miss_m = aimed_at_points(camera, points, size, find_fov)
        remarks.append(f"Every mark is placed within {miss_m:.2f} m of where it was measured.")
    elif "pitch_deg" not in keys:
        camera, share = aimed_along_lane(camera, footage, rear)
        remarks.append(f"The lane's lines agree on the pitch and yaw in {share:.0%} of the pictures.")
    elif "pitch_deg" not in known:
        remarks.append(f"The angles are those of {based_on}. To fit them again, give --points or leave --camera out.")
    if gps:
        fit = fit_clock(footage, gps, start, camera, progress)
        camera = camera.model_copy(update={"clock_offset_s": fit.offset_s, "clock_error_s": fit.error_s})
        remarks.append(f"The video's clock needs {fit.offset_s:+.2f} s, give or take {fit.error_s:.2f} s.")
        advice = " Check the height and the field of view." if abs(fit.scale - 1) > _SCALE_TOLERANCE else ""
        remarks.append(f"The camera measures {fit.scale:.0%} of the distance that GPS does.{advice}")

    camera = checked_camera(camera.model_dump(), f"The camera fitted to {points or footage}")
    drawn = with_grid(first, camera)
    with replacing(grid) as partial:
        partial.write_bytes(cv2.imencode(".png", drawn)[1].tobytes())
        write_camera(camera, out)
    return CameraCalibration(camera, grid, remarks)
