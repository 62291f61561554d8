"""A simulated drive, written as a camera and a receiver would: a video and an NMEA log."""

import csv
import math
from contextlib import closing
from dataclasses import astuple, dataclass, field, fields
from datetime import datetime, timezone
from functools import cached_property
from pathlib import Path

import numpy as np
import pynmea2
import pyproj
from numpy.typing import ArrayLike, NDArray

from ..runtime.camera_file import CAMERA_NAME
from ..runtime.errors import InputError
from ..runtime.gps.fix import Fix
from ..runtime.progress import Progress, silent
from ..runtime.utc import SECOND_NS, to_datetime, to_ns
from ..runtime.video_writer import VideoWriter
from .camera import Camera, Renderer
from .course import Bend, Course, Floats, Points
from .damage import Damage
from .road import Photo, paint_road

VIDEO_NAME, GPS_NAME, TRUTH_NAME = "drive.mp4", "drive.nmea", "truth.csv"
_ROAD_BEYOND_M = 25.0
_DRIFT_TIME_S, _DRIFT_SMOOTHING_S = 60.0, 3
_WOBBLE_HZ = (0.9, 1.37, 2.3)  # a car's body on its springs


@dataclass(frozen=True)
class Drive:
    """By default a straight run at a steady speed, with exact GPS and the antenna on the camera."""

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
    bends: tuple[Bend, ...] = ()
    photos: tuple[Photo, ...] = ()
    speeds: tuple[tuple[float, float], ...] = ()  # seconds and m/s, in place of `speed_mps`; negative reverses
    start_m: float = 0.0
    right_m: float = 0.0
    facing: int = 1  # -1 drives the road from its other end
    gps_drift_m: float = 0.0  # the standard deviation, both east and north
    pitch_wobble_deg: float = 0.0  # the standard deviation

    @cached_property
    def course(self) -> Course:
        return Course(self.heading_deg, self.bends)

    def position(self, along_m: float, right_m: float = 0.0) -> tuple[float, float]:
        """The WGS 84 latitude and longitude of a point on the road."""
        latitude, longitude = self.places(self.course.point(along_m, right_m)).tolist()
        return latitude, longitude

    def places(self, points: Points) -> Floats:
        projection = pyproj.Proj(proj="aeqd", lat_0=self.origin[0], lon_0=self.origin[1], ellps="WGS84")
        return np.stack(projection(points.real.tolist(), points.imag.tolist(), inverse=True)[::-1], axis=-1)

    def along_m(self, times_s: ArrayLike) -> Floats:
        """Where the camera is."""
        knots_s, speeds_mps = np.transpose(self.speeds or [(0, self.speed_mps)])
        marks_s = np.concatenate([[-1e6], np.arange(0, knots_s[-1] + 0.02, 0.02), [1e6]])
        speeds_mps = np.interp(marks_s, knots_s, speeds_mps)
        steps_m = np.diff(marks_s) * (speeds_mps[:-1] + speeds_mps[1:]) / 2
        driven_m = np.concatenate([-steps_m[:1], [0], np.cumsum(steps_m[1:])])
        return np.asarray(self.start_m + self.facing * np.interp(np.asarray(times_s, float), marks_s, driven_m))

    def nods_deg(self, times_s: Floats) -> Floats:
        phases = self._chance().uniform(0, 2 * np.pi, len(_WOBBLE_HZ))
        waves = np.sin(2 * np.pi * times_s[:, None] * _WOBBLE_HZ + phases)
        return np.asarray(self.pitch_wobble_deg * waves.sum(axis=1) * math.sqrt(2 / len(_WOBBLE_HZ)))

    def frame_times_s(self) -> Floats:
        return np.arange(round(self.duration_s * self.frames_per_s)) / self.frames_per_s

    def fixes(self) -> list[Fix]:
        """One each second."""
        seconds = self._fix_seconds()
        along_m = self.along_m(seconds)
        nose = self.facing * self.course.direction(along_m)
        antenna = complex(self.camera.antenna_forward_m, self.camera.antenna_left_m)
        places = self.places(self.course.point(along_m, self.right_m) + antenna * nose + self._drift(len(seconds)))
        velocities = self.course.direction(along_m) * (self.along_m(seconds + 0.01) - along_m) / 0.01
        columns = seconds.tolist(), places.tolist(), np.abs(velocities).tolist(), np.angle(velocities, True).tolist()
        start_ns = to_ns(self.start)
        return [
            Fix(start_ns + second * SECOND_NS, place[0], place[1], None, speed_mps, (90 - angle_deg) % 360)
            for second, place, speed_mps, angle_deg in zip(*columns, strict=True)
        ]

    def drift_at(self, along_m: Floats) -> Points:
        """The receiver's error as the vehicle comes up to each place, on a drive that does not reverse."""
        seconds = self._fix_seconds()
        driven_m = self.facing * self.along_m(seconds)
        return np.asarray(np.interp(self.facing * along_m - 3, driven_m, self._drift(len(seconds))))

    def _fix_seconds(self) -> NDArray[np.int64]:
        return np.arange(-1, math.ceil(self.duration_s) + 2)

    def _drift(self, count: int) -> Points:
        """A Gauss-Markov process, smoothed a little as a receiver's filter does."""
        kept = math.exp(-1 / _DRIFT_TIME_S)
        drift = self._chance().standard_normal((count + _DRIFT_SMOOTHING_S - 1, 2)) @ [1, 1j]
        for second in range(1, len(drift)):
            drift[second] = kept * drift[second - 1] + math.sqrt(1 - kept**2) * drift[second]
        return np.asarray(
            self.gps_drift_m * np.convolve(drift, np.ones(_DRIFT_SMOOTHING_S) / _DRIFT_SMOOTHING_S, "valid")
        )

    def _chance(self) -> np.random.Generator:
        """The seed makes the road; a drive over it at another time has other errors."""
        return np.random.default_rng([self.seed, to_ns(self.start)])


