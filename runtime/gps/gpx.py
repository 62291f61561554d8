"""GPX tracks, read as a stream so that a long one takes little memory."""

import logging
from collections.abc import Iterator
from typing import BinaryIO
from xml.etree.ElementTree import Element, ParseError

from dateutil.parser import isoparse

from ..errors import InputError
from ..utc import to_ns
from ..xml_files import closed_elements
from .fix import Fix, above_ellipsoid_m
from .log import NO_FIX, Log, number

logger = logging.getLogger(__name__)

_EXTRAS = ("ele", "speed", "course", "hdop", "geoidheight")
_FIELDS = frozenset({"time", "fix", *_EXTRAS})


def read_gpx(file: BinaryIO, log: Log) -> Iterator[Fix]:
    """The timed track points. A file that ends early, as after a power cut, gives those it has."""
    points = 0
    values: dict[str, str] = {}
    try:
        for element, around in closed_elements(file):
            tag = _name(element)
            if tag == "trkpt":
                points += 1
                fix, values = _fix(element, values), {}
                if isinstance(fix, str):
                    log.dropped[fix] += 1
                else:
                    yield fix
            elif tag in ("rtept", "wpt"):
                log.dropped["route points and waypoints, which are not a recorded track"] += 1
            elif tag in _FIELDS and around and _name(around[-1]) == "trkpt":
                values[tag] = (element.text or "").strip()
            if around:
                del around[-1][:]
    except (ParseError, ValueError, LookupError) as error:
        if not points:
            raise InputError(f"{file.name} is not a readable GPX file ({error}). Export the track again.") from error
        logger.warning(
            "%s is cut off or damaged (%s); the %d track points before that are used.", file.name, error, points
        )


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _fix(point: Element, values: dict[str, str]) -> Fix | str:
    """The point's fix, or why it has none."""
    if values.get("fix") == "none":
        return NO_FIX
    if not values.get("time"):
        return "points without a time"
    try:
        time = isoparse(values["time"].upper().replace(" ", "T", 1))
    except (ValueError, OverflowError):
        return "points whose time is not ISO 8601"
    latitude, longitude = number(point.get("lat")), number(point.get("lon"))
    if latitude is None or longitude is None:
        return "points whose lat or lon is not a decimal number"
    time_ns = to_ns(time)  # GPX defines its times as UTC
    elevation_m, speed_mps, course_deg, hdop, geoid_m = (number(values.get(name)) for name in _EXTRAS)
    ellipsoid_m = above_ellipsoid_m(elevation_m, geoid_m)
    return Fix(time_ns, latitude, longitude, elevation_m, speed_mps, course_deg, hdop, ellipsoid_m)
