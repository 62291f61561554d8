import math

import numpy as np
import pytest

from helpers import pavecam, rows
from pavecam.simulator.camera import Camera, Renderer
from pavecam.simulator.course import Bend, Course
from pavecam.simulator.damage import PIXEL_M
from pavecam.simulator.demo import DEMO
from pavecam.simulator.drive import Drive
from pavecam.simulator.road import LEFT_EDGE_M
from pavecam.simulator.scoring import Score


def pixel(camera, right_m, ahead_m):
    x, y, weight = camera.homography() @ [right_m, ahead_m, 1]
    return x / weight, y / weight


def test_the_camera_is_a_pinhole():
    camera = Camera((1001, 601), height_m=2, pitch_deg=45, horizontal_fov_deg=90)
    assert pixel(camera, 0, 2) == pytest.approx((500, 300))
    assert pixel(camera, 2 * math.sqrt(2), 2) == pytest.approx((1000.5, 300))


@pytest.mark.parametrize("pitch_deg", [14, 90])
def test_a_spot_is_drawn_where_the_camera_says(pitch_deg):
    camera, ahead_m = Camera(pitch_deg=pitch_deg), 6 if pitch_deg < 90 else 0.2
    road = np.zeros((2560, 1280, 3), np.uint8)
    row, column = round(12 / PIXEL_M), round((0.4 - LEFT_EDGE_M) / PIXEL_M)
    road[row - 8 : row + 8, column - 8 : column + 8] = 255
    ys, xs = np.nonzero(Renderer(camera, road).render(12 - ahead_m)[150:, :, 0] > 128)
    assert (xs.mean(), ys.mean() + 150) == pytest.approx(pixel(camera, 0.4, ahead_m), abs=1)


def test_positions_follow_the_ellipsoid():
    at_45_north = Drive(origin=(45.0, 0.0), heading_deg=0)
    assert at_45_north.position(111.132, 78.847) == pytest.approx((45.001, 0.001), abs=3e-8)


def test_a_bend_turns_by_its_angle_and_is_found_again():
    course = Course(0, [Bend(10, 50 * math.pi, 90)])
    assert course.point(10 + 50 * math.pi + 5) == pytest.approx(-105 + 110j, abs=0.01)
    assert np.ravel(course.locate(course.point([60.0], 1.5), near_m=50)) == pytest.approx([60, 1.5], abs=0.01)


def test_drift_and_wobble_have_their_stated_size():
    drive = Drive(speed_mps=0, duration_s=20_000, frames_per_s=7, gps_drift_m=3, pitch_wobble_deg=1)
    assert np.std([fix.latitude for fix in drive.fixes()]) * 111_190 == pytest.approx(3, rel=0.15)
    assert drive.nods_deg(drive.frame_times_s()).std() == pytest.approx(1, rel=0.02)


def test_the_demo_reports_the_damage_where_it_was_drawn(tmp_path):
    result = pavecam("demo", cwd=tmp_path)
    assert (result.returncode, "warning" in result.stderr) == (0, False)
    out = tmp_path / "pavecam-demo"
    score = Score(any_class=False).add(DEMO, DEMO.damages, rows(out / "defects.csv"))
    assert score.found >= score.true - 2
    assert score.twice + score.false <= 2
    assert np.median(score.errors_m) < 0.3
    assert score.share_within(1) == 1
    assert [row["start_m"] for row in rows(out / "segments.csv") if row["rank"] == "1"] == ["75.0"]
    assert (out / "report.html").exists()
