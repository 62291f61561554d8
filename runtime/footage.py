"""An even spread of pictures from whatever footage a user has: photos, videos and folders of them."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from .errors import InputError
from .files import replacing
from .photos import PHOTO_SUFFIXES, photos_in, read_photo
from .pictures import WHOLE, BgrPicture, Frame, Picture, view
from .video import Video

VIDEO_SUFFIXES = frozenset({".mp4", ".mov", ".mkv", ".ts", ".avi"})
_SAVED_SIDE_PX = 1920


def spread(inputs: Sequence[Path], count: int) -> Iterator[Path | Frame]:
    """About `count` photos and frames. Each video has an equal share, and all the photos together have one."""
    photos: list[Path] = []
    videos: list[Path] = []
    for path in inputs:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        found = [*photos_in(path), *photos_in(path, VIDEO_SUFFIXES)] if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path} holds no photos or videos. Give a folder that does.")
        for file in found:
            (photos if file.suffix.lower() in PHOTO_SUFFIXES else videos).append(file)
    share = max(2, count // max(1, len(videos) + bool(photos)))
    yield from (photos[index] for index in np.linspace(0, len(photos) - 1, min(len(photos), share)).astype(int))
    for path in videos:
        with closing(Video(path)) as video:
            interval_ns, due_ns = (video.duration_ns or video.measure_duration_ns()) // share, 0
            for frame in video.frames():
                if frame.time_ns >= due_ns:
                    yield frame
                    due_ns = frame.time_ns + interval_ns


def picture_of(found: Path | Frame) -> Picture:
    return found.picture if isinstance(found, Frame) else BgrPicture(read_photo(found))


def as_photos(inputs: Sequence[Path], count: int, folder: Path) -> list[Path]:
    """The spread's photos where they lie, and its frames as JPEG files in `folder`."""
    photos: list[Path] = []
    for found in spread(inputs, count):
        if isinstance(found, Frame):
            bgr = view(found.picture, WHOLE.region(found.picture.size), _SAVED_SIDE_PX)
            found = folder / f"{len(photos):05}-{Path(found.source).stem}-{found.index}.jpg"
            with replacing(found) as partial:
                partial.write_bytes(cv2.imencode(".jpg", bgr)[1].tobytes())
        photos.append(found)
    return photos
