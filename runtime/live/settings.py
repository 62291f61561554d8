"""The settings of a live survey, from a TOML file and the command line."""

import ipaddress
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator, model_validator

from ..backend_choice import BACKENDS
from ..camera_file import crop_and_clock_offset, read_camera
from ..errors import InputError, require_file
from ..pictures import Crop
from ..preprocess import Size
from ..sampling import DEFAULT_SPACING_M
from ..settings_file import read_toml

_Number = Annotated[float, Field(strict=True)]
_SidePx = Annotated[int, Field(strict=True, ge=32, le=8192)]


class Settings(BaseModel):
    """docs/live.md explains each key."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False, hide_input_in_errors=True)

    source: str | None = Field(None, min_length=1, repr=False)  # it may hold a password
    size_px: Annotated[tuple[_SidePx, _SidePx], Field(strict=False)] = (1920, 1080)
    frames_per_s: Annotated[int, Field(ge=1, le=240)] = 30
    gps: Annotated[str, Field(min_length=1)] | None = None
    gps_baud: Annotated[int, Field(ge=300, le=4_000_000)] | None = None
    gps_delay_ms: Annotated[float, Field(ge=-2000, le=2000)] = 0.0
    out: Annotated[Path, Field(strict=False)] | None = None
    record: bool = False
    keep_free_mb: Annotated[int, Field(ge=10)] = 100
    model: Annotated[Path, Field(strict=False)] | None = None
    backend: str = "auto"
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    spacing_m: Annotated[float, Field(gt=0, le=1000)] = DEFAULT_SPACING_M
    every_frame: bool = False
    crop: Annotated[tuple[_Number, _Number, _Number, _Number], Field(strict=False)] = (0.0, 0.0, 1.0, 1.0)
    camera: Annotated[Path, Field(strict=False)] | None = None
    status_address: str = "127.0.0.1"
    status_port: Annotated[int, Field(ge=0, le=65_535)] = 8470
    status_token: SecretStr | None = None

    @field_validator("backend")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in ("auto", *BACKENDS):
            raise ValueError(f"choose auto, {', '.join(BACKENDS)}")
        return name

    @field_validator("crop")
    @classmethod
    def _part_of_the_picture(cls, shares: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
        try:
            Crop(*shares)
        except InputError:
            raise ValueError("give left, top, right and bottom as shares from 0 to 1") from None
        return shares

    @field_validator("status_address")
    @classmethod
    def _address(cls, text: str) -> str:
        return str(ipaddress.IPv4Address("127.0.0.1" if text == "localhost" else text))

    @field_validator("status_token")
    @classmethod
    def _hard_to_guess(cls, token: SecretStr | None) -> SecretStr | None:
        if token is not None and not re.fullmatch(r"[A-Za-z0-9_-]{12,}", token.get_secret_value()):
            raise ValueError("give at least 12 letters, digits, hyphens or underscores")
        return token

    @model_validator(mode="after")
    def _check_across_keys(self) -> "Settings":
        if self.status_token is None and not ipaddress.IPv4Address(self.status_address).is_loopback:
            raise ValueError(
                f"others can reach the status page at {self.status_address}, so it needs a token: "
                "set status_token, or PAVECAM_STATUS_TOKEN in the environment"
            )
        if self.every_frame and "spacing_m" in self.model_fields_set:
            raise ValueError("every_frame and spacing_m contradict each other, so give one of them")
        return self

    def likely_size(self) -> Size:
        """Of the pictures of a camera that has not answered yet: the size that it was calibrated at, if any."""
        camera = self.camera and read_camera(self.camera)
        return (camera.width_px, camera.height_px) if camera and camera.width_px and camera.height_px else self.size_px

    def road(self, picture: Size) -> Crop:
        """The part of each picture that is analysed: the crop, or else the camera file's."""
        return crop_and_clock_offset(self.camera, Crop(*self.crop), picture)[0]


def read_settings(path: Path | None, **options: Any) -> Settings:
    """The file's settings, under those options that are not None. Its paths are relative to it."""
    stored = _read_toml(path) if path else {}
    given = {key: value for key, value in options.items() if value is not None}
    if given.keys() & {"every_frame", "spacing_m"}:
        stored = {key: value for key, value in stored.items() if key not in ("every_frame", "spacing_m")}
    try:
        settings = Settings.model_validate(stored | given)
    except ValidationError as error:
        faults = "; ".join(
            ": ".join([*map(str, fault["loc"][:1]), fault["msg"].removeprefix("Value error, ")])
            for fault in error.errors()
        )
        in_file = any(not fault["loc"] or fault["loc"][0] not in given for fault in error.errors())
        origin = path if path and in_file else "The options"
        raise InputError(f"{origin}: {faults}. The settings are listed in docs/live.md.") from None
    if settings.camera:
        read_camera(settings.camera)
    return settings


def _read_toml(path: Path) -> dict[str, Any]:
    require_file(path, "Give a TOML file of settings; docs/live.md lists them.")
    stored = read_toml(path)
    for key in ("out", "model", "camera"):
        if stored.get(key) == "":
            raise InputError(f"{path}: {key}: it is empty. Give a path, or leave the key out.")
        if isinstance(stored.get(key), str):
            stored[key] = path.parent / Path(stored[key]).expanduser()
    return stored
