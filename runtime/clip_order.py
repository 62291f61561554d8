"""How a drive's clips follow each other, by the camera's own clock and names."""

import filecmp
import itertools
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from .alignment import Stamped, Times
from .clips import Clip
from .errors import InputError
from .utc import SECOND_NS

_GOPRO_CHAPTER = re.compile(r"(?i)G(?:OPR|[PHX](\d\d))(\d{4})")
_SEAM_NS, _LONGEST_REPEAT_NS = 2 * SECOND_NS, 10 * SECOND_NS
_TWIN_SHARE = 0.75


def chapter_order(path: Path) -> tuple[str, int]:
    """A GoPro numbers the chapter before the recording: GH020007 follows GH010007. Other names keep their order."""
    chapter = _GOPRO_CHAPTER.fullmatch(path.stem)
    return (chapter[2], int(chapter[1] or 0)) if chapter else ("", 0)


def by_stamps(name: str, clips: list[Clip], lengths_ns: Times) -> Stamped | None:
    """The clips on the camera's clock, if each has a time."""
    stamps = [clip.stamp for clip in clips if clip.stamp]
    if len(stamps) < len(clips):
        return None
    zone_ns = next((stamp.zone_ns for stamp in stamps if stamp.zone_ns is not None), None)
    starts_ns = np.array([each.time_ns - (0 if each.claims_utc else zone_ns or 0) for each in stamps], np.int64)
    may_be_ends = all(stamp.may_be_end for stamp in stamps)
    chapters = (chapter_order(clip.path) for clip in clips)
    for index, ((recording, before), (same, chapter)) in enumerate(itertools.pairwise(chapters), start=1):
        if not recording or recording != same:
            continue
        # Chapters are seamless, and may all bear the first one's time.
        if chapter == before + 1:
            starts_ns[index], may_be_ends = starts_ns[index - 1] + lengths_ns[index - 1], False
        elif chapter > before and stamps[index] == stamps[index - 1] and clips[index].gps_start_ns is None:
            raise behind_a_gap(clips[index].path)
    if may_be_ends:  # clips of unequal length meet only one way
        as_starts, as_ends = _seams(starts_ns, lengths_ns), _seams(starts_ns - lengths_ns, lengths_ns)
        starts_ns, may_be_ends = starts_ns - lengths_ns * (as_ends > as_starts), as_starts == as_ends
    claims_utc = zone_ns is not None or all(stamp.claims_utc for stamp in stamps)
    return Stamped(name, starts_ns, lengths_ns, claims_utc, may_be_ends, is_certain=zone_ns is not None)


def behind_a_gap(clip: Path) -> InputError:
    return InputError(
        f"{clip} has no time of its own, and the clip before it is missing or unreadable. "
        "Copy that one again, or replay the clips behind it as another drive, with --start."
    )


def _seams(starts_ns: Times, lengths_ns: Times) -> int:
    order = np.argsort(starts_ns)
    return int(np.count_nonzero(np.abs(np.diff(starts_ns[order]) - lengths_ns[order][:-1]) <= _SEAM_NS))


def check_overlaps(clips: list[Clip], offsets_ns: dict[Path, int], note: Callable[[str], None]) -> None:
    """`clips` are in time order. A moment counts once, so what an overlap costs is told, or refused."""
    latest, end_ns, hidden_ns = clips[0], clips[0].length_ns, {}
    for clip in clips[1:]:
        shared_ns = min(end_ns - offsets_ns[clip.path], clip.length_ns)
        if shared_ns > _TWIN_SHARE * max(latest.length_ns, clip.length_ns):
            # Equal sizes prove no copy: dash cameras make every file the same size.
            if not filecmp.cmp(latest.path, clip.path, shallow=False):
                raise InputError(
                    f"{latest.path} and {clip.path} have the same time, as from two cameras, and their names "
                    "do not say which faces the road. Give only that camera's files, or replay each with its --start."
                )
        elif shared_ns > min(_LONGEST_REPEAT_NS, _TWIN_SHARE * clip.length_ns):
            hidden_ns[clip.path] = shared_ns
        if shared_ns < clip.length_ns:
            latest, end_ns = clip, offsets_ns[clip.path] + clip.length_ns
    if hidden_ns:
        note(
            f"{sum(hidden_ns.values()) / SECOND_NS:.0f} s of {next(iter(hidden_ns)).name}"
            f"{' and others' * (len(hidden_ns) > 1)} have the time of another clip, and were left out. "
            "If they show other road, replay them on their own, with --start."
        )
