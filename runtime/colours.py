"""Affine maps to full-range YCrCb, JPEG's colour space, which is what models are trained on."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from .preprocess import Image

COLOUR_UNIT = 1024
ColourMap = tuple[tuple[int, ...], ...]
"""Three rows of three weights and an offset, in 1024ths, so that CPU and GPU round alike."""

_BT601 = (0.299, 0.114)
_RED_AND_BLUE_WEIGHTS = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}  # FFmpeg's numbers for BT.709 and BT.2020


def _ycrcb_from_rgb(red: float, blue: float) -> NDArray[np.float64]:
    luma = np.array([red, 1 - red - blue, blue])
    return np.array([luma, (np.eye(3)[0] - luma) / (2 - 2 * red), (np.eye(3)[2] - luma) / (2 - 2 * blue)])


def _colour_map(matrix: NDArray[np.float64], black: tuple[int, int, int]) -> ColourMap:
    weights = np.rint(matrix * COLOUR_UNIT).astype(int)
    offsets = COLOUR_UNIT * np.array([0, 128, 128]) - weights @ black
    return tuple(map(tuple, np.column_stack([weights, offsets]).tolist()))


FROM_BGR = _colour_map(_ycrcb_from_rgb(*_BT601)[:, ::-1], (0, 0, 0))


@cache
def from_video(colour_space: int, full_range: bool) -> ColourMap:
    """For a video's Y, Cr and Cb."""
    to_rgb = np.linalg.inv(_ycrcb_from_rgb(*_RED_AND_BLUE_WEIGHTS.get(colour_space, _BT601)))
    matrix = _ycrcb_from_rgb(*_BT601) @ to_rgb
    if full_range:
        return _colour_map(matrix, (0, 128, 128))
    return _colour_map(matrix * (255 / 219, 255 / 224, 255 / 224), (16, 128, 128))


def convert(image: Image, colour_map: ColourMap) -> Image:
    # A quarter of a unit makes halves round up, in whichever arithmetic OpenCV picks.
    matrix = (np.array(colour_map, np.float32) + np.array([0, 0, 0, 0.25], np.float32)) / COLOUR_UNIT
    return np.asarray(cv2.transform(image, matrix))
