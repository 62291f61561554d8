"""The capture log, written for a drive and read as the GPS of photos."""

import pytest
from pytest import approx  # noqa: PT013

from cameras import at, driven_s, latitude_at, logged_s, stored_drive, survey, write_clip, write_photo
from helpers import nmea, pavecam, rmc, rows
from pavecam.runtime.errors import InputError
from pavecam.runtime.fixes import fixes_in
from pavecam.runtime.inputs import open_timeline
from pavecam.runtime.utc import SECOND_NS, to_ns
from pavecam.survey.report import report

HEADER = "File -name\tLatitude\tLongitude\tElevation\tAltitude\tAccuracy\tTime"
SECONDS, AHEAD_S = (54, 166, 181), 19_800
MEASURES = ("elevation_m", "altitude_ellipsoid_m", "accuracy_m")


def name_at(second):
    return f"{at(second + AHEAD_S):%Y%m%d-%H%M%S}.jpg"


def printed(path, header=HEADER, name=name_at, time="%d-%m-%Y %H:%M", separator="\t"):
    """As the paper prints it: local time, whose day and month could be swapped, with seconds only in the name."""
    lines = [
        f"{name(second)}\t{latitude_at(second):.8f}\t11.4\t29.17 m\t\u201362.85 m\t9.6 m\t{at(second + AHEAD_S):{time}}"
        for second in SECONDS
    ]
    path.write_text("\n".join([header, *lines]).replace("\t", separator), encoding="utf-8")
    return path


def measures(table):
    return [tuple(float(row[name]) if row[name] else None for name in MEASURES) for row in table]


def captured(inputs, out, **options):
    notes, _ = survey(inputs, out, **options)
    return notes, rows(out / "capture_log.csv")


@pytest.fixture
def photos(tmp_path):
    for second in SECONDS:
        write_photo(tmp_path / "photos" / name_at(second))
    return tmp_path / "photos"


@pytest.mark.parametrize("separator", ["\t", " ", ";"])
def test_the_printed_table_is_a_track(tmp_path, caplog, separator):
    fixes = fixes_in(printed(tmp_path / "log.txt", separator=separator))
    assert [fix.time_utc_ns / SECOND_NS for fix in fixes] == [0, 112, 127]
    assert [fix.latitude for fix in fixes] == approx(list(map(latitude_at, SECONDS)), abs=1e-8)
    assert {(fix.elevation_m, fix.altitude_ellipsoid_m, fix.accuracy_m) for fix in fixes} == {(29.17, -62.85, 9.6)}
    assert "--start 2026-05-04T15:00:54+" in caplog.text


@pytest.mark.parametrize(
    ("zone", "time", "start"),
    [("", "%d-%m-%Y %H:%M", at(54)), (" (UTC+05:30)", "%m/%d/%Y %I:%M %p", None), ("", "%FT%T+05:30", None)],
)
def test_a_start_or_a_zone_gives_utc(photos, tmp_path, zone, time, start):
    log = printed(tmp_path / "log", HEADER + zone, time=time)
    assert [fix.time_utc_ns for fix in fixes_in(log, start)] == [to_ns(at(second)) for second in SECONDS]
    assert logged_s(captured(photos, tmp_path / "out", gps=log, start=start)[1]) == list(SECONDS)


def test_a_zone_is_not_applied_to_names_on_another_clock(tmp_path):
    log = printed(tmp_path / "log", HEADER + " (UTC)", time="04-05-2026 09:%M")
    assert fixes_in(log)[0].time_utc_ns == 0


@pytest.mark.parametrize("is_given", [True, False])
def test_the_printed_table_places_photos_however_far_apart(photos, tmp_path, is_given):
    log = printed((tmp_path if is_given else photos) / "log.tsv")
    notes, table = captured(photos, tmp_path / "out", gps=log if is_given else None)
    assert [row["source"] for row in table] == list(map(name_at, SECONDS))
    assert driven_s(table) == approx(SECONDS, abs=0.001)
    assert measures(table) == [(29.17, -62.85, 9.6)] * 3
    assert {(row["time_utc"], row["count_square"]) for row in table} == {("", "1")}
    assert "only the camera's local time" in notes


@pytest.mark.parametrize("start", [None, at(54)])
def test_photos_are_placed_without_any_seconds_and_none_are_made_up(tmp_path, start):
    log = printed(tmp_path / "log", name="D:\\DCIM\\IMG_{}.JPG".format)
    for second in SECONDS:
        write_photo(tmp_path / f"photos/img_{second}.jpg")
    table = captured(tmp_path / "photos", tmp_path / "out", gps=log, start=start)[1]
    assert driven_s(table) == approx(SECONDS, abs=0.001)
    assert {row["time_utc"] for row in table} == {""}
    assert len(fixes_in(log)) == 3
    with pytest.raises(InputError, match="--start cannot date"):
        fixes_in(log, at(0))


