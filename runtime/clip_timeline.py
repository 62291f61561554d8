"""One or many clips as one drive."""

import itertools
import logging
import re
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from .alignment import Stamped, Times, aligned, iso, no_utc, unmatchable
from .card import Card
from .clips import Clip, read_clip
from .errors import InputError
from .gps import embedded
from .gps.files import read_log, usable
from .gps.fix import Fix
from .gps.log import Log, summary
from .pictures import Frame
from .timeline import Timeline, loose_fixes
from .utc import SECOND_NS
from .video import Video

log = logging.getLogger(__name__)

_GOPRO_CHAPTER = re.compile(r"(?i)G(?:OPR|[PHX](\d\d))(\d{4})")
_SEAM_NS = 2 * SECOND_NS
_TWIN_SHARE = 0.75
_SUSPECT_PACE, _SUSPECT_NS = 4, 60 * SECOND_NS
_MOST_FIXES = 200_000  # cameras write up to 60 a second, and a day of those would fill the memory


class ClipTimeline(Timeline):
    def __init__(
        self, card: Card, gps: Path | None, start_ns: int | None, time_lapse_s: float | None, for_track: bool = False
    ) -> None:
        """With `for_track`, every fix is kept."""
        super().__init__(card.notes)
        self._card, self._own = card, dict[Path, Log]()
        given = usable(read_log(gps)) if gps else None
        if given and not given.dated and len(card.videos) > 1:
            raise InputError(f"{gps} belongs to a single clip. Put each clip's file beside it, and leave out --gps.")
        self._clips = self._read_clips(given, time_lapse_s, for_track)
        source, self.fixes = (str(gps), given.fixes) if given and given.dated else self._found_fixes(given is not None)
        starts_ns, in_utc = self._starts_ns(start_ns, source)
        first_ns = int(starts_ns.min())
        self.start_ns = first_ns if in_utc else None
        self._offsets_ns = dict(zip((clip.path for clip in self._clips), (starts_ns - first_ns).tolist(), strict=True))
        self._clips.sort(key=lambda clip: (self._offsets_ns[clip.path], -clip.length_ns))
        self._require_one_camera()
        self.fixes = self.fixes or list(self._undated_fixes())
        self._own.clear()
        self.size = max((clip.size for clip in self._clips), key=lambda size: size[0] * size[1])
        self.duration_ns = max(self._offsets_ns[clip.path] + clip.length_ns for clip in self._clips)
        if not time_lapse_s:
            self._note_pace()

    def _note_pace(self) -> None:
        first = self._clips[0]
        if fast := next((clip for clip in self._clips if clip.knots_ns is not None), None):
            pace = fast.length_ns / max(1, fast.played_ns)
            self.note(f"{fast.path.name} plays at {pace:.3g} times real time; --time-lapse overrides that.")
        elif len(self._clips) == 1 and first.path in self._card.sidecars and self.fixes and first.played_ns:
            pace = (self.fixes[-1].time_utc_ns - self.fixes[0].time_utc_ns) / first.played_ns
            if pace > _SUSPECT_PACE and pace * first.played_ns > _SUSPECT_NS and first.gps_start_ns is None:
                self.note(
                    f"the log beside {first.path.name} lasts {pace:.0f} times as long. If the video is a time-lapse, "
                    f"give the seconds between its frames, perhaps --time-lapse {pace * first.period_ns / 1e9:.2g}."
                )

    def _read_clips(self, given: Log | None, time_lapse_s: float | None, keep_all: bool) -> list[Clip]:
        videos, clips, failures = sorted(self._card.videos, key=_chapter_order), [], {}
        for path in videos:
            try:
                own = self._own_log(path, given)
            except InputError as error:
                if len(videos) == 1:
                    Video(path).close()  # a fault of the video itself says more
                if len(videos) == 1 or not (path in self._card.sidecars or embedded.has_exiftool()):
                    raise
                self.leave_out(self._card.sidecars.get(path, path), error)
                own = None
            try:
                clips.append(read_clip(path, own, time_lapse_s))
            except InputError as error:
                failures[path] = error
                continue
            if own:
                own.fixes = own.fixes if keep_all else _thinned(own, _MOST_FIXES // len(videos))
                own.ties_ns.clear()
                self._own[path] = own
        self.leave_out_all(failures, any_left=bool(clips))
        return clips

    def _own_log(self, video: Path, given: Log | None) -> Log | None:
        """Beside a log that was given, the clip's own GPS still tells its time."""
        sidecar = self._card.sidecars.get(video)
        if given and (not given.dated or (sidecar or video).samefile(given.path)):
            return given
        if given and sidecar and sidecar.suffix.lower() not in (".gps", ".srt"):
            sidecar = None
        beside = read_log(sidecar) if sidecar else None
        if not embedded.is_video(video) or (beside and beside.fixes and (beside.ties_ns or not beside.dated)):
            return beside
        has_other = bool(given or (beside and beside.fixes) or self._card.loose_logs)
        worth_reading = not has_other or (embedded.has_exiftool() and embedded.is_marked(video))
        inside = read_log(video) if worth_reading else None
        return inside if inside and (inside.fixes or not beside) else beside

    def _found_fixes(self, was_given: bool) -> tuple[str, list[Fix]]:
        """The dated fixes that were recorded with the clips, or else those of the folder's logs."""
        own = list({each.path: each for each in self._own.values()}.values())
        if not was_given and (reasons := summary(sum((each.dropped for each in own), Counter()))):
            self.note(f"the GPS of {own[0].path.name}{' and the rest' * (len(own) > 1)}: left out {reasons}.")
        if dated := [each for each in own if each.dated and each.fixes]:
            source = str(dated[0].path) + " and the other clips' GPS" * (len(dated) > 1)
            if len(dated) == 1:
                return source, dated[0].fixes
            return source, sorted({fix.time_utc_ns: fix for each in dated for fix in each.fixes}.values())
        return ("", []) if any(each.fixes for each in own) else loose_fixes(self._card.loose_logs, self)

    def _starts_ns(self, start_ns: int | None, source: str) -> tuple[Times, bool]:
        """Each clip's start, and whether that is UTC."""
        clips, name = self._clips, self._card.name
        lengths_ns = np.array([clip.length_ns for clip in clips], np.int64)
        stamped = _by_stamps(name, clips, lengths_ns)
        starts_ns = stamped.starts_ns if stamped else np.cumsum(lengths_ns) - lengths_ns
        tied = np.array([index for index, clip in enumerate(clips) if clip.gps_start_ns is not None], np.int64)
        if len(tied):
            # A clip without a fix, as in a garage, is as far off as the nearest with one.
            errors_ns = np.array([clips[index].gps_start_ns for index in tied], np.int64) - starts_ns[tied]
            starts_ns = starts_ns + errors_ns[[np.abs(starts_ns[tied] - each).argmin() for each in starts_ns]]
            starts_ns[tied] = [clips[index].gps_start_ns for index in tied]
        elif not stamped and len(clips) > 1:
            self.note("the clips do not each have a time of their own, so they were joined in their names' order.")
        if start_ns is not None:
            starts_ns = starts_ns + (start_ns - starts_ns.min())
        if start_ns is not None or len(tied):
            stamped = Stamped(name, starts_ns, lengths_ns, claims_utc=True, is_certain=True)
        if self.fixes:
            if not stamped:
                raise unmatchable(name, source, self.fixes)
            starts_ns = aligned(stamped, self.fixes, source, self.note)
        elif not (stamped and stamped.claims_utc):
            if stamped or any(each.fixes for each in self._own.values()):
                self.note(f"the video {no_utc(int(starts_ns.min()) if stamped else None)}")
            return starts_ns, False
        if start_ns is None:
            origin = clips[0].stamp.origin if clips[0].stamp and not len(tied) else "own GPS"
            log.info("By its %s, the video starts at %s; --start overrides that.", origin, iso(int(starts_ns.min())))
        return starts_ns, True

    def _require_one_camera(self) -> None:
        for one, other in itertools.pairwise(self._clips):
            one_ns, other_ns = self._offsets_ns[one.path], self._offsets_ns[other.path]
            shared_ns = min(one_ns + one.length_ns, other_ns + other.length_ns) - other_ns
            is_copy = one.path.stat().st_size == other.path.stat().st_size
            if shared_ns > _TWIN_SHARE * max(one.length_ns, other.length_ns) and not is_copy:
                raise InputError(
                    f"{one.path} and {other.path} were filmed at the same time, so by two cameras, and their names "
                    "do not say which faces the road. Give only that camera's files."
                )

    def _undated_fixes(self) -> Iterator[Fix]:
        for clip in self._clips:
            fixes = own.fixes if (own := self._own.get(clip.path)) else []
            times_ns = clip.passed_ns([fix.time_utc_ns for fix in fixes]) + self._offsets_ns[clip.path]
            for fix, time_ns in zip(fixes, times_ns.tolist(), strict=True):
                yield fix._replace(time_utc_ns=time_ns + (self.start_ns or 0))

    def frames(self) -> Generator[Frame, None, None]:
        covered_ns = -1
        for clip in self._clips:
            offset_ns, as_played = self._offsets_ns[clip.path], clip.knots_ns is None
            try:
                with closing(Video(clip.path)) as video:
                    if len(self._clips) == 1 and as_played:
                        yield from video.frames()
                    else:
                        earlier_ns = covered_ns
                        for frame in video.frames():
                            time_ns = offset_ns + (frame.time_ns if as_played else int(clip.passed_ns(frame.time_ns)))
                            if time_ns > earlier_ns:
                                covered_ns = time_ns + video.period_ns // 2
                                yield Frame(frame.source, frame.index, time_ns, frame.picture)
                    if video.damage:
                        self.note(video.damage)
            except InputError as error:
                if len(self._clips) == 1:
                    raise
                self.leave_out(clip.path, error)


def _chapter_order(path: Path) -> tuple[str, str]:
    """A GoPro numbers the chapter before the recording: GH020007 follows GH010007. Other names keep their order."""
    chapter = _GOPRO_CHAPTER.fullmatch(path.stem)
    return (chapter[2], chapter[1] or "") if chapter else ("", "")


def _by_stamps(name: str, clips: list[Clip], lengths_ns: Times) -> Stamped | None:
    """The clips on the camera's clock, if each has a time."""
    stamps = [clip.stamp for clip in clips if clip.stamp]
    if len(stamps) < len(clips):
        return None
    zone_ns = next((stamp.zone_ns for stamp in stamps if stamp.zone_ns is not None), None)
    starts_ns = np.array([each.time_ns - (0 if each.claims_utc else zone_ns or 0) for each in stamps], np.int64)
    may_be_ends = all(stamp.may_be_end for stamp in stamps)
    for index, (before, clip) in enumerate(itertools.pairwise(clips), start=1):
        recordings = {_chapter_order(each.path)[0] for each in (before, clip)}
        if len(recordings) == 1 and recordings != {""}:  # chapters are seamless, and may all bear the first one's time
            starts_ns[index], may_be_ends = starts_ns[index - 1] + lengths_ns[index - 1], False
    if may_be_ends:  # clips of unequal length meet only one way
        as_starts, as_ends = _seams(starts_ns, lengths_ns), _seams(starts_ns - lengths_ns, lengths_ns)
        starts_ns, may_be_ends = starts_ns - lengths_ns * (as_ends > as_starts), as_starts == as_ends
    claims_utc = zone_ns is not None or all(stamp.claims_utc for stamp in stamps)
    return Stamped(name, starts_ns, lengths_ns, claims_utc, may_be_ends, is_certain=zone_ns is not None)


def _seams(starts_ns: Times, lengths_ns: Times) -> int:
    order = np.argsort(starts_ns)
    return int(np.count_nonzero(np.abs(np.diff(starts_ns[order]) - lengths_ns[order][:-1]) <= _SEAM_NS))


def _thinned(own: Log, most: int) -> list[Fix]:
    """At least one a second. Subtitles repeat each fix for several frames, which would look like stop and go."""
    if not own.fixes:
        return own.fixes
    times_ns = [fix.time_utc_ns for fix in own.fixes]
    least_ns = min(SECOND_NS * 9 // 10, (max(times_ns) - min(times_ns)) // most) if len(times_ns) > most else 0
    kept = own.fixes[:1]
    for fix in own.fixes[1:]:
        repeated = not own.dated and fix[1:3] == kept[-1][1:3]
        if abs(fix.time_utc_ns - kept[-1].time_utc_ns) >= (SECOND_NS if repeated else least_ns) or fix is own.fixes[-1]:
            kept.append(fix)
    return kept
