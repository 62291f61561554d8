import os
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, suppress

import pytest

from cameras import write_clip, write_log, write_photo
from helpers import PAVECAM, pavecam, rows
from pavecam.runtime.errors import InputError
from pavecam.survey.fleet import survey_fleet
from pavecam.survey.fleet_drive import Settings

LONG_FRAMES = 20
# A narrow crop keeps the work small, and a threshold of 0 finds boxes with any model.
OPTIONS = ("--every-frame", "--backend", "cpu", "--threshold", "0", "--crop", "0.2", "0.6", "0.5", "0.9")
GOOD = ("van1-DCIM", "van2-DCIM", "photos")


@pytest.fixture(scope="module")
def drives(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    for clip in range(2):
        write_clip(folder / f"van1/DCIM/{clip}.mp4", LONG_FRAMES / 10, clip * LONG_FRAMES // 10)
    write_log(folder / "van1/DCIM/drive.nmea", range(6))
    write_log(write_clip(folder / "van2/DCIM/a.mkv", 0.4, 7201).with_suffix(".nmea"), range(4))
    for second in range(3):
        write_photo(folder / f"photos/{second}.jpg", second, second)
    (folder / "broken.mp4").write_text("not a video")
    return [folder / name for name in ("van1/DCIM", "broken.mp4", "van2/DCIM", "photos")]


@pytest.fixture(scope="module")
def local(drives, tmp_path_factory):
    out = tmp_path_factory.mktemp("local")
    return out, pavecam("fleet", *drives, *OPTIONS, "--out", out)


def statuses(out):
    return {row["drive"]: row["status"] for row in rows(out / "fleet.csv")}


def outputs(out):
    tables = ("detections.csv", "defects.geojson", "segments.csv", "track.csv", "crops/*")
    return {file.relative_to(out): file.read_bytes() for table in tables for file in out.glob(f"*/{table}")}


def wait_until_begun(drive, process):
    uri = f"file:{drive}/drive.sqlite?mode=ro"
    while process.poll() is None:
        with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as database:
            database.execute("SELECT * FROM frames")
            return
        time.sleep(0.01)
    pytest.fail("the fleet ended before it began the drive")


def test_a_bad_drive_is_reported_and_stops_no_other(local):
    out, result = local
    assert result.returncode == 2
    assert "broken.mp4 is not a video" in result.stderr
    assert "4 drives (3 done, 1 failed)" in result.stdout
    assert statuses(out) == dict.fromkeys(GOOD, "done") | {"broken": "failed"}
    assert [row["frames"] for row in rows(out / "fleet.csv")] == [str(LONG_FRAMES), "0", "2", "3"]
    assert all(row["latitude"] for name in GOOD for row in rows(out / name / "detections.csv")[:1] or [{}])


def test_a_killed_fleet_skips_what_is_done_and_resumes_the_rest(drives, local, tmp_path):
    command = ["fleet", *drives[2:], drives[0], *OPTIONS, "--out", tmp_path]
    with subprocess.Popen([*PAVECAM, *command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        wait_until_begun(tmp_path / "van1-DCIM", process)
        process.kill()
    written_ns = (tmp_path / "photos/report.html").stat().st_mtime_ns
    assert pavecam(*command).returncode == 0
    assert statuses(tmp_path) == dict.fromkeys(GOOD, "skipped") | {"van1-DCIM": "resumed"}
    assert (tmp_path / "photos/report.html").stat().st_mtime_ns == written_ns
    assert outputs(tmp_path) == outputs(local[0])


def test_a_cluster_that_loses_a_worker_gives_the_local_output(drives, local, tmp_path):
    distributed = pytest.importorskip("distributed", reason="the cluster extra is not installed")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        distributed.Client(cluster) as client,
    ):
        workers = client.run(os.getpid)
        command = [*PAVECAM, "fleet", *drives, *OPTIONS, "--out", tmp_path, "--cluster", cluster.scheduler_address]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            wait_until_begun(tmp_path / "van1-DCIM", process)
            writer = int((tmp_path / ".van1-DCIM.lock").read_text().split()[0])
            assert writer in workers.values()
            os.kill(writer, signal.SIGKILL)
    assert process.returncode == 2
    assert (statuses(tmp_path)["van1-DCIM"], statuses(tmp_path)["broken"]) == ("resumed", "failed")
    assert outputs(tmp_path) == outputs(local[0])


def test_other_footage_or_settings_never_pass_for_done(tmp_path):
    clip, out = write_clip(tmp_path / "card/a.mp4", 0.4, 0), tmp_path / "out"

    def run(**settings):
        return survey_fleet([clip.parent], out, Settings(backend="cpu", **settings))["card"]

    assert [run().status, run().status] == ["done", "skipped"]
    before = outputs(out)
    assert "other files or settings" in run(spacing_m=5).messages[0]
    (tmp_path / "card/b.mp4").write_text("cut off")
    assert "other files or settings" in run().messages[0]
    assert outputs(out) == before
    result = pavecam("fleet", clip.parent, "--out", tmp_path / "again")
    assert (result.returncode, "1 done, 1 unreadable files" in result.stdout) == (2, True)


def test_a_log_that_was_killed_while_empty_is_begun_again(tmp_path):
    clip, out = write_clip(tmp_path / "a.mp4", 0.4, 0), tmp_path / "out"
    (out / "a").mkdir(parents=True)
    (out / "a/drive.sqlite").touch()
    assert "already holds a drive" in survey_fleet([clip], out, Settings())["a"].messages[0]
    (out / "a/job.json").write_text('{"fingerprint": ""}')
    assert survey_fleet([clip], out, Settings())["a"].status == "done"


def test_a_survey_is_never_written_into_its_footage(drives):
    with pytest.raises(InputError, match="holds footage"):
        survey_fleet(drives[3:], drives[3].parent, Settings())
