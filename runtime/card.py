"""Sorting out what was copied off a memory card: the road camera's clips or photos, and the GPS files beside them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .drive_log import LOG_NAME
from .errors import InputError
from .footage import VIDEO_SUFFIXES
from .gps.files import reader_for
from .name_times import time_in_name
from .photos import PHOTO_SUFFIXES, natural_order, photos_in

_CLIP_SUFFIXES = VIDEO_SUFFIXES | {".m4v", ".mts", ".m2ts", ".3gp"}
_LOG_SUFFIXES = (".gps", ".nmea", ".nma", ".gpx", ".srt", ".csv", ".log", ".txt")  # the best first
_OUTPUT_MARKS = (LOG_NAME, "survey.json")
_BINS = frozenset({"$recycle.bin", "system volume information", "lost.dir", "@eadir", "__macosx"})
_OTHER_VIEW_WORD = re.compile(r"(?i)(?<![a-z])(?:rear|interior|cabin)(?![a-z])")
# Words that a route's name may have too count only in a name with a time, as cameras write them.
_OTHER_VIEW_ENDING = re.compile(r"(?i)[-_\d](?:[NEPMT]?[RI]|[BC]|R[HL]|FL|back|(?:left|right)_\w+)$")
_OTHER_VIEW_LETTER = re.compile(r"\d[-_]?[NEPMT]?[RI]$|_R$")
_OTHER_VIEW_FOLDERS = frozenset({"r", "rear", "back", "interior", "cabin"})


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
        for file in _files_in(path) if path.is_dir() else [path]:
            found.setdefault(file.resolve(), file)
    files = sorted(found.values(), key=natural_order)
    if len(inputs) == 1 and not inputs[0].is_dir():
        card.videos = files
    else:
        card.photos = [file for file in files if file.suffix.lower() in PHOTO_SUFFIXES]
        card.videos = [file for file in files if file.suffix.lower() in _CLIP_SUFFIXES]
    if not (card.videos or card.photos):
        raise InputError(f"{card.name} holds no videos or photos. Give the folder that the camera wrote.")
    all_videos = card.videos
    _keep_one_kind(card)
    card.videos, card.photos = _facing_the_road(card.videos, card), _facing_the_road(card.photos, card)
    beside = _logs_by_stem(all_videos)
    card.sidecars = {video: log for video in card.videos if (log := _sidecar(video, beside))}
    owned = {log for video in all_videos for stem in _stems(video) for log in beside.get(stem, [])}
    card.loose_logs = [file for file in files if file not in owned and _is_log(file)]
    return card


def _files_in(folder: Path) -> list[Path]:
    """Without the system's bins, and without earlier surveys, whose photos and videos are not footage."""
    files = photos_in(folder, PHOTO_SUFFIXES | _CLIP_SUFFIXES | set(_LOG_SUFFIXES))
    below = {parent for file in files for parent in file.relative_to(folder).parents[:-1]}
    skipped = {
        each
        for each in below
        if each.name.casefold() in _BINS or any((folder / each / mark).exists() for mark in _OUTPUT_MARKS)
    }
    return [file for file in files if skipped.isdisjoint(file.relative_to(folder).parents)]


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


def _facing_the_road(files: list[Path], card: Card) -> list[Path]:
    """A rear camera's files are used only where there are no others."""
    others = [file for file in files if _is_other_view(file)]
    if len(others) in (0, len(files)):
        return files
    card.notes.append(f"{len(others)} files of a rear, side or cabin camera were left out, such as {others[0].name}.")
    return sorted(set(files) - set(others), key=natural_order)


def _is_other_view(file: Path) -> bool:
    return bool(
        file.parent.name.casefold() in _OTHER_VIEW_FOLDERS
        or _OTHER_VIEW_WORD.search(file.stem)
        or _OTHER_VIEW_LETTER.search(file.stem)
        or (time_in_name(file) and _OTHER_VIEW_ENDING.search(file.stem))
    )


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
