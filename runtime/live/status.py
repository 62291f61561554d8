"""How a survey is going, for the status page and the terminal."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_THERMAL_ZONES = Path("/sys/class/thermal")


@dataclass(frozen=True)
class Alarm:
    title: str
    cause: str
    urgent: bool = True  # road is being missed


@dataclass(frozen=True)
class Finding:
    """A detection, with the antenna's position at its exposure. Without a fix, that and the time are None."""

    class_name: str
    confidence: float
    time_utc: str | None = None
    latitude: float | None = None
    longitude: float | None = None


@dataclass(frozen=True)
class Status:
    drive: str
    alarms: list[Alarm]
    has_fix: bool
    satellites: int | None
    hdop: float | None
    speed_mps: float | None
    driven_m: float
    camera_frames_per_s: float
    analysed_frames_per_s: float
    analysed: int
    dropped: int
    detections: dict[str, int]
    latest: Finding | None
    recording: bool
    free_mb: float
    temperature_c: float | None

    def line(self) -> str:
        """Alarms come first, as a narrow terminal cuts the end off."""
        parts = [
            *(alarm.title for alarm in self.alarms),
            f"{self.speed_mps * 3.6:.0f} km/h" if self.speed_mps is not None else None,
            f"{self.driven_m / 1000:.2f} km",
            f"{sum(self.detections.values())} found",
            f"{self.analysed_frames_per_s:.0f}/{self.camera_frames_per_s:.0f} fps",
            f"{self.dropped} dropped",
            f"{self.satellites} sats" if self.satellites else None,
            f"{self.free_mb / 1000:.1f} GB",
            f"{self.temperature_c:.0f} °C" if self.temperature_c is not None else None,
        ]
        return " | ".join(filter(None, parts))


def hottest_c(zones: Path = _THERMAL_ZONES) -> float | None:
    readings_c = []
    for sensor in zones.glob("thermal_zone*/temp"):
        with suppress(OSError, ValueError), sensor.open("rb", buffering=0) as file:
            readings_c.append(int(file.read(16) or b"") / 1000)  # a Jetson's sleeping engines give no reading
    return max(readings_c, default=None)
