"""Pictures that give any part of themselves at any size, so that no more is converted than is used."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from .colours import FROM_BGR, ColourMap, convert
from .errors import InputError
from .preprocess import Image, Size, resize


class Region(NamedTuple):
    """A rectangle in pixels of the upright picture; right and bottom lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def size(self) -> Size:
        return self.right - self.left, self.bottom - self.top


@dataclass(frozen=True)
class Crop:
    """The part of every picture that shows road, in shares of its width and height."""

    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0

    def __post_init__(self) -> None:
        if not (0 <= self.left < self.right <= 1 and 0 <= self.top < self.bottom <= 1):
            raise InputError(
                f"The crop {self.left:g} {self.top:g} {self.right:g} {self.bottom:g} is not a part of the picture. "
                "Give left, top, right and bottom as shares from 0 to 1, such as 0 0.4 1 0.9."
            )

    def region(self, picture: Size) -> Region:
        width, height = picture
        left, top = min(round(self.left * width), width - 1), min(round(self.top * height), height - 1)
        return Region(left, top, max(left + 1, round(self.right * width)), max(top + 1, round(self.bottom * height)))


WHOLE = Crop()


@dataclass(frozen=True)
class Planes:
    """Pixels as they are stored: three channels in one array or several, perhaps lying on their side."""

    arrays: tuple[Image, ...]
    to_ycrcb: ColourMap
    turns: int = 0  # anticlockwise, to stand upright

    @property
    def layout(self) -> Hashable:
        return tuple(array.shape for array in self.arrays), self.to_ycrcb, self.turns

    def stored_size(self, upright: Size) -> Size:
        return (upright[1], upright[0]) if self.turns % 2 else upright

    def ycrcb(self, size: Size) -> Image:
        """A new, upright array of full-range YCrCb. Resizing comes first, as the rest costs less once small."""
        resized = [resize(array, self.stored_size(size)) for array in self.arrays]
        stored = resized[0] if len(resized) == 1 else np.asarray(cv2.merge(resized), np.uint8)
        return np.ascontiguousarray(np.rot90(convert(stored, self.to_ycrcb), self.turns))


class Picture(Protocol):
    @property
    def size(self) -> Size:
        """The size of the upright original."""

    def planes(self, region: Region) -> Planes: ...


@dataclass(frozen=True)
class BgrPicture:
    bgr: Image

    @property
    def size(self) -> Size:
        return self.bgr.shape[1], self.bgr.shape[0]

    def planes(self, region: Region) -> Planes:
        return Planes((self.bgr[region.top : region.bottom, region.left : region.right],), FROM_BGR)


@dataclass(frozen=True)
class Frame:
    source: str
    index: int
    time_ns: int  # since the drive's first frame
    picture: Picture


def view(picture: Picture, region: Region, longest_side_px: int) -> Image:
    """The region as BGR, shrunk if it is larger than asked for."""
    scale = min(1.0, longest_side_px / max(region.size))
    width, height = (max(1, round(side * scale)) for side in region.size)
    return np.asarray(cv2.cvtColor(picture.planes(region).ycrcb((width, height)), cv2.COLOR_YCrCb2BGR))
