"""Pictures to calibrate a camera with."""

from collections.abc import Iterator
from pathlib import Path

from ..runtime.footage import picture_of, spread
from ..runtime.pictures import WHOLE, view
from ..runtime.preprocess import Image
from ..runtime.utc import SECOND_NS

_LONGEST_NS = 180 * SECOND_NS


def pictures(path: Path, most: int) -> Iterator[Image]:
    """At full size, spread over the photos, a recorded drive or a video's first three minutes."""
    for picture in map(picture_of, spread([path], most, _LONGEST_NS)):
        yield view(picture, WHOLE.region(picture.size), max(picture.size))
