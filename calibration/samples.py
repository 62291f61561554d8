"""Calibration pictures, from photos or a drive's video, prepared as the runtime prepares them."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from ..runtime.detector import prepare
from ..runtime.model_info import ModelInfo
from ..runtime.photos import PHOTO_SUFFIXES, find_photos, read_photo
from ..runtime.pictures import BgrPicture
from ..runtime.preprocess import Image
from ..runtime.video import Video

MAX_SAMPLES = 400


def network_inputs(inputs: Sequence[Path], info: ModelInfo) -> list[Image]:
    """Up to `MAX_SAMPLES`, spread evenly over each video and over all the photos."""
    videos = [path for path in inputs if path.is_file() and path.suffix.lower() not in PHOTO_SUFFIXES]
    photos = find_photos(path for path in inputs if path not in videos)
    share = max(2, MAX_SAMPLES // max(1, len(videos) + bool(photos)))
    chosen = np.linspace(0, len(photos) - 1, min(len(photos), share)).astype(int)
    images = [prepare(BgrPicture(read_photo(photos[index])), info) for index in chosen]
    for path in videos:
        with closing(Video(path)) as video:
            interval_ns, due_ns = (video.duration_ns or video.measure_duration_ns()) // share, 0
            for frame in video.frames():
                if frame.time_ns >= due_ns:
                    images.append(prepare(frame.picture, info))
                    due_ns = frame.time_ns + interval_ns
    return images
