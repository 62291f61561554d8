"""One or many clips as one drive."""

import logging
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from .alignment import Stamped, Times, aligned, iso, no_utc, unmatchable
from .card import Card
from .clip_order import behind_a_gap, by_stamps, chapter_order, check_overlaps
from .clips import Clip, read_clip
from .errors import InputError
from .gps import embedded
from .gps.files import read_log, usable
from .gps.fix import Fix
from .gps.joining import joined
from .gps.log import Log, summary
from .pictures import Frame
from .timeline import Timeline
from .utc import SECOND_NS
from .video import Video

log = logging.getLogger(__name__)

_SUSPECT_PACE, _SUSPECT_NS = 4, 60 * SECOND_NS
_MOST_FIXES = 200_000  # cameras write up to 60 a second, and a day of those would fill the memory


class ClipTimeline(Timeline):
    def __init__(
        self, card: Card, gps: Path | None, start_ns: int | None, time_lapse_s: float | None, keep_all: bool = False
    ) -> None:
        """Without `keep_all`, the clips' own fixes are thinned."""
        super().__init__(card.notes)
        self._card, self._videos, self._own = card, sorted(card.videos, key=chapter_order), dict[Path, Log]()
        given = usable(read_log(gps)) if gps else None
        if given and not given.dated and given.captures:
            raise InputError(
                f"{gps} lists photos, and has no times in UTC to place a video by. Give it with the photos."
            )
        if given and not given.dated and len(card.videos) > 1:
            raise InputError(f"{gps} belongs to a single clip. Put each clip's file beside it, and leave out --gps.")
        self._clips = self._read_clips(given, time_lapse_s, keep_all)
        source, self.fixes = (str(gps), given.fixes) if given and given.dated else self._found_fixes(given is not None)
        starts_ns, in_utc = self._starts_ns(start_ns, source)
        first_ns = int(starts_ns.min())
        self.start_ns = first_ns if in_utc else None
        self._offsets_ns = dict(zip((clip.path for clip in self._clips), (starts_ns - first_ns).tolist(), strict=True))
        self._clips.sort(key=lambda clip: (self._offsets_ns[clip.path], -clip.length_ns))
        check_overlaps(self._clips, self._offsets_ns, self.note)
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
        videos, clips, failures = self._videos, [], {}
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
        """The dated fixes that were recorded with the clips, and for clips without any, the folder's logs."""
        own = list({each.path: each for each in self._own.values()}.values())
        if not was_given and (reasons := summary(sum((each.dropped for each in own), Counter()))):
            self.note(f"the GPS of {own[0].path.name}{' and the rest' * (len(own) > 1)}: left out {reasons}.")
        lacking = [clip for clip in self._clips if not (clip.path in self._own and self._own[clip.path].fixes)]
        if lacking and (any(each.dated for each in own if each.fixes) or len(lacking) == len(self._clips)):
            own += self.read_logs(self._card.loose_logs, are_needed=len(lacking) == len(self._clips))
        return joined(own)

    def _starts_ns(self, start_ns: int | None, source: str) -> tuple[Times, bool]:
        """Each clip's start, and whether that is UTC."""
        clips, name = self._clips, self._card.name
        lengths_ns = np.array([clip.length_ns for clip in clips], np.int64)
        stamped = by_stamps(name, clips, lengths_ns)
        starts_ns = stamped.starts_ns if stamped else np.cumsum(lengths_ns) - lengths_ns
        tied = np.array([index for index, clip in enumerate(clips) if clip.gps_start_ns is not None], np.int64)
        if len(tied):
            # A clip without a fix, as in a garage, is as far off as the nearest with one.
            errors_ns = np.array([clips[index].gps_start_ns for index in tied], np.int64) - starts_ns[tied]
            starts_ns = starts_ns + errors_ns[[np.abs(starts_ns[tied] - each).argmin() for each in starts_ns]]
            starts_ns[tied] = [clips[index].gps_start_ns for index in tied]
        elif not stamped and len(clips) > 1:
            places = [self._videos.index(clip.path) for clip in clips]
            if self.fixes and (gaps := np.flatnonzero(np.diff(places) > 1)).size:
                raise behind_a_gap(clips[gaps[0] + 1].path)
            self.note("the clips do not each have a time of their own, so they were joined in their names' order.")
        elif stamped and start_ns is None and chapter_order(clips[0].path)[1] > 1:
            self.note(f"{clips[0].path.name} may bear its first chapter's time. Give all the chapters, or --start.")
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
