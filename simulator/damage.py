"""Drawing the four kinds of damage on a top-down picture of asphalt."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..runtime.preprocess import Image

PIXEL_M = 0.008
Field = NDArray[np.float32]


@dataclass(frozen=True)
class Damage:
    """Its centre is measured along the road from the start, and to the right of the vehicle's path."""

    class_name: str
    along_m: float
    right_m: float
    length_m: float
    width_m: float


def smooth_noise(shape: tuple[int, ...], feature_px: float, rng: Generator) -> Field:
    """Blotches about `feature_px` across, with a spread near 1."""
    coarse = rng.standard_normal([int(side / feature_px) + 2 for side in shape], np.float32)
    return np.asarray(cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC), np.float32)


def draw(damage: Damage, asphalt: Image, rng: Generator) -> None:
    """Draw in place on the grey patch that the damage covers; rows run along the road."""
    shade = _SHADES[damage.class_name](asphalt.shape, rng)
    asphalt[:] = np.clip(asphalt * shade, 0, 255)


def _wander(count: int, rng: Generator) -> Field:
    """A crack's sideways course, from 0 to 1."""
    course = np.cumsum(smooth_noise((count, 1), 8, rng)[:, 0])
    course -= np.linspace(course[0], course[-1], count)
    return np.asarray((course - course.min()) / np.ptp(course), np.float32)


def _opening(distance_px: Field, half_width_px: float, rng: Generator) -> Field:
    """The shade of a dark gap of uneven width with stained edges, from the distance to its middle."""
    width_px = half_width_px * np.exp(0.35 * smooth_noise(distance_px.shape, 10, rng))
    gap, stain = (np.exp(-np.square(distance_px / (spread * width_px))) for spread in (1, 4))
    return np.asarray((1 - 0.7 * gap) * (1 - 0.12 * stain), np.float32)


def _line_crack(shape: tuple[int, ...], half_width_px: float, rng: Generator) -> Field:
    rows, columns = shape
    middle = (0.15 + 0.7 * _wander(rows, rng)) * columns
    return _opening(np.abs(np.arange(columns, dtype=np.float32) - middle[:, None]), half_width_px, rng)


def _longitudinal(shape: tuple[int, ...], rng: Generator) -> Field:
    return _line_crack(shape, 0.5, rng)


def _transverse(shape: tuple[int, ...], rng: Generator) -> Field:
    return _line_crack(shape[::-1], 0.8, rng).T


def _from_centre(shape: tuple[int, ...], raggedness: float, rng: Generator) -> Field:
    """0 in the middle of the patch, and about 1 on a ragged ellipse that fills it."""
    down, across = (np.linspace(-1.1, 1.1, side) for side in shape)
    radius = np.hypot(down[:, None], across) + raggedness * smooth_noise(shape, min(shape) / 6, rng)
    return np.asarray(radius, np.float32)


def _alligator(shape: tuple[int, ...], rng: Generator) -> Field:
    """The borders between the cells around random points."""
    seeds = (rng.random(shape) > 1 / 450).astype(np.uint8)
    _, cells = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    borders = (cells != np.roll(cells, 1, axis=0)) | (cells != np.roll(cells, 1, axis=1))
    distance_px = np.asarray(cv2.distanceTransform((~borders).astype(np.uint8), cv2.DIST_L2, 3), np.float32)
    inside = np.clip(6 * (1.05 - _from_centre(shape, 0.08, rng)), 0, 1)
    return np.asarray(1 + inside * (_opening(distance_px, 1.0, rng) - 1), np.float32)


def _pothole(shape: tuple[int, ...], rng: Generator) -> Field:
    """Loose stones inside a broken rim, whose far wall lies in shadow."""
    hole = (_from_centre(shape, 0.1, rng) < 0.9).astype(np.float32)
    wall = hole * (1 - np.roll(hole, -shape[0] // 5, axis=0))
    stones = 0.85 + 0.22 * smooth_noise(shape, 3, rng) + 0.1 * smooth_noise(shape, 10, rng)
    rim = cv2.morphologyEx(hole, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    shade = (1 + hole * (stones - 1)) * (1 - 0.62 * wall) * (1 - 0.3 * rim)
    return np.asarray(cv2.GaussianBlur(shade, (0, 0), 0.8), np.float32)


_SHADES = {
    "longitudinal_crack": _longitudinal,
    "transverse_crack": _transverse,
    "alligator_crack": _alligator,
    "pothole": _pothole,
}
