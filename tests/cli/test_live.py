import signal
import subprocess
import sys
from contextlib import closing

import pytest

from helpers import PAVECAM, ROOT, pavecam, rows
from live_rig import NOISE, PtyReceiver, free_port, program, query, rtsp_server, wait_for
from pavecam.runtime.drive_log import DriveReader
from pavecam.runtime.footage import spread


def test_the_script_surveys_a_file_and_a_replay_finds_the_same(clip, tmp_path):
    out, script = tmp_path / "drives", ROOT / "runtime" / "run_camera.py"
    (out / "drive-0007").mkdir(parents=True)
    (settings := tmp_path / "live.toml").write_text("keep_free_mb = 10\nstatus_port = 0\ncrop = [0, 0.3, 1, 1]")
    with PtyReceiver(tmp_path / "gps") as receiver:
        options = ["--gps", receiver.path, "--out", out, "--record", "--threshold", "0", "--settings", settings]
        subprocess.run([sys.executable, script, "--source", clip, *options], check=True, timeout=600)
    assert pavecam("replay", out / "drive-0008", "--out", tmp_path / "again").returncode == 0
    found = rows(out / "drive-0008" / "detections.csv")
    assert any(row["latitude"] for row in found)
    assert rows(tmp_path / "again" / "detections.csv") == found


def test_a_camera_file_crops_the_road_and_stays_with_the_drive(clip, tmp_path):
    (camera := tmp_path / "mine.toml").write_text("height_m = 1.4\npitch_deg = 5\nhorizontal_fov_deg = 70")
    (settings := tmp_path / "live.toml").write_text("keep_free_mb = 10\nstatus_port = 0\nrecord = true")
    drive, again = tmp_path / "drive-0001", tmp_path / "again"
    assert (
        pavecam("live", "--source", clip, "--camera", camera, "--settings", settings, "--out", tmp_path).returncode == 0
    )
    assert pavecam("replay", drive, "--out", again).returncode == 0
    for folder in (drive, again):
        assert (folder / "camera.toml").read_text() == camera.read_text()
        with closing(DriveReader(folder)) as reader:
            assert reader.facts.crop[1] > 0.4
    frames = list(spread([drive], 1000))
    assert [frame.index for frame in frames] == [index for (index,) in query(drive, "SELECT frame FROM frames")]


def test_sigterm_completes_the_drive_and_no_password_is_kept(tmp_path):
    port, drive = free_port(), tmp_path / "drive-0001"
    options = ["--source", f"rtsp://admin:s3cr3t@127.0.0.1:{port}/road", "--out", tmp_path, "--status-port", "0"]
    with rtsp_server(port, password="s3cr3t"):
        survey = subprocess.Popen([*PAVECAM, "live", *options], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        try:
            wait_for(lambda: drive.exists() and query(drive, "SELECT id FROM frames"), 120)
            survey.send_signal(signal.SIGTERM)
            output = survey.communicate(timeout=60)[0]
        finally:
            survey.kill()
    assert survey.returncode == 0
    assert f"pavecam report {drive}".encode() in output
    assert b"s3cr3t" not in output + b"".join(path.read_bytes() for path in drive.iterdir())
    with closing(DriveReader(drive)) as reader:
        assert reader.facts.complete


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out new", "No camera was given"),
        ("--source clip.mp4", "Give one with --out"),
        ("--source drive.nmea --out new", "drive.nmea is not a video"),
        ("--source clip.mp4 --gps drive.nmea --out new", "is a file, not a receiver"),
        ("--source clip.mp4 --gps gpsd://127.0.0.1:99999 --out new", "is not a GPS receiver"),
        ("--source clip.mp4 --out new --status-address 0.0.0.0", "needs a token"),
        ("--source clip.mp4 --out clip.mp4", "clip.mp4"),
    ],
)
def test_bad_input_gets_a_message_and_makes_no_drive(clip, gps_log, tmp_path, options, message):
    result = pavecam("live", *options.split(), cwd=tmp_path)
    assert (result.returncode, message in result.stderr, "Traceback" in result.stderr) == (2, True, False)
    assert sorted(tmp_path.iterdir()) == [clip, gps_log]


def verdicts(result):
    return {line[9:].partition(":")[0]: line[:8].strip() for line in result.stdout.splitlines()}


def test_the_doctor_passes_what_works(tmp_path):
    program("gst-launch-1.0")
    with PtyReceiver(tmp_path / "gps", baud=4800) as receiver:
        result = pavecam("doctor", "--source", NOISE, "--gps", receiver.path, "--out", tmp_path / "new")
    assert list(verdicts(result)) == ["camera", "GPS", "back end", "disk", "clock"]
    assert set(verdicts(result).values()) <= {"ok", "warning"}
    for finding in ("160×96", "at 4800 baud has a fix at 48.1", "GPS says 2026-05-04 09:3"):
        assert finding in result.stdout
    assert (result.returncode, list(tmp_path.iterdir())) == (0, [])


def test_the_doctor_gives_a_remedy_for_each_failure(tmp_path):
    (settings := tmp_path / "live.toml").write_text('keep_free_mb = 1_000_000_000\nmodel = "none.onnx"\nout = "."')
    devices = ["--source", "/dev/video63", "--gps", f"gpsd://127.0.0.1:{free_port()}"]
    result = pavecam("doctor", "--settings", settings, *devices)
    assert (result.returncode, list(verdicts(result).values())) == (1, ["failed"] * 4 + ["skipped"])
    for remedy in ("/dev/v4l/by-id", "systemctl start gpsd", "use the shipped model", "Move older drives"):
        assert remedy in result.stdout
