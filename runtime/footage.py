"""An even spread of pictures from whatever footage a user has: photos, videos, folders of them, and recorded drives."""

import itertools
import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from .drive_log import LOG_NAME, DriveReader
from .files import replacing
from .footage_files import VIDEO_SUFFIXES, facing_the_road, files_in
from .photo_picture import PhotoPicture
from .photos import PHOTO_SUFFIXES, find_files
from .pictures import WHOLE, Frame, Picture, view
from .recording import recorded_frames
from .utc import DAY_NS
from .video import Video

log = logging.getLogger(__name__)

_SAVED_SIDE_PX = 1920


def spread(inputs: Sequence[Path], count: int, longest_ns: int = DAY_NS) -> Iterator[Path | Frame]:
    """About `count` photos and frames. Each video's first `longest_ns` has a share, and all the photos have one."""
    photos: list[Path] = []
    videos: list[Path] = []
    for file in find_files(inputs, _footage_in, "photos or videos. Give a folder that does."):
        (photos if file.is_file() and file.suffix.lower() in PHOTO_SUFFIXES else videos).append(file)
    share = max(2, count // max(1, len(videos) + bool(photos)))
    yield from (photos[index] for index in np.linspace(0, len(photos) - 1, min(len(photos), share)).astype(int))
    for path in videos:
        yield from _of_drive(path, share) if path.is_dir() else _of_video(path, share, longest_ns)


def _footage_in(folder: Path) -> list[Path]:
    """A drive counts as one."""
    if (folder / LOG_NAME).exists():
        return [folder]
    found, suffixes = files_in(folder), PHOTO_SUFFIXES | VIDEO_SUFFIXES
    files = [file for file in found if file.suffix.lower() in suffixes and file.is_file()]
    return [drive for drive in found if (drive / LOG_NAME).exists()] + facing_the_road(files, log.warning)


def _of_video(path: Path, count: int, longest_ns: int) -> Iterator[Frame]:
    with closing(Video(path)) as video:
        interval_ns, due_ns = min(video.duration_ns or video.measure_duration_ns(), longest_ns) // count, 0
        for frame in itertools.takewhile(lambda frame: frame.time_ns <= longest_ns, video.frames()):
            if frame.time_ns >= due_ns:
                yield frame
                due_ns = frame.time_ns + interval_ns


def _of_drive(folder: Path, count: int) -> Iterator[Frame]:
    with closing(DriveReader(folder)) as reader:
        ((recorded,),) = reader.rows("SELECT count(*) FROM recorded")
    return recorded_frames(folder, one_in=max(1, math.ceil(recorded / count)))


def picture_of(found: Path | Frame) -> Picture:
    return found.picture if isinstance(found, Frame) else PhotoPicture(found)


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
