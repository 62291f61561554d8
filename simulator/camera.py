"""A pinhole camera that looks along the road."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ..runtime.preprocess import Image, Size
from .damage import PIXEL_M
from .road import LEFT_EDGE_M

_LEVELS = 9
_HORIZON_BGR, _ZENITH_BGR = (232, 220, 205), (222, 170, 120)


@dataclass(frozen=True)
class Camera:
    size: Size = (1280, 720)
    height_m: float = 1.5
    pitch_deg: float = 14.0
    horizontal_fov_deg: float = 62.0

    def homography(self) -> NDArray[np.float64]:
        """From (metres right, metres ahead, 1) on the road to pixels, whose centres are whole numbers."""
        width, height = self.size
        focal_px = width / 2 / math.tan(math.radians(self.horizontal_fov_deg / 2))
        sin, cos = math.sin(math.radians(self.pitch_deg)), math.cos(math.radians(self.pitch_deg))
        intrinsics = np.array([[focal_px, 0, (width - 1) / 2], [0, focal_px, (height - 1) / 2], [0, 0, 1]])
        return np.asarray(
            intrinsics @ np.array([[1, 0, 0], [0, -sin, self.height_m * cos], [0, cos, self.height_m * sin]])
        )


class Renderer:
    """Draws distant rows from smaller copies of the road, as a lens averages what a pixel covers."""

    def __init__(self, camera: Camera, road: Image) -> None:
        self._camera, self._levels = camera, [road]
        for level in range(1, _LEVELS):
            shrunk = cv2.resize(
                self._levels[-1], None, fx=1 if level % 2 or level < 3 else 0.5, fy=0.5, interpolation=cv2.INTER_AREA
            )
            self._levels.append(np.asarray(shrunk, np.uint8))
        width, height = camera.size
        rows = np.arange(height + 1) - 0.5
        _, ahead, weight = np.linalg.inv(camera.homography()) @ np.array(
            [np.full_like(rows, width / 2), rows, np.ones_like(rows)]
        )
        row_depth_px = np.abs(np.diff(ahead / weight)) / PIXEL_M
        self._row_levels = np.where(weight[:-1] > 0, np.clip(np.rint(np.log2(row_depth_px)), 0, _LEVELS - 1), -1)
        sky_rows = np.count_nonzero(self._row_levels < 0)
        self._background = np.zeros((height, width, 3), np.uint8)
        self._background[:sky_rows] = np.linspace(_ZENITH_BGR, _HORIZON_BGR, sky_rows)[:, None]

    def render(self, along_m: float) -> Image:
        picture = self._background.copy()
        for level, road in enumerate(self._levels):
            rows = np.flatnonzero(self._row_levels == level)
            if len(rows):
                down_m, across_m = PIXEL_M * np.divide(self._levels[0].shape[:2], road.shape[:2])
                to_ground = np.array(
                    [[across_m, 0, LEFT_EDGE_M + across_m / 2], [0, down_m, down_m / 2 - along_m], [0, 0, 1]]
                )
                to_band = np.array([[1, 0, 0], [0, 1, -rows[0]], [0, 0, 1]]) @ self._camera.homography() @ to_ground
                size = self._camera.size[0], len(rows)
                picture[rows[0] : rows[-1] + 1] = cv2.warpPerspective(
                    road, to_band, size, borderMode=cv2.BORDER_REPLICATE
                )
        return picture
