"""A drive log of the boxes that a detector would draw, without rendering anything."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ..runtime.camera_file import CAMERA_NAME
from ..runtime.detections import Detections
from ..runtime.drive_log import AnalysedFrame, DriveFacts, DriveWriter
from ..runtime.model_info import ModelInfo
from ..runtime.pictures import BgrPicture, Frame
from ..runtime.utc import SECOND_NS, to_ns
from .course import Floats
from .damage import Damage
from .drive import Drive

CLASSES = ("longitudinal_crack", "transverse_crack", "alligator_crack", "pothole")
_OUTLINE_STEP_M = 0.1
_LEAST_SEEN_SHARE, _LEAST_SEEN_M = 0.4, 1.0
_GREY_JPEG = cv2.imencode(".jpg", np.full((48, 64, 3), 128, np.uint8))[1].tobytes()


@dataclass(frozen=True)
class Flaws:
    """The detector's."""

    box_noise_share: float = 0.04
    missed_share: float = 0.1
    false_per_frame: float = 0.0
    range_m: float = 13.0


def write_true_boxes(
    drive: Drive, folder: Path, flaws: Flaws, spacing_m: float = 2.0, photo_jpeg: bytes = _GREY_JPEG
) -> None:
    """Write the log and the camera file. A `spacing_m` of 0 analyses every frame."""
    rng, size = np.random.default_rng([drive.seed, to_ns(drive.start), 1]), drive.camera.size
    model = ModelInfo(classes=CLASSES, thresholds=(0.0,) * len(CLASSES), side_px=480, apage_patch_px=None)
    facts = DriveFacts(
        pavecam_version="simulated",
        model=model,
        backend="the simulator's true boxes",
        thresholds=model.thresholds,
        crop=(0, 0, 1, 1),
        spacing_m=spacing_m or None,
        start_utc_ns=to_ns(drive.start),
    )
    picture = BgrPicture(np.broadcast_to(np.uint8(0), (size[1], size[0], 3)))
    outlines = [drive.course.point(*_outline(damage)) for damage in drive.damages]
    extents_m = np.array([(each.along_m, each.length_m / 2 + flaws.range_m) for each in drive.damages]).reshape(-1, 2)
    times_s, last_m = drive.frame_times_s(), math.inf
    moments = zip(times_s.tolist(), drive.along_m(times_s).tolist(), drive.nods_deg(times_s).tolist(), strict=True)
    with closing(DriveWriter(folder, facts, drive.fixes())) as log:
        for index, (time_s, along_m, nod_deg) in enumerate(moments):
            if abs(along_m - last_m) < spacing_m - 1e-6:
                continue
            last_m, homography, boxes, class_ids = along_m, drive.camera.nodded(nod_deg).homography(), [], []
            below, nose = drive.course.point(along_m, drive.right_m), drive.facing * drive.course.direction(along_m)
            for number in np.flatnonzero(np.abs(extents_m[:, 0] - along_m) < extents_m[:, 1]):
                on_road, damage = (outlines[number] - below) / nose, drive.damages[number]
                projected = homography @ [-on_road.imag, on_road.real, np.ones(len(on_road))]
                pixels = (projected[:2] / projected[2]).T + 0.5
                seen = (projected[2] > 0) & (np.abs(on_road) < flaws.range_m)
                seen &= ((pixels >= 0) & (pixels <= size)).all(axis=1)
                enough = min(_LEAST_SEEN_SHARE, _LEAST_SEEN_M / damage.length_m)
                if seen.mean() >= enough and rng.random() >= flaws.missed_share:
                    boxes.append(np.append(pixels[seen].min(axis=0), pixels[seen].max(axis=0)))
                    class_ids.append(CLASSES.index(damage.class_name))
            for _ in range(rng.poisson(flaws.false_per_frame)):
                corner = rng.uniform((0.1, 0.35), (0.8, 0.85))
                boxes.append(np.append(corner, corner + rng.uniform(0.03, 0.1, 2)) * (*size, *size))
                class_ids.append(int(rng.integers(len(CLASSES))))
            found = _noisy(boxes, class_ids, flaws, drive, rng)
            frame = Frame("simulated.mp4", index, round(time_s * SECOND_NS), picture)
            log.add(AnalysedFrame(frame, found, [photo_jpeg] * len(found)))
        log.finish([])
    (folder / CAMERA_NAME).write_text(drive.camera.toml(), encoding="utf-8")


def _outline(damage: Damage) -> tuple[Floats, Floats]:
    """Points along and across the road: an ellipse, which for a crack is so thin as to be a line."""
    count = 8 + math.ceil(max(damage.length_m, damage.width_m) / _OUTLINE_STEP_M)
    along = np.linspace(-1, 1, count | 1)
    across = np.sqrt(1 - np.square(along))
    return (
        damage.along_m + np.tile(along, 2) * damage.length_m / 2,
        damage.right_m + np.append(across, -across) * damage.width_m / 2,
    )


def _noisy(
    boxes: Sequence[Floats], class_ids: Sequence[int], flaws: Flaws, drive: Drive, rng: np.random.Generator
) -> Detections:
    corners = np.reshape(boxes, (-1, 2, 2))
    sides = np.ptp(corners, axis=1, keepdims=True)
    corners = corners + rng.standard_normal(corners.shape) * (flaws.box_noise_share * (sides + 20))
    corners = np.clip(np.sort(corners, axis=1), 0, drive.camera.size).reshape(-1, 4)
    confidences = rng.uniform(0.2, 0.9, len(corners))
    return Detections(corners.astype(np.float32), confidences.astype(np.float32), np.array(class_ids, np.intp))