def simulate(drive: Drive, folder: Path, progress: Progress = silent) -> None:
    """Write the video, the GPS log, the camera file and the table of true damage into `folder`."""
    for name in (VIDEO_NAME, GPS_NAME, CAMERA_NAME, TRUTH_NAME):
        if (folder / name).exists():
            raise InputError(f"{folder / name} already exists. Choose a new --out folder.")
    folder.mkdir(parents=True, exist_ok=True)
    times_s = drive.frame_times_s()
    alongs_m = drive.along_m(times_s)
    farthest_m = max(
        [alongs_m.max(), *(each.along_m for each in drive.damages), *(each.along_m for each in drive.photos)]
    )
    road = paint_road(farthest_m + _ROAD_BEYOND_M, drive.damages, np.random.default_rng(drive.seed), drive.photos)
    renderer = Renderer(drive.camera, road, drive.course)
    with closing(VideoWriter(folder / VIDEO_NAME, {"creation_time": drive.start.isoformat()})) as video:
        for index, (along_m, nod_deg) in enumerate(zip(alongs_m, drive.nods_deg(times_s), strict=True)):
            picture = renderer.render(along_m, drive.right_m, drive.facing, nod_deg)
            video.add(picture, index * SECOND_NS // drive.frames_per_s)
            progress(index + 1, len(times_s))
    (folder / GPS_NAME).write_bytes(nmea_log(drive))
    (folder / CAMERA_NAME).write_text(drive.camera.toml(), encoding="utf-8")
    with (folder / TRUTH_NAME).open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["class", *(each.name for each in fields(Damage)[1:]), "latitude", "longitude"])
        table.writerows([*astuple(damage), *drive.position(damage.along_m, damage.right_m)] for damage in drive.damages)


def nmea_log(drive: Drive) -> bytes:
    return "".join(map(_rmc, drive.fixes())).encode()


def _rmc(fix: Fix) -> str:
    time = to_datetime(fix.time_utc_ns)
    values = (
        *(f"{time:%H%M%S.%f}"[:-3], "A", *_angle(fix.latitude, 2, "NS"), *_angle(fix.longitude, 3, "EW")),
        *(f"{(fix.speed_mps or 0) * 3600 / 1852:.2f}", f"{fix.course_deg:.1f}", f"{time:%d%m%y}", "", "", "A"),
    )
    return str(pynmea2.RMC("GP", "RMC", values).render(newline="\r\n"))


def _angle(degrees: float, digits: int, hemispheres: str) -> tuple[str, str]:
    whole, minutes = divmod(round(abs(degrees) * 60, 6), 60)
    return f"{int(whole):0{digits}}{minutes:09.6f}", hemispheres[degrees < 0]
