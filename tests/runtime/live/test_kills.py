"""Run as a script, this forks surveys and kills them; pytest's own threads make it no process to fork."""

import os
import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from helpers import ROOT
from live_rig import BenchCamera, PtyReceiver, placed_frames, query, surveying, wait_for
from pavecam.runtime.drive_log import DriveWriter
from pavecam.runtime.recording import recorded_frames

KILLS, AT_ONCE = 100, 5


def survey_until_killed(folder):
    """Notes each commit once it has returned, with the frames that it held."""
    commit = DriveWriter.commit

    def noted(drive):
        commit(drive)
        with (folder / "commits").open("a") as commits:
            print(drive._database.execute("SELECT count(*) FROM frames").fetchone()[0], file=commits)

    DriveWriter.commit = noted
    with (
        PtyReceiver(folder / "gps") as receiver,
        surveying(folder / "out", BenchCamera(15), gps=str(receiver.path), record=True, every_frame=True),
    ):
        threading.Event().wait()


def kill_surveys(root):
    chance = random.Random(0)
    for first in range(0, KILLS, AT_ONCE):
        doomed = []
        for number in range(first, first + AT_ONCE):
            (folder := root / str(number)).mkdir()
            if not (pid := os.fork()):
                try:
                    survey_until_killed(folder)
                finally:
                    os._exit(1)
            doomed.append((chance.uniform(0, 0.03 if number < 10 else 0.7), pid))
        wait_for(lambda folder=folder: (folder / "out").exists())
        started_s = time.monotonic()
        for life_s, pid in sorted(doomed):
            time.sleep(max(0, started_s + life_s - time.monotonic()))
            os.kill(pid, signal.SIGKILL)
        assert [os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) for _, pid in doomed] == [-signal.SIGKILL] * AT_ONCE


def test_a_drive_killed_at_any_moment_opens_with_all_that_was_committed(tmp_path):
    search_path = os.pathsep.join([str(ROOT / "tests"), *sys.path])
    subprocess.run([sys.executable, __file__, tmp_path], env=os.environ | {"PYTHONPATH": search_path}, check=True)
    frames = 0
    for drive in tmp_path.glob("*/out/drive-*"):
        assert query(drive, "PRAGMA integrity_check") == [("ok",)]
        stored = len(placed_frames(drive)[0])
        assert stored >= max(map(int, (drive.parent.parent / "commits").read_text().split()))
        assert query(drive, "SELECT count(*) FROM detections") == [(stored,)]
        assert stored == 0 or len(list(recorded_frames(drive))) == stored
        frames += stored
    assert frames > 0


def test_pictures_and_commits_are_synced_in_that_order_though_no_frame_follows(tmp_path, monkeypatch):
    camera, events, fsync, commit = BenchCamera(), [], os.fsync, DriveWriter.commit

    def noted_commit(drive):
        database = drive._database
        ((needed_bytes,),) = database.execute("SELECT total(byte_count) FROM recorded")
        events.append((needed_bytes <= sum(synced_bytes.values()), *database.execute("PRAGMA synchronous").fetchone()))
        commit(drive)

    def noted_fsync(descriptor):
        fsync(descriptor)
        if (path := Path(f"/proc/self/fd/{descriptor}").resolve()).suffix == ".mjpeg":
            synced_bytes[path] = path.stat().st_size

    synced_bytes = {}
    monkeypatch.setattr(os, "fsync", noted_fsync)
    monkeypatch.setattr(DriveWriter, "commit", noted_commit)
    with surveying(tmp_path, camera, record=True) as survey:
        wait_for(lambda: survey.status.analysed > 3)
        camera.scene = lambda _: None
        wait_for(lambda: survey.status.alarms and survey.status.alarms[0].title == "CAMERA LOST")
        wait_for(lambda: query(survey.folder, "SELECT count(*) FROM recorded") == [(survey.status.analysed,)])
    assert set(events) == {(True, 2)}  # 2 is FULL


if __name__ == "__main__":
    kill_surveys(Path(sys.argv[1]))
