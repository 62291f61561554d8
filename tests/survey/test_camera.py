"""The camera model and its calibration, against the simulator's own projection."""

from datetime import timedelta

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import pavecam, shared
from pavecam.calibration.camera import calibrate_camera
from pavecam.runtime.camera import Camera
from pavecam.runtime.camera_file import read_camera, write_camera
from pavecam.runtime.errors import InputError
from pavecam.simulator import camera as simulated
from pavecam.simulator.drive import Drive, simulate

SIZE = 640, 360
ASKEW = simulated.Camera(SIZE, 1.7, 18, 70, yaw_deg=-6, roll_deg=3)
LENS = {"width_px": 640, "height_px": 360, "fx_px": 420.0, "fy_px": 424.0, "cx_px": 325.0, "cy_px": 176.0}
BARREL = Camera(height_m=1.5, pitch_deg=15, distortion=(-0.25, 0.07, 0.002, -0.001, 0), **LENS)


def marks(camera, pixels):
    right, ahead, weight = np.linalg.inv(camera.homography()) @ np.column_stack([pixels, np.ones(len(pixels))]).T
    return (ahead - 1j * right) / weight


def angles(camera):
    return camera.pitch_deg, camera.yaw_deg, camera.roll_deg


@given(st.floats(5, 90), st.floats(-180, 180), st.floats(-10, 10), st.floats(40, 110))
def test_the_model_agrees_with_the_simulator(pitch_deg, yaw_deg, roll_deg, fov_deg):
    keys = {
        "height_m": 2.0,
        "pitch_deg": pitch_deg,
        "yaw_deg": yaw_deg,
        "roll_deg": roll_deg,
        "horizontal_fov_deg": fov_deg,
    }
    pixels = np.array([[200.0, 300], [450, 250]])
    road = marks(simulated.Camera(SIZE, **keys), pixels)
    assert Camera(**keys).to_road(pixels + 0.5, SIZE) == pytest.approx(road)
    assert Camera(**keys).to_pixels(road, SIZE) == pytest.approx(pixels + 0.5)


def test_a_distorting_lens_is_undone_at_any_size_of_its_shape():
    pixels = np.array([[20.0, 340], [600, 200], [320, 180]])
    road = BARREL.to_road(pixels, SIZE)
    assert BARREL.to_pixels(road, SIZE) == pytest.approx(pixels, abs=0.1)
    assert BARREL.to_road(3 * pixels, (1920, 1080)) == pytest.approx(road, abs=0.01)
    assert abs(road[0] - BARREL.model_copy(update={"distortion": None}).to_road(pixels, SIZE)[0]) > 0.2
    with pytest.raises(InputError, match="another shape"):
        BARREL.to_road(pixels, (640, 480))


def test_the_road_crop_leaves_out_sky_and_bonnet():
    crop = Camera(height_m=1.5, pitch_deg=0, horizontal_fov_deg=60, crop=(0, 0, 1, 0.9)).road_crop(SIZE)
    assert (crop.left, crop.top, crop.right, crop.bottom) == pytest.approx((0, 0.58, 1, 0.9), abs=0.01)
    assert Camera(height_m=2, pitch_deg=90, horizontal_fov_deg=60).road_crop(SIZE).region(SIZE) == (0, 0, *SIZE)
    with pytest.raises(InputError, match="sees no road"):
        Camera(height_m=1.5, pitch_deg=-30, horizontal_fov_deg=60).road_crop(SIZE)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("height_m = 1,5", "not TOML"),
        ("height_m = 150\npitch_deg = 5\nhorizontal_fov_deg = 60", "height_m: .* less than"),
        ("height_m = true\npitch_deg = 5\nhorizontal_fov_deg = 60", "height_m: .* number"),
        ("height_m = 1.5\npitch_deg = nan\nhorizontal_fov_deg = 60", "pitch_deg"),
        ("height_m = 1.5\npitch_deg = 5\nhorizontal_fov_deg = 60\nyaw = 3", "yaw: Extra"),
        ("height_m = 1.5\npitch_deg = 5\nfx_px = 900", "either horizontal_fov_deg or all of"),
    ],
)
def test_a_wrong_camera_file_is_named_with_its_key(tmp_path, text, cause):
    (tmp_path / "camera.toml").write_text(text)
    with pytest.raises(InputError, match=rf"camera\.toml.*{cause}"):
        read_camera(tmp_path / "camera.toml")


