"""Telling pictures that show nothing, or nothing new."""

import cv2
import numpy as np

from ..pictures import WHOLE, Picture
from ..preprocess import Image

_THUMBNAIL = (160, 96)
_SAMPLES_ACROSS = 240
_LEAST_DETAIL, _LEAST_BRIGHTNESS = 1.5, 20  # grey levels


def is_covered(picture: Picture) -> bool:
    """Whether the picture is black, or as smooth as what touches the lens, which is out of focus."""
    luma = picture.planes(WHOLE.region(picture.size)).ycrcb(_THUMBNAIL)[..., 0].astype(np.float32)
    detail = np.abs(luma - cv2.blur(luma, (7, 7)))
    return bool(np.percentile(luma, 99) < _LEAST_BRIGHTNESS or np.percentile(detail, 99) < _LEAST_DETAIL)


def fingerprint(picture: Picture) -> Image:
    """Equal for two frames only if the camera repeats itself, or nothing moves and an encoder hides the noise."""
    stride = max(1, picture.size[0] // _SAMPLES_ACROSS)
    return picture.planes(WHOLE.region(picture.size)).arrays[0][::stride, ::stride].copy()
