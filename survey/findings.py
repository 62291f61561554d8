"""From drive logs to defects and coverage."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..runtime.camera import Camera
from ..runtime.drive_log import DriveReader
from ..runtime.errors import InputError
from .agreement import confirmed
from .arrays import Flags, Groups, Ints, slices_of
from .coverage import Pieces, chained, seen_and_driven, view_spans_m
from .decisions import REJECTED, UNDECIDED, read_verdicts
from .defects import Defects, measured
from .drives import Drive
from .merging import merged
from .plane import MAX_RADIUS_M, Plane
from .poses import poses_at
from .sightings import sightings_of, views_of
from .tracking import track

_MAX_BLIND_M = 3.0  # a crack is not taken to go on under more unseen road than this


@dataclass(frozen=True)
class Findings:
    """Boxes are numbered through all the drives. `defects` includes those that are not counted."""

    drives: list[Drive]
    classes: list[str]
    plane: Plane
    defects: Defects
    defect_of_box: Ints  # -1 for none
    box_is_used: Flags  # its frame has a position, and does not repeat another's view
    box_verdicts: Ints
    seen: Pieces
    driven: Pieces

    def unconfirmed_count(self) -> int:
        """Those left out because other frames did not see them, and that no review has decided."""
        return int(np.count_nonzero((self.verdicts() == UNDECIDED) & ~self.defects.confirmed))

    def verdicts(self) -> Ints:
        """Each defect's. Where regrouping has put accepted and rejected boxes together, the damage stays.

        So does damage that a rejected box or two were merged into: they must make half of a pass's boxes.
        """
        verdicts, placed = np.full(len(self.defects), UNDECIDED), self.defect_of_box >= 0
        np.maximum.at(verdicts, self.defect_of_box[placed], self.box_verdicts[placed])
        rejected = np.bincount(self.defect_of_box[placed & (self.box_verdicts == REJECTED)], minlength=len(verdicts))
        verdicts[(verdicts == REJECTED) & (2 * rejected * self.defects.passes < self.defects.sightings)] = UNDECIDED
        return verdicts

    def counted(self) -> Flags:
        verdicts = self.verdicts()
        return np.where(verdicts == UNDECIDED, self.defects.confirmed, verdicts >= 0)

    def reviewed_defects(self) -> Defects:
        verdicts = self.verdicts()
        return replace(self.defects, class_id=np.where(verdicts >= 0, verdicts, self.defects.class_id))

    def by_drive(self, boxes: Ints) -> Iterator[tuple[Drive, Ints, int]]:
        """Each drive with its own numbers for the boxes that it holds, and the survey's number for its first."""
        first = 0
        for drive in self.drives:
            rows = boxes[(first <= boxes) & (boxes < first + len(drive.boxes))] - first
            if len(rows):
                yield drive, rows, first
            first += len(drive.boxes)


@contextmanager
def open_findings(folders: Sequence[Path], camera: Camera | None = None) -> Iterator[Findings]:
    """The drives stay open, for their photos. `camera` stands in for each one's own file."""
    with ExitStack() as cleanup:
        opened = [cleanup.enter_context(closing(DriveReader(folder))) for folder in folders]
        classes: dict[str, int] = {}
        drives = [Drive(reader, camera, classes) for reader in {each.path.resolve(): each for each in opened}.values()]
        verdicts = np.concatenate([read_verdicts(drive, classes) for drive in drives])
        yield _findings(drives, list(classes), verdicts)


def _plane(drives: list[Drive]) -> Plane:
    places = [drive.frames.place[~np.isnan(drive.frames.place[:, 0])] for drive in drives]
    plane = Plane(np.concatenate(places))
    for drive, own in zip(drives, places, strict=True):
        if len(drives) > 1 and len(own) and not abs(plane.points(own[[len(own) // 2]])[0]) < MAX_RADIUS_M:
            raise InputError(
                f"{drive.folder} lies over {MAX_RADIUS_M / 1000:,.0f} km from the middle of the drives, "
                "too far for one map to measure both. Give it a report of its own."
            )
    return plane


def _findings(drives: list[Drive], classes: list[str], verdicts: Ints) -> Findings:
    plane = _plane(drives)
    passages: list[Defects] = []
    defect_of_box, first_box, first_defect = np.full(len(verdicts), -1), 0, 0
    seen_roads, driven_roads, used = [], [], []
    for drive in drives:
        poses = poses_at(drive.frames.time_ns, drive.fixes, plane)
        views = views_of(drive, poses)
        spans_m = view_spans_m(drive, poses, views)
        seen_road, driven_road = seen_and_driven(poses, views, spans_m)
        seen_roads.append(seen_road)
        driven_roads.append(driven_road)

        used.append(np.isin(drive.boxes.frame, views.frame))
        seen = sightings_of(drive, poses, views)
        steps_m = np.diff(poses.odometer_m[views.pose], append=poses.odometer_m[views.pose[-1:]])
        blind_m = np.clip(np.maximum(steps_m, np.roll(steps_m, 1)) - np.ptp(spans_m, axis=1), 0, _MAX_BLIND_M)
        tracks = Groups(track(seen, blind_m[np.searchsorted(views.pose, seen.pose)]))
        groups = Groups(tracks.best(-seen.pose)[tracks.of_row])  # in the order of their first sightings
        defects = measured(seen, groups, drive, poses)
        agreed = confirmed(defects, seen, groups, drive, poses, views)
        defects = replace(defects, confirmed=agreed, best_box=defects.best_box + first_box)
        passages += [defects.take(rows) for rows in slices_of(groups.max(seen.passage))] or [defects]
        defect_of_box[seen.box + first_box] = groups.of_row + first_defect
        first_box, first_defect = first_box + len(drive.boxes), first_defect + len(defects)
    defects, became = merged(passages)
    defect_of_box = np.append(became, -1)[defect_of_box]
    return Findings(
        drives=drives,
        classes=classes,
        plane=plane,
        defects=defects,
        defect_of_box=defect_of_box,
        box_is_used=np.concatenate(used),
        box_verdicts=verdicts,
        seen=chained(seen_roads),
        driven=chained(driven_roads),
    )