@pytest.fixture
def photo(tmp_path):
    cv2.imwrite(str(tmp_path / "marks.png"), np.full((SIZE[1], SIZE[0], 3), 100, np.uint8))
    return tmp_path / "marks.png"


def write_points(path, camera, mirrored=False, spelling=lambda text: text):
    pixels = np.array([[90, 330], [560, 320], [220, 160], [430, 150], [330, 240]])
    lines = [
        f"{x},{y},{mark.real:.2f},{-mark.imag if mirrored else mark.imag:.2f}\n"
        for (x, y), mark in zip(pixels, marks(camera, pixels), strict=True)
    ]
    path.write_text(spelling("x_px,y_px,forward_m,left_m\n" + "".join(lines)), encoding="utf-8")
    return path


@pytest.mark.parametrize(
    "camera", [ASKEW, simulated.Camera(SIZE, 1.2, 30, 95, 180), simulated.Camera(SIZE, 2.4, 90, 80)]
)
@pytest.mark.parametrize("spelling", [str, lambda text: "\ufeffMarks\n\n" + text.replace(",", ";").replace(".", ",")])
def test_ground_points_give_the_angles_and_the_lens(tmp_path, photo, camera, spelling):
    points = write_points(tmp_path / "points.csv", camera, spelling=spelling)
    calibrate_camera(photo, tmp_path / "camera.toml", known={"height_m": camera.height_m}, points=points)
    found, pixels = read_camera(tmp_path / "camera.toml"), np.array([[50.0, 200], [600, 350]])
    assert found.horizontal_fov_deg == pytest.approx(camera.horizontal_fov_deg, abs=0.5)
    assert found.to_road(pixels + 0.5, SIZE) == pytest.approx(marks(camera, pixels), abs=0.05)


def test_the_command_draws_its_grid_on_whole_metres_and_overwrites_nothing(tmp_path, photo):
    command = "calibrate", "camera", photo, "--height", 1.7, "--points", write_points(tmp_path / "points.csv", ASKEW)
    assert pavecam(*command, cwd=tmp_path).returncode == 0
    grid = cv2.imread(str(tmp_path / "camera-grid.png"))
    for right_m, ahead_m, on_a_line in ((1, 4, True), (-1, 3, True), (1.5, 3.5, False)):
        x, y, weight = ASKEW.homography() @ [right_m, ahead_m, 1]
        assert (grid[round(y / weight), round(x / weight), 2] > 150) == on_a_line
    again = pavecam(*command, cwd=tmp_path)
    assert (again.returncode, "camera.toml already exists" in again.stderr) == (2, True)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"mirrored": True}, "negative to the right"),
        ({"spelling": lambda text: text.replace("560,", "1.021,")}, "line 3.*thousands"),
    ],
)
def test_mistaken_marks_are_refused(tmp_path, photo, mistake, cause):
    points = write_points(tmp_path / "points.csv", ASKEW, **mistake)
    with pytest.raises(InputError, match=cause):
        calibrate_camera(photo, tmp_path / "camera.toml", known={"height_m": 1.7}, points=points)
    assert not (tmp_path / "camera.toml").exists()


@pytest.mark.parametrize("yaw_deg", [4, 177])
def test_the_lane_gives_pitch_and_yaw(tmp_path, yaw_deg):
    camera = simulated.Camera(SIZE, pitch_deg=9, yaw_deg=yaw_deg)
    simulate(Drive((), camera, duration_s=3, frames_per_s=8, start_m=30, pitch_wobble_deg=0.5), tmp_path)
    known = {"height_m": 1.5, "horizontal_fov_deg": 62}
    found = calibrate_camera(tmp_path / "drive.mp4", tmp_path / "found.toml", known=known, rear=yaw_deg > 90).camera
    assert angles(found) == pytest.approx(angles(camera), abs=0.4)


