"""Geometry and merging, on the simulator's true boxes with noise."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from helpers import rows
from pavecam.runtime.camera_file import read_camera
from pavecam.runtime.errors import InputError
from pavecam.simulator.camera import Camera
from pavecam.simulator.course import Bend
from pavecam.simulator.damage import Damage
from pavecam.simulator.scoring import Score, scattered
from pavecam.simulator.true_boxes import Flaws
from pavecam.survey.report import report
from surveys import ROUGH, SURE, crack, defects, drive_over, later, logged, numbers, pothole, surveyed

DOWNWARD = Camera(pitch_deg=90, height_m=2.2, horizontal_fov_deg=80)
STOP = (0, 10), (3, 10), (6, 0), (16, 0), (19, 10)
REVERSE = (0, 10), (3, 10), (6, 0), (7, 0), (8, -3), (14, -3), (15, 0), (17, 10)


def scored(drive, out, drifts=()):
    return Score().add(drive, drive.damages, defects(out), drifts)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"camera": Camera(yaw_deg=180, antenna_forward_m=2.5, antenna_left_m=-0.6)},
        {"camera": Camera(pitch_deg=25, yaw_deg=-8, roll_deg=4, antenna_forward_m=-1.5, antenna_left_m=0.7)},
        {"camera": replace(DOWNWARD, height_m=3.2)},
        {"bends": (Bend(20, 60, 80), Bend(90, 170, -230))},
        {"speeds": STOP, "duration_s": 43},
        {"speeds": REVERSE, "duration_s": 44},
        {"origin": (-16.8, 179.999)},
        {"origin": (78.2, 15.6), "heading_deg": 200},
    ],
    ids=["forward", "rear", "askew", "downward", "bends", "stop", "reversing", "antimeridian", "arctic"],
)
def test_with_exact_gps_each_defect_is_placed_once(tmp_path, options):
    drive = drive_over(*scattered(15, 265, seed=1), metres=280, **options)
    score = scored(drive, surveyed(tmp_path, drive))
    assert (score.found, score.twice, score.false) == (score.true, 0, 0)
    assert score.share_within(0.5) >= 0.95


@pytest.mark.parametrize("passes", [1, 3])
def test_with_drift_and_wobble_the_stated_error_holds(tmp_path, passes):
    score = Score()
    for seed in range(30 // passes):
        road = drive_over(*scattered(15, 145, seed), metres=160, seed=seed, **ROUGH)
        drives = [road, later(road, facing=-1, start_m=160), later(road, 2)][:passes]
        score.add(road, road.damages, defects(surveyed(tmp_path, *drives, flaws=Flaws())), drives)
    assert score.found > 0.95 * score.true
    assert score.share_covered >= 0.9
    assert score.share_twice < 0.05
    assert max(score.stated_m) < 10


@pytest.mark.parametrize("length_m", [8, 70])
@pytest.mark.parametrize(
    "options", [{}, ROUGH, {"camera": DOWNWARD}, {"camera": Camera(yaw_deg=180)}, {"bends": (Bend(20, 90, 100),)}]
)
def test_a_long_crack_is_one_defect(tmp_path, length_m, options):
    drive = drive_over(crack(60, length_m), metres=120, **options)
    out = surveyed(tmp_path, drive, later(drive))
    assert numbers(defects(out), "length_m") == [pytest.approx(length_m, abs=1.5 + 0.05 * length_m)]
    assert scored(drive, out).errors_m[0] < (8 if drive.gps_drift_m else 1)


@pytest.mark.parametrize("second", [pothole(32), pothole(30, right_m=-1.7)], ids=["behind", "beside"])
@pytest.mark.parametrize("errors", [{}, ROUGH], ids=["exact", "rough"])
def test_two_potholes_2_m_apart_are_two(tmp_path, second, errors):
    for seed in range(5):
        drive = drive_over(pothole(30), second, seed=seed, **errors)
        assert len(defects(surveyed(tmp_path, drive))) == 2
        assert numbers(defects(surveyed(tmp_path, drive, later(drive))), "passes") == [2, 2]


def test_a_pothole_inside_cracking_is_its_own_defect(tmp_path):
    out = surveyed(tmp_path, drive_over(Damage("alligator_crack", 30, 0, 3, 1.8), pothole(30)))
    assert sorted(row["class"] for row in defects(out)) == ["alligator_crack", "pothole"]


def test_size_and_sightings_are_recorded(tmp_path):
    out = surveyed(tmp_path, drive_over(Damage("transverse_crack", 30, 0.2, 0.3, 1.6)))
    (defect,), boxes = defects(out), rows(out / "detections.csv")
    assert (float(defect["length_m"]), float(defect["width_m"])) == pytest.approx((0.3, 1.6), abs=0.2)
    assert [row["defect"] for row in boxes] == [defect["id"]] * int(defect["sightings"])
    assert float(defect["confidence"]) == max(numbers(boxes, "confidence"))
    assert defect["photo"] in {row["photo"] for row in boxes}


def test_a_long_wait_with_a_drifting_receiver_adds_nothing(tmp_path):
    speeds = (0, 10), (3, 10), (6, 0), (90, 0), (93, 10)
    drive = drive_over(pothole(38), crack(51, 3), pothole(56), pothole(66), speeds=speeds, duration_s=97, **ROUGH)
    assert len(defects(surveyed(tmp_path, replace(drive, frames_per_s=5), spacing_m=0))) == 4


def test_a_second_lap_of_one_drive_finds_the_same_defects(tmp_path):
    lap_m, first = 300, scattered(20, 120, seed=2)
    second = (replace(each, along_m=each.along_m + lap_m) for each in first)
    drive = drive_over(*first, *second, metres=440, bends=(Bend(0, 2 * lap_m, 720),), **ROUGH)
    out = surveyed(tmp_path, drive)
    assert len(defects(out)) == len(first)
    assert sum(numbers(rows(out / "segments.csv"), "length_m")) == pytest.approx(lap_m, abs=25)


def test_boxes_that_other_frames_do_not_confirm_are_dropped(tmp_path):
    drive = drive_over(pothole(100), metres=400)
    out = surveyed(tmp_path, drive, flaws=replace(SURE, false_per_frame=0.3))
    false_boxes, score = len(rows(out / "detections.csv")) - 5, scored(drive, out)
    assert score.found == 1
    assert score.false < 0.3 * false_boxes


def test_dirt_on_the_lens_is_no_defect(tmp_path):
    folder = logged(tmp_path, drive_over(metres=200))
    with closing(sqlite3.connect(folder / "drive.sqlite")) as log, log:
        log.execute("INSERT INTO detections SELECT NULL, id, 'pothole', 0.9, 600, 250, 680, 275, x'00' FROM frames")
    assert report([folder], folder).defects.total() <= 2  # the first frames have none before them to disagree


def test_a_camera_file_that_the_boxes_contradict_is_pointed_out(tmp_path):
    folder = logged(tmp_path, drive_over(*map(pothole, range(20, 190, 17)), metres=200))
    too_steep = read_camera(folder / "camera.toml").model_copy(update={"pitch_deg": 25})
    assert not report([folder], folder).notes
    assert "Check the camera file" in report([folder], folder, camera=too_steep).notes[0]


def test_a_corrected_camera_and_clock_need_no_new_boxes(tmp_path):
    drive = drive_over(pothole(30))
    folder = logged(tmp_path, drive)
    camera = read_camera(folder / "camera.toml")
    report([folder], folder, camera=camera.model_copy(update={"clock_offset_s": 0.5, "gps_error_m": 0.1}))
    (defect,) = defects(folder)
    assert Score().add(drive, [pothole(35)], [defect]).errors_m[0] < 0.2
    assert float(defect["position_error_m"]) < 1.5


@pytest.mark.parametrize("camera", [Camera(), Camera(pitch_deg=4, horizontal_fov_deg=100, height_m=1.2), DOWNWARD])
def test_without_a_camera_file_the_error_says_so(tmp_path, camera):
    drive = drive_over(pothole(30), crack(60, 3), metres=90, camera=camera)
    folder = logged(tmp_path, drive)
    report([folder], folder)
    calibrated_m = max(numbers(defects(folder), "position_error_m"))
    (folder / "camera.toml").unlink()
    assert "no camera file" in report([folder], folder).notes[0]
    score = Score(near_m=12).add(drive, drive.damages, defects(folder))
    assert (score.found, score.share_covered) == (2, 1)
    assert min(score.stated_m) > calibrated_m
    assert {row["camera"] for row in defects(folder)} == {"default"}


def test_a_start_in_whole_seconds_widens_the_stated_error(tmp_path):
    def stated_m(drive):
        folder = logged(tmp_path, drive)
        unmeasured = read_camera(folder / "camera.toml").model_copy(update={"clock_error_s": None})
        report([folder], folder, camera=unmeasured)
        return numbers(defects(folder), "position_error_m")

    drive = drive_over(pothole(30), speed_mps=20)
    assert stated_m(drive) == [pytest.approx(21.4, abs=0.3)]
    assert stated_m(replace(drive, start=drive.start.replace(microsecond=40_000))) == [pytest.approx(7.8, abs=0.3)]


def test_pitching_does_not_stretch_potholes(tmp_path):
    drive = drive_over(*map(pothole, range(20, 600, 11)), metres=620, **ROUGH)
    lengths_m = numbers(defects(surveyed(tmp_path, drive)), "length_m")
    assert sum(length_m > 1 for length_m in lengths_m) <= 1


@pytest.mark.parametrize("speed_mps", [0.15, 0.35])
def test_damage_passed_in_a_creeping_queue_is_found(tmp_path, speed_mps):
    end_s = 6 + 35 / speed_mps
    speeds = (0, 10), (3, 10), (6, speed_mps), (end_s, speed_mps), (end_s + 3, 10)
    drive = drive_over(*map(pothole, range(20, 110, 10)), speeds=speeds, duration_s=end_s + 5, frames_per_s=5)
    score = scored(drive, surveyed(tmp_path, drive))
    assert (score.found, score.twice, score.false) == (9, 0, 0)


def test_the_repeated_boxes_of_a_wait_raise_no_doubt_of_the_camera(tmp_path):
    folder = logged(tmp_path, drive_over(pothole(51), speeds=STOP, duration_s=20), spacing_m=0)
    assert not report([folder], folder).notes


def test_drives_too_far_apart_for_one_map_are_refused(tmp_path):
    drive = drive_over(pothole(30))
    assert len(defects(surveyed(tmp_path, drive, replace(drive, origin=(60.0, 25.0))))) == 2
    with pytest.raises(InputError, match="a report of its own"):
        surveyed(tmp_path, drive, replace(drive, origin=(-33.9, 151.2)))