def test_what_the_log_and_the_folder_do_not_share_is_told(photos, tmp_path):
    (photos / name_at(166)).rename(photos / name_at(100))
    notes, table = captured(photos, tmp_path / "out", gps=printed(tmp_path / "log"))
    assert driven_s(table) == approx([54, None, 181], abs=0.001)
    assert measures(table)[1] == (None, None, None)
    assert "1 photos that the capture log does not list" in notes
    assert f"match no photo, such as {name_at(166)}" in notes


def test_a_log_of_other_photos_or_for_a_video_is_refused(photos, tmp_path):
    with pytest.raises(InputError, match="names none of the photos"):
        open_timeline([photos], printed(tmp_path / "log", name="{}.jpg".format))
    with pytest.raises(InputError, match="lists photos"):
        open_timeline([write_clip(tmp_path / "a.mp4", 1)], printed(tmp_path / "log"))


@pytest.mark.parametrize(("folder", "placed_s"), [("{}/", SECONDS), ("", [None] * 3)])
def test_namesakes_without_times_are_placed_only_by_their_folders(tmp_path, folder, placed_s):
    for second in SECONDS:
        write_photo(tmp_path / f"photos/{second}/a.jpg")
    log = printed(tmp_path / "log", name=f"{folder}a.jpg".format)
    assert driven_s(captured(tmp_path / "photos", tmp_path / "out", gps=log)[1]) == approx(placed_s, abs=0.001)


@pytest.mark.parametrize("gps_time", [True, False])
def test_its_own_log_restores_photos_that_lost_their_gps(tmp_path, gps_time):
    taken = {"b/1.jpg": 0, "a/1.jpg": 40, "=Straße.jpg": 90, "tunnel.jpg": 200, "last.jpg": 300}
    if not gps_time:  # nothing then tells the namesakes apart
        del taken["a/1.jpg"]
    for name, second in taken.items():
        write_photo(tmp_path / "original" / name, second + 7200, None if second == 200 else second, gps_time)
        write_photo(tmp_path / "stripped" / name, second + 7200)
    table = captured(tmp_path / "original", tmp_path / "first")[1]
    assert driven_s(table) == approx([None if second == 200 else second for second in taken.values()], abs=0.001)
    assert "'=Straße.jpg" in [row["source"] for row in table]
    assert captured(tmp_path / "stripped", tmp_path / "second", gps=tmp_path / "first/capture_log.csv")[1] == table


def test_a_videos_frames_have_the_heights_between_the_fixes_that_give_one(tmp_path):
    def height(second):
        return nmea(f"GPGGA,09300{second},4806.0000,N,01124.0000,E,1,08,0.9,{500 + second},M,47.0,M,,")

    log = tmp_path / "log.nmea"
    log.write_bytes(b"".join(rmc(f"09300{second}") + height(second) * (second in (0, 2, 7)) for second in range(8)))
    table = captured(write_clip(tmp_path / "a.mp4", 9, 0), tmp_path / "out", gps=log)[1]
    assert [int(row["frame"]) for row in table] == list(range(45))
    assert measures(table)[:11] == [(approx(500 + frame / 5), approx(547 + frame / 5), None) for frame in range(11)]
    assert set(measures(table[11:35] + table[36:])) == {(None, None, None)}
    assert len(fixes_in(tmp_path / "out/capture_log.csv")) == 36


def test_track_writes_the_table_and_never_overwrites_it(photos, tmp_path):
    log = printed(photos / "log.csv")
    before = log.read_bytes()
    refused = pavecam("track", photos, "--out", log)
    assert (refused.returncode, "is a GPS log" in refused.stderr, log.read_bytes()) == (2, True, before)
    for source in (log, photos):
        assert pavecam("track", source, "--out", tmp_path / "track.csv").returncode == 0
        table = rows(tmp_path / "track.csv")
        assert [(row["altitude_m"], row["altitude_ellipsoid_m"]) for row in table] == [("29.17", "-62.85")] * 3


def test_every_frame_of_every_drive_counts_its_boxes_by_class(tmp_path):
    more = """INSERT INTO arrivals VALUES (1, 0), (2, 1000000000);
        INSERT INTO detections SELECT NULL, 2, name, 0.5, 1, 2, 3, 4, X'' FROM (
            SELECT '=rut' AS name UNION ALL SELECT 'pothole'
        );"""
    drives = [stored_drive(tmp_path / "replayed", 1), stored_drive(tmp_path / "live", 2, more)]
    report(drives, tmp_path / "out")
    table = rows(tmp_path / "out/capture_log.csv")
    assert [row["count_pothole"] + row["count_=rut"] for row in table] == ["00", "10", "00", "21"]
    assert logged_s(table) == [0, 0.2] * 2
    assert measures(table)[::2] == [(520.5, None, None), (520.5, 567.5, 3.2)]
