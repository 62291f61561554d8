"""Boxes laid on the road."""

from dataclasses import dataclass

import numpy as np

from ..runtime.camera import Floats, Points
from .arrays import Flags, Groups, Ints, Table
from .drives import Drive
from .poses import Poses

SIGMAS_IN_95 = 2.45  # the radius that holds 95% of a round, normal error
_WOBBLE_RAD, _HEADING_RAD = np.radians(1.0), np.radians(1.5)
_BOX_SHARE = 0.06  # how far a detector's box strays, as a share of its side
_FLOOR_M = 0.08
# What is not known of a camera that has no file: its pitch, and a share of every distance.
_GUESSED_PITCH_RAD, _GUESSED_SHARE = np.radians(4.0), 0.3
_EDGE_SHARE = 0.05  # a detector's box stops a little short of the edge that cuts its damage
_PATCH_M, _SLACK_TIMES = 0.8, 1.5
_NEW_VIEW_M = 0.25
_BOXES_AT_ONCE = 50_000


@dataclass(frozen=True)
class Views(Table):
    """The frames that have a position, less those that repeat the view of one beside them."""

    frame: Ints
    pose: Ints


@dataclass(frozen=True)
class Sightings(Table):
    """Rectangles on the road, lined up with the direction of travel. Pairs of columns are the first and last end."""

    box: Ints
    pose: Ints
    passage: Ints
    class_id: Ints
    confidence: Floats
    centre: Points
    travel: Points
    odometer_m: Floats
    ahead_m: Floats  # from the camera to the centre, in the direction of travel
    length_m: Floats
    width_m: Floats
    end_slacks_m: Floats  # how much farther the box reaches than the damage is taken to
    end_sigmas_m: Floats
    end_is_cut: Flags  # by the picture's edge or the camera's reach, so that the damage may go on
    side_sigma_m: Floats
    clarity: Floats  # ranks photos

    @property
    def along_sigma_m(self) -> Floats:
        return (self.end_sigmas_m[:, 0] + self.end_sigmas_m[:, 1]) / 2


