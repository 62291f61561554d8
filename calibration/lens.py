"""A lens's focal length and distortion, from pictures of a checkerboard."""

from pathlib import Path

import cv2
import numpy as np

from ..runtime.errors import InputError
from .footage import pictures

_LEAST_VIEWS, _MOST_VIEWS = 6, 40
_MAX_ERROR_SHARE = 0.002  # of the picture's width
_LEAST_TILT_DEG = 15.0


def lens_keys(path: Path, corners: tuple[int, int]) -> tuple[dict[str, object], float]:
    """The keys for camera.toml, and the fit's error in pixels. `corners` counts the inner ones each way."""
    if min(corners) < 3:
        raise InputError(f"A checkerboard with {corners[0]}×{corners[1]} inner corners is too small. Use one like 9×6.")
    views, sizes = [], set()
    for bgr in pictures(path, _MOST_VIEWS):
        sizes.add((bgr.shape[1], bgr.shape[0]))
        found, pixels = cv2.findChessboardCornersSB(bgr, corners)
        if found:
            views.append(pixels)
    if len(sizes) > 1:
        raise InputError(f"{path} has pictures of several sizes. Take them all in the mode that the camera records in.")
    if len(views) < _LEAST_VIEWS:
        raise InputError(
            f"{path} shows a whole board of {corners[0]}×{corners[1]} inner corners in {len(views)} pictures, and "
            f"{_LEAST_VIEWS} are needed. Count the points where four squares meet, and give them with --corners."
        )
    size = sizes.pop()
    board = np.array([(x, y, 0) for y in range(corners[1]) for x in range(corners[0])], np.float32)
    error_px, matrix, distortion, turns, _ = cv2.calibrateCamera(
        [board] * len(views), views, size, np.eye(3), np.zeros(5), flags=cv2.CALIB_FIX_K3
    )
    normals = np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns])
    if error_px > _MAX_ERROR_SHARE * size[0] or np.abs(normals @ normals.T).min() > np.cos(np.radians(_LEAST_TILT_DEG)):
        raise InputError(
            f"{path} does not determine the lens (the fit is off by {error_px:.1f} pixels). "
            "Keep the board flat and sharp, tilt it every way, and show it in every part of the picture."
        )
    fx, fy, cx, cy = matrix[[0, 1, 0, 1], [0, 1, 2, 2]].round(2).tolist()
    keys = {"width_px": size[0], "height_px": size[1], "fx_px": fx, "fy_px": fy, "cx_px": cx, "cy_px": cy}
    return {**keys, "distortion": distortion.ravel()[:5].round(5).tolist()}, float(error_px)
