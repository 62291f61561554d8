import shutil
import socket
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from helpers import SquareFinder, marked_picture
from live_rig import (
    HIGHWAY_MPS,
    BenchCamera,
    PtyReceiver,
    alarms,
    analyse_more,
    free_port,
    gaps,
    placed_frames,
    query,
    surveying,
    wait_for,
)
from pavecam.runtime.camera_file import read_camera
from pavecam.runtime.detector import Detector
from pavecam.runtime.drive_log import DriveReader
from pavecam.runtime.errors import InputError
from pavecam.runtime.gps.fix import Fix, Reading
from pavecam.runtime.gps.track import distance_m
from pavecam.runtime.live import survey as survey_module
from pavecam.runtime.live.navigator import Navigator
from pavecam.runtime.live.settings import Settings
from pavecam.runtime.live.status import hottest_c
from pavecam.runtime.recording import recorded_frames
from pavecam.runtime.replay import replay_drive
from pavecam.runtime.sampling import Sampler
from pavecam.runtime.utc import to_ns
from pavecam.simulator.drive import Drive
from pavecam.survey import drives


@pytest.fixture
def camera():
    return BenchCamera()


@pytest.fixture
def receiver(tmp_path):
    with PtyReceiver(tmp_path / "gps") as receiver:
        yield receiver


class Held(SquareFinder):
    """A back end that takes as long as the test likes."""

    def __init__(self):
        self.released = threading.Event()

    def run(self, image):
        assert self.released.wait(120)
        return super().run(image)


