"""GPS inside a video, as GoPro, CAMM, BlackVue and Novatek cameras write it. ExifTool knows their layouts."""

import os
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from dateutil.parser import isoparse

from ..errors import InputError
from ..utc import EARLIEST_NS, LATEST_NS, SECOND_NS, to_ns
from .fix import Fix
from .log import NO_FIX, Log, number
from .novatek import read_packets

_TRANSPORT_STREAM = rb"(?:G.{187}){5}|(?:....G.{187}){5}"
SIGNATURE = re.compile(rb"\A(?:....(?:ftyp|moov|mdat|wide)|RIFF....AVI |\x1aE\xdf\xa3|%b)" % _TRANSPORT_STREAM, re.S)

_MARKS = (b"gpmd\0\0\0\0", b"camm\0\0\0\0", b"freeGPS ", b"Pittasoft", b"]$GPRMC", b"]$GNRMC")
_SIGNATURE_BYTES, _END_BYTES = 1000, 4 << 20
_TAGS = ("GPS*", "GoPro_GPSA", "SampleTime", "SampleDuration", "Warning")
_MAX_DOP = 20.0
_LONGEST_VIDEO_S = 1e6
INSTALLING = "Install it with sudo apt install libimage-exiftool-perl, or on macOS with brew install exiftool."

_Sample = dict[str, list[str]]
"""One timed piece of the video's metadata: each tag's values. It may hold many points."""


def has_exiftool() -> bool:
    return shutil.which("exiftool") is not None


def is_video(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(SIGNATURE.match(file.read(_SIGNATURE_BYTES)))


def is_marked(video: Path) -> bool:
    """Whether the file's ends show that its camera records GPS. This needs no ExifTool."""
    with video.open("rb") as file:
        ends = file.read(_END_BYTES)
        file.seek(max(len(ends), video.stat().st_size - _END_BYTES))
        ends += file.read()
    return any(mark in ends for mark in _MARKS)


def read_embedded(file: BinaryIO, log: Log) -> Iterator[Fix]:
    in_packets = bool(re.match(_TRANSPORT_STREAM, file.read(_SIGNATURE_BYTES), re.S))
    file.seek(0)
    if in_packets and ((fixes := list(read_packets(file, log))) or log.dropped):
        yield from fixes
        return
    if not (has_exiftool() or is_marked(log.path)):
        return
    samples = _samples(log.path, in_packets)
    # For points without a date, ExifTool makes one up from the camera's clock.
    made_up = any("Approximating GPSDateTime" in warning for each in samples for warning in each.get("Warning", []))
    samples = [each for each in samples if "GPSLatitude" in each]
    log.dated = not made_up and any("GPSDateTime" in each for each in samples)
    for sample, following in zip(samples, [*samples[1:], {}], strict=False):
        yield from _fixes(sample, following, log)


def _samples(video: Path, in_packets: bool) -> list[_Sample]:
    if not has_exiftool():
        raise InputError(f"Reading the GPS inside {video} needs ExifTool. {INSTALLING} Or give a log with --gps.")
    # -ee3 reads every packet, which only TS needs. An absolute path cannot be taken for an option.
    command = ["exiftool", "-config", "", "-ee3" if in_packets else "-ee", "-api", "LargeFileSupport=1"]
    command += ["-n", "-u", "-a", "-G3", "-s", "-t", *(f"-{tag}" for tag in _TAGS), str(video.absolute())]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=os.environ | {"TZ": "UTC"})
    if result.returncode and not result.stdout:
        cause = result.stderr.decode(errors="replace").strip() or "it is damaged"
        raise InputError(f"ExifTool cannot read {video}: {cause}. Copy it again, or give a log with --gps.")
    samples: defaultdict[str, _Sample] = defaultdict(dict)
    for group, tag, value in re.findall(r"(?m)^(Main|Doc\d+)\S*\t(\w+)\t(.*)$", result.stdout.decode(errors="replace")):
        if group != "Main" or tag == "Warning":  # the file's own position is one place, and has no time
            samples[group].setdefault(tag, []).append(value.strip())
    return list(samples.values())


def _fixes(sample: _Sample, following: _Sample, log: Log) -> Iterator[Fix]:
    count, stamps = len(sample["GPSLatitude"]), sample.get("GPSDateTime", [])
    if 1 < len(stamps) < count:  # some GoPros write the points twice, and date each of the second set
        count = len(stamps) - 1

    def value(tag: str, index: int) -> str | None:
        """A tag belongs to each point or to all of them."""
        values = sample.get(tag, [])
        return values[index - count] if len(values) >= count else next(iter(values), None)

    in_video_ns, length_ns = (_ns(value(tag, 0)) for tag in ("SampleTime", "SampleDuration"))
    first_ns = _utc_ns(value("GPSDateTime", 0)) if log.dated else in_video_ns
    # The next sample's stamp spaces the points, so that the stamps' jitter never reverses their order.
    next_ns, length_ns = _utc_ns(next(iter(following.get("GPSDateTime", [])), None)), length_ns or SECOND_NS
    if log.dated and first_ns and next_ns and length_ns / 2 < next_ns - first_ns < length_ns * 1.5:
        length_ns = next_ns - first_ns
    tied = not log.dated or in_video_ns is None
    is_gopro, is_camm = "GPSSpeed3D" in sample, "GPSHorizontalAccuracy" in sample
    # GoPros measure from sea level since the HERO8, and then say so; older ExifTools have no name for that tag.
    on_ellipsoid = is_camm or (is_gopro and not {"GPSAltitudeSystem", "GoPro_GPSA"} & sample.keys())
    for index in range(count):
        latitude, longitude, altitude_m, speed_kph, course_deg, dop = (
            number(value(f"GPS{tag}", index)) for tag in ("Latitude", "Longitude", "Altitude", "Speed", "Track", "DOP")
        )
        if is_gopro:  # its speed's unit differs between ExifTool's versions, and its "error" is the dilution
            speed_kph, dop = None, dop or number(value("GPSHPositioningError", index))
        if log.dated and len(stamps) >= count:
            time_ns = _utc_ns(value("GPSDateTime", index))
        else:
            time_ns = None if first_ns is None else first_ns + length_ns * index // count
        if value("GPSMeasureMode", index) in ("0", "1") or value("GPSStatus", index) == "V" or (dop or 0) > _MAX_DOP:
            log.dropped[NO_FIX] += 1
        elif time_ns is None or latitude is None or longitude is None:
            log.dropped["points with a damaged time or position"] += 1
        else:
            if not tied and in_video_ns is not None and first_ns is not None:
                log.ties_ns.append((in_video_ns, first_ns))
                tied = True
            speed_mps = None if speed_kph is None or "GPSSpeedRef" in sample else speed_kph / 3.6
            ellipsoid_m = altitude_m if on_ellipsoid else None
            accuracy_m = number(value("GPSHorizontalAccuracy", index)) or None
            yield Fix(time_ns, latitude, longitude, altitude_m, speed_mps, course_deg, dop, ellipsoid_m, accuracy_m)


def _ns(seconds: str | None) -> int | None:
    value = number(seconds)
    return round(value * SECOND_NS) if value is not None and 0 <= value < _LONGEST_VIDEO_S else None


def _utc_ns(stamp: str | None) -> int | None:
    try:
        time = isoparse((stamp or "").replace(":", "-", 2))
    except (ValueError, OverflowError):
        return None
    time_ns = to_ns(time)
    return time_ns if EARLIEST_NS <= time_ns < LATEST_NS else None
