"""A decoded video frame as a picture: its YUV planes are scaled first, and converted once small."""

import math
from functools import cache

import cv2
import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from .pictures import Region
from .preprocess import Image, Size, resize

_PLANAR_FORMATS = frozenset(f"{kind}{sampling}p" for kind in ("yuv", "yuvj") for sampling in (420, 422, 444))
_FULL_RANGE = 2
_BT601 = (0.299, 0.114)
_RED_AND_BLUE_WEIGHTS = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}  # FFmpeg's numbers for BT.709 and BT.2020


def _ycrcb_from_rgb(red: float, blue: float) -> NDArray[np.float64]:
    luma = np.array([red, 1 - red - blue, blue])
    return np.array([luma, (np.eye(3)[0] - luma) / (2 - 2 * red), (np.eye(3)[2] - luma) / (2 - 2 * blue)])


@cache
def _to_jpeg_colours(colour_space: int, full_range: bool) -> NDArray[np.float32]:
    """The affine map from a video's YCrCb to that of the photos which models are trained on."""
    matrix = _ycrcb_from_rgb(*_BT601) @ np.linalg.inv(_ycrcb_from_rgb(*_RED_AND_BLUE_WEIGHTS.get(colour_space, _BT601)))
    if not full_range:
        matrix = matrix * (255 / 219, 255 / 224, 255 / 224)
    black = (0 if full_range else 16, 128, 128)
    return np.column_stack([matrix, (0, 128, 128) - matrix @ black]).astype(np.float32)


class VideoPicture:
    def __init__(self, frame: VideoFrame) -> None:
        self._frame = frame
        self._turns = round(frame.rotation / 90) % 4  # anticlockwise, to stand upright
        self.size: Size = (frame.height, frame.width) if self._turns % 2 else (frame.width, frame.height)

    def ycrcb(self, region: Region, size: Size) -> Image:
        frame = self._frame
        if frame.format.name not in _PLANAR_FORMATS:
            frame = self._frame = frame.reformat(
                format="yuv420p",
                src_color_range=frame.color_range,
                dst_color_range=_FULL_RANGE,
                dst_colorspace="itu601",
            )
        luma, blue, red = (
            self._part(np.asarray(plane).reshape(plane.height, -1)[:, : plane.width], region, size)
            for plane in frame.planes
        )
        full_range = frame.color_range == _FULL_RANGE or frame.format.name.startswith("yuvj")
        stored = cv2.transform(cv2.merge([luma, red, blue]), _to_jpeg_colours(frame.colorspace, full_range))
        return np.ascontiguousarray(np.rot90(stored, self._turns), np.uint8)

    def _part(self, plane: Image, region: Region, size: Size) -> Image:
        """The region of one plane, resized but still lying as it is stored: turning costs less once small."""
        upright = np.rot90(plane, self._turns)
        across, down = upright.shape[1] / self.size[0], upright.shape[0] / self.size[1]
        rows = slice(int(region.top * down), math.ceil(region.bottom * down))
        columns = slice(int(region.left * across), math.ceil(region.right * across))
        return resize(np.rot90(upright[rows, columns], -self._turns), (size[1], size[0]) if self._turns % 2 else size)