def test_a_picture_without_a_lane_gives_no_angles(tmp_path, photo):
    with pytest.raises(InputError, match="does not show lines"):
        calibrate_camera(photo, tmp_path / "camera.toml", known={"height_m": 1.5, "horizontal_fov_deg": 62})


def test_a_real_lane_comes_out_parallel(tmp_path):
    known = {"height_m": 2.26, "horizontal_fov_deg": 44}
    camera = calibrate_camera(shared("brazil"), tmp_path / "camera.toml", known=known).camera
    first = cv2.imread(str(min(shared("brazil").iterdir())))
    edge_line = camera.to_road(np.argwhere(first[60:, 400:].min(axis=2) > 240)[:, ::-1] + [400.0, 60], (768, 480))
    assert np.ptp(edge_line.real) > 5
    assert abs(np.polyfit(edge_line.real, edge_line.imag, 1)[0]) < 0.02


def test_a_checkerboard_gives_the_lens(tmp_path, photo):
    board = np.pad(np.kron(np.indices((7, 10)).sum(axis=0) % 2 * 255, np.ones((40, 40))), 40, constant_values=255)
    rays = BARREL.rays(np.indices(SIZE).T + 0.5, SIZE)
    rng = np.random.default_rng(0)
    (tmp_path / "board").mkdir()
    for number in range(10):
        turn, middle = cv2.Rodrigues(rng.uniform(-0.5, 0.5, 3))[0], rng.uniform((-250, -70, 650), (250, 70, 800))
        on_board = rays @ np.linalg.inv(np.column_stack([turn[:, :2], middle])).T
        lookup = (on_board[..., :2] / on_board[..., 2:] + (240, 180)).astype(np.float32)
        picture = cv2.remap(board.astype(np.uint8), lookup, None, cv2.INTER_LINEAR, borderValue=255)
        cv2.imwrite(str(tmp_path / "board" / f"{number}.png"), picture)
    known = {"height_m": 1.5, "pitch_deg": 15}
    found = calibrate_camera(photo, tmp_path / "camera.toml", known=known, checkerboard=tmp_path / "board").camera
    pixels = np.array([[100.0, 300], [500, 220]])
    assert found.to_road(pixels, SIZE) == pytest.approx(BARREL.to_road(pixels, SIZE), abs=0.08)
    assert found.distortion[0] == pytest.approx(-0.25, abs=0.03)


def test_braking_gives_the_clock_offset_and_a_steady_speed_does_not(tmp_path):
    def fitted(name, **motion):
        drive = Drive((), simulated.Camera(SIZE), frames_per_s=15, pitch_wobble_deg=0.3, gps_drift_m=1, **motion)
        simulate(drive, tmp_path / name)
        video, log, file = (tmp_path / name / each for each in ("drive.mp4", "drive.nmea", "camera.toml"))
        start = drive.start + timedelta(seconds=1.7)
        return calibrate_camera(video, file, known={}, based_on=file, gps=log, start=start).camera

    camera = fitted("braking", speeds=((0, 9), (3, 9), (6, 1), (8, 1), (11, 8)), duration_s=14)
    assert abs(camera.clock_offset_s + 1.7) <= camera.clock_error_s < 0.4
    with pytest.raises(InputError, match="do not single out"):
        fitted("steady", duration_s=4)


def test_options_go_before_the_file_that_is_started_from(tmp_path, photo):
    file = tmp_path / "camera.toml"
    write_camera(BARREL, file)
    done = calibrate_camera(photo, file, known={"horizontal_fov_deg": 70}, based_on=file, rear=True)
    assert read_camera(file) == Camera(height_m=1.5, pitch_deg=15, yaw_deg=180, horizontal_fov_deg=70)
    assert "angles are those of" in done.remarks[0]
    with pytest.raises(InputError, match="with --gps"):
        calibrate_camera(photo, file, known={}, based_on=file, start=Drive.start)
