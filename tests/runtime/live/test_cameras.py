import os
import signal
import threading
import time
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

from helpers import marked_picture, shared, write_video
from live_rig import NOISE, free_port, more, program, rtsp_server, wait_for
from pavecam.runtime.errors import InputError
from pavecam.runtime.live.background import Background
from pavecam.runtime.live.cameras import choose_camera
from pavecam.runtime.live.capture import StreamClock, decode
from pavecam.runtime.live.devices import DeviceLost, keep_reading
from pavecam.runtime.live.lens import is_covered
from pavecam.runtime.pictures import WHOLE, BgrPicture, view

SECRET = "s3cr3t"


def captures(source, count=1):
    with closing(choose_camera(str(source), (640, 480), 30).connect(threading.Event())) as connection:
        return list(islice(connection, count))


@contextmanager
def watching(source):
    times_ns, causes, stop = [], [], threading.Event()
    camera = choose_camera(source, (640, 480), 30)
    reader = Background(
        "camera",
        lambda: keep_reading(camera.connect, lambda each: times_ns.append(each.taken_ns), causes.append, stop),
        stop,
    )
    try:
        yield lambda: more(times_ns, 5), causes
    finally:
        stop.set()
        reader.finish()


def launchers():
    """This process's own, unless they have ended."""
    found = []
    for path in (folder / "stat" for folder in Path("/proc").iterdir() if folder.name.isdigit()):
        with suppress(OSError):
            pid, name, state, parent = path.read_text().split()[:4]
            found += [int(pid)] if (name, parent) == ("(gst-launch-1.0)", str(os.getpid())) and state != "Z" else []
    return found


def test_a_file_plays_at_its_own_rate(clip):
    started_ns, frames = time.monotonic_ns(), captures(clip, 10)
    assert np.diff([frame.taken_ns for frame in frames]).tolist() == [40_000_000] * 9
    assert started_ns <= frames[0].taken_ns < frames[-1].taken_ns <= time.monotonic_ns()


def test_a_usb_cameras_frames_are_read_until_it_stops(clip, monkeypatch):
    """No V4L2 device is at hand, so OpenCV reads a file in its place."""
    opened = cv2.VideoCapture(str(clip))
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: opened)
    frames = choose_camera("/dev/null", (640, 480), 30).connect(threading.Event())
    assert {capture.picture.size for capture in islice(frames, 50)} == {(320, 192)}
    with pytest.raises(DeviceLost, match="sends no frames"):
        next(frames)
    assert not opened.isOpened()


def test_delays_on_the_way_do_not_shift_a_frame():
    stamps_ns = np.arange(3000) * 33_333_333
    taken_ns = 5 * 10**9 + stamps_ns * (1 + 100e-6)
    arrivals_ns = taken_ns + np.random.default_rng(0).exponential(30e6, len(stamps_ns))
    clock = StreamClock()
    found_ns = [
        clock.capture(None, int(stamp), int(arrival)).taken_ns
        for stamp, arrival in zip(stamps_ns, arrivals_ns, strict=True)
    ]
    assert np.abs(found_ns - taken_ns)[100:].max() < 5e6
    assert clock.capture(None, 0, 200 * 10**9, origin_ns=0).taken_ns == 200 * 10**9  # on a new clock


