"""A pinhole camera on the vehicle. It shares no code with the product's camera model, which it is there to check."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from ..runtime.preprocess import Image, Size
from .course import Course
from .damage import PIXEL_M
from .road import LEFT_EDGE_M

_LEVELS = 9
_HORIZON_BGR, _ZENITH_BGR = (232, 220, 205), (222, 170, 120)
_CELL_PX = 32  # the road is looked up this often along a row, and in between it is as good as straight
_FARTHEST_M = 500.0


@dataclass(frozen=True)
class Camera:
    size: Size = (1280, 720)
    height_m: float = 1.5
    pitch_deg: float = 14.0
    horizontal_fov_deg: float = 62.0
    yaw_deg: float = 0.0
    roll_deg: float = 0.0
    antenna_forward_m: float = 0.0
    antenna_left_m: float = 0.0

    def homography(self) -> NDArray[np.float64]:
        """From (metres right, metres ahead, 1) on the road to pixels, whose centres are whole numbers."""
        width, height = self.size
        focal_px = width / 2 / math.tan(math.radians(self.horizontal_fov_deg / 2))
        sin, cos = math.sin(math.radians(self.pitch_deg)), math.cos(math.radians(self.pitch_deg))
        intrinsics = np.array([[focal_px, 0, (width - 1) / 2], [0, focal_px, (height - 1) / 2], [0, 0, 1]])
        pitched = np.array([[1, 0, 0], [0, -sin, self.height_m * cos], [0, cos, self.height_m * sin]])
        return np.asarray(intrinsics @ _turn(self.roll_deg) @ pitched @ _turn(self.yaw_deg))

    def nodded(self, pitch_deg: float) -> "Camera":
        return replace(self, pitch_deg=self.pitch_deg + pitch_deg)

    def toml(self) -> str:
        """Its camera file. The simulated clock is exact, although it starts on a whole second."""
        keys = vars(self) | {"clock_error_s": 0.1}
        return "".join(f"{key} = {value}\n" for key, value in keys.items() if key != "size")


def _turn(angle_deg: float) -> NDArray[np.float64]:
    sin, cos = math.sin(math.radians(angle_deg)), math.cos(math.radians(angle_deg))
    return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


class Renderer:
    """Draws distant rows from smaller copies of the road, as a lens averages what a pixel covers."""

    def __init__(self, camera: Camera, road: Image, course: Course | None = None) -> None:
        self._camera, self._levels, self._course = camera, [road], course or Course(0)
        for level in range(1, _LEVELS):
            shrunk = cv2.resize(
                self._levels[-1], None, fx=1 if level % 2 or level < 3 else 0.5, fy=0.5, interpolation=cv2.INTER_AREA
            )
            self._levels.append(np.asarray(shrunk, np.uint8))
        width, height = camera.size
        columns = (np.arange(-1, width // _CELL_PX + 2) + 0.5) * _CELL_PX - 0.5
        self._pixels = np.stack(np.broadcast_arrays(columns, np.arange(height)[:, None], 1), axis=-1)

    def render(self, along_m: float, right_m: float = 0.0, facing: int = 1, nod_deg: float = 0.0) -> Image:
        """`facing` is -1 for a vehicle that has turned round."""
        right, ahead, weight = np.moveaxis(
            self._pixels @ np.linalg.inv(self._camera.nodded(nod_deg).homography()).T, 2, 0
        )
        level_ray = ahead - 1j * right
        on_road = level_ray / np.maximum(weight, np.abs(level_ray) / _FARTHEST_M)
        points = self._course.point(along_m, right_m) + on_road * facing * self._course.direction(along_m)
        alongs_m, rights_m = self._course.locate(points, along_m)

        middle, (width, height) = weight.shape[1] // 2, self._camera.size
        row_depth_px = np.abs(np.gradient(level_ray[:, middle] / weight[:, middle])) / PIXEL_M
        row_levels = np.where(weight[:, middle] > 0, np.clip(np.rint(np.log2(row_depth_px)), 0, _LEVELS - 1), -1)
        picture = np.empty((height, width, 3), np.uint8)
        picture[row_levels < 0] = np.linspace(_ZENITH_BGR, _HORIZON_BGR, np.count_nonzero(row_levels < 0))[:, None]
        for level, road in enumerate(self._levels):
            rows = np.flatnonzero(row_levels == level)
            if len(rows):
                down_m, across_m = PIXEL_M * np.divide(self._levels[0].shape[:2], road.shape[:2])
                x, y = (rights_m[rows] - LEFT_EDGE_M) / across_m - 0.5, alongs_m[rows] / down_m - 0.5
                top = int(np.clip(y.min(), 0, len(road) - 1))  # OpenCV cannot look up more than 32,767 rows
                x, y = (
                    cv2.resize(values.astype(np.float32), None, fx=_CELL_PX, fy=1)[:, _CELL_PX : _CELL_PX + width]
                    for values in (x, y - top)
                )
                picture[rows] = cv2.remap(
                    road[top : top + 32_000], x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
                )
        return picture
