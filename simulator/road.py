"""A two-lane road, seen from above and with its bends straightened."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from ..runtime.preprocess import Image
from .damage import PIXEL_M, Damage, draw, smooth_noise

# Across the road, in metres to the right of the vehicle's path.
LEFT_EDGE_M, RIGHT_EDGE_M = -6.6, 3.4
_TARMAC_M = (-5.7, 2.3)
_EDGE_LINES_M, _CENTRE_LINE_M, _LINE_WIDTH_M = (-5.25, 1.85), -1.7, 0.12
_DASH_M, _DASH_PERIOD_M = 3.0, 9.0
_TILE_M = 12.0
_GRASS_BGR = np.array([0.5, 0.92, 0.74])
_FEATHER_M = 0.15


class Photo(NamedTuple):
    """A top-down photo of real road, laid on the simulated one with its top pointing along it."""

    bgr: Image
    along_m: float
    right_m: float
    side_m: float


def _column(right_m: float) -> int:
    return round((right_m - LEFT_EDGE_M) / PIXEL_M)


def _row(along_m: float) -> int:
    return round(along_m / PIXEL_M)


def paint_road(length_m: float, damages: Sequence[Damage], rng: Generator, photos: Sequence[Photo] = ()) -> Image:
    """BGR; row 0 is the start, column 0 the left edge, and each pixel is `PIXEL_M` square."""
    shape = _row(_TILE_M), _column(RIGHT_EDGE_M)
    texture = 128 + sum(
        depth * smooth_noise(shape, size_px, rng) for size_px, depth in ((1.5, 11), (4, 4), (30, 2), (200, 3))
    )
    tile = np.clip(texture, 0, 255).astype(np.uint8)
    grey = np.asarray(
        cv2.copyMakeBorder(tile, 0, max(0, _row(length_m) - shape[0]), 0, 0, cv2.BORDER_REFLECT), np.uint8
    )

    dashes = np.arange(len(grey)) * PIXEL_M % _DASH_PERIOD_M < _DASH_M
    solid = np.ones_like(dashes)
    for right_m, rows in ((_EDGE_LINES_M[0], solid), (_EDGE_LINES_M[1], solid), (_CENTRE_LINE_M, dashes)):
        columns = slice(_column(right_m - _LINE_WIDTH_M / 2), _column(right_m + _LINE_WIDTH_M / 2))
        grey[rows, columns] = 150 + grey[rows, columns] // 2
    for damage in damages:
        along = slice(_row(damage.along_m - damage.length_m / 2), _row(damage.along_m + damage.length_m / 2))
        across = slice(_column(damage.right_m - damage.width_m / 2), _column(damage.right_m + damage.width_m / 2))
        draw(damage, grey[along, across], rng)

    bgr = np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), np.uint8)
    for photo in photos:
        _lay(photo, bgr)
    for verge in (slice(_column(_TARMAC_M[0])), slice(_column(_TARMAC_M[1]), None)):
        bgr[:, verge] = cv2.transform(bgr[:, verge], np.diag(_GRASS_BGR))
    bgr[:, [0, -1]] = 128 * _GRASS_BGR  # the camera repeats these to the horizon
    return bgr


def _lay(photo: Photo, road: Image) -> None:
    """Brought to the road's brightness and faded in, so that its border does not look like a crack."""
    side_px = _row(photo.side_m)
    top, left = _row(photo.along_m - photo.side_m / 2), _column(photo.right_m - photo.side_m / 2)
    patch = road[top : top + side_px, left : left + side_px]
    laid = cv2.resize(photo.bgr, (side_px, side_px), interpolation=cv2.INTER_AREA)[::-1].astype(np.float32)
    laid *= 128 / laid.mean(axis=(0, 1))
    ramp = np.clip(np.minimum(np.arange(side_px), np.arange(side_px)[::-1]) * PIXEL_M / _FEATHER_M, 0, 1)
    patch[:] = np.clip(patch + np.outer(ramp, ramp)[..., None] * (laid - patch), 0, 255)
