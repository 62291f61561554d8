"""A simulated drive, written as a camera and a receiver would: a video and an NMEA log."""

import csv
import math
from contextlib import closing
from dataclasses import astuple, dataclass, field, fields
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pynmea2

from ..runtime.errors import InputError
from ..runtime.progress import Progress, silent
from ..runtime.utc import SECOND_NS
from ..runtime.video_writer import VideoWriter
from .camera import Camera, Renderer
from .damage import Damage
from .road import paint_road

VIDEO_NAME, GPS_NAME, TRUTH_NAME = "drive.mp4", "drive.nmea", "truth.csv"
_WGS84_RADIUS_M, _WGS84_ECCENTRICITY_SQUARED = 6_378_137.0, 0.00669438
_ROAD_BEYOND_M = 25.0


@dataclass(frozen=True)
class Drive:
    """A straight run at a steady speed, with the antenna on the camera."""

    damages: tuple[Damage, ...] = (
        Damage("longitudinal_crack", 12.0, 0.7, 3.0, 0.25),
        Damage("transverse_crack", 22.0, 0.0, 0.3, 1.2),
        Damage("alligator_crack", 33.0, -0.4, 3.2, 1.7),
        Damage("pothole", 44.0, 0.6, 0.8, 0.7),
        Damage("longitudinal_crack", 55.0, -0.8, 3.5, 0.25),
    )
    camera: Camera = field(default_factory=Camera)
    start: datetime = datetime(2026, 5, 4, 9, 30, tzinfo=timezone.utc)
    origin: tuple[float, float] = (48.1, 11.4)
    heading_deg: float = 60.0
    speed_mps: float = 12.0
    duration_s: float = 5.0
    frames_per_s: int = 25
    seed: int = 0

    def position(self, along_m: float, right_m: float = 0.0) -> tuple[float, float]:
        """The WGS 84 latitude and longitude of a point on the road."""
        sin, cos = math.sin(math.radians(self.heading_deg)), math.cos(math.radians(self.heading_deg))
        north_m, east_m = along_m * cos - right_m * sin, along_m * sin + right_m * cos
        latitude = math.radians(self.origin[0])
        flattened = 1 - _WGS84_ECCENTRICITY_SQUARED * math.sin(latitude) ** 2
        meridian_radius_m = _WGS84_RADIUS_M * (1 - _WGS84_ECCENTRICITY_SQUARED) / flattened**1.5
        parallel_radius_m = _WGS84_RADIUS_M / math.sqrt(flattened) * math.cos(latitude)
        return self.origin[0] + math.degrees(north_m / meridian_radius_m), self.origin[1] + math.degrees(
            east_m / parallel_radius_m
        )


def simulate(drive: Drive, folder: Path, progress: Progress = silent) -> None:
    """Write the video, the GPS log and the table of true damage into `folder`."""
    for name in (VIDEO_NAME, GPS_NAME, TRUTH_NAME):
        if (folder / name).exists():
            raise InputError(f"{folder / name} already exists. Choose a new --out folder.")
    folder.mkdir(parents=True, exist_ok=True)
    farthest_m = max([drive.speed_mps * drive.duration_s, *(damage.along_m for damage in drive.damages)])
    renderer = Renderer(
        drive.camera, paint_road(farthest_m + _ROAD_BEYOND_M, drive.damages, np.random.default_rng(drive.seed))
    )
    count = round(drive.duration_s * drive.frames_per_s)
    with closing(VideoWriter(folder / VIDEO_NAME, {"creation_time": drive.start.isoformat()})) as video:
        for index in range(count):
            video.add(
                renderer.render(drive.speed_mps * index / drive.frames_per_s), index * SECOND_NS // drive.frames_per_s
            )
            progress(index + 1, count)
    sentences = (_rmc(drive, second) for second in range(-1, math.ceil(drive.duration_s) + 2))
    (folder / GPS_NAME).write_bytes("".join(sentences).encode())
    with (folder / TRUTH_NAME).open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["class", *(each.name for each in fields(Damage)[1:]), "latitude", "longitude"])
        table.writerows([*astuple(damage), *drive.position(damage.along_m, damage.right_m)] for damage in drive.damages)


def _rmc(drive: Drive, second: int) -> str:
    time = drive.start.astimezone(timezone.utc) + timedelta(seconds=second)
    latitude, longitude = drive.position(drive.speed_mps * second)
    values = (
        *(f"{time:%H%M%S.%f}"[:-3], "A", *_angle(latitude, 2, "NS"), *_angle(longitude, 3, "EW")),
        *(f"{drive.speed_mps * 3600 / 1852:.2f}", f"{drive.heading_deg:.1f}", f"{time:%d%m%y}", "", "", "A"),
    )
    return str(pynmea2.RMC("GP", "RMC", values).render(newline="\r\n"))


def _angle(degrees: float, digits: int, hemispheres: str) -> tuple[str, str]:
    whole, minutes = divmod(round(abs(degrees) * 60, 6), 60)
    return f"{int(whole):0{digits}}{minutes:09.6f}", hemispheres[degrees < 0]
