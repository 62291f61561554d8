"""Where and when a photo was taken, from its EXIF."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ..name_times import time_in_name
from ..photos import photo_header
from ..preprocess import Size
from ..utc import EARLIEST_NS, LATEST_NS, SECOND_NS, to_ns
from .fix import Fix, flaw
from .log import NO_FIX, number

_NONSENSE = (ValueError, TypeError, ArithmeticError, LookupError, SyntaxError)


@dataclass
class Shot:
    path: Path
    size: Size  # upright
    camera_ns: int | None  # on the camera's clock
    zone_ns: int | None
    gps_ns: int | None  # the fix's UTC, which is coarse and may be stale
    fix: Fix | str  # without its time; or why there is none


def read_shot(path: Path) -> Shot:
    from PIL.ExifTags import GPSTAGS, IFD, TAGS

    tags: dict[str | None, Any] = {}
    gps: dict[str | None, Any] = {}
    with photo_header(path) as header, suppress(*_NONSENSE):  # damaged EXIF leaves the picture whole
        size = header.size
        exif = header.getexif()
        gps = {GPSTAGS.get(tag): value for tag, value in exif.get_ifd(IFD.GPSInfo).items()}
        tags = {TAGS.get(tag): value for tag, value in {**exif, **exif.get_ifd(IFD.Exif)}.items()}
    camera_ns = _time_ns(tags.get("DateTimeOriginal")) or _time_ns(tags.get("DateTimeDigitized"))
    if camera_ns and (digits := re.match(r" *([0-9]{1,9})", str(tags.get("SubsecTimeOriginal")))):
        camera_ns += int(digits[1].ljust(9, "0"))
    zone = re.match(r"([-+])([01]\d):(\d\d)", str(tags.get("OffsetTimeOriginal") or tags.get("OffsetTime")))
    zone_ns = (int(zone[1] + zone[2]) * 60 + int(zone[1] + zone[3])) * 60 * SECOND_NS if zone and camera_ns else None
    gps_ns = None
    with suppress(*_NONSENSE):
        if midnight_ns := _time_ns(f"{gps.get('GPSDateStamp')} 00:00:00"):
            gps_ns = midnight_ns + round(_sexagesimal(gps.get("GPSTimeStamp")) % 24 * 3_600_000) * 1_000_000
    # Pillow has already turned a TIFF file's size.
    on_its_side = tags.get("Orientation") in (5, 6, 7, 8) and header.format != "TIFF"
    size = (size[1], size[0]) if on_its_side else size
    return Shot(path, size, camera_ns or (None if gps_ns else time_in_name(path)), zone_ns, gps_ns, _fix(gps))


def _time_ns(text: object) -> int | None:
    with suppress(*_NONSENSE):
        year, month, day, hour, minute, second = map(int, re.findall(r"\d+", str(text))[:6])
        time_ns = to_ns(datetime(year, month, day, hour, minute, second, tzinfo=timezone.utc))
        return time_ns if EARLIEST_NS <= time_ns < LATEST_NS else None
    return None


def _sexagesimal(parts: Any) -> float:
    """Some cameras write a part that they do not use as 0/0."""
    whole, *rest = map(float, parts if isinstance(parts, tuple) else [parts])
    return whole + sum((number(str(part)) or 0) / 60.0**place for place, part in enumerate(rest, start=1))


def _fix(gps: dict[str | None, Any]) -> Fix | str:
    if "GPSLatitude" not in gps:
        return "photos without a position"
    if str(gps.get("GPSStatus")).startswith("V"):
        return NO_FIX
    try:
        north, east = (str(gps[f"GPS{axis}Ref"])[:1].upper() for axis in ("Latitude", "Longitude"))
        latitude = abs(_sexagesimal(gps["GPSLatitude"])) * {"N": 1, "S": -1}[north]
        longitude = abs(_sexagesimal(gps["GPSLongitude"])) * {"E": 1, "W": -1}[east]
    except _NONSENSE:
        return "photos with a damaged position"
    altitude_m = number(str(gps.get("GPSAltitude")))
    if altitude_m and gps.get("GPSAltitudeRef") in (1, b"\1"):
        altitude_m = -altitude_m
    fix = Fix(0, latitude, longitude, altitude_m, accuracy_m=number(str(gps.get("GPSHPositioningError"))) or None)
    return flaw(fix, dated=False) or fix
