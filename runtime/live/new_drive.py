"""Starting a drive in the next numbered folder. The system's date may be 1970, so it names nothing."""

import logging
import re
import tempfile
from pathlib import Path

from ..camera import DEFAULT_CAMERA
from ..camera_file import CAMERA_NAME, kept_with_drive, read_camera, write_camera
from ..drive_log import DriveFacts, DriveWriter

log = logging.getLogger(__name__)


def start_drive(out: Path, facts: DriveFacts, camera_file: Path | None) -> DriveWriter:
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".starting-", dir=out) as hidden:
        folder = Path(hidden) / "drive"
        with kept_with_drive(camera_file, folder):
            drive = DriveWriter(folder, facts, [])
        if camera_file and (camera := read_camera(camera_file)).clock_offset_s:
            log.warning(
                "%s: clock_offset_s is not used, as it corrects a video's clock. Live frames have GPS time, "
                "which gps_delay_ms corrects.",
                camera_file,
            )
            own_clock = DEFAULT_CAMERA.model_dump(include={"clock_offset_s", "clock_error_s"})
            write_camera(camera.model_copy(update=own_clock), folder / CAMERA_NAME)
        numbers = (re.fullmatch(r"drive-([0-9]+)", path.name) for path in out.iterdir())
        drive.move_to(out / f"drive-{1 + max((int(number[1]) for number in numbers if number), default=0):04}")
    return drive
