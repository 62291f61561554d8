"""A decoded video frame as a picture, straight from its YUV planes."""

import math

import numpy as np
from av import VideoFrame

from .colours import from_video
from .pictures import Planes, Region
from .preprocess import Image, Size

_PLANAR_FORMATS = frozenset(f"{kind}{sampling}p" for kind in ("yuv", "yuvj") for sampling in (420, 422, 444))
_FULL_RANGE = 2


def is_mirrored(frame: VideoFrame) -> bool:
    """PyAV reports a mirroring display matrix as if it were a rotation."""
    stored = frame.side_data.get("DISPLAYMATRIX")
    return stored is not None and bool(np.linalg.det(np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2]) < 0)


class VideoPicture:
    def __init__(self, frame: VideoFrame) -> None:
        self._frame = frame
        self._turns = round(frame.rotation / 90) % 4
        self.size: Size = (frame.height, frame.width) if self._turns % 2 else (frame.width, frame.height)

    def planes(self, region: Region) -> Planes:
        frame = self._frame
        if frame.format.name not in _PLANAR_FORMATS:
            frame = self._frame = frame.reformat(
                format="yuv420p",
                src_color_range=frame.color_range,
                dst_color_range=_FULL_RANGE,
                dst_colorspace="itu601",
            )
        luma, blue, red = (
            self._part(np.asarray(plane).reshape(plane.height, -1)[:, : plane.width], region) for plane in frame.planes
        )
        full_range = frame.color_range == _FULL_RANGE or frame.format.name.startswith("yuvj")
        return Planes((luma, red, blue), from_video(frame.colorspace, full_range), self._turns)

    def _part(self, plane: Image, region: Region) -> Image:
        """A view of the upright region, lying as it is stored."""
        upright = np.rot90(plane, self._turns)
        across, down = upright.shape[1] / self.size[0], upright.shape[0] / self.size[1]
        rows = slice(int(region.top * down), math.ceil(region.bottom * down))
        columns = slice(int(region.left * across), math.ceil(region.right * across))
        return np.rot90(upright[rows, columns], -self._turns)
