"""A camera's pitch and yaw from where the lane's lines meet, which is the direction of travel."""

from pathlib import Path

import cv2
import numpy as np

from ..runtime.camera import Camera, Floats
from ..runtime.errors import InputError
from ..runtime.preprocess import Image
from .footage import pictures

_PICTURES, _LEAST_PICTURES = 60, 3
_WORKING_WIDTH_PX = 800
_LONGEST_LINES = 40
_AGREEING_RAD = np.radians(0.5)
_STEADY_DEG = 2.0
_SLOPES_DEG = 8, 82  # flatter and steeper lines are mostly cars, shadows, poles and buildings


def aimed_along_lane(camera: Camera, path: Path, rear: bool) -> tuple[Camera, float]:
    """The camera with its pitch and yaw, and the share of the pictures that agree on them.

    Bends, bumps and lane changes move the point both ways, so its most usual place is the camera's own.
    """
    found = [_vanishing_ray(bgr, camera) for bgr in pictures(path, _PICTURES)]
    rays = np.array([ray for ray in found if ray is not None]).reshape(-1, 3)
    agree = np.linalg.norm(rays[:, None] - rays, axis=2) < np.radians(_STEADY_DEG)
    steady = rays[agree[agree.sum(axis=1).argmax()]] if len(rays) else rays
    if len(steady) >= max(min(_LEAST_PICTURES, len(found)), len(found) / 5):
        middle = np.median(steady, axis=0)
        ahead, left, up = camera.model_copy(update={"pitch_deg": 0, "yaw_deg": 0}).rotation() @ middle
        pitch_deg, yaw_deg = np.degrees([np.arctan2(up, ahead), -np.arctan2(left, np.hypot(ahead, up))]).tolist()
        angles = {"pitch_deg": round(pitch_deg, 2), "yaw_deg": round(yaw_deg + 180 * rear, 2)}
        return camera.model_copy(update=angles), len(steady) / len(found)
    raise InputError(
        f"{path} does not show lines that meet at one steady point. Give a drive along a straight, marked road; "
        "or, as a downward camera needs, measure some marks and give --points."
    )


def _vanishing_ray(bgr: Image, camera: Camera) -> Floats | None:
    """The direction in which the greatest length of line points, from both of its sides."""
    size = bgr.shape[1], bgr.shape[0]
    scale = min(1.0, _WORKING_WIDTH_PX / size[0])
    grey = cv2.resize(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    lines = cv2.createLineSegmentDetector().detect(grey)[0]
    ends = camera.rays((np.reshape([] if lines is None else lines, (-1, 2, 2)) + 0.5) / scale, size)
    steps = ends[:, 1] - ends[:, 0]
    lengths, slopes_deg = np.hypot(*steps[:, :2].T), np.degrees(np.arctan2(*np.abs(steps[:, 1::-1]).T))
    usable = (_SLOPES_DEG[0] < slopes_deg) & (slopes_deg < _SLOPES_DEG[1]) & (lengths > 0.03)
    chosen = np.flatnonzero(usable)[np.argsort(-lengths[usable])[:_LONGEST_LINES]]
    ends, lengths, leans_right = ends[chosen], lengths[chosen], (steps[:, 0] * steps[:, 1] < 0)[chosen]
    if leans_right.all() or not leans_right.any():
        return None
    # A line and the lens span a plane, and the vanishing ray lies in the planes of all parallel lines.
    normals = np.cross(ends[:, 0], ends[:, 1])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    crossings = np.cross(normals[leans_right, None], normals[~leans_right]).reshape(-1, 3)
    crossings /= np.linalg.norm(crossings, axis=1, keepdims=True) * np.where(crossings[:, 2:] < 0, -1, 1)
    below = crossings[:, 1:2] < (ends[:, :, 1].min(axis=1) + 0.02) * crossings[:, 2:]  # as all on the road is
    votes = (np.abs(crossings @ normals.T) < _AGREEING_RAD) * below * lengths
    scores = votes[:, leans_right].sum(axis=1) * votes[:, ~leans_right].sum(axis=1)
    if not scores.any():
        return None
    ray = np.linalg.svd(normals * votes[scores.argmax(), :, None])[2][-1]
    return np.asarray(ray * np.sign(ray[2]))
