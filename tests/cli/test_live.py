import os
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from helpers import PAVECAM, ROOT, pavecam, rows
from live_rig import NOISE, PtyReceiver, free_port, program, query, rtsp_server, wait_for
from pavecam.cli.main import app
from pavecam.runtime.drive_log import DriveReader
from pavecam.runtime.footage import spread
from pavecam.runtime.live.settings import Settings, read_settings


def test_the_script_surveys_a_file_with_its_camera_and_a_replay_finds_the_same(clip, tmp_path):
    script, drive, again = ROOT / "runtime" / "run_camera.py", tmp_path / "drive-0008", tmp_path / "again"
    (tmp_path / "drive-0007").mkdir()
    (camera := tmp_path / "mine.toml").write_text("height_m = 1.4\npitch_deg = 5\nhorizontal_fov_deg = 70")
    (settings := tmp_path / "live.toml").write_text("keep_free_mb = 10\nstatus_port = 0\nrecord = true\nspacing_m = 1")
    options = ["--out", tmp_path, "--camera", camera, "--spacing", "5", "--threshold", "0", "--settings", settings]
    with PtyReceiver(tmp_path / "gps") as receiver:
        command = [sys.executable, script, "--source", clip, "--gps", receiver.path, *options]
        subprocess.run(command, check=True, timeout=600)
    assert pavecam("replay", drive, "--out", again).returncode == 0
    found = rows(drive / "detections.csv")
    assert any(row["latitude"] for row in found)
    assert rows(again / "detections.csv") == found
    for folder in (drive, again):
        assert (folder / "camera.toml").read_text() == camera.read_text()
        with closing(DriveReader(folder)) as reader:
            assert (reader.facts.crop[1] > 0.4, reader.facts.spacing_m) == (True, 5)
    frames = list(spread([drive], 1000))
    assert [frame.index for frame in frames] == [index for (index,) in query(drive, "SELECT frame FROM frames")]


def test_only_typed_options_override_the_settings_file(tmp_path, monkeypatch):
    (path := tmp_path / "live.toml").write_text(
        'record = true\nbackend = "cuda"\ncrop = [0, 0.5, 1, 1]\nstatus_port = 9'
    )
    seen = []
    monkeypatch.setattr(
        "pavecam.runtime.live.survey.check_devices", lambda settings: seen.append(settings) or sys.exit()
    )
    for options in ("", "--no-record --backend AUTO --crop 0 0 1 1 --status-port 8470"):
        with pytest.raises(SystemExit):
            app(["live", "--settings", str(path), *options.split()])
    assert [each.model_dump() for each in seen] == [read_settings(path).model_dump(), Settings().model_dump()]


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


@pytest.mark.parametrize("kind", [os.openpty, os.pipe])
def test_a_lost_terminal_does_not_end_the_survey(kind):
    reader, writer = kind()
    script = """import sys
from types import SimpleNamespace as Some
from pavecam.cli.status_line import status_line
with status_line() as show:
    print(file=sys.__stdout__, flush=True)
    input()
    show(Some(alarms=[Some(title="GPS LOST", cause="a tunnel", urgent=True)], line=str))
raise SystemExit(7)"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=writer
    ) as run:
        run.stdout.read(1)
        os.close(reader)
        run.communicate(b"\n")
    os.close(writer)
    assert run.returncode == 7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out new", "No camera was given"),
        ("--source /dev/video63", "Give one with --out"),
        ("--source drive.nmea --out new", "drive.nmea is not a video"),
        ("--source /dev/video63 --gps drive.nmea --out new", "is a file, not a receiver"),
        ("--source /dev/video63 --gps gpsd://127.0.0.1:99999 --out new", "is not a GPS receiver"),
        ("--source /dev/video63 --out new --status-address 0.0.0.0", "needs a token"),
        ("--source /dev/video63 --out drive.nmea", "drive.nmea is not a folder"),
    ],
)
def test_bad_input_gets_a_message_and_makes_no_drive(gps_log, tmp_path, options, message):
    result = pavecam("live", *options.split(), cwd=tmp_path)
    assert (result.returncode, message in result.stderr, "Traceback" in result.stderr) == (2, True, False)
    assert list(tmp_path.iterdir()) == [gps_log]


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
