"""One record for each piece of damage, measured from its sightings."""

from dataclasses import dataclass

import numpy as np

from ..runtime.camera import Floats, Points
from ..runtime.utc import SECOND_NS
from .arrays import Flags, Groups, Ints, Table
from .drives import Drive
from .poses import Poses
from .sightings import SIGMAS_IN_95, Sightings
from .tracking import GATE_SIGMAS

_STRAIGHT_M = 12.0  # a longer defect is measured along the vehicle's path, which may bend
_LEAST_SIZE_M = 0.05
_VAGUE_TIMES = 3.0  # a sighting so much vaguer than the best may show something else


@dataclass(frozen=True)
class Footprints(Table):
    """What it takes to recognise a defect when it is seen again."""

    class_id: Ints
    centre: Points
    travel: Points
    length_m: Floats
    width_m: Floats
    gps_sigma_m: Floats  # shared with its neighbours
    own_sigma_m: Floats
    time_s: Floats  # NaN once several passages agree on it
    confirmed: Flags


@dataclass(frozen=True)
class Defects(Footprints):
    confidence: Floats
    votes: Floats
    sightings: Ints
    passes: Ints
    best_box: Ints  # numbered through all the survey's drives
    clarity: Floats

    @property
    def position_error_m(self) -> Floats:
        """The radius that holds the truth 19 times in 20. Passes share errors, so more of them do not shrink it."""
        return np.asarray(SIGMAS_IN_95 * np.hypot(self.gps_sigma_m, self.own_sigma_m))


def measured(seen: Sightings, groups: Groups, drive: Drive, poses: Poses) -> Defects:
    """Every defect is confirmed so far."""
    of_row, camera = groups.of_row, drive.camera
    sharpest, clearest = groups.best(-seen.along_sigma_m), groups.best(seen.clarity)
    driven_m = seen.odometer_m + seen.ahead_m
    is_short = (groups.max(driven_m) - groups.min(driven_m) < _STRAIGHT_M)[of_row]
    axis = np.where(is_short, seen.travel[sharpest][of_row], seen.travel)
    middle_m = np.where(is_short, ((seen.centre - seen.centre[sharpest][of_row]) * axis.conj()).real, driven_m)
    first_m = -_far_end_m(-middle_m + seen.length_m / 2, seen, 0, groups)
    last_m = _far_end_m(middle_m + seen.length_m / 2, seen, 1, groups)

    to_centre_m = ((first_m + last_m) / 2)[of_row] - middle_m
    weights = seen.confidence + 1e-6
    side_weights = weights / (np.square(seen.side_sigma_m) + np.square(0.1 * to_centre_m) ** 2)
    pose = seen.pose[sharpest]
    frames = Groups(of_row * len(poses) + seen.pose)
    widths_m = _spans_in_frame_m((seen.centre * seen.travel.conj()).imag, seen.width_m, frames)
    width_m = groups.mean(widths_m, weights / np.square(seen.side_sigma_m))
    # Pitching shifts each frame's view along the road, so what was seen whole is no longer than one frame shows it.
    nod_m = GATE_SIGMAS * np.hypot(seen.along_sigma_m, seen.along_sigma_m[sharpest][of_row])
    in_one_place = groups.min(np.abs(middle_m - middle_m[sharpest][of_row]) < nod_m)
    is_whole = in_one_place & ~groups.min(np.logical_or(*seen.end_is_cut.T))
    longest_m = np.where(is_whole, groups.max(_spans_in_frame_m(middle_m, seen.length_m, frames)), np.inf)
    gps_error_m = np.hypot(
        camera.gps_error_m * np.maximum(poses.hdop[pose] / 1.5, 1), drive.clock_error_s * poses.speed_mps[pose]
    )
    unturned_m = ~poses.has_heading[pose] * np.abs(seen.centre[sharpest] - poses.antenna[pose])
    own_sigma_m = np.hypot(seen.along_sigma_m[sharpest], seen.side_sigma_m[sharpest]) + unturned_m
    if not drive.calibrated:  # it may even look backwards or down
        own_sigma_m = np.hypot(own_sigma_m, seen.ahead_m[sharpest] / 2)
    return Defects(
        class_id=groups.elected(seen.class_id, weights / np.sqrt(seen.along_sigma_m)),
        centre=groups.mean(seen.centre + axis * to_centre_m, side_weights),
        travel=axis[groups.best(side_weights)],
        length_m=np.maximum(np.minimum(last_m - first_m, longest_m), _LEAST_SIZE_M),
        width_m=np.maximum(width_m, _LEAST_SIZE_M),
        gps_sigma_m=gps_error_m / SIGMAS_IN_95,
        own_sigma_m=own_sigma_m,
        time_s=poses.time_ns[pose] / SECOND_NS,
        confirmed=np.ones(len(groups), bool),
        confidence=groups.max(seen.confidence),
        votes=groups.sum(weights),
        sightings=np.bincount(of_row, minlength=len(groups)),
        passes=np.ones(len(groups), np.int64),
        best_box=seen.box[clearest],
        clarity=seen.clarity[clearest],
    )


def _spans_in_frame_m(middles_m: Floats, sizes_m: Floats, frames: Groups) -> Floats:
    """For each sighting, how large its defect is in that frame, which may have several boxes of it."""
    span_m = frames.max(middles_m + sizes_m / 2) - frames.min(middles_m - sizes_m / 2)
    return np.asarray(np.minimum(span_m, frames.sum(sizes_m))[frames.of_row])


def _far_end_m(ends_m: Floats, seen: Sightings, end: int, groups: Groups) -> Floats:
    """The mean of the ends that reach about as far as the damage surely does; the others saw only a part of it."""
    sigmas_m, is_cut = seen.end_sigmas_m[:, end], seen.end_is_cut[:, end]
    is_sharp = sigmas_m <= _VAGUE_TIMES * groups.min(seen.along_sigma_m)[groups.of_row]
    sure_m = groups.max(np.where(is_sharp, ends_m - 1.5 * sigmas_m, -np.inf))[groups.of_row]
    reaches = ends_m + sigmas_m * ~is_cut >= sure_m
    return groups.mean(ends_m, reaches * (seen.confidence + 1e-6) / np.square(sigmas_m) * np.where(is_cut, 0.05, 1))
