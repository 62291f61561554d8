"""The fixes in whatever a user names."""

import logging
from datetime import datetime
from pathlib import Path

from .alignment import no_utc, start_ns_of
from .card import Card, read_card
from .clip_timeline import ClipTimeline
from .errors import InputError
from .gps.embedded import INSTALLING, has_exiftool, is_video
from .gps.files import read_log, usable
from .gps.fix import Fix
from .photo_timeline import PhotoTimeline
from .photos import PHOTO_SUFFIXES
from .timeline import Timeline

log = logging.getLogger(__name__)


def fixes_in(path: Path, start: datetime | None = None) -> list[Fix]:
    """Of a GPS file, a video, a photo or a folder. Where no UTC is known, their times count from the first frame."""
    start_ns = start_ns_of(start)
    if is_video(path) and start_ns is None and has_exiftool() and (inside := read_log(path)).dated and inside.fixes:
        return usable(inside).fixes  # these need no clock, and no frame that decodes
    if path.is_dir() or is_video(path) or _is_photo(path):
        return _of_footage(path, start_ns)
    found = usable(read_log(path))
    if found.dated and start_ns is not None:
        raise InputError(f"{path} has its own times in UTC. Leave out --start.")
    if start_ns is not None:
        return [fix._replace(time_utc_ns=start_ns + fix.time_utc_ns) for fix in found.fixes]
    if not found.dated:
        log.warning("%s %s", path, no_utc(found.camera_start_ns))
    return found.fixes


def _is_photo(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES and path.is_file()


def _of_footage(path: Path, start_ns: int | None) -> list[Fix]:
    card = Card(str(path), photos=[path]) if _is_photo(path) else read_card([path])
    if card.videos:
        timeline: Timeline = ClipTimeline(card, None, start_ns, None, for_track=True)
    else:
        timeline = PhotoTimeline(card, None, start_ns)
    if not timeline.fixes:
        remedy = f"Most cameras' own GPS needs ExifTool. {INSTALLING}"
        if timeline.is_photos or has_exiftool():
            remedy = "Give footage or a log that was recorded with GPS, under open sky."
        causes = [note for note in timeline.notes if "left out" in note]
        raise InputError("\n".join([f"{path} has no fixes, in it or in a file beside it.", *causes, remedy]))
    for note in timeline.notes:
        log.warning("%s", note)
    return timeline.fixes