def test_frames_that_the_decoders_threads_hold_back_keep_their_times(tmp_path, monkeypatch):
    monkeypatch.setattr("pavecam.runtime.live.capture.usable_cores", lambda: 8)
    clock = SimpleNamespace(now_ns=0, monotonic_ns=lambda: clock.now_ns)
    monkeypatch.setattr("pavecam.runtime.live.capture.time", clock)
    with av.open(write_video(tmp_path / "clip.mp4", map(marked_picture, range(20)), codec="mpeg4")) as video:

        def as_they_are_taken(stream):
            for index, packet in enumerate(islice(video.demux(stream), 20)):
                clock.now_ns = 10**9 + index * 40_000_000
                yield packet

        frames = list(decode(SimpleNamespace(streams=video.streams, demux=as_they_are_taken), threading.Event()))
    squares_px = [np.argmax(view(each.picture, WHOLE.region((320, 192)), 320)[80, :, 0] > 150) for each in frames]
    assert [each.taken_ns for each in frames] == [10**9 + (left_px - 32) // 2 * 40_000_000 for left_px in squares_px]
    assert min(each.transit_ns for each in frames) >= 40_000_000


@pytest.mark.parametrize("ending", ["", " ! videoconvert ! video/x-raw,format=BGR ! appsink drop=true"])
def test_a_pipeline_gives_its_pictures_in_their_colours(ending):
    program("gst-launch-1.0")
    source = "videotestsrc pattern=solid-color foreground-color=0xffc06020 ! 'video/x-raw,width=1282,height=720'"
    first, second = captures(source + ending, 2)
    assert first.picture.size == (1282, 720)
    assert view(first.picture, WHOLE.region((1282, 720)), 64)[9, 9].tolist() == pytest.approx([32, 96, 192], abs=4)
    assert first.taken_ns < second.taken_ns <= time.monotonic_ns()


def test_a_pipelines_own_delay_does_not_shift_its_frames():
    program("gst-launch-1.0")
    (capture,) = captures(f"{NOISE} ! queue max-size-time=0 min-threshold-time=600000000")
    assert capture.transit_ns > 0.5e9
    assert capture.taken_ns + capture.transit_ns <= time.monotonic_ns()


@pytest.mark.usefixtures("impatient")
def test_a_pipeline_that_hangs_or_dies_is_started_again():
    program("gst-launch-1.0")
    with watching(NOISE) as (more_frames, causes):
        for fault in (signal.SIGSTOP, signal.SIGKILL):
            more_frames()
            launcher = wait_for(launchers)[0]
            causes.clear()
            with suppress(ProcessLookupError):
                os.kill(launcher, fault)
            wait_for(lambda launcher=launcher: causes and launcher not in launchers())
        more_frames()
    wait_for(lambda: not launchers())


@pytest.mark.usefixtures("impatient")
def test_an_rtsp_camera_may_be_absent_freeze_and_restart():
    port = free_port()
    with watching(f"rtsp://admin:{SECRET}@127.0.0.1:{port}/road") as (more_frames, causes):
        wait_for(lambda: causes and "refused" in causes[-1])
        with rtsp_server(port, password=SECRET) as camera:
            more_frames()
            count = len(causes)
            os.kill(camera.pid, signal.SIGSTOP)
            wait_for(lambda: len(causes) > count)
        with rtsp_server(port, password=SECRET):
            more_frames()
            with pytest.raises(DeviceLost, match="401"):
                captures(f"rtsp://admin:wrong@127.0.0.1:{port}/road")
    assert SECRET not in str(causes)


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        ("/dev/video63", DeviceLost, "/dev/video63 does not exist"),
        ("/dev/null", DeviceLost, "is busy or is no camera"),
        ("nosuchsrc ! videoconvert", InputError, 'no element "nosuchsrc"'),
        ("filesrc location=/no/such/file ! decodebin", DeviceLost, "filesrc0 failed: Resource not found"),
        ("videotestsrc pattern='snow ! queue", InputError, "Check its quotes"),
        ("missing.mp4", InputError, "missing.mp4 is no camera"),
        (f"admin:{SECRET}@127.0.0.1/road", InputError, "The source is no camera"),
        (f"rtspsrc location=rtsp://admin:{SECRET}@127.0.0.1:PORT/road latency=! ! decodebin", InputError, "refuses"),
        (f"rtspsrc location=rtsp://127.0.0.1:PORT/road user-pw=a {SECRET} ! decodebin", InputError, "refuses"),
        (f"rtspsrc location=rtsp://admin:{SECRET}@127.0.0.1:PORT/road ! decodebin", DeviceLost, "rtspsrc0 failed"),
        (f"rtsp://127.0.0.1:PORT/road?password={SECRET}", DeviceLost, "refused"),
    ],
)
def test_a_source_that_fails_says_why_without_its_password(capfd, source, error, message):
    if "!" in source:
        program("gst-launch-1.0")
    with pytest.raises(error, match=message) as raised:
        captures(source.replace("PORT", str(free_port())))
    assert SECRET not in f"{raised.value} {raised.value.__cause__} {capfd.readouterr()}"


def test_a_lens_cap_or_a_bag_is_told_from_a_road():
    noise = np.random.default_rng(0).normal(0, 4, (720, 1280, 3))
    glow = np.linspace(60, 140, 1280)[None, :, None] * [0.3, 0.4, 1]
    assert is_covered(BgrPicture(np.clip(8 + noise, 0, 255).astype(np.uint8)))
    assert is_covered(BgrPicture(np.clip(glow + noise, 0, 255).astype(np.uint8)))
    assert not is_covered(BgrPicture(marked_picture()))


def test_no_real_road_is_taken_for_a_covered_lens():
    photos = sorted(shared("rdd").glob("*/val/images/*.jpg"))[::4]
    assert photos
    assert [photo for photo in photos if is_covered(BgrPicture(cv2.imread(str(photo))))] == []
