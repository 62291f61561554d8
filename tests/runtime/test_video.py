import struct
from contextlib import closing

import numpy as np
import pytest

from helpers import SquareFinder, marked_picture, write_video
from pavecam.runtime.detector import Detector
from pavecam.runtime.errors import InputError
from pavecam.runtime.frame_times import without_stray_times
from pavecam.runtime.pictures import WHOLE, Crop, Frame, view
from pavecam.runtime.video import Video

PICTURES = [marked_picture(index) for index in range(40)]
KINDS = [
    ("a.mp4", "libx264", "yuv420p"),
    ("a.MOV", "libx264", "yuv444p"),
    ("a.mkv", "libx264", "yuv420p10le"),
    ("a.mkv", "ffv1", "gray"),
    ("a.ts", "libx264", "yuv420p"),
    ("a.mp4", "libx265", "yuv420p"),
    ("a.avi", "mjpeg", "yuvj422p"),
    ("a.avi", "libx264", "yuv420p"),
    ("rtsp:ü %d.mp4", "mpeg4", "yuv420p"),
]


def read(path):
    with closing(Video(path)) as video:
        return list(video.frames()), video.damage


def square(frame, crop=WHOLE):
    return Detector(SquareFinder()).detect(frame.picture, crop).boxes_px[0]


@pytest.mark.parametrize(("name", "codec", "pixels"), KINDS)
def test_every_frame_comes_with_its_time(tmp_path, name, codec, pixels):
    frames, damage = read(write_video(tmp_path / name, PICTURES, codec=codec, pixels=pixels))
    assert [(frame.index, frame.time_ns) for frame in frames] == [(index, index * 40_000_000) for index in range(40)]
    assert square(frames[30]) == pytest.approx([92, 64, 124, 96], abs=1.5)
    assert damage is None


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_variable_frame_rate_keeps_its_true_times(tmp_path, name):
    times_ms = [0, 33, 70, 500, 520, 1900, 1933]
    frames, damage = read(write_video(tmp_path / name, PICTURES[:7], times_ms))
    assert [frame.time_ns for frame in frames] == [time * 1_000_000 for time in times_ms]
    assert damage is None


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_sound_that_outlasts_the_picture_is_no_damage(tmp_path, name):
    frames, damage = read(write_video(tmp_path / name, PICTURES, sound_s=4))
    assert (len(frames), damage) == (40, None)


@pytest.mark.parametrize(("name", "codec", "pixels"), [kind for kind in KINDS if kind[2] != "gray"])
def test_colours_match_the_photo(tmp_path, name, codec, pixels):
    bgr = np.zeros((64, 128, 3), np.uint8)
    bgr[:, :64], bgr[:, 64:] = (40, 180, 90), (230, 220, 235)
    picture = read(write_video(tmp_path / name, [bgr] * 20, codec=codec, pixels=pixels))[0][0].picture
    seen = view(picture, WHOLE.region(picture.size), 128).astype(int)
    assert np.abs(seen - bgr)[32, [20, 100]].max() <= 5


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le"])
def test_a_rotated_video_stands_upright(tmp_path, turns, pixels):
    stored = [np.ascontiguousarray(np.rot90(picture, -turns)) for picture in PICTURES[:3]]
    frame = read(write_video(tmp_path / "a.mp4", stored, pixels=pixels, rotation=90 * turns))[0][0]
    assert frame.picture.size == (320, 192)
    assert square(frame, Crop(0.05, 0.2, 0.5, 0.9)) == pytest.approx([32, 64, 64, 96], abs=1.5)


@pytest.mark.parametrize("share", [0.4, 0.63, 0.9])
@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {"movflags": "faststart"}),
        ("a.mp4", "libx264", {"movflags": "frag_keyframe+empty_moov"}),
        ("a.mkv", "libx264", {}),
        ("a.mkv", "libx264", {"live": "1"}),
        ("a.ts", "libx264", {}),
        ("a.avi", "mpeg4", {}),
    ],
)
def test_a_cut_off_video_yields_its_frames_and_says_so(tmp_path, name, codec, options, share):
    path = write_video(tmp_path / name, PICTURES, codec=codec, options=options)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    frames, damage = read(path)
    assert 40 * share - 8 <= len(frames) < 40
    assert "cut off" in damage
    for frame in frames:
        assert square(frame)[0] == pytest.approx(32 + 2 * frame.time_ns / 40e6, abs=1.5)


