import math

import numpy as np
import pytest

from helpers import pavecam, rows
from pavecam.simulator.camera import Camera, Renderer
from pavecam.simulator.damage import PIXEL_M
from pavecam.simulator.drive import Drive
from pavecam.simulator.road import LEFT_EDGE_M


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
    assert at_45_north.position(111.132, 78.847) == pytest.approx((45.001, 0.001), abs=1e-8)


def test_the_demo_finds_each_damage_where_it_was_drawn(tmp_path):
    result = pavecam("demo", cwd=tmp_path)
    assert (result.returncode, "warning" in result.stderr) == (0, False)
    drive, table, found = Drive(), rows(tmp_path / "pavecam-demo" / "detections.csv"), []
    for row in table:
        along_m = drive.speed_mps * int(row["frame"]) / drive.frames_per_s
        assert (float(row["latitude"]), float(row["longitude"])) == pytest.approx(drive.position(along_m), abs=1e-7)
        x1, y1, x2, y2 = (float(row[name]) for name in ("x1", "y1", "x2", "y2"))
        for damage in drive.damages:
            x, y = pixel(drive.camera, damage.right_m, max(damage.along_m - along_m, 0.1))
            if damage.class_name == row["class"] and x1 < x < x2 and y1 < y < y2:
                found.append(damage)
    assert set(found) == set(drive.damages)
    assert len(found) >= 0.6 * len(table)
