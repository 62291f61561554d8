"""From a picture to the network's input. Training, calibration and the runtime all come through here."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from .apage import apage
from .contrast import stretch_contrast

Image = NDArray[np.uint8]
Size = tuple[int, int]
"""Width and height in pixels."""

LARGEST_STRIDE_PX = 32


def network_size(picture: Size, region: Size, side_px: int) -> Size:
    """The input size for a region, when the whole picture gets the area of a `side_px` square.

    The region is stretched a little to whole strides, so nothing is padded.
    """
    scale = side_px / math.sqrt(picture[0] * picture[1])
    width, height = (max(1, round(side * scale / LARGEST_STRIDE_PX)) for side in region)
    return width * LARGEST_STRIDE_PX, height * LARGEST_STRIDE_PX


def can_halve(picture: Size, size: Size) -> bool:
    return picture[0] >= 2 * size[0] and picture[1] >= 2 * size[1]


def resize(image: Image, size: Size) -> Image:
    """Resize without skipping pixels, which would break up thin cracks.

    OpenCV's area filter is several times faster at exactly one half than at any other ratio. Its
    exact linear filter gives the same bytes on every processor, and the GPU's kernels copy it.
    """
    while can_halve((image.shape[1], image.shape[0]), size):
        height, width = image.shape[0] // 2, image.shape[1] // 2
        even = image[: 2 * height, : 2 * width]
        image = np.asarray(cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA))
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_LINEAR_EXACT))


def network_input(ycrcb: Image, apage_patch_px: int | None, stretch: bool = False) -> Image:
    """Enhance the luma in place: with contrast stretching, APAGE, both or neither."""
    luma = np.asarray(cv2.extractChannel(ycrcb, 0), np.uint8)
    if stretch:
        luma = stretch_contrast(luma)
    if apage_patch_px is not None:
        luma = apage(luma, apage_patch_px)
    cv2.insertChannel(luma, ycrcb, 0)
    return ycrcb
