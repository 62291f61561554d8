"""Whole drives, as they come off a card."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from pytest import approx  # noqa: PT013

from cameras import (
    at,
    blackvue_lines,
    driven_s,
    embed_blackvue,
    embed_novatek,
    embed_novatek_packets,
    frames_s,
    latitude_at,
    logged_s,
    needs_exiftool,
    novatek_record,
    survey,
    write_clip,
    write_log,
    write_photo,
    write_subtitles,
)
from helpers import SquareFinder, marked_picture, rows, shared, write_video
from pavecam.runtime.alignment import iso
from pavecam.runtime.card import read_card
from pavecam.runtime.clips import read_clip
from pavecam.runtime.detector import Detector
from pavecam.runtime.drive_log import DriveReader
from pavecam.runtime.errors import InputError
from pavecam.runtime.fixes import fixes_in
from pavecam.runtime.footage import spread
from pavecam.runtime.gps.fix import Fix
from pavecam.runtime.gps.log import Log
from pavecam.runtime.inputs import open_timeline
from pavecam.runtime.name_times import time_in_name
from pavecam.runtime.pictures import WHOLE
from pavecam.runtime.replay import replay_timeline
from pavecam.runtime.utc import SECOND_NS, to_ns
from pavecam.survey.report import report

HOUR = 3600


@pytest.fixture
def card(tmp_path):
    (tmp_path / "card").mkdir()
    return tmp_path / "card"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def start_s(*inputs, **options):
    return (open_timeline(inputs, **options).start_ns - to_ns(at(0))) / SECOND_NS


@pytest.mark.parametrize(
    "name",
    [
        "20260504_093001_NF",
        "2026_0504_093001_012F",
        "NO20260504-093001-000123F",
        "260504_093001_001_FH",
        "REC_2026_05_04_09_30_01_F",
        "2026-05-04_09-30-01-front",
        "DJI_20260504093001_0001_D",
        "20260504093001_000012",
        "PXL_20260504_093001000",
    ],
)
def test_a_name_gives_its_time(name):
    assert time_in_name(Path(f"{name}.mp4")) == to_ns(at(1))


@pytest.mark.parametrize("name", ["GH010042", "20261304_093001", "FILE000123456789", "2026-05-04 at 09.30.01 PM"])
def test_other_names_give_none(name):
    assert time_in_name(Path(f"{name}.mp4")) is None


@pytest.mark.parametrize(
    ("name", "created", "metadata", "said"),
    [
        ("a.mp4", 2, {}, None),
        ("a.mp4", 2 + 5.5 * HOUR, {}, "5 h 30 min ahead"),
        ("a.mp4", 2 - 8 * HOUR, {}, "8 h 0 min behind"),
        ("a.mp4", 12, {}, "clip's end"),
        ("a.mp4", 12 + 2 * HOUR, {}, "2 h 0 min ahead of UTC, stamped at the clip's end"),
        ("20260504_113002_F.ts", None, {}, "2 h 0 min ahead"),
        ("20260504_113002.mp4", 2 + 2 * HOUR, {}, "2 h 0 min ahead"),
        ("VID_20260504_113002.mp4", 12, {}, None),
        ("a.mov", 9 * HOUR, {"com.apple.quicktime.creationdate": "2026-05-04T11:30:02+0200"}, None),
        ("a.mp4", 12, {"com.android.version": "14"}, None),
    ],
)
def test_the_one_reading_of_the_clock_that_fits_is_taken(card, name, created, metadata, said):
    clip = write_clip(card / name, 10, created, metadata, **({"movflags": "use_metadata_tags"} if metadata else {}))
    timeline = open_timeline([clip], write_log(card / "log.nmea", range(15)))
    assert timeline.start_ns == to_ns(at(2))
    assert said in timeline.notes[0] if said else not timeline.notes


def test_a_local_clock_that_fits_in_several_zones_is_refused_with_the_likeliest(card):
    clip, log = write_clip(card / "20260504_123000.mp4", 2), write_log(card / "day.nmea", range(0, 4 * HOUR, 10))
    with pytest.raises(InputError, match=r"more than one way(.|\n)*use --start 2026-05-04T12:30:00\+0[12]:00"):
        open_timeline([clip], log)
    assert start_s(clip, gps=log, start=at(HOUR)) == HOUR


def test_utc_that_fits_a_long_log_is_kept_and_the_doubt_is_told(card):
    timeline = open_timeline(
        [write_clip(card / "a.mp4", 2, 3 * HOUR)], write_log(card / "b.nmea", range(0, 4 * HOUR, 10))
    )
    assert timeline.start_ns == to_ns(at(3 * HOUR))
    assert "fit local time too" in timeline.notes[0]


def test_a_stamp_that_fits_as_start_in_part_and_as_end_wholly_is_refused(card):
    with pytest.raises(InputError, match=r"clip's end. If so, use --start 2026-05-04T09:30:03Z.*09:30:13Z"):
        open_timeline([write_clip(card / "a.mp4", 10, 13)], write_log(card / "log.nmea", range(21)))


def test_a_given_start_is_never_read_another_way(card):
    with pytest.raises(InputError, match=r"5 h 30 min.*--start 2026-05-04T15:00:01\+05:30"):
        start_s(write_clip(card / "a.mp4", 2), gps=write_log(card / "log.nmea", range(6)), start=at(1 + 5.5 * HOUR))


def test_a_local_time_without_gps_is_not_passed_off_as_utc(card, out):
    notes, table = survey(write_clip(card / "20260504_113002.mp4", 1, 2 + 2 * HOUR), out)
    assert {row["time_utc"] for row in table} == {""}
    assert "--start 2026-05-04T11:30:02+" in notes


def test_a_blackvue_card_is_one_drive(card, out):
    """The clock is two hours and seven seconds ahead; clips overlap by a second; the last was never finished."""
    for first_s in (0, 3, 6):
        stem = f"BlackVue/Record/{at(first_s + 2 * HOUR + 7):%Y%m%d_%H%M%S}_N"
        front, _ = (write_clip(card / f"{stem}{view}.mp4", 4) for view in "FR")
        (card / f"{stem}.gps").write_bytes(blackvue_lines(range(first_s, first_s + 5), 2 * HOUR + 7))
    front.with_name("20260504_113016_NF.mp4").write_bytes(front.read_bytes()[:900])
    front.with_name(f"._{front.name}").write_bytes(b"a Mac's leavings")
    notes, table = survey(card, card / "survey")
    assert logged_s(table) == approx(frames_s(0, 10))
    assert driven_s(table) == approx(frames_s(0, 10), abs=0.001)
    assert {row["source"][-6:] for row in table} == {"NF.mp4"}
    assert "3 files of a rear" in notes
    assert "20260504_113016_NF.mp4 is cut off" in notes
    assert len(rows(card / "survey/track.csv")) == 11
    assert survey(card, out)[1] == table  # the first survey's photos are not footage


@needs_exiftool
def test_gps_inside_a_blackvue_clip_dates_it(card, out):
    clip = embed_blackvue(write_clip(card / "-ver; $(x).mp4", 6, 9 * HOUR), 1, range(3, 8), 2 * HOUR + 7)
    table = survey(clip, out)[1]
    assert logged_s(table) == approx(frames_s(1, 6))
    assert driven_s(table) == approx([None] * 10 + frames_s(3, 4), abs=0.001)


@needs_exiftool
@pytest.mark.parametrize(("suffix", "embed"), [("MP4", embed_novatek), ("TS", embed_novatek_packets)])
def test_a_viofo_clip_with_few_fixes_is_dated_by_its_neighbour(card, suffix, embed):
    for first_s in (0, 8):
        name = f"DCIM/Movie/{at(first_s + HOUR + 40):%Y_%m%d_%H%M%S}_001F.{suffix}"
        records = [novatek_record(second, b"V" if second < 5 else b"A") for second in range(first_s, first_s + 8)]
        embed(write_clip(card / name, 8), records)
    timeline = open_timeline([card])
    assert (timeline.start_ns, timeline.duration_ns) == (to_ns(at(0)), 16 * SECOND_NS)
    assert driven_s({"latitude": fix.latitude} for fix in timeline.fixes) == approx(list(range(5, 16)), abs=0.06)
    assert timeline.fixes[0].speed_mps == approx(10, abs=0.01)


@needs_exiftool
def test_a_time_lapse_takes_its_pace_from_its_own_gps(card, out):
    clip = embed_novatek(write_clip(card / "a.mp4", 4), [novatek_record(second) for second in range(0, 20, 5)])
    notes, table = survey(clip, out)
    assert logged_s(table) == approx(list(range(20)))
    assert "5 times real time" in notes


@pytest.mark.parametrize(("metadata", "time_lapse_s"), [({}, 2), ({"com.android.capture.fps": "0.5"}, None)])
def test_a_time_lapse_with_a_log(card, out, metadata, time_lapse_s):
    clip = write_clip(card / "a.mp4", 2, 1, metadata, movflags="use_metadata_tags")
    table = survey(clip, out, gps=write_log(card / "log.nmea", range(22)), time_lapse_s=time_lapse_s)[1]
    assert driven_s(table) == approx(list(range(1, 21, 2)), abs=0.001)


def test_a_clip_that_may_be_an_unmarked_time_lapse_is_pointed_out(card):
    write_log(card / "a.nmea", range(300))
    assert "--time-lapse 6" in open_timeline([write_clip(card / "a.mp4", 10, 0)]).notes[0]


def test_missing_exiftool_is_named_only_where_it_is_needed(card, monkeypatch):
    clip = embed_novatek(write_clip(card / "a.mp4", 2, 1), [novatek_record(1)])
    monkeypatch.setenv("PATH", str(card))
    for inputs in (clip, card):
        with pytest.raises(InputError, match="apt install libimage-exiftool-perl"):
            open_timeline([inputs])
    assert start_s(clip, gps=write_log(card / "log.nmea", range(5))) == 1
    assert start_s(write_clip(card / "plain.mp4", 2, 3)) == 3


@needs_exiftool
@pytest.mark.parametrize(
    ("name", "first"), [("hero5-trimmed", "2017-04-17T17:31:0"), ("camm-generated", "2025-03-14T07")]
)
def test_real_videos_need_no_flags(name, first):
    timeline = open_timeline([shared(f"gps/video/{name}.mp4")])
    assert iso(timeline.start_ns).startswith(first)
    assert abs(timeline.fixes[0].time_utc_ns - timeline.start_ns) < SECOND_NS / 50


@pytest.mark.parametrize("created", [None, 2 * HOUR, 0])
def test_dji_subtitles_place_frames_and_give_utc_only_where_the_zone_is_proved(card, out, created):
    clip = write_clip(card / "DJI_0001.MP4", 3, created)
    write_subtitles(card / "DJI_0001.SRT", range(4), 2 * HOUR)
    table = survey(clip, out)[1]
    assert driven_s(table) == approx(frames_s(0, 3), abs=0.001)
    if created == 0:
        assert logged_s(table) == approx(frames_s(0, 3))
    else:
        assert {row["time_utc"] for row in table + rows(out / "track.csv") + rows(out / "defects.csv")} == {""}


def test_clips_stamped_at_their_ends_are_told_by_how_they_meet(card):
    for name, seconds, end_s in (("a.mp4", 10, 110), ("b.mp4", 10, 120), ("c.mp4", 3, 123)):
        write_clip(card / name, seconds, end_s)
    write_log(card / "Track 2026.nmea", range(200))
    assert start_s(card) == 100


def test_gopro_chapters_follow_each_other(card, out):
    for name, created in (("GH010007.MP4", 0), ("GH020007.MP4", 0), ("GH010008.MP4", 9)):
        write_clip(card / name, 2, created + 2 * HOUR)
    table = survey(card, out, gps=write_log(out.with_name("log.nmea"), range(12)))[1]
    assert driven_s(table) == approx(frames_s(0, 4) + frames_s(9, 2), abs=0.001)


def test_clips_without_times_are_joined_by_name_and_need_a_start(card, out):
    clips, log = [write_clip(card / f"part{number}.avi", 1) for number in (10, 9)], write_log(card / "log", range(5))
    with pytest.raises(InputError, match="does not say when"):
        open_timeline(clips, log)
    table = survey(clips, out, gps=log, start=at(1))[1]
    assert [row["source"] for row in table] == ["part9.avi"] * 5 + ["part10.avi"] * 5
    assert driven_s(table) == approx(frames_s(1, 2), abs=0.001)


def test_a_copy_counts_once_and_an_unnamed_second_camera_is_refused(card, out):
    shutil.copy(write_clip(card / "a.mp4", 2, 0), card / "a (copy).mp4")
    assert len(survey(card, out)[1]) == 10
    write_clip(card / "b.mp4", 2, 0)
    for clip in card.iterdir():
        os.truncate(clip, 1 << 20)  # as a dash camera makes every file the same size
    with pytest.raises(InputError, match="two cameras"):
        open_timeline([card])


def test_footage_that_another_clips_time_hides_is_not_lost_in_silence(card):
    for first_s, seconds in ((0, 20), (1, 2), (9, 3), (19, 9)):
        write_clip(card / f"{at(first_s):%Y%m%d_%H%M%S}.mp4", seconds)
    (note,) = open_timeline([card], start=at(0)).notes
    assert note.startswith("5 s of 20260504_093001.mp4 and others have the time of another clip")


@pytest.mark.parametrize(("name", "created"), [("GH0{}0007.MP4", 0), ("part{}.avi", None)])
def test_clips_behind_a_lost_one_are_not_moved_up_into_its_place(card, name, created):
    clips = [write_clip(card / name.format(number), 1, created) for number in (1, 2, 3)]
    clips[1].write_text("cut off")
    with pytest.raises(InputError, match=f"{clips[2].name} has no time of its own"):
        open_timeline(clips, write_log(card / "log", range(5)), at(0))


def test_a_later_chapter_alone_is_not_trusted_in_silence(card):
    assert "first chapter's time" in open_timeline([write_clip(card / "GX020007.MP4", 1, 0)]).notes[0]


def test_packets_lost_from_hevc_are_told(card, out):
    clip = write_video(card / "a.ts", map(marked_picture, range(8)), codec="libx265")
    content = clip.read_bytes()
    middle = len(content) // 188 // 2 * 188
    clip.write_bytes(content[:middle] + content[middle + 3 * 188 :])
    assert "a.ts is cut off or damaged in 1 place;" in survey(clip, out)[0]


def write_second_receiver(path, seconds, east_deg):
    path.write_text(
        "time,lat,lon\n" + "".join(f"{at(s).timestamp()},{latitude_at(s)},{11.4 + east_deg}\n" for s in seconds)
    )


def test_a_second_receiver_only_fills_gaps_and_another_vehicles_log_is_refused(card):
    write_clip(card / "a.mp4", 2, 1)
    write_log(card / "van.nmea", range(30))
    write_second_receiver(card / "phone.csv", [second + 0.5 for second in range(15, 32)], 0.0001)
    assert [fix.longitude for fix in fixes_in(card)] == approx([11.4] * 30 + [11.4001] * 3)
    write_second_receiver(card / "phone.csv", range(15, 32), 0.01)
    with pytest.raises(InputError, match=r"van\.nmea and .*phone\.csv are 74\d m apart"):
        open_timeline([card])


def test_the_folders_log_places_a_clip_that_has_none_of_its_own(card, out):
    write_log(write_clip(card / "a.mp4", 1, 0).with_suffix(".nmea"), range(2))
    write_clip(card / "b.mp4", 1, 30)
    write_log(card / "later.nmea", range(30, 32))
    assert driven_s(survey(card, out)[1]) == approx(frames_s(0, 1) + frames_s(30, 1), abs=0.001)
    assert len(fixes_in(out)) == 4


def test_one_photo_with_gps_does_not_hide_the_folders_log(card, out):
    for second in range(3):
        write_photo(card / f"{second}.jpg", second, None if second else 0)
    write_log(card / "track.nmea", range(3))
    assert driven_s(survey(card, out)[1]) == approx([0, 1, 2], abs=0.001)


def test_frames_that_all_bear_their_videos_start_are_not_placed_by_it(card):
    for frame in range(11):
        write_photo(card / f"20260504_093000_{frame:06}.jpg")
    with pytest.raises(InputError, match="do not each say when"):
        open_timeline([card], write_log(card / "log", range(12)))


def test_every_command_finds_the_same_footage(card, tmp_path):
    others = "$RECYCLE.BIN/a.jpg .hidden/a.jpg Rear/a.jpg week/crops/a.jpg week/survey.json crops/a.jpg survey.json"
    for name in ["../elsewhere/1.jpg", "DCIM/2.JPG", "DCIM/2.DNG", "DCIM/3.HEIC", "DCIM/survey.json", *others.split()]:
        (card / name).parent.mkdir(parents=True, exist_ok=True)
        (card / name).touch()
    (card / "defects.csv").write_text("time_utc,latitude,longitude")
    (card / "notes.txt").write_text("Photos along the flat road, to date.")
    (card / "DCIM/linked").symlink_to(tmp_path / "elsewhere")
    (card / "DCIM/loop").symlink_to(card)
    found = read_card([card])
    assert found.photos == list(spread([card], 9)) == [card / "DCIM/2.JPG", card / "DCIM/linked/1.jpg"]
    assert not found.loose_logs
    assert found.notes[0].startswith("1 files such as 3.HEIC")


@pytest.mark.parametrize(
    ("front", "other"),
    [
        ("2026_0504_093001_012F.MP4", "2026_0504_093001_013R.MP4"),
        ("20260504_093001_EF.mp4", "20260504_093001_EI.mp4"),
        ("NO20260504-093001-000123F.MP4", "NO20260504-093001-000123B.MP4"),
        ("260504_093001_001_FH.MP4", "260504_093001_001_RH.MP4"),
        ("2026-05-04_09-30-01-front.mp4", "2026-05-04_09-30-01-left_repeater.mp4"),
        ("Front/FILE0001.MOV", "Rear/FILE0001.MOV"),
        ("to the bridge and back.mp4", "bridge rear.mp4"),
        ("part_b.mp4", "part_R.mp4"),
    ],
)
def test_only_the_front_cameras_files_are_used(card, front, other):
    for name in (front, other):
        (card / name).parent.mkdir(exist_ok=True)
        (card / name).touch()
    assert read_card([card]).videos == [card / front]
    assert read_card([card / other]).videos == [card / other]


def test_photos_far_apart_keep_their_own_positions_whatever_lies_among_them(card, out):
    write_photo(card / "Straße 道.JPG", 2 * HOUR, 0)
    write_photo(card / "b/2.jpeg", 2 * HOUR + 100, 100, Orientation=6)
    write_photo(card / "10.Jpg", 2 * HOUR + 100, 100.5, Orientation=8)
    write_photo(card / "tunnel.jpg", 2 * HOUR + 200)
    write_photo(card / os.fsdecode(b"caf\xe9.jpg"), 2 * HOUR + 300, 300)
    write_photo(card / "logo.png")
    for stray in ("Thumbs.db", "notes.txt", "broken.jpg", "._10.Jpg"):
        (card / stray).write_text("later, along the road")
    notes, table = survey(card, out)
    assert driven_s(table) == approx([0, 100.5, 100, None, 300], abs=0.001)
    assert logged_s(table) == [0, 100, 100.5, 200, 300]
    assert [float(row[side]) for row in table for side in ("x1", "y1")] == approx([32, 64] * 5, abs=1.5)
    assert "broken.jpg is empty, damaged" in notes
    assert "1 pictures without a time" in notes
    assert len(fixes_in(card)) == 4
    assert len(fixes_in(card / "10.Jpg")) == 1
    (out / "camera.toml").write_text("height_m = 1.4\npitch_deg = 90\nhorizontal_fov_deg = 70\nclock_offset_s = 3")
    report([out], out)
    assert driven_s(rows(out / "detections.csv")) == driven_s(table)


@pytest.mark.parametrize("tags", [{}, {"OffsetTimeOriginal": "-03:30"}])
def test_photos_are_placed_by_a_log(card, out, tags):
    for second in range(3):
        write_photo(card / f"{9 - second}.jpg", second - 3.5 * HOUR, SubsecTimeOriginal="25", **tags)
    write_log(card / "track.nmea", range(5))
    assert driven_s(survey(card, out)[1]) == approx([0.25, 1.25, 2.25], abs=0.001)


@pytest.mark.parametrize("taken", [True, False])
def test_photos_without_utc_have_positions_and_no_time(card, out, taken):
    for second in (0, 1, 500):
        write_photo(card / f"{second}.jpg", second if taken else None, second, gps_time=False)
    table = survey(card, out)[1]
    assert driven_s(table) == approx([0, 1, 500], abs=0.001)
    assert {row["time_utc"] for row in table + rows(out / "track.csv")} == {""}


def test_a_large_photo_is_measured_in_its_own_pixels(card, out, monkeypatch):
    monkeypatch.setattr("pavecam.runtime.photo_picture._MOST_KEPT_PIXELS", 50_000)
    write_photo(card / "a.jpg", 0, 0, size=(400, 300), Orientation=6)
    (row,) = survey(card, out)[1]
    assert [float(row[side]) for side in ("x1", "y1", "x2", "y2")] == approx([32, 64, 64, 96], abs=2)


def test_a_resumed_replay_analyses_only_what_is_missing_and_gives_the_same_log(card, out, tmp_path):
    for first_s in (0, 3):
        write_clip(card / f"{first_s}.mp4", 4, first_s)
    write_log(card / "log.nmea", range(8))
    analysed = []

    def run(folder, stop_after=None, detector=None, **options):
        def count(time_ns, _):
            analysed.append(time_ns)
            if len(analysed) == stop_after:
                raise KeyboardInterrupt

        detector = detector or Detector(SquareFinder())
        replay_timeline(open_timeline([card]), folder, detector, 5.0, WHOLE, progress=count, **options)
        with closing(DriveReader(folder)) as drive:
            return drive.facts, drive.fixes(), list(drive.rows("SELECT * FROM frames JOIN detections USING (id)"))

    with pytest.raises(KeyboardInterrupt):
        run(out, stop_after=8)
    with pytest.raises(InputError, match="another model"):
        run(out, detector=Detector(SquareFinder(), 0.1), resume=True)
    resumed = run(out, resume=True)
    assert analysed == [600_000_000 * index for index in range(12)]
    assert resumed == run(tmp_path / "whole")


@pytest.mark.parametrize("passed_s", [[0, 1, 2, 3, 4, 5], [0, 10, 20, 25, 30, 40]])
def test_ties_give_a_clips_start_and_pace_despite_a_wrong_stamp(card, passed_s):
    ties_ns = [(played * SECOND_NS, to_ns(at(passed))) for played, passed in enumerate(passed_s)]
    ties_ns.insert(2, (SECOND_NS * 3 // 2, to_ns(at(9 * HOUR))))
    clip = read_clip(write_clip(card / "a.mp4", 5), Log(card, [Fix(to_ns(at(0)), 48, 11)], ties_ns=ties_ns), None)
    assert clip.gps_start_ns == to_ns(at(0))
    assert list(clip.passed_ns([second * SECOND_NS for second in range(6)]) / SECOND_NS) == approx(passed_s)


@pytest.mark.parametrize(
    ("codec", "pixels", "suffixes"),
    [
        ("libx264", "yuv420p", "mp4 mov ts mkv avi"),
        ("libx265", "yuv420p10le", "mp4 mov ts mkv"),
        ("mjpeg", "yuvj420p", "mp4 mov mkv avi"),
    ],
)
def test_portrait_clips_in_every_container_make_one_drive(card, out, codec, pixels, suffixes):
    expected_s = []
    for second, suffix in enumerate(suffixes.split()):
        path = card / f"{at(second + HOUR):%Y%m%d_%H%M%S}.{suffix.upper()}"
        write_video(path, [marked_picture(size=(96, 160))] * 5, codec=codec, pixels=pixels)
        expected_s += [second + frame / 25 for frame in range(5)]
    write_log(card / "log.nmea", range(6))
    assert driven_s(survey(card, out)[1]) == approx(expected_s, abs=0.001)
