"""GPX tracks, read as a stream so that a long one takes little memory."""

import logging
import math
from collections import Counter
from collections.abc import Iterator
from datetime import timezone
from typing import BinaryIO
from xml.etree.ElementTree import Element, ParseError

from dateutil.parser import isoparse
from defusedxml import DefusedXmlException, ElementTree

from ..errors import InputError
from ..utc import to_ns
from .fix import Fix

log = logging.getLogger(__name__)


def read_gpx(file: BinaryIO, dropped: Counter[str]) -> Iterator[Fix]:
    """The timed track points. A file that ends early, as after a power cut, gives those it has."""
    points = 0
    try:
        for _, element in ElementTree.iterparse(file):
            tag = _name(element)
            if tag == "trkpt":
                points += 1
                fix = _fix(element)
                if isinstance(fix, str):
                    dropped[fix] += 1
                else:
                    yield fix
                element.clear()
            elif tag in ("rtept", "wpt"):
                dropped["route points and waypoints, which are not a recorded track"] += 1
    except DefusedXmlException as error:
        raise InputError(
            f"{file.name} declares XML entities, which GPX never needs. Export the track again."
        ) from error
    except (ParseError, ValueError, LookupError) as error:
        if not points:
            raise InputError(f"{file.name} is not a readable GPX file ({error}). Export the track again.") from error
        log.warning(
            "%s is cut off or damaged (%s); the %d track points before that are used.", file.name, error, points
        )


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _fix(point: Element) -> Fix | str:
    """The point's fix, or why it has none."""
    values = {_name(child): (child.text or "").strip() for child in point}
    if values.get("fix") == "none":
        return "points without a satellite fix"
    if not values.get("time"):
        return "points without a time"
    try:
        time = isoparse(values["time"].upper().replace(" ", "T", 1))
    except (ValueError, OverflowError):
        return "points whose time is not ISO 8601"
    latitude, longitude = _number(point.get("lat")), _number(point.get("lon"))
    if latitude is None or longitude is None:
        return "points whose lat or lon is not a decimal number"
    # GPX defines its times as UTC.
    time_ns = to_ns(time if time.tzinfo else time.replace(tzinfo=timezone.utc))
    return Fix(
        time_ns, latitude, longitude, *(_number(values.get(name)) for name in ("ele", "speed", "course", "hdop"))
    )


def _number(text: str | None) -> float | None:
    try:
        number = float(text or "nan")
    except ValueError:
        return None
    return number if math.isfinite(number) else None
