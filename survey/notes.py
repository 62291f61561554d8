"""What a survey's reader must be told about its drives."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ..runtime.camera import DEFAULT_CAMERA as _GUESS
from .arrays import Flags
from .drives import Drive
from .findings import Findings

_FEW_SHARE, _MANY_BOXES = 0.3, 20
GUESSED_CAMERA = (
    f"there is no camera file, so a forward camera {_GUESS.height_m:g} m high, pitched {_GUESS.pitch_deg:g}° "
    f"down and {_GUESS.horizontal_fov_deg:g}° wide was assumed. Positions, sizes and counts are rough. "
    "See pavecam calibrate camera."
)


def survey_notes(findings: Findings) -> list[str]:
    def by_drive(boxes: Flags) -> Counter[Drive]:
        return Counter({drive: len(rows) for drive, rows, _ in findings.by_drive(np.flatnonzero(boxes))})

    used = by_drive(findings.box_is_used)
    agreed = by_drive(np.append(findings.defects.confirmed, False)[findings.defect_of_box])
    return [
        f"{drive.folder.resolve().name}: {note}"
        for drive in findings.drives
        for note in _drive_notes(drive, used[drive], agreed[drive])
    ]


def _drive_notes(drive: Drive, used_boxes: int, agreed_boxes: int) -> Iterator[str]:
    unplaced = np.isnan(drive.frames.place[:, 0])
    yield from drive.reader.notes()
    if not drive.facts.complete:
        yield f"the drive did not run to its end; it holds the first {len(unplaced)} frames analysed."
    if not drive.fixes:
        yield "it has no GPS fixes, so there are no positions, defects or segments. Survey with --gps to get them."
        return
    if unplaced.any():
        yield f"{np.count_nonzero(unplaced)} of {len(unplaced)} frames have no position: the log has no fix there."
    if not drive.calibrated:
        yield GUESSED_CAMERA
    elif used_boxes > max(_MANY_BOXES, agreed_boxes / _FEW_SHARE):
        yield (
            f"only {agreed_boxes} of {used_boxes} boxes lie on the road and agree with other frames. "
            "Check the camera file and the clock."
        )
