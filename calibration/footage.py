"""Pictures from a video, a photo or a folder of photos, to calibrate a camera with."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from ..runtime.photos import PHOTO_SUFFIXES, find_photos, read_photo
from ..runtime.pictures import WHOLE, view
from ..runtime.preprocess import Image
from ..runtime.utc import SECOND_NS
from ..runtime.video import Video

_LONGEST_NS = 180 * SECOND_NS


def pictures(path: Path, most: int) -> Iterator[Image]:
    """At full size, spread over the photos or the video's first three minutes."""
    if path.is_dir() or path.suffix.lower() in PHOTO_SUFFIXES:
        photos = find_photos([path])
        yield from map(read_photo, photos[:: -(-len(photos) // most)])
        return
    with closing(Video(path)) as video:
        interval_ns, due_ns = min(video.duration_ns or _LONGEST_NS, _LONGEST_NS) // most, 0
        for frame in video.frames():
            if frame.time_ns > _LONGEST_NS:
                break
            if frame.time_ns >= due_ns:
                due_ns = frame.time_ns + interval_ns
                yield view(frame.picture, WHOLE.region(video.size), max(video.size))
