"""Reviewed boxes as a Pascal VOC data set. A picture without boxes is sound road."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ..runtime.annotation import photo_regions
from ..runtime.camera import Floats
from ..runtime.errors import InputError
from ..runtime.pictures import Crop, Region, view
from ..runtime.video import Video
from ..runtime.voc_file import voc_xml
from .arrays import Ints
from .crops import photos_jpeg
from .decisions import UNDECIDED
from .drives import Drive
from .findings import Findings, open_findings
from .request import Request

_LONGEST_SIDE_PX = 1920
_SHOWN_SHARE = 0.2  # of a box, for a picture to show it
_Picture = tuple[int, Region, bytes, str]  # its frame, its part of that, the JPEG and a name


@dataclass(frozen=True)
class Exported:
    pictures: int
    boxes: int
    undecided: int  # pictures left out because they also show a box that nobody has judged


def export_training_data(report: Path, out: Path, videos: Sequence[Path] = ()) -> Exported:
    """Each reviewed frame's road from the drive's video where that is given, or else the stored crops."""
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty. Choose a new --export folder.")
    request, pictures, boxes, undecided = Request.read(report), 0, 0, 0
    with open_findings(request.drives, request.camera) as findings:
        decided = np.flatnonzero(findings.box_verdicts != UNDECIDED)
        if not len(decided):
            raise InputError(f"Nothing in {report} has been reviewed. Run pavecam review {report} first.")
        for video in videos:
            _check(video, findings)
        for number, (drive, rows, first) in enumerate(findings.by_drive(decided), 1):
            verdicts = findings.box_verdicts[first : first + len(drive.boxes)]
            for frame, region, jpeg, name in _pictures(findings, drive, rows, first, videos):
                in_frame = slice(*np.searchsorted(drive.boxes.frame, [frame, frame + 1]))
                whole = drive.boxes.corners_px[in_frame].reshape(-1, 2, 2)
                inside = np.clip(whole, region[:2], region[2:])
                shown = np.ptp(inside, axis=1).prod(axis=1) > _SHOWN_SHARE * np.ptp(whole, axis=1).prod(axis=1)
                if (verdicts[in_frame][shown] == UNDECIDED).any():
                    undecided += 1
                    continue
                kept = shown & (verdicts[in_frame] >= 0)
                names = [findings.classes[verdict] for verdict in verdicts[in_frame][kept]]
                _write(out, f"drive{number}-{name}", jpeg, names, (inside[kept] - region[:2]) / region.size)
                pictures, boxes = pictures + 1, boxes + len(names)
    return Exported(pictures, boxes, undecided)


def _check(video: Path, findings: Findings) -> None:
    drives = [drive for drive in findings.drives if video.name in drive.sources]
    with closing(Video(video)) as source:
        if len(drives) != 1 or source.size not in drives[0].sizes:
            raise InputError(
                f"{video} is not the video of exactly one of this report's drives. Give it under the name that it was "
                "replayed with, and export drives whose videos share a name from their own folders."
            )


def _pictures(findings: Findings, drive: Drive, rows: Ints, first: int, videos: Sequence[Path]) -> Iterator[_Picture]:
    def road(frame: int) -> Region:
        return Crop(*drive.facts.crop).region(drive.sizes[drive.frames.size[frame]])

    for video in (video for video in videos if video.name in drive.sources):
        in_video = drive.frames.source[drive.boxes.frame[rows]] == drive.sources.index(video.name)
        frames, rows = drive.boxes.frame[rows[in_video]], rows[~in_video]
        wanted = dict(zip(drive.frames.index[frames].tolist(), frames.tolist(), strict=True))
        with closing(Video(video)) as source:
            for each in source.frames():
                if (frame := wanted.pop(each.index, None)) is not None:
                    jpeg = cv2.imencode(".jpg", view(each.picture, road(frame), _LONGEST_SIDE_PX))[1].tobytes()
                    yield frame, road(frame), jpeg, f"frame{frame:07}"
                if not wanted:
                    break
    for box, jpeg in photos_jpeg(findings, rows + first):
        frame = int(drive.boxes.frame[box - first])
        size = drive.sizes[drive.frames.size[frame]]
        yield (
            frame,
            photo_regions(drive.boxes.corners_px[[box - first]], size, road(frame))[0],
            jpeg,
            f"box{box - first:07}",
        )


def _write(out: Path, name: str, jpeg: bytes, classes: Sequence[str], corner_shares: Floats) -> None:
    height, width = np.shape(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE))  # type: ignore[arg-type]
    boxes_px = np.rint(corner_shares * (width, height)).astype(int).reshape(-1, 4).tolist()
    xml = voc_xml(f"{name}.jpg", (width, height), ((*each, {}) for each in zip(classes, boxes_px, strict=True)))
    for folder in ("images", "annotations"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    (out / "images" / f"{name}.jpg").write_bytes(jpeg)
    (out / "annotations" / f"{name}.xml").write_bytes(xml)
