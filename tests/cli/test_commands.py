import signal
import sqlite3
import subprocess
import time
from contextlib import closing, suppress

import cv2
import numpy as np
import pytest

from helpers import PAVECAM, marked_picture, northward_log, pavecam, rmc, rows, shared, write_video


def test_track_writes_one_row_for_each_fix(gps_log, tmp_path):
    assert pavecam("track", gps_log, "--out", tmp_path / "track.csv").returncode == 0
    table = rows(tmp_path / "track.csv")
    assert len(table) == 6
    assert table[0].items() >= {"time_utc": "2026-05-04T09:30:00.000Z", "latitude": "48.1", "longitude": "11.4"}.items()


def test_detect_writes_the_good_photos_and_names_the_bad_one(tmp_path):
    for name in ("10.JPG", "9 straße.png", ".hidden.jpg"):
        cv2.imencode(".jpg", marked_picture())[1].tofile(tmp_path / name)
    (tmp_path / "broken.jpg").write_text("no picture")
    bitmap = cv2.imencode(".bmp", marked_picture())[1].tobytes()
    (tmp_path / "huge.bmp").write_bytes(bitmap[:21] + b"\x01" + bitmap[22:])
    result = pavecam("detect", tmp_path, "--threshold", 0, "--out", tmp_path / "found.csv")
    assert result.returncode == 2
    assert "broken.jpg is empty, damaged or not an image" in result.stderr
    assert {(row["frame"], row["source"]) for row in rows(tmp_path / "found.csv")} == {
        ("0", "9 straße.png"),
        ("1", "10.JPG"),
    }


def test_detect_gives_pixels_of_the_upright_photo(tmp_path):
    jpeg = cv2.imencode(".jpg", marked_picture(size=(400, 200)))[1].tobytes()
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"  # turn 90° clockwise
    (tmp_path / "a.jpg").write_bytes(jpeg[:2] + b"\xff\xe1" + (len(exif) + 2).to_bytes(2, "big") + exif + jpeg[2:])
    pavecam("detect", tmp_path / "a.jpg", "--threshold", 0, "--out", tmp_path / "found.csv")
    table = rows(tmp_path / "found.csv")
    assert max(float(row["x2"]) for row in table) <= 200 < max(float(row["y2"]) for row in table)


def test_a_cut_off_video_is_surveyed_with_a_warning(tmp_path):
    path = write_video(tmp_path / "a.mkv", map(marked_picture, range(40)))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    result = pavecam("replay", path, "--out", tmp_path / "out")
    assert result.returncode == 0
    assert "a.mkv is cut off" in result.stderr
    assert "no positions" in result.stderr


def test_replay_keeps_its_camera_file_and_looks_only_at_the_road(clip, gps_log, tmp_path):
    camera, out = tmp_path / "van.toml", tmp_path / "out"
    camera.write_text("# The van\nheight_m = 1.5\npitch_deg = 0\nhorizontal_fov_deg = 60\ncrop = [0, 0, 1, 0.9]\n")
    command = "replay", clip, "--gps", gps_log, "--camera", camera, "--threshold", 0, "--out", out
    assert pavecam(*command, "--start", "2020-01-01T00:00Z").returncode == 2
    assert not out.exists()
    assert "no camera file" not in pavecam(*command).stderr
    assert (out / "camera.toml").read_bytes() == camera.read_bytes()
    rows_px = [float(row[side]) for row in rows(out / "detections.csv") for side in ("y1", "y2")]
    assert 96 < min(rows_px) < max(rows_px) <= 173


def frames_logged(folder):
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{folder}/drive.sqlite?mode=ro", uri=True)) as database:
        return database.execute("SELECT count(*) FROM frames").fetchone()[0]
    return 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_replay_keeps_what_is_done(tmp_path, stop):
    video, out = (
        write_video(tmp_path / "a.mp4", [marked_picture(size=(160, 96))] * 3000, codec="mpeg4"),
        tmp_path / "out",
    )
    command = [*PAVECAM, "replay", video, "--every-frame", "--threshold", "0", "--out", out]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not (done := frames_logged(out)):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(stop)
        messages = process.communicate(timeout=120)[1]
    if stop == signal.SIGKILL:
        messages = pavecam("report", out, "--out", out).stderr
    else:
        assert process.returncode == 1
    assert "did not run to its end" in messages
    assert "Traceback" not in messages
    frames = {int(row["frame"]) for row in rows(out / "detections.csv")}
    assert done <= len(frames) < 3000
    assert frames == set(range(len(frames)))


def test_real_cracks_get_the_real_logs_positions_across_midnight(tmp_path):
    log = shared("gps/nmea/drive-midnight-nevada.nmea")
    photos = [cv2.imread(str(path)) for path in sorted(shared("brazil").glob("*.jpg"))[:30]]
    video = write_video(tmp_path / "a.mp4", photos, times_ms=[250 * index for index in range(30)])
    assert (
        pavecam("replay", video, "--gps", log, "--start", "2005-09-25T23:59:56Z", "--out", tmp_path / "out").returncode
        == 0
    )

    fields = [line.split(",") for line in log.read_text().splitlines() if line.startswith("$GPRMC")]
    seconds = [
        (int(f[9][:2]) - 26) * 86400 + int(f[1][:2]) * 3600 + int(f[1][2:4]) * 60 + int(f[1][4:]) for f in fields
    ]
    north = [int(f[3][:2]) + float(f[3][2:]) / 60 for f in fields]
    west = [int(f[5][:3]) + float(f[5][3:]) / 60 for f in fields]
    table = rows(tmp_path / "out" / "detections.csv")
    assert {row["time_utc"][:10] for row in table} == {"2005-09-25", "2005-09-26"}
    for row in table:
        second = int(row["frame"]) / 4 - 4
        expected = np.interp(second, seconds, north), -np.interp(second, seconds, west)
        assert (float(row["latitude"]), float(row["longitude"])) == pytest.approx(expected, abs=1e-7)


def test_bench_reports_each_stage(clip):
    result = pavecam("bench", clip, "--backend", "cpu")
    table = {
        line[:40].strip(): [float(cell) for cell in line[40:].split()] for line in result.stdout.splitlines()[2:-1]
    }
    assert {"decode", "alone: network", "drive log", "frame to tagged result"} <= set(table)
    assert all(len(times_ms) == 3 and times_ms == sorted(times_ms) for times_ms in table.values())
    assert "frames a second" in result.stdout.splitlines()[-1]


def test_frames_are_sampled_on_the_corrected_clock(clip, tmp_path):
    standing = [rmc(f"09300{second}", latitude="4806.000000,N") for second in range(5)]
    log = northward_log(tmp_path / "drive.nmea", range(5, 10))
    log.write_bytes(b"".join(standing) + log.read_bytes())
    (camera := tmp_path / "mine.toml").write_text(
        "height_m = 1.4\npitch_deg = 90\nhorizontal_fov_deg = 70\nclock_offset_s = 5"
    )
    result = pavecam("replay", clip, "--gps", log, "--camera", camera, "--out", tmp_path / "out")
    assert " in 9 frames" in result.stdout  # on the video's own clock it would stand still
