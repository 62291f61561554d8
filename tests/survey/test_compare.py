import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from helpers import pavecam, rows
from pavecam.simulator.scoring import scattered
from pavecam.survey.compare import compare
from pavecam.survey.report import report
from surveys import ROUGH, crack, drive_over, later, logged, pothole, surveyed

STAYING = scattered(60, 140, seed=3)


@pytest.mark.parametrize("errors", [{}, ROUGH], ids=["exact", "rough"])
def test_each_kind_of_change_is_told(tmp_path, errors):
    old = drive_over(pothole(20), *STAYING, crack(150, 3), pothole(170), metres=220, **errors)
    damages = (*STAYING, crack(152, 7), pothole(195), pothole(260))
    new = later(old, 365, damages=damages, start_m=45, duration_s=24)
    counts = compare(surveyed(tmp_path, old), surveyed(tmp_path, new), tmp_path)
    assert counts == Counter(["not resurveyed", "grown", "gone", "new", "first surveyed"], unchanged=len(STAYING))
    (grown,) = (row for row in rows(tmp_path / "changes.csv") if row["change"] == "grown")
    assert (float(grown["old_extent"]), float(grown["new_extent"])) == pytest.approx((3, 7), abs=1)


def test_a_pothole_near_a_mended_one_is_new(tmp_path):
    old = drive_over(*STAYING, pothole(145), metres=170)
    new = later(old, 365, damages=(*STAYING, pothole(148)))
    assert compare(surveyed(tmp_path, old), surveyed(tmp_path, new), tmp_path) == Counter(
        ["gone", "new"], unchanged=len(STAYING)
    )


@pytest.mark.parametrize(
    ("route", "change"),
    [
        ({}, "gone"),
        ({"facing": -1, "start_m": 60, "right_m": -3.4}, "not resurveyed"),
        ({"right_m": 30}, "not resurveyed"),
    ],
    ids=["same lane", "other lane", "next street"],
)
def test_gone_needs_the_same_lane_driven_again(tmp_path, route, change):
    old = drive_over(pothole(30))
    folders = surveyed(tmp_path, old), surveyed(tmp_path, later(old, 365, damages=(), **route))
    assert f"1 {change}" in pavecam("compare", *folders).stdout
    assert [row["change"] for row in rows(folders[1] / "changes.csv")] == [change]


def test_what_is_not_a_survey_is_named(tmp_path):
    (tmp_path / "survey.gpkg").write_text("not a database, though long enough to be taken for one")
    result = pavecam("compare", tmp_path, tmp_path)
    assert (result.returncode, "survey.gpkg is damaged" in result.stderr) == (2, True)


def test_a_guessed_camera_is_not_taken_for_growth(tmp_path):
    old = drive_over(*STAYING, crack(152, 2), metres=180)
    new = logged(tmp_path, later(old, 365, damages=(*STAYING, crack(157, 12))))
    (new / "camera.toml").unlink()
    report([new], new)
    assert compare(surveyed(tmp_path, old), new, tmp_path) == Counter(grown=1, unchanged=len(STAYING))


def test_surveys_in_the_wrong_order_are_pointed_out(tmp_path, caplog):
    old, new = (surveyed(tmp_path, later(drive_over(pothole(30)), days)) for days in (0, 365))
    compare(old, new, tmp_path)
    assert not caplog.messages
    compare(new, old / "survey.gpkg", tmp_path)
    assert "Give the earlier survey first" in caplog.text


def test_another_detector_is_pointed_out_where_both_surveys_name_theirs(tmp_path, caplog):
    old, new = surveyed(tmp_path, drive_over(pothole(30))), logged(tmp_path, later(drive_over(pothole(30)), 365))
    with closing(sqlite3.connect(new / "drive.sqlite")) as log, log:
        log.execute("UPDATE drive SET facts = json_set(facts, '$.thresholds[0]', 0.01)")
    report([new], new)
    compare(old, new, tmp_path)
    assert "different models or thresholds" in caplog.text
    caplog.clear()
    with closing(sqlite3.connect(old / "survey.gpkg")) as package:
        package.execute("ALTER TABLE defects DROP COLUMN detector")
    assert (compare(old, new, tmp_path), caplog.text) == (Counter(unchanged=1), "")
