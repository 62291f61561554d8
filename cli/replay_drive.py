"""The part of `pavecam replay` that is for a drive made with `pavecam live --record`."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ..runtime.progress import Progress
from .options import open_detector

if TYPE_CHECKING:
    from ..runtime.pictures import Crop


def recorded_drive(
    drive: Path,
    out: Path,
    model: Path | None,
    threshold: float | None,
    backend: str,
    crop: "Crop | None",
    camera: Path | None,
    annotated_video: bool,
) -> Callable[[Progress], None]:
    """The replay, ready to run. The crop and thresholds that are not given are the live run's."""
    from ..runtime.camera_file import read_camera
    from ..runtime.drive_log import DriveReader
    from ..runtime.pictures import Crop
    from ..runtime.recording import recorded_size
    from ..runtime.replay import replay_drive, with_thresholds_of

    with closing(DriveReader(drive)) as reader:
        size = recorded_size(reader)
    cameras_road = read_camera(camera).road_crop(size) if camera else None
    road = crop or cameras_road or Crop(*reader.facts.crop)
    detector = open_detector(model, threshold, backend, picture=size, crop=road)
    if threshold is None:
        with_thresholds_of(reader.facts, detector)
    return lambda progress: replay_drive(
        drive, out, detector=detector, crop=road, annotated_video=annotated_video, progress=progress
    )