def sampled_m(speed_mps, wander_m=0.0, reports_speed=True, seconds=60):
    """Where frames are taken, at 30 a second with a fix a second, once there are two fixes."""
    navigator, sampler, drive, taken_m = Navigator(0), Sampler(2.0), Drive(), []
    wander = np.random.default_rng(0).normal(0, wander_m, (seconds, 2))
    for frame in range(30 * seconds):
        time_ns, along_m = frame * 10**9 // 30, speed_mps * frame / 30
        if frame % 30 == 0:
            place = drive.position(along_m + wander[frame // 30, 0], wander[frame // 30, 1])
            navigator.add(Reading(Fix(10**18 + time_ns, *place, None, speed_mps if reports_speed else None), time_ns))
        if sampler.take(time_ns, navigator.reckon(time_ns)) and frame > 30:
            taken_m.append(along_m)
    return taken_m


@pytest.mark.parametrize("reports_speed", [True, False])
@pytest.mark.parametrize("speed_mps", [1.0, 8.0, HIGHWAY_MPS])
def test_frames_are_taken_by_distance(speed_mps, reports_speed):
    steps_m = np.diff(sampled_m(speed_mps, reports_speed=reports_speed))
    assert 1.95 <= steps_m.min() <= steps_m.max() <= 2.05 + speed_mps / 30


def test_a_red_light_adds_nothing_though_the_receiver_wanders():
    assert sampled_m(0.0, wander_m=2.0) == []


def test_a_crawl_is_still_surveyed():
    assert np.diff([0, *sampled_m(0.3, seconds=100), 30]).max() < 6


def test_frames_get_gps_time_and_the_place_at_exposure_whatever_the_system_clock_says(
    tmp_path, camera, receiver, monkeypatch
):
    monkeypatch.setattr(time, "time_ns", lambda: 0)
    with surveying(tmp_path / "out", camera, gps=str(receiver.path)) as survey:
        placed = wait_for(lambda: (latest := survey.status.latest) and latest.latitude and latest)
        analyse_more(survey)
    times_ns, utc_ns, places = placed_frames(survey.folder)
    true_utc_ns = to_ns(receiver.drive.start) + survey.origin_ns + times_ns - receiver.started_ns
    true_places = np.array([receiver.place_at(survey.origin_ns + time_ns) for time_ns in times_ns.tolist()])
    assert np.abs(utc_ns - true_utc_ns).max() < 0.25e9
    assert np.nanmax(distance_m(places, true_places)) < 0.25 * HIGHWAY_MPS
    assert survey.folder == tmp_path / "out" / "drive-0001"
    assert placed.time_utc.startswith("2026-05-04T09:3")


@pytest.mark.usefixtures("impatient")
def test_a_lost_receiver_is_an_alarm_and_a_gap_whose_frames_are_kept_without_a_position(
    tmp_path, camera, receiver, monkeypatch
):
    monkeypatch.setattr("pavecam.runtime.gps.track.MAX_GAP_S", 0.5)
    with surveying(tmp_path / "out", camera, gps=str(receiver.path)) as survey:
        wait_for(lambda: survey.status.driven_m > 30)
        receiver.unplug()
        wait_for(lambda: "does not exist" in alarms(survey).get("GPS LOST", ""))
        assert (survey.status.has_fix, survey.status.speed_mps) == (False, None)
        analyse_more(survey, 35)
        driven_m = survey.status.driven_m
        receiver.plug()
        wait_for(lambda: survey.status.driven_m > driven_m + 20)
    gap = next(gap for gap in gaps(survey.folder, "gps") if "does not exist" in gap.cause)
    times_ns, _, places = placed_frames(survey.folder)
    inside = (gap.start_ns + 0.3e9 < times_ns) & (times_ns < gap.end_ns - 0.3e9)
    assert np.count_nonzero(inside) > 25
    assert np.isnan(places[inside]).all()
    assert np.isfinite(places[times_ns > gap.end_ns]).any()
    assert query(survey.folder, "SELECT count(*) FROM detections") == [(len(times_ns),)]


@pytest.mark.parametrize(
    ("bgr", "title", "cause"),
    [
        (None, "CAMERA LOST", "it is unplugged"),
        (marked_picture(20), "CAMERA LOST", "it repeats one picture"),
        (np.full((192, 320, 3), 9, np.uint8), "LENS COVERED", "its lens is covered, or it is too dark"),
    ],
    ids=["unplugged", "frozen", "covered"],
)
@pytest.mark.usefixtures("impatient")
def test_a_camera_that_fails_is_an_alarm_and_a_gap(tmp_path, camera, receiver, bgr, title, cause):
    with surveying(tmp_path / "out", camera, gps=str(receiver.path)) as survey:
        wait_for(lambda: survey.status.driven_m > 5)
        camera.scene, openings = lambda _: bgr, camera.openings
        wait_for(lambda: alarms(survey).get(title) == cause and (title == "LENS COVERED" or camera.openings > openings))
        camera.scene = camera.road
        wait_for(lambda: title not in alarms(survey))
        analyse_more(survey, 3)
    gap = next(gap for gap in gaps(survey.folder, "camera") if gap.cause == cause)
    times_ns = placed_frames(survey.folder)[0]
    assert not ((gap.start_ns < times_ns) & (times_ns < gap.end_ns)).any()
    assert times_ns.max() > gap.end_ns
    with closing(DriveReader(survey.folder)) as reader:
        assert any(note.startswith("the camera gave no usable picture for") for note in reader.notes())


def test_slow_inference_drops_frames_counts_them_and_goes_on_with_the_newest(tmp_path, camera):
    backend = Held()
    with surveying(tmp_path, camera, backend, every_frame=True) as survey:
        try:
            wait_for(lambda: survey.status.dropped > 20 and "DROPPING FRAMES" in alarms(survey))
        finally:
            backend.released.set()
        analyse_more(survey)
    numbers = [number for (number,) in query(survey.folder, "SELECT frame FROM frames ORDER BY id")]
    assert len(numbers) + sum(gap.frames for gap in gaps(survey.folder, "dropped")) >= numbers[-1] + 1
    assert sum(number < 20 for number in numbers) <= 8
    with closing(DriveReader(survey.folder)) as reader:
        assert "were dropped" in reader.notes()[-1]


def test_the_watchdog_is_fed_without_devices_but_not_with_a_stuck_back_end(tmp_path, camera, monkeypatch):
    backend, camera.scene = Held(), lambda _: None
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")  # a free abstract name
        systemd.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@{systemd.getsockname()[1:].decode()}")
        with surveying(tmp_path, camera, backend) as survey:
            try:
                heard = set()
                wait_for(
                    lambda: (
                        heard.add(systemd.recv(999)[:30])
                        or len(heard & {b"READY=1", b"WATCHDOG=1\nSTATUS=CAMERA LOST "}) == 2
                    )
                )
                camera.scene = camera.road
                wait_for(lambda: survey.status.dropped)
                monkeypatch.setattr(survey_module, "_STUCK_S", 0.3)
                wait_for(lambda: "SURVEY STUCK" in alarms(survey))
                systemd.settimeout(0.5)
                with pytest.raises(TimeoutError):
                    wait_for(lambda: not systemd.recv(999))
            finally:
                backend.released.set()


def test_a_failing_back_end_ends_the_survey_and_keeps_what_was_done(tmp_path, camera):
    backend = SquareFinder()

    def fail():
        with surveying(tmp_path, camera, backend) as survey:
            analyse_more(survey, 3)
            backend.run = None
            assert survey.stop.wait(60)

    with pytest.raises(TypeError):
        fail()
    with closing(DriveReader(tmp_path / "drive-0001")) as reader:
        assert (reader.detection_count() >= 3, reader.facts.complete) == (True, False)


def test_a_filling_disk_stops_recording_then_photos_then_detections(tmp_path, monkeypatch):
    camera = BenchCamera(100)
    disk = SimpleNamespace(free=10**9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    sql = """SELECT (SELECT count(*) FROM recorded), count(nullif(length(photo_jpeg), 0)), count(*) FROM detections"""
    growth = []

    def commit_with(free_mb):
        disk.free = free_mb * 10**6
        wait_for(lambda: survey.status.free_mb == free_mb)

    with surveying(tmp_path, camera, record=True, every_frame=True) as survey:
        for free_mb, lacking in (
            (1000, None),
            (199, "recording"),
            (49, "recording or photos"),
            (9, "recording or photos or detections"),
            (1000, None),
        ):
            commit_with(free_mb)
            before = query(survey.folder, sql)[0]
            analyse_more(survey, 20)
            commit_with(free_mb + 0.5)
            growth.append(np.sign(np.subtract(query(survey.folder, sql)[0], before)).tolist())
            causes = [cause for title, cause in alarms(survey).items() if title.startswith("DISK")]
            assert causes == ([f"no room for {lacking}"] if lacking else [])
    assert growth == [[1, 1, 1], [0, 1, 1], [0, 0, 1], [0, 0, 0], [1, 1, 1]]
    assert all(gaps(survey.folder, kind) for kind in ("recording", "photos", "detections"))
    assert len(list(recorded_frames(survey.folder))) == query(survey.folder, sql)[0][0]


def test_a_replay_gives_the_live_detections_and_bears_a_cut_segment(tmp_path, camera, receiver):
    settings = {"gps": str(receiver.path), "record": True, "crop": (0, 0.25, 1, 1), "gps_delay_ms": 40}
    with surveying(tmp_path / "out", camera, **settings) as survey:
        analyse_more(survey, 15)
    replay_drive(survey.folder, tmp_path / "again", detector=Detector(SquareFinder()))
    for table in ("frames", "detections", "fixes", "gaps"):
        assert query(tmp_path / "again", f"SELECT * FROM {table}") == query(survey.folder, f"SELECT * FROM {table}")
    np.testing.assert_equal(placed_frames(tmp_path / "again"), placed_frames(survey.folder))
    assert b"$GPRMC" in (survey.folder / "recording" / "000001.nmea").read_bytes()

    segment = max((survey.folder / "recording").glob("*.mjpeg"))
    segment.write_bytes(segment.read_bytes()[:-10])
    replay_drive(survey.folder, tmp_path / "cut", detector=Detector(SquareFinder()))
    with closing(DriveReader(tmp_path / "cut")) as reader:
        assert reader.notes()[0] == "1 recorded frames are missing or damaged."
    with pytest.raises(InputError, match="holds no recorded frames"):
        replay_drive(tmp_path / "again", tmp_path / "third")


def test_a_camera_that_starts_late_is_taken_to_have_the_shape_that_it_was_calibrated_in(tmp_path):
    lens = "width_px = 640\nheight_px = 480\nfx_px = 500\nfy_px = 500\ncx_px = 320\ncy_px = 240"
    (path := tmp_path / "mine.toml").write_text(f"height_m = 1.4\npitch_deg = 5\n{lens}")
    settings = Settings(source=f"rtsp://127.0.0.1:{free_port()}", camera=path, out=tmp_path)
    assert settings.road(survey_module.check_devices(settings)) == read_camera(path).road_crop((640, 480))


def test_a_videos_clock_offset_moves_no_live_frame(tmp_path, camera, caplog):
    mount = "height_m = 1.4\npitch_deg = 5\nhorizontal_fov_deg = 70\n"
    (plain := tmp_path / "plain.toml").write_text(mount)
    (path := tmp_path / "mine.toml").write_text(f"{mount}clock_offset_s = -1.7\nclock_error_s = 0.05")
    settings = Settings(camera=path, out=tmp_path, status_port=0)
    survey = survey_module.LiveSurvey(settings, Detector(SquareFinder()), camera=camera.camera)
    survey.stop.set()
    survey.run()
    assert read_camera(survey.folder / "camera.toml") == read_camera(plain)
    assert read_camera(path).clock_offset_s == -1.7
    assert "mine.toml: clock_offset_s is not used" in caplog.text


@pytest.mark.parametrize(("delay_ms", "error_s"), [(0, 0.3), (80, 0.1)])
def test_the_stated_error_allows_for_a_delay_that_is_not_set(tmp_path, camera, receiver, delay_ms, error_s):
    with surveying(tmp_path / "out", camera, gps=str(receiver.path), gps_delay_ms=delay_ms) as survey:
        wait_for(lambda: survey.status.driven_m)
    with closing(DriveReader(survey.folder)) as reader:
        assert drives.Drive(reader, None, {}).clock_error_s == error_s


def test_the_hottest_sensor_that_answers_is_shown(tmp_path):
    assert hottest_c(tmp_path) is None
    for number, text in enumerate(["48500\n", "", "61250\n"]):
        (tmp_path / f"thermal_zone{number}").mkdir()
        (tmp_path / f"thermal_zone{number}" / "temp").write_text(text)
    assert hottest_c(tmp_path) == 61.25
