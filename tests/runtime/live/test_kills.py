"""Run as a script, this forks surveys and kills them; pytest's own threads make it no process to fork."""

import gc
import os
import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from helpers import ROOT
from live_rig import BenchCamera, PtyReceiver, alarms, analyse_more, placed_frames, query, surveying, wait_for
from pavecam.runtime.drive_log import DriveWriter
from pavecam.runtime.live import journal
from pavecam.runtime.recording import recorded_frames

KILLS, AT_ONCE = 100, 4


def survey_until_killed(folder, chance):
    """Notes each commit's frames once it has returned. The kill follows a number of them, at any speed."""
    commit, frames_first, delay_s = DriveWriter.commit, chance.randrange(-1, 4), chance.uniform(0, 0.1)
    due = threading.Event()

    def kill():
        due.wait()
        time.sleep(delay_s / 10 if frames_first < 0 else delay_s)
        os.kill(os.getpid(), signal.SIGKILL)

    def noted(drive):
        commit(drive)
        ((frames,),) = drive._database.execute("SELECT count(*) FROM frames")
        with (folder / "commits").open("a") as commits:
            print(frames, file=commits)
        if frames >= frames_first:
            due.set()

    DriveWriter.commit = noted
    threading.Thread(target=kill).start()
    with (
        PtyReceiver(folder / "gps") as receiver,
        surveying(folder / "out", BenchCamera(15), gps=str(receiver.path), record=True, every_frame=True) as survey,
    ):
        survey.stop.wait(120)


def kill_surveys(root):
    journal._COMMIT_EVERY_S = 0.05  # so that more kills land inside a commit
    with surveying(root / "warm-up", BenchCamera(), record=True) as survey:  # spares each fork its first-use costs
        analyse_more(survey, 1)
    wait_for(lambda: threading.active_count() == 1)
    gc.freeze()
    for first in range(0, KILLS, AT_ONCE):
        doomed = []
        for number in range(first, first + AT_ONCE):
            (folder := root / str(number)).mkdir()
            if not (pid := os.fork()):
                try:
                    survey_until_killed(folder, random.Random(number))
                finally:
                    os._exit(1)
            doomed.append(pid)
        assert [os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) for pid in doomed] == [-signal.SIGKILL] * AT_ONCE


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
    assert frames > KILLS / 4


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
        wait_for(lambda: alarms(survey).get("CAMERA LOST") == "it is unplugged")
        wait_for(lambda: query(survey.folder, "SELECT count(*) FROM recorded") == [(survey.status.analysed,)])
    assert set(events) == {(True, 2)}  # 2 is FULL


if __name__ == "__main__":
    kill_surveys(Path(sys.argv[1]))
