"""The fixes in whatever a user names."""

import logging
from contextlib import closing
from datetime import datetime
from pathlib import Path

from .alignment import no_utc, start_ns_of
from .errors import InputError
from .gps.embedded import INSTALLING, has_exiftool, is_video
from .gps.files import read_log, usable
from .gps.fix import Fix
from .photos import PHOTO_SUFFIXES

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
    if not found.dated and found.captures and found.camera_start_ns is None:
        untimed = f"{path} does not say to the second when each photo was taken"
        if start_ns is not None:
            raise InputError(f"{untimed}, so --start cannot date them. Leave it out.")
        log.warning("%s, so time_utc is empty.", untimed)
    elif start_ns is not None:
        return [fix._replace(time_utc_ns=start_ns + fix.time_utc_ns) for fix in found.fixes]
    elif not found.dated:
        log.warning("%s %s", path, no_utc(found.camera_start_ns))
    return found.fixes


def _is_photo(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES and path.is_file()


def _of_footage(path: Path, start_ns: int | None) -> list[Fix]:
    # These take longer to import than most logs take to read.
    from .card import Card, read_card
    from .clip_timeline import ClipTimeline
    from .drive_log import LOG_NAME, DriveReader
    from .photo_timeline import PhotoTimeline

    if (path / LOG_NAME).exists():
        if start_ns is not None:
            raise InputError(f"{path} is a surveyed drive, and has its own times. Leave out --start.")
        with closing(DriveReader(path)) as drive:
            fixes, notes, needs_exiftool = drive.fixes(), [], False
    else:
        card = Card(str(path), photos=[path]) if _is_photo(path) else read_card([path])
        timeline = (
            ClipTimeline(card, None, start_ns, None, keep_all=True)
            if card.videos
            else PhotoTimeline(card, None, start_ns)
        )
        fixes, notes, needs_exiftool = timeline.fixes, timeline.notes, bool(card.videos)
    if not fixes:
        remedy = "Give footage or a log that was recorded with GPS, under open sky."
        if needs_exiftool and not has_exiftool():
            remedy = f"Most cameras' own GPS needs ExifTool. {INSTALLING}"
        causes = [note for note in notes if "--start" not in note]
        raise InputError("\n".join([f"{path} has no fixes, in it or in a file beside it.", *causes, remedy]))
    for note in notes:
        log.warning("%s", note)
    return fixes
