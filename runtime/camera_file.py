"""Reading and writing camera.toml."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from .camera import Camera
from .drive_log import LOG_NAME
from .errors import InputError, require_file
from .files import replacing
from .pictures import WHOLE, Crop
from .preprocess import Size
from .settings_file import read_toml

CAMERA_NAME = "camera.toml"


def read_camera(path: Path) -> Camera:
    require_file(path, "Write one with pavecam calibrate camera.")
    keys = read_toml(path, "Write lines like height_m = 1.45, and save it as UTF-8.")
    return checked_camera(keys, str(path))


def crop_and_clock_offset(path: Path | None, crop: Crop, picture: Size) -> tuple[Crop, float]:
    """What a survey needs before it detects. A crop that was given goes before the camera file's."""
    if path is None:
        return crop, 0.0
    camera = read_camera(path)
    return camera.road_crop(picture) if crop == WHOLE else crop, camera.clock_offset_s


def checked_camera(keys: dict[str, object], origin: str) -> Camera:
    try:
        # As JSON, strict checking takes a list for a tuple, and still refuses `true` for a height.
        return Camera.model_validate_json(json.dumps(keys, default=str), strict=True)
    except ValidationError as error:
        faults = "; ".join(": ".join([*map(str, fault["loc"][:1]), fault["msg"]]) for fault in error.errors())
        raise InputError(f"{origin}: {faults}. The keys are listed in docs/camera.md.") from error


def write_camera(camera: Camera, path: Path) -> None:
    keys = camera.model_dump(exclude_none=True)
    with replacing(path) as partial:
        partial.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()), encoding="utf-8")


@contextmanager
def kept_with_drive(file: Path | None, folder: Path) -> Iterator[None]:
    """Copy the file into the folder of a drive about to be made, so that even a killed run has it.

    If no drive comes of it, the folder is left as it was.
    """
    copy, folder_was_there = folder / CAMERA_NAME, folder.exists()
    if file and copy.exists() and copy.read_bytes() != file.read_bytes():
        raise InputError(f"{folder} already holds another {CAMERA_NAME}. Choose a new --out folder.")
    if file is None or copy.exists():
        yield
        return
    with replacing(copy) as partial:
        shutil.copyfile(file, partial)
    try:
        yield
    finally:
        if not (folder / LOG_NAME).exists():
            copy.unlink()
            if not folder_was_there:
                with suppress(OSError):  # something else was put there meanwhile
                    folder.rmdir()
