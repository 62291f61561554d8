"""A photo file as a picture, within a bounded memory."""

import math
from pathlib import Path

from .photos import JPEG_FORMATS, decode_photo, photo_header
from .pictures import BgrPicture, Planes, Region
from .preprocess import Size, resize

_MOST_KEPT_PIXELS = 9_000_000


class PhotoPicture:
    """A large photo is kept smaller, and measured in the upright original's pixels.

    Decoding a JPEG straight to the network's size would be quicker, but costs nearly 0.01 mAP50.
    """

    def __init__(self, path: Path) -> None:
        with photo_header(path) as header:
            stored, is_jpeg = header.size, header.format in JPEG_FORMATS
            shrink = next((each for each in (1, 2, 4) if math.prod(stored) <= _MOST_KEPT_PIXELS * each**2), 8)
            # OpenCV shrinks other formats by skipping pixels.
            self._kept = BgrPicture(decode_photo(path, shrink if is_jpeg else 1))
        self.size: Size = self._kept.size
        if is_jpeg:
            is_upright = self.size == tuple(math.ceil(side / shrink) for side in stored)
            self.size = stored if is_upright else (stored[1], stored[0])
        elif shrink > 1:
            width, height = (max(1, side // shrink) for side in self.size)
            self._kept = BgrPicture(resize(self._kept.bgr, (width, height)))

    def planes(self, region: Region) -> Planes:
        across, down = (small / whole for small, whole in zip(self._kept.size, self.size, strict=True))
        left, top = int(region.left * across), int(region.top * down)
        return self._kept.planes(Region(left, top, math.ceil(region.right * across), math.ceil(region.bottom * down)))
