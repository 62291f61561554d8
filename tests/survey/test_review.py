import http.client
import json
import signal
import sqlite3
import subprocess
from contextlib import closing
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest

from helpers import PAVECAM, ROOT, SquareFinder, pavecam, rows
from pavecam.runtime.camera_file import read_camera
from pavecam.runtime.detector import Detector
from pavecam.runtime.errors import InputError
from pavecam.runtime.replay import replay
from pavecam.survey.decisions import REJECTED, store_verdict
from pavecam.survey.findings import open_findings
from pavecam.survey.report import report
from pavecam.survey.review_server import serve_review
from pavecam.survey.training_export import export_training_data
from surveys import crack, defects, drive_over, later, logged, pothole

DRIVE = drive_over(pothole(20), pothole(30), crack(40, 3), pothole(50))


@pytest.fixture
def folder(tmp_path):
    folder = logged(tmp_path, DRIVE)
    report([folder], folder, segment_m=25)
    return folder


def ask(url, method="GET", **headers):
    address = urlsplit(url)
    with closing(http.client.HTTPConnection(address.netloc, timeout=60)) as connection:
        connection.request(method, address.path, headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.read()


def outcome(out):
    return [(row["id"], row["class"], row["review"]) for row in defects(out)]


def start_review(folder):
    process = subprocess.Popen([*PAVECAM, "review", folder, "--no-browser"], stdout=subprocess.PIPE, text=True)
    return process, process.stdout.readline().split()[-1]


def test_keys_decide_and_finishing_updates_the_report(folder, tab):
    process, url = start_review(folder)
    with process:
        try:
            tab.goto(url)
            tab.wait_for_function("() => document.getElementById('photo').naturalWidth")
            tab.keyboard.type("ar3ru")
            tab.click("#finish")
            tab.get_by_text("Finished.").wait_for()
            assert process.wait(120) == 0
        finally:
            process.kill()
    assert outcome(folder) == [
        ("1", "pothole", "accepted"),
        ("3", "alligator_crack", "accepted"),
        ("4", "pothole", "unreviewed"),
    ]
    assert len(rows(folder / "segments.csv")) == 3


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_decision_is_stored_at_once(folder, stop):
    process, url = start_review(folder)
    with process:
        status = ask(f"{url}defects/2/-1", "POST")[0]
        process.send_signal(stop)
    if stop == signal.SIGKILL:
        report([folder], folder)
    assert (status, [row["id"] for row in defects(folder)]) == (200, ["1", "3", "4"])


def test_decisions_survive_another_camera_folder_and_drive(folder, tmp_path):
    with serve_review(folder) as server:
        for decision in ("1/-1", "3/2"):
            ask(f"{server.url}defects/{decision}", "POST")
    camera = read_camera(folder / "camera.toml").model_copy(update={"pitch_deg": 14.5, "clock_offset_s": 0.1})
    report([logged(tmp_path, later(DRIVE)), folder], tmp_path / "again", camera=camera)
    assert [row[1:] for row in outcome(tmp_path / "again")] == [
        ("pothole", "unreviewed"),
        ("alligator_crack", "accepted"),
        ("pothole", "unreviewed"),
    ]


def test_an_unconfirmed_box_counts_once_accepted(tmp_path):
    folder = logged(tmp_path, drive_over())
    with closing(sqlite3.connect(folder / "drive.sqlite")) as log, log:
        log.execute("INSERT INTO detections VALUES (1, 15, 'pothole', 0.9, 600, 300, 680, 330, x'00')")
    assert not report([folder], folder).defects
    with serve_review(folder) as server:
        assert json.loads(ask(f"{server.url}defects")[1])["confirmed"] == [False]
        ask(f"{server.url}defects/1/3", "POST")
    assert report([folder], folder).defects == {"pothole": 1}


def test_a_rejected_stray_box_hides_no_damage_that_another_drive_finds(tmp_path):
    stray = logged(tmp_path, drive_over())
    with closing(sqlite3.connect(stray / "drive.sqlite")) as log, log:
        log.execute("INSERT INTO detections VALUES (1, 15, 'pothole', 0.9, 600, 300, 680, 330, x'00')")
    with open_findings([stray]) as findings:
        store_verdict(findings.drives[0], np.array([0]), REJECTED, findings.classes)
    report([stray, logged(tmp_path, later(drive_over(pothole(33))))], tmp_path / "both")
    assert [(row["passes"], row["review"]) for row in defects(tmp_path / "both")] == [("2", "unreviewed")]


def test_only_the_reviews_own_page_is_served(folder):
    with serve_review(folder) as server:
        assert server.server_address[0] == "127.0.0.1"
        reject = f"{server.url}defects/1/-1"
        assert ask(reject, "POST", Origin="https://example.org")[0] == 403
        assert ask(reject, "POST", Host=f"example.org:{server.server_port}")[0] == 403
        assert ask(reject.replace(server.secret, "x" * len(server.secret)), "POST")[0] == 403
        assert ask(f"http://{server.host}/")[0] == ask(f"{server.url}finish", "POST", Origin="null")[0] == 403
        for wrong in ("defects/0/-1", "defects/9/-1", "defects/1/4", "defects/x/1"):
            assert ask(server.url + wrong, "POST")[0] == 404
        assert ask(reject)[0] == ask(f"{server.url}photos/-1")[0] == 404
        assert not server.finished.is_set()
    assert not (folder / "review.sqlite").exists()


def test_format_1_decisions_open_and_belong_to_their_boxes(tmp_path):
    def run(name, script):
        with closing(sqlite3.connect(tmp_path / f"{name}.sqlite")) as database:
            database.executescript(script)

    for name in ("drive", "review"):
        run(name, (ROOT / "tests" / "stored" / f"{name}-format-1.sql").read_text())
    assert report([tmp_path], tmp_path).defects == {"alligator_crack": 1}
    run("drive", "UPDATE detections SET x1 = 11")
    assert "alligator_crack" not in report([tmp_path], tmp_path).defects
    run("review", "PRAGMA user_version = 2")
    with pytest.raises(InputError, match="newer pavecam"):
        report([tmp_path], tmp_path)


@pytest.mark.parametrize("whole_frames", [False, True])
def test_the_export_is_a_data_set_that_training_reads(clip, gps_log, tmp_path, whole_frames):
    reader = pytest.importorskip("pavecam.training.datasets.reader")
    folder = tmp_path / "drive"
    replay(clip, folder, gps=gps_log, detector=Detector(SquareFinder()))
    report([folder], folder)
    with pytest.raises(InputError, match="has been reviewed"):
        export_training_data(folder, tmp_path / "data")
    with open_findings([folder]) as findings:
        store_verdict(findings.drives[0], np.array([1, 2]), 0, findings.classes)
        store_verdict(findings.drives[0], np.array([4]), REJECTED, findings.classes)
    result = pavecam("review", folder, "--export", tmp_path / "data", *["--video", clip] * whole_frames)
    assert "2 boxes in 3 pictures" in result.stdout

    photos = sorted(reader.read_labelled(tmp_path / "data", ["square"]), key=lambda photo: photo.path)
    assert [len(photo.boxes_px) for photo in photos] == [1, 1, 0]
    for photo in photos[:2]:
        grey = cv2.imread(str(photo.path), cv2.IMREAD_GRAYSCALE)
        x, y, width, height = cv2.boundingRect((grey > 150).astype("uint8"))
        assert photo.boxes_px[0] == pytest.approx([x, y, x + width, y + height], abs=2)
        assert (grey.shape == (192, 320)) == whole_frames