def test_joined_clips_whose_clock_restarts_are_refused(tmp_path):
    path = write_video(tmp_path / "a.ts", PICTURES)
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(InputError, match="jumps back at frame 40"):
        read(path)


def zero(path, start, count):
    data = bytearray(path.read_bytes())
    data[start : start + count] = bytes(count)
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("name", "codec", "share", "count"),
    [
        ("a.mp4", "libx264", 0, 9000),
        ("a.mp4", "libx264", 0.3, 30_000),
        ("a.ts", "libx264", 0.2, 188 * 800),
        ("a.avi", "mjpeg", 0.3, 60_000),
    ],
)
def test_frames_behind_a_damaged_stretch_keep_their_times(tmp_path, name, codec, share, count):
    path = write_video(tmp_path / name, PICTURES, codec=codec, pixels="yuvj420p")
    zero(path, 48 + int(share * path.stat().st_size), count)
    frames, damage = read(path)
    assert "damaged" in damage
    assert frames[-1].time_ns == 39 * 40_000_000
    assert square(frames[-1])[0] == pytest.approx(110, abs=1.5)


def test_a_lost_fragment_is_noticed(tmp_path):
    path = write_video(tmp_path / "a.mp4", PICTURES, options={"movflags": "frag_keyframe+empty_moov"})
    data = path.read_bytes()
    zero(path, data.index(b"moof", data.index(b"moof") + 4) - 4, 4096)
    assert "damaged" in read(path)[1]


@pytest.mark.parametrize(
    ("seconds", "kept"),
    [
        ([0, 1, 900, 2, 3], [0, 1, 2, 3]),
        ([5, 6, -90, 7], [5, 6, 7]),
        ([0, 5, 10, 15], [0, 5, 10, 15]),
        ([5, 6, 0], [5, 6]),
    ],
)
def test_one_stray_timestamp_is_dropped_and_a_slow_clock_kept(seconds, kept):
    strays, frames = [], [Frame("a.ts", index, second * 10**9, None) for index, second in enumerate(seconds)]
    assert [frame.time_ns // 10**9 for frame in without_stray_times(frames, lambda: strays.append(1))] == kept
    assert len(strays) == len(seconds) - len(kept)


def test_a_mirrored_video_is_refused(tmp_path):
    path = write_video(tmp_path / "a.mp4", PICTURES[:3])
    zero_turn = struct.pack(">5i", 1 << 16, 0, 0, 0, 1 << 16)
    movie, _, track = path.read_bytes().rpartition(b"tkhd")
    path.write_bytes(movie + b"tkhd" + track.replace(zero_turn, struct.pack(">5i", -1 << 16, 0, 0, 0, 1 << 16), 1))
    with pytest.raises(InputError, match="mirrored"):
        Video(path)


def test_junk_in_the_metadata_is_harmless(tmp_path):
    path = write_video(tmp_path / "a.mp4", PICTURES[:3], metadata={"comment": "JUNKJUNK"})
    path.write_bytes(path.read_bytes().replace(b"JUNKJUNK", b"\xff\xfe\x80\x81\xff\xfe\x80\x81"))
    assert len(read(path)[0]) == 3


def test_a_playlist_cannot_pull_in_other_files(tmp_path, clip):
    playlist = tmp_path / "list.mp4"
    playlist.write_text(f"ffconcat version 1.0\nfile {clip.name}\n")
    with pytest.raises(InputError, match="not a video"):
        Video(playlist)


def test_a_cut_off_ts_file_gives_the_same_frames_at_every_reading(tmp_path):
    path = write_video(tmp_path / "a.ts", PICTURES)
    path.write_bytes(path.read_bytes()[: int(0.9 * path.stat().st_size)])
    assert len({len(read(path)[0]) for _ in range(50)}) == 1