def views_of(drive: Drive, poses: Poses) -> Views:
    """Of the frames taken within a hand's breadth or so, as at a standstill, the one that shows most."""
    frames = np.flatnonzero(np.isin(drive.frames.time_ns, poses.time_ns))
    pose = np.searchsorted(poses.time_ns, drive.frames.time_ns[frames])
    shown = np.bincount(drive.boxes.frame, drive.boxes.confidence, len(drive.frames))[frames]
    spots = (poses.odometer_m[pose] // _NEW_VIEW_M).astype(np.int64) + poses.passage[pose]
    return Views(frames, pose).take(Groups(spots).best(shown))


def sightings_of(drive: Drive, poses: Poses, views: Views) -> Sightings:
    """Boxes beyond the reach or outside the road are left out, unless the camera is only a guess."""
    camera = drive.camera
    pose_of_frame = np.full(len(drive.frames), -1)
    pose_of_frame[views.frame] = views.pose
    rows = np.flatnonzero(pose_of_frame[drive.boxes.frame] >= 0)
    pose = pose_of_frame[drive.boxes.frame[rows]]
    corners, corner_is_cut, on_road = _corners_on_road(drive, rows)
    corners *= poses.gear[pose, None]
    corners, middle_m = corners[:, :4], corners[:, 4].real

    order = np.argsort(corners.real, axis=1)
    ends_m = np.take_along_axis(corners.real, order, axis=1).reshape(-1, 2, 2).mean(axis=2)
    end_is_cut = np.take_along_axis(corner_is_cut, order, axis=1).reshape(-1, 2, 2).all(axis=2)
    # Perspective makes a box wider than its damage at one end; the two middle corners are the ones that touch it.
    sides_m = np.sort(corners.imag, axis=1)[:, 1:3]
    if drive.calibrated:
        on_road &= np.abs(corners).min(axis=1) < camera.reach_m
    end_is_cut |= np.abs(ends_m) > camera.reach_m
    ends_m, sides_m = (np.clip(values, -camera.reach_m, camera.reach_m) for values in (ends_m, sides_m))
    left_m, width_m = sides_m.mean(axis=1), np.ptp(sides_m, axis=1)
    box_ends_m, ends_m = ends_m, _tightened(ends_m, middle_m, (width_m > _PATCH_M)[:, None] & ~end_is_cut)
    ahead_m = ends_m.mean(axis=1)

    pitch_rad, share = (_WOBBLE_RAD, 0.0) if drive.calibrated else (_GUESSED_PITCH_RAD, _GUESSED_SHARE)
    angle_rad = np.hypot(pitch_rad, _BOX_SHARE * np.ptp(np.arctan2(ends_m, camera.height_m), axis=1))
    metres_per_rad = (np.square(ends_m) + camera.height_m**2) / camera.height_m
    end_sigmas_m = _FLOOR_M + np.hypot(metres_per_rad * angle_rad[:, None], share * ends_m)
    side_sigma_m = _FLOOR_M + np.hypot(
        np.hypot(_HEADING_RAD * ahead_m, _BOX_SHARE * width_m),
        left_m * np.hypot(pitch_rad * np.hypot(ahead_m, left_m) / camera.height_m, share),
    )
    confidence, travel = drive.boxes.confidence[rows], poses.travel[pose]
    return Sightings(
        box=rows,
        pose=pose,
        passage=poses.passage[pose],
        class_id=drive.boxes.class_id[rows],
        confidence=confidence,
        centre=poses.antenna[pose] - camera.antenna * poses.facing[pose] + (ahead_m + 1j * left_m) * travel,
        travel=travel,
        odometer_m=poses.odometer_m[pose],
        ahead_m=ahead_m,
        length_m=np.ptp(ends_m, axis=1),
        width_m=width_m,
        end_slacks_m=np.abs(box_ends_m - ends_m),
        end_sigmas_m=end_sigmas_m,
        end_is_cut=end_is_cut,
        side_sigma_m=side_sigma_m,
        clarity=confidence / np.sqrt(np.hypot(ahead_m, camera.height_m)) / (1 + end_is_cut.any(axis=1)),
    ).take(on_road)


def _tightened(ends_m: Floats, middle_m: Floats, is_loose: Flags) -> Floats:
    """A patch has no sharp edge, so its box is loose, and perspective turns the slack at its far end into metres.

    That end is drawn in by how far perspective puts the ends' middle beyond the box's: nothing, seen from above.
    """
    beyond_m = ends_m.mean(axis=1) - np.clip(middle_m, *ends_m.T)
    is_far = np.column_stack([beyond_m < 0, beyond_m > 0])
    return np.asarray(ends_m - _SLACK_TIMES * beyond_m[:, None] * (is_loose & is_far))


def _corners_on_road(drive: Drive, rows: Ints) -> tuple[Points, Flags, Flags]:
    """Each box's four corners and middle, whether each corner lies on the picture's edge, and whether it is road."""
    corners, is_cut = np.zeros((len(rows), 5), complex), np.zeros((len(rows), 4), bool)
    inside = np.zeros(len(rows), bool)
    for size_id, size in enumerate(drive.sizes):
        road_px = drive.road_px(size)
        chosen = np.flatnonzero(drive.frames.size[drive.boxes.frame[rows]] == size_id)
        for batch in np.array_split(chosen, 1 + len(chosen) // _BOXES_AT_ONCE):
            boxes_px = drive.boxes.corners_px[rows[batch]]
            middles_px = (boxes_px[:, :2] + boxes_px[:, 2:]) / 2
            inside[batch] = ((road_px[:2] <= middles_px) & (middles_px <= road_px[2:])).all(axis=1)
            boxes_px = np.clip(boxes_px, np.tile(road_px[:2], 2), np.tile(road_px[2:], 2))
            pairs = np.array([[0, 1], [2, 1], [2, 3], [0, 3]])
            corners[batch] = drive.camera.to_road(np.hstack([boxes_px[:, pairs], middles_px[:, None]]), size)
            is_cut[batch] = (np.abs(boxes_px - road_px) < _EDGE_SHARE * size[1])[:, pairs].any(axis=2)
    return corners, is_cut, inside
