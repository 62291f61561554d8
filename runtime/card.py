"""Sorting out what was copied off a memory card: the road camera's clips or photos, and the GPS files beside them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .errors import InputError
from .footage_files import VIDEO_SUFFIXES, facing_the_road, files_in
from .gps.files import reader_for
from .photos import PHOTO_SUFFIXES, natural_order

_LOG_SUFFIXES = (".gps", ".nmea", ".nma", ".gpx", ".srt", ".csv", ".tsv", ".log", ".txt")  # the best first
_UNREAD_SUFFIXES = frozenset(
    {".heic", ".heif", ".avif", ".dng", ".gpr", ".cr2", ".cr3", ".nef", ".arw", ".insv", ".360"}
)


@dataclass
class Card:
    name: str  # for messages
    videos: list[Path] = field(default_factory=list)
    photos: list[Path] = field(default_factory=list)
    sidecars: dict[Path, Path] = field(default_factory=dict)  # by video
    loose_logs: list[Path] = field(default_factory=list)  # in the folders, and no clip's own
    notes: list[str] = field(default_factory=list)


def read_card(inputs: Sequence[Path]) -> Card:
    """It has videos or photos, never both. A single file is taken for a video, whatever its name."""
    card = Card(str(inputs[0]) if len(inputs) == 1 else f"{inputs[0]} and {len(inputs) - 1} more")
    found: dict[Path, Path] = {}
    for path in inputs:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        for file in filter(Path.is_file, files_in(path)) if path.is_dir() else [path]:
            found.setdefault(file.resolve(), file)
    files = sorted(found.values(), key=natural_order)
    if len(inputs) == 1 and not inputs[0].is_dir():
        card.videos = files
    else:
        card.photos = [file for file in files if file.suffix.lower() in PHOTO_SUFFIXES]
        card.videos = [file for file in files if file.suffix.lower() in VIDEO_SUFFIXES]
        _note_unread(files, card)
    if not (card.videos or card.photos):
        remedy = card.notes[0] if card.notes else "Give the folder that the camera wrote."
        raise InputError(f"{card.name} holds no videos or photos. {remedy}")
    all_videos = card.videos
    _keep_one_kind(card)
    card.videos, card.photos = (facing_the_road(kind, card.notes.append) for kind in (card.videos, card.photos))
    beside = _logs_by_stem(all_videos)
    card.sidecars = {video: log for video in card.videos if (log := _sidecar(video, beside))}
    owned = {log for video in all_videos for stem in _stems(video) for log in beside.get(stem, [])}
    card.loose_logs = [file for file in files if file not in owned and _is_log(file)]
    return card


def _note_unread(files: list[Path], card: Card) -> None:
    """A raw photo beside its JPEG is no loss."""
    unread = [file for file in files if file.suffix.lower() in _UNREAD_SUFFIXES]
    twins = {file.with_suffix("") for file in card.photos} if unread else set()
    if lost := [file for file in unread if file.with_suffix("") not in twins]:
        card.notes.append(
            f"{len(lost)} files such as {lost[0].name} are in a format that is not read. Export them as JPEG or MP4."
        )


def _keep_one_kind(card: Card) -> None:
    """Cameras leave thumbnails beside their clips, and phones the odd clip among photos."""
    if card.videos and card.photos:
        video_bytes, photo_bytes = (sum(file.stat().st_size for file in kind) for kind in (card.videos, card.photos))
        if video_bytes >= photo_bytes:
            card.notes.append(f"{len(card.photos)} photos among the videos were left out.")
            card.photos = []
        else:
            card.notes.append(f"{len(card.videos)} videos among the photos were left out.")
            card.videos = []


def _logs_by_stem(videos: list[Path]) -> dict[tuple[Path, str], list[Path]]:
    logs = defaultdict(list)
    for folder in {video.parent for video in videos}:
        for file in folder.iterdir():
            if file.suffix.lower() in _LOG_SUFFIXES:
                logs[folder, file.stem.casefold()].append(file)
    return logs


def _stems(video: Path) -> list[tuple[Path, str]]:
    """A.gpx or A.MP4.gpx. BlackVue's two cameras share a log: A_NF.mp4 and A_NR.mp4 have A_N.gps."""
    stems = video.stem, video.name, re.sub(r"(?i)(?<=_[a-z])[FR]$", "", video.stem)
    return [(video.parent, stem.casefold()) for stem in stems]


def _sidecar(video: Path, beside: dict[tuple[Path, str], list[Path]]) -> Path | None:
    named = (log for stem in _stems(video) for log in beside.get(stem, []) if _is_log(log))
    return min(named, key=lambda log: _LOG_SUFFIXES.index(log.suffix.lower()), default=None)


def _is_log(file: Path) -> bool:
    return file.suffix.lower() in _LOG_SUFFIXES and file.is_file() and reader_for(file) is not None
