"""A frame with a metre grid on its road, to check a camera file by eye."""

import math

import cv2
import numpy as np

from ..runtime.camera import Camera, Points
from ..runtime.preprocess import Image

_HALF_WIDTH_M = 4
_GRID_BGR, _AXIS_BGR = (0, 230, 255), (255, 255, 0)


def with_grid(bgr: Image, camera: Camera) -> Image:
    """What lies outside the road crop is darkened."""
    size = bgr.shape[1], bgr.shape[0]
    left, top, right, bottom = camera.road_crop(size).region(size)
    drawn = bgr // 2
    drawn[top:bottom, left:right] = bgr[top:bottom, left:right]
    reach_m, thickness = math.floor(camera.reach_m), max(1, size[0] // 1000)

    def line(points: Points, colour: tuple[int, int, int]) -> None:
        pixels = camera.to_pixels(points, size)
        shown = (np.abs(pixels) < 2 * max(size)).all(axis=1)
        for part in np.split(np.arange(len(points)), np.flatnonzero(np.diff(shown)) + 1):
            if shown[part[0]]:
                cv2.polylines(
                    drawn, [np.rint(pixels[part] * 8 - 4).astype(np.int32)], False, colour, thickness, cv2.LINE_AA, 3
                )

    for left_m in range(-_HALF_WIDTH_M, _HALF_WIDTH_M + 1):
        line(np.linspace(-reach_m, reach_m, 800, dtype=complex) + 1j * left_m, _GRID_BGR if left_m else _AXIS_BGR)
    last_y, font_scale = -math.inf, size[0] / 2200 + 0.15
    for ahead_m in range(-reach_m, reach_m + 1):
        line(ahead_m + 1j * np.linspace(-_HALF_WIDTH_M, _HALF_WIDTH_M, 200), _GRID_BGR)
        x, y = camera.to_pixels(np.array([complex(ahead_m)]), size)[0]
        if 0 < x < size[0] and 0 < y < size[1] and abs(y - last_y) > 30 * font_scale:
            last_y = y
            cv2.putText(
                drawn,
                f"{ahead_m} m",
                (int(x) + 6, int(y) - 4),
                cv2.FONT_HERSHEY_SIMPLEX,
                font_scale,
                (255, 255, 255),
                thickness,
                cv2.LINE_AA,
            )
    return drawn
