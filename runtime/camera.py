"""Where a camera sits on the vehicle, and which point of a flat road each pixel shows.

A point on the road is a complex number: metres forward of the spot below the camera, plus i times metres to its left.
"""

import math
from typing import Annotated

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, model_validator

from .errors import InputError
from .pictures import Crop
from .preprocess import Size

Floats = NDArray[np.float64]
Points = NDArray[np.complex128]

_HORIZON_HEIGHTS = 60.0  # where a ray that misses the road is put, in heights of the camera
# The columns are a level, forward camera's right, down and ahead, in the vehicle's forward, left and up.
LEVEL = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
INTRINSICS = ("width_px", "height_px", "fx_px", "fy_px", "cx_px", "cy_px")
_CROP_STEPS = 100

_Share = Annotated[float, Field(ge=0, le=1)]
_OffsetM = Annotated[float, Field(ge=-30, le=30)]


class Camera(BaseModel):
    """The keys of camera.toml. Yaw turns to the left, and roll lowers the picture's right side."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    height_m: Annotated[float, Field(ge=0.1, le=60)]
    pitch_deg: Annotated[float, Field(ge=-45, le=90)]
    yaw_deg: Annotated[float, Field(ge=-360, le=360)] = 0.0
    roll_deg: Annotated[float, Field(ge=-180, le=180)] = 0.0
    horizontal_fov_deg: Annotated[float, Field(ge=5, le=160)] | None = None
    width_px: PositiveInt | None = None
    height_px: PositiveInt | None = None
    fx_px: PositiveFloat | None = None
    fy_px: PositiveFloat | None = None
    cx_px: float | None = None
    cy_px: float | None = None
    distortion: tuple[float, float, float, float, float] | None = None  # OpenCV's k1, k2, p1, p2, k3
    antenna_forward_m: _OffsetM = 0.0
    antenna_left_m: _OffsetM = 0.0
    crop: tuple[_Share, _Share, _Share, _Share] = (0.0, 0.0, 1.0, 1.0)
    range_m: Annotated[float, Field(ge=1, le=200)] | None = None
    clock_offset_s: Annotated[float, Field(ge=-86_400, le=86_400)] = 0.0
    clock_error_s: Annotated[float, Field(ge=0, le=10)] | None = None
    gps_error_m: Annotated[float, Field(ge=0, le=50)] = 7.5

    @model_validator(mode="after")
    def _check_across_keys(self) -> "Camera":
        given = [getattr(self, key) is not None for key in INTRINSICS]
        if not (all(given) if self.horizontal_fov_deg is None else not any(given)):
            raise ValueError(f"give either horizontal_fov_deg or all of {', '.join(INTRINSICS)}")
        if self.crop[0] >= self.crop[2] or self.crop[1] >= self.crop[3]:
            raise ValueError("crop must be [left, top, right, bottom], such as [0, 0, 1, 0.9]")
        return self

    @property
    def reach_m(self) -> float:
        """How far away a box still tells where its damage lies."""
        return self.range_m or max(12.0, 10 * self.height_m)

    @property
    def antenna(self) -> complex:
        return complex(self.antenna_forward_m, self.antenna_left_m)

    def rotation(self) -> Floats:
        """From the camera's right, down and ahead to the vehicle's forward, left and up."""
        roll, pitch, yaw = (
            cv2.Rodrigues(turn)[0] for turn in np.diag(np.radians([self.roll_deg, self.pitch_deg, self.yaw_deg]))
        )
        return np.asarray(yaw @ pitch @ roll @ LEVEL, np.float64)

    def intrinsics(self, size: Size) -> Floats:
        """For pixels counted from the picture's corner, as boxes are; the file's count from a pixel's middle."""
        width, height = size
        if self.horizontal_fov_deg is not None:
            focal_px = width / 2 / math.tan(math.radians(self.horizontal_fov_deg / 2))
            return np.array([[focal_px, 0, width / 2], [0, focal_px, height / 2], [0, 0, 1]])
        its_width, its_height, fx, fy, cx, cy = (getattr(self, key) for key in INTRINSICS)
        if not math.isclose(width / height, its_width / its_height, rel_tol=0.01):
            raise InputError(
                f"The camera file describes {its_width}×{its_height} pictures, and these are {width}×{height}, "
                "which is another shape. Calibrate the camera in the mode that it records in."
            )
        scale = np.array([[width / its_width], [height / its_height], [1]])
        return np.asarray(scale * [[fx, 0, cx + 0.5], [0, fy, cy + 0.5], [0, 0, 1]], np.float64)

    def rays(self, pixels: Floats, size: Size) -> Floats:
        """Each (x, y) pixel's direction as right, down and 1 ahead, with the lens's distortion taken out."""
        matrix = self.intrinsics(size)
        if self.distortion and pixels.size:
            until = cv2.TERM_CRITERIA_COUNT + cv2.TERM_CRITERIA_EPS, 40, 0.02
            flat = np.ascontiguousarray(pixels, np.float64).reshape(-1, 1, 2)
            straight = cv2.undistortImagePoints(flat, matrix, np.array(self.distortion), None, until)
            pixels = np.asarray(straight, np.float64).reshape(pixels.shape)
        flat = (pixels - matrix[:2, 2]) / matrix.diagonal()[:2]
        return np.concatenate([flat, np.ones_like(flat[..., :1])], axis=-1)

    def to_road(self, pixels: Floats, size: Size) -> Points:
        rays = self.rays(pixels, size) @ self.rotation().T
        level = rays[..., 0] + 1j * rays[..., 1]
        return np.asarray(level * self.height_m / np.maximum(-rays[..., 2], np.abs(level) / _HORIZON_HEIGHTS))

    def to_pixels(self, road: Points, size: Size) -> Floats:
        """NaN for a point behind the lens, or so far to its side that the distortion's formula fails."""
        rays = np.stack([road.real, road.imag, np.full(road.shape, -self.height_m)], axis=-1) @ self.rotation()
        flat = rays[..., :2] / np.where(rays[..., 2:] > 1e-6, rays[..., 2:], np.nan)
        if self.distortion:
            k1, k2, p1, p2, k3 = self.distortion
            r2, cross = np.square(flat).sum(axis=-1, keepdims=True), 2 * flat.prod(axis=-1, keepdims=True)
            unfolded = 1 + r2 * (3 * k1 + r2 * (5 * k2 + r2 * 7 * k3)) > 0
            radial = np.where(unfolded, 1 + r2 * (k1 + r2 * (k2 + r2 * k3)), np.nan)
            flat = flat * radial + cross * [p1, p2] + (r2 + 2 * np.square(flat)) * [p2, p1]
        matrix = self.intrinsics(size)
        return np.asarray(flat * matrix.diagonal()[:2] + matrix[:2, 2])

    def road_crop(self, size: Size) -> Crop:
        """The part of `crop` that shows road, out to twice the reach so that boxes within it stay whole."""
        across, down = (np.linspace(self.crop[side], self.crop[side + 2], _CROP_STEPS + 1) for side in (0, 1))
        distances_m = np.abs(self.to_road(np.stack(np.meshgrid(across, down), axis=-1) * size, size))
        rows, columns = np.nonzero(distances_m < min(2 * self.reach_m, 0.99 * _HORIZON_HEIGHTS * self.height_m))
        if distances_m.min() >= self.reach_m or not np.ptp(rows) or not np.ptp(columns):
            raise InputError(
                f"The camera file describes a camera that sees no road within {self.reach_m:g} m. Check height_m, "
                "crop and pitch_deg, which is 0 for a level camera and 90 for one that looks straight down."
            )
        sides = across[columns.min()], down[rows.min()], across[columns.max()], down[rows.max()]
        return Crop(*np.round(sides, 4).tolist())


DEFAULT_CAMERA = Camera(height_m=1.4, pitch_deg=10, horizontal_fov_deg=75)
"""A guess at a camera behind a car's windscreen, for drives that have no camera file."""
