"""A folder of photos as one drive."""

import itertools
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from statistics import median_low

import numpy as np

from .alignment import Stamped, Times, aligned, no_utc
from .card import Card
from .errors import InputError
from .gps.captures import placed
from .gps.exif import Shot, read_shot
from .gps.files import read_log, usable
from .gps.fix import Fix
from .gps.joining import joined
from .gps.log import Log, summary
from .gps.track import nominal_times_ns
from .photo_picture import PhotoPicture
from .photos import source_name
from .pictures import Frame
from .pipeline import read_ahead, worker_count
from .timeline import Timeline
from .utc import SECOND_NS, zone_near

_MOST_AT_ONE_TIME = 10


class PhotoTimeline(Timeline):
    """A photo's own fix is given the photo's very time, so it needs no neighbours to have its position."""

    is_photos = True

    def __init__(self, card: Card, gps: Path | None, start_ns: int | None) -> None:
        super().__init__(card.notes)
        shots = self._read_shots(card.photos)
        shots, source = self._with_gps(shots, gps, card)
        has_own = not self.fixes and any(isinstance(shot.fix, Fix) for shot in shots)
        zone_ns = _zone_ns(shots)
        timed = [(time_ns, shot) for shot in shots if (time_ns := _time_ns(shot, zone_ns)) is not None]
        # Frames taken out of a video all bear its start.
        if 2 * len(timed) >= len(shots) and len(timed) <= _MOST_AT_ONE_TIME * len(dict(timed)):
            if len(timed) < len(shots):
                self.note(f"{len(shots) - len(timed)} pictures without a time were left out.")
            timed.sort(key=lambda each: each[0])
            shots, times_ns = [shot for _, shot in timed], _apart([time_ns for time_ns, _ in timed])
            if start_ns is not None:
                times_ns += start_ns - times_ns[0]
            in_utc = start_ns is not None or zone_ns is not None
            if self.fixes:
                stamped = Stamped(card.name, times_ns, np.zeros_like(times_ns), in_utc, is_certain=in_utc)
                times_ns, in_utc = aligned(stamped, self.fixes, source, self.note), True
            elif not in_utc:
                self.note(f"the drive {no_utc(int(times_ns[0]))}")
        elif (gps and self.fixes) or (start_ns is not None and not has_own):
            raise InputError(
                f"{card.name}: the photos do not each say when they were taken, so no time can place them. "
                "Give the camera's originals, which have EXIF, or as --gps a capture log whose rows name these photos."
            )
        else:
            # Those without a position come first, where none can be made up for them.
            shots.sort(key=lambda shot: isinstance(shot.fix, Fix))
            times_ns, in_utc, self.fixes = nominal_times_ns([shot.fix for shot in shots]), False, []
            self.note("the photos do not each say when they were taken, so they are in their names' order.")
            if start_ns is not None:
                self.note("--start is not used, as the times between the photos are unknown.")
        self.start_ns = int(times_ns[0]) if in_utc else None
        self._shots = list(zip((times_ns - times_ns[0]).tolist(), shots, strict=True))
        self.size, self.duration_ns = Counter(shot.size for shot in shots).most_common(1)[0][0], self._shots[-1][0]
        if has_own:
            self.fixes, self.frames_carry_fixes = self._own_fixes(card), True

    def _read_shots(self, photos: list[Path]) -> list[Shot]:
        shots, failures = [], {}
        for path in photos:
            try:
                shots.append(read_shot(path))
            except InputError as error:
                failures[path] = error
        self.leave_out_all(failures, any_left=bool(shots))
        return shots

    def _with_gps(self, shots: list[Shot], gps: Path | None, card: Card) -> tuple[list[Shot], str]:
        """A capture log's fixes become the photos' own. Any other log's become the drive's, and it is named."""
        own_count = sum(isinstance(shot.fix, Fix) for shot in shots)
        if not gps and 2 * own_count > len(shots):
            return shots, ""
        logs = [usable(read_log(gps))] if gps else self.read_logs(card.loose_logs, are_needed=not own_count)
        if listed := placed(shots, [row for log in logs for row in log.captures], self.note):
            return listed, ""
        source, self.fixes = joined(logs)
        if gps and not self.fixes:
            raise InputError(
                f"{gps} names none of the photos of {card.name}, and has no times in UTC to place them by. "
                "Check that the files belong together, and that the photos were not renamed."
            )
        return shots, source

    def _own_fixes(self, card: Card) -> list[Fix]:
        log = Log(card.photos[0], dated=False)
        log.dropped.update(shot.fix for _, shot in self._shots if isinstance(shot.fix, str))
        log.keep_usable(
            shot.fix._replace(time_utc_ns=time_ns + (self.start_ns or 0))
            for time_ns, shot in self._shots
            if isinstance(shot.fix, Fix)
        )
        if reasons := summary(log.dropped):
            self.note(f"the photos' GPS: left out {reasons}.")
        return log.fixes

    def frames(self) -> Generator[Frame, None, None]:
        paths = (shot.path for _, shot in self._shots)
        with closing(read_ahead(PhotoPicture, paths, worker_count(self.size))) as openings:
            for index, ((time_ns, shot), opening) in enumerate(zip(self._shots, openings, strict=True)):
                try:
                    picture = opening.result()
                except InputError as error:
                    self.leave_out(shot.path, error)
                else:
                    yield Frame(source_name(shot.path), index, time_ns, picture)


def _zone_ns(shots: list[Shot]) -> int | None:
    """How far the camera's clock is ahead of UTC. GPS times measure that, even for a clock that is wrong."""
    stated_ns = next((shot.zone_ns for shot in shots if shot.zone_ns is not None), None)
    if ahead_ns := [shot.camera_ns - shot.gps_ns for shot in shots if shot.camera_ns and shot.gps_ns]:
        zone_ns = zone_near(median_low(ahead_ns))
        return median_low(ahead_ns) if zone_ns is None else zone_ns
    return stated_ns if any(shot.camera_ns for shot in shots) else 0


def _time_ns(shot: Shot, zone_ns: int | None) -> int | None:
    """The camera's clock orders photos more finely than their fixes' times."""
    if shot.camera_ns is None:
        return shot.gps_ns
    return shot.camera_ns - (shot.zone_ns if shot.zone_ns is not None and not shot.gps_ns else zone_ns or 0)


def _apart(times_ns: list[int]) -> Times:
    """Photos that share a time are spread over its second, so that each has a moment of its own."""
    groups = [(time_ns, len(list(same))) for time_ns, same in itertools.groupby(times_ns)]
    ends_ns = [*(time_ns for time_ns, _ in groups[1:]), times_ns[-1] + SECOND_NS]
    return np.array(
        [
            time_ns + min(SECOND_NS, end_ns - time_ns) * index // count
            for (time_ns, count), end_ns in zip(groups, ends_ns, strict=True)
            for index in range(count)
        ],
        np.int64,
    )
