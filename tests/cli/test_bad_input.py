import shutil
import wave

import cv2
import pytest

from helpers import marked_picture, northward_log, pavecam, rmc, write_video
from pavecam.runtime.model_info import SHIPPED_MODEL


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    pictures = [marked_picture(index) for index in range(20)]
    clip = write_video(folder / "clip.mp4", pictures, metadata={"creation_time": "2026-05-04T09:30:01Z"})
    write_video(folder / "undated.mp4", pictures)
    northward_log(folder / "drive.nmea", range(6))
    cv2.imwrite(str(folder / "photo.jpg"), pictures[0])
    (folder / "empty.mp4").touch()
    (folder / "notes.mp4").write_text("not a video\n" * 50)
    (folder / "truncated.mp4").write_bytes(clip.read_bytes()[:5000])
    (folder / "void.nmea").write_bytes(rmc("093001", status="V"))
    (folder / "last-year.nmea").write_bytes(rmc("093001", "040525"))
    (folder / "foreign.onnx").write_bytes(SHIPPED_MODEL.read_bytes().replace(b"\x07pavecam", b"\x07someone"))
    (folder / "newer.onnx").write_bytes(
        SHIPPED_MODEL.read_bytes().replace(b'"format_version":1', b'"format_version":9')
    )
    with wave.open(str(folder / "sound.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    assert pavecam("replay", "clip.mp4", "--out", "drive", cwd=folder).returncode == 0
    shutil.copytree(folder / "drive", folder / "report", ignore=shutil.ignore_patterns("drive.sqlite"))
    (folder / "nothing").mkdir()
    return folder


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("replay missing.mp4 --out new", "missing.mp4 does not exist"),
        ("replay empty.mp4 --out new", "empty.mp4 is empty"),
        ("replay truncated.mp4 --out new", "truncated.mp4 is cut off"),
        ("replay notes.mp4 --out new", "notes.mp4 is not a video"),
        ("replay photo.jpg --out new", "photo.jpg is not a video"),
        ("replay sound.wav --out new", "sound.wav is not a video"),
        ("replay clip.mp4 --gps missing.gpx --out new", "missing.gpx does not exist"),
        ("replay clip.mp4 --gps void.nmea --out new", "void.nmea has no fixes"),
        ("replay clip.mp4 --gps notes.mp4 --out new", "notes.mp4 is not NMEA, GPX"),
        ("replay clip.mp4 --gps last-year.nmea --out new", "does not overlap last-year.nmea"),
        ("replay undated.mp4 --gps drive.nmea --out new", "--start 2026-05-04T09:30:00Z"),
        ("replay clip.mp4 --start 2026-05-04T09:30:00 --out new", "has no time zone"),
        ("replay clip.mp4 --start 04/05/2026 --out new", "not an ISO 8601 time"),
        ("replay clip.mp4 --model notes.mp4 --out new", "notes.mp4 is damaged or not an ONNX model"),
        ("replay clip.mp4 --model foreign.onnx --out new", "foreign.onnx is not a pavecam model"),
        ("replay clip.mp4 --model newer.onnx --out new", "Upgrade pavecam"),
        ("replay clip.mp4 --crop 0 40 100 90 --out new", "shares from 0 to 1"),
        ("replay clip.mp4 --spacing 0 --out new", "out of range"),
        ("replay clip.mp4 --out drive", "drive already holds a drive"),
        ("replay clip.mp4 --out report", "report already holds detections.csv"),
        ("replay clip.mp4 --out photo.jpg", "photo.jpg"),
        ("demo --out drive", "drive already holds a drive"),
        ("detect nothing --out new.csv", "nothing holds no images"),
        ("detect notes.mp4 --out new.csv", "notes.mp4 is empty, damaged or not an image"),
        ("detect photo.jpg --out photo.jpg", "does not end in .csv"),
        ("track drive.nmea --out drive.nmea", "does not end in .csv"),
        ("report nothing --out new", "drive.sqlite does not exist"),
    ],
)
def test_bad_input_gets_a_message_and_changes_nothing(folder, command, message):
    before = contents(folder)
    result = pavecam(*command.split(), cwd=folder)
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert result.returncode == 2
    assert contents(folder) == before
