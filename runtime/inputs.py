"""From whatever a user names, to a drive that can be replayed or to its fixes."""

import logging
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from .alignment import no_utc, start_ns_of
from .card import Card, read_card
from .clip_timeline import ClipTimeline
from .errors import InputError
from .gps.embedded import INSTALLING, has_exiftool, is_video
from .gps.files import usable_log
from .gps.fix import Fix
from .photo_timeline import PhotoTimeline
from .photos import PHOTO_SUFFIXES
from .timeline import Timeline

log = logging.getLogger(__name__)


def open_timeline(
    inputs: Sequence[Path], gps: Path | None = None, start: datetime | None = None, time_lapse_s: float | None = None
) -> Timeline:
    """The files and folders of one drive. `time_lapse_s` is the real time from one frame to the next."""
    start_ns, card = start_ns_of(start), read_card(inputs)
    if time_lapse_s is not None and not (0 < time_lapse_s <= 3600 and card.videos):
        raise InputError("--time-lapse is the seconds between a video's frames. Give more than 0 and at most 3600.")
    if card.videos:
        return ClipTimeline(card, gps, start_ns, time_lapse_s)
    return PhotoTimeline(card, gps, start_ns)


def fixes_in(path: Path, start: datetime | None = None) -> list[Fix]:
    """Of a GPS file, a video, a photo or a folder. Where no UTC is known, their times count from the first frame."""
    if path.is_dir():
        timeline = open_timeline([path], start=start)
    elif path.suffix.lower() in PHOTO_SUFFIXES and path.exists():
        timeline = PhotoTimeline(Card(str(path), photos=[path]), None, start_ns_of(start))
    elif is_video(path):
        timeline = ClipTimeline(read_card([path]), None, start_ns_of(start), None, for_track=True)
    else:
        return _logged(path, start_ns_of(start))
    for note in timeline.notes:
        log.warning("%s", note)
    if not timeline.fixes:
        raise InputError(
            f"{path} has no fixes, in it or in a file beside it. Give a log that was recorded under open sky."
            + ("" if timeline.is_photos or has_exiftool() else f" Most cameras' own GPS needs ExifTool. {INSTALLING}")
        )
    return timeline.fixes


def _logged(path: Path, start_ns: int | None) -> list[Fix]:
    found = usable_log(path)
    if found.dated and start_ns is not None:
        raise InputError(f"{path} has its own times in UTC. Leave out --start.")
    if start_ns is not None:
        return [fix._replace(time_utc_ns=start_ns + fix.time_utc_ns) for fix in found.fixes]
    if not found.dated:
        log.warning("%s %s", path, no_utc(found.camera_start_ns))
    return found.fixes
