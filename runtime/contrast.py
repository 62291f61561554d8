"""Contrast stretching, section 3.3 of the multi-tasking Faster R-CNN paper."""

import cv2
import numpy as np
from numpy.typing import NDArray

_CLIPPED_SHARE = 0.01
_MAX_GAIN = 8


def stretch_contrast(grey: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Spread the levels from the 1st to the 99th percentile over all 256, so that no glint decides the range.

    The gain is limited, or a blank picture's noise would look like texture.
    """
    at_most = np.cumsum(cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel(), dtype=np.float64)
    low, high = np.searchsorted(at_most, np.array([_CLIPPED_SHARE, 1 - _CLIPPED_SHARE]) * grey.size)
    gain = 255 / max(high - low, 255 / _MAX_GAIN)
    levels = np.rint(127.5 + gain * (np.arange(256) - (low + high) / 2))
    return np.asarray(cv2.LUT(grey, np.clip(levels, 0, 255).astype(np.uint8)), np.uint8)
