"""CSV, subtitles and EXIF as they are really written, and damaged at random."""

import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from cameras import at, blackvue_lines, novatek_record, write_photo, write_subtitles
from pavecam.runtime.errors import InputError
from pavecam.runtime.gps import embedded
from pavecam.runtime.gps.exif import read_shot
from pavecam.runtime.gps.files import read_log
from pavecam.runtime.gps.fix import Fix, flaw
from pavecam.runtime.name_times import time_in_name
from pavecam.runtime.utc import SECOND_NS, to_ns
from pavecam.survey.tables import write_track

START_NS = to_ns(at(0))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("sources")


@pytest.fixture(scope="module")
def read(folder):
    def read_content(content, name="log"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_log(folder / name)

    return read_content


@pytest.mark.parametrize(
    "table",
    [
        "time,lat,lon,elevation,accuracy,bearing,speed,provider\n2026-05-04T09:30:00.000Z,48.1,-11.4,5,3,0,1,gps",
        "time,seconds_elapsed,bearingAccuracy,longitude,latitude\n1777887000000000000,0.1,9,-11.4,48.1",
        "loggingTime(txt),locationTimestamp_since1970(s),locationLatitude(WGS84),locationLongitude(WGS84)\n"
        "2026-05-04 11:30:00.9 +0200,1777887000.0,48.1,-11.4",
        "type,date time,latitude,longitude,accuracy(m),sat_used,sat_inview\nT,2026-05-04 09:30:00,48.1,-11.4,3,9,20",
        "INDEX,DATE,TIME (UTC),LATITUDE N/S,LONGITUDE E/W\n1\0\0,260504,093000,48.100000N,011.400000W",
        "\ufeffMonday's drive\r\n\r\nDate;Time (UTC+2);Lat;Long\r\n;;;\r\n04.05.2026;11:30:00;48,1;-11,4;\r\n",
        'Timestamp\t"GPS Latitude (°)"\tGPS Longitude (°)\r1777887000000\t48°06\'00"N\t11° 24\' W\r',
        "date,time GMT,lat,lon\n46146,09:30:00,\uff14\uff18.\uff11,\u221211.4",
        'lng, lat, time\n-11.4, 48.1, "May 4, 2026 4:30:00 AM GMT-5"',
        "UTC DATE,UTC TIME,LOCAL DATE,LOCAL TIME,LATITUDE,N/S,LONGITUDE,E/W\n"
        "2026/5/4,9:30:0,2026/5/3,23:30:0,48.1,N,11.4,W",
        "time,GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef\n1777887000,48.1,North,11.4,West",
        "File of the latitude and longitude by time\ntime,lat,lon\n1777887000,48.1,-11.4",
        "time,lat,lon,direction\n1777887000,48.1,\u201311.4,S",
        "Time (UTC+5.5),lat,lon\n2026-05-04 15:00:00,48.1,-11.4",
        "Time (UTC\u22123:30),lat,lon\n2026-05-04 06:00:00,48.1,-11.4",
        "Time (UTC + 2)  lat  lon\n04.05.2026 11:30:00  48.1  -11.4",
    ],
)
def test_tables_of_many_loggers_give_the_same_fix(read, table):
    (fix,) = read(table).fixes
    assert (fix.time_utc_ns, fix[1:3]) == (START_NS, pytest.approx((48.1, -11.4)))


def test_pavecams_own_track_is_read_back(folder):
    fixes = [
        Fix(START_NS, 48, 11, -2, 3, 4, 5, 45, 6),
        Fix(START_NS + 1_250_000_000, 48, 11, 45, altitude_ellipsoid_m=45),
        Fix(START_NS + 3600 * SECOND_NS, 48, 11, 7),
    ]
    write_track(folder / "track.csv", fixes)
    assert read_log(folder / "track.csv").fixes == fixes


def test_milliseconds_may_have_a_column_of_their_own(read):
    table = "UTC DATE,UTC TIME,MS,LAT,LON\n2026/05/04,09:30:00,600,48,11"
    assert read(table).fixes[0].time_utc_ns == START_NS + 600_000_000


@pytest.mark.parametrize(
    ("header", "cells", "heights_m"),
    [
        ("altitude,verticalAccuracy,horizontalAccuracy", "5,9,3", (5, None, 3)),
        ("altitude,altitudeAboveMeanSeaLevel,accuracy (ft)", "52,5,10", (5, 52, 3.048)),
        ("elevation gain,Ellipsoidal height,bearingAccuracy,accuracy", "9,52,9,-1", (None, 52, None)),
    ],
)
def test_each_height_and_accuracy_is_told_from_the_others(read, header, cells, heights_m):
    (fix,) = read(f"time,lat,lon,{header}\n1777887000,48,11,{cells}").fixes
    assert (fix.elevation_m, fix.altitude_ellipsoid_m, fix.accuracy_m) == pytest.approx(heights_m)


@pytest.mark.parametrize(
    ("unit", "speed_mps"),
    [("(km/h)", 10), ("(m/s)", 36), ("_mps", 36), ("mph", 16.09344), ("(ft/s)", None), ("", None)],
)
def test_a_speed_is_kept_only_with_its_unit(read, unit, speed_mps):
    assert read(f"time,lat,lon,speed {unit}\n1777887000,48,11,36").fixes[0].speed_mps == pytest.approx(speed_mps)


@pytest.mark.parametrize(
    ("time", "cause"),
    [
        ("2026-05-04 09:30:00", "no time zone"),
        ("2026-05-04 09:30:00 IST", "no time zone"),
        ("04/05/2026 09:30:00Z", "day or the month"),
        ("2026-05-04 09:30", "no seconds"),
        ("2026-05-04T09:30+02:00", "no seconds"),
        ("1.77789E+12", "rounded"),
    ],
)
def test_an_ambiguous_time_is_refused_with_its_line(read, time, cause):
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        read(f"time,lat,lon\n{time},48.1,11.4\n")


@pytest.mark.parametrize("cell", ["1520.5", "1,520.5", "1.520,5", "1\u00a0520,5", "1520.500 m", "4988.51706 ft"])
def test_an_altitude_is_read_however_it_is_spelled(read, cell):
    assert read(f"time;lat;lon;alt\n1777887000;48;11;{cell}").fixes[0].altitude_m == pytest.approx(1520.5)


@pytest.mark.parametrize("cell", ["62.85-", "(62.85)", "n/a"])
def test_an_altitude_that_is_not_understood_stays_empty(read, cell):
    assert read(f"time;lat;lon;alt\n1777887000;48;11;{cell}").fixes[0].altitude_m is None


@pytest.mark.parametrize(("row", "altitude_m"), [("48.1;11;1,521", 1521), ("48,1;11;1,521", 1.521)])
def test_the_latitude_shows_which_mark_is_decimal(read, row, altitude_m):
    assert read(f"time;lat;lon;alt\n1777887000;{row}").fixes[0].altitude_m == altitude_m


def test_rows_without_a_fix_are_counted(read):
    cells = ("48,11,gps", "0,0,gps", "48,11,network", ",,gps", "48,1,11,4,gps", "49,11,gps", "48,11,gps", "48,11,gps")
    log = read("time,lat,lon,provider\n" + "\n".join(f"{1777887000 + row},{each}" for row, each in enumerate(cells)))
    assert {fix[1:3] for fix in log.fixes} == {(48, 11)}
    assert len(log.fixes) + log.dropped.total() == len(cells)


places = st.tuples(st.floats(1, 89) | st.floats(-89, -1), st.floats(-179, 179)).map(lambda each: np.round(each, 6))


@given(places, st.permutations(range(4)), st.sampled_from(",;\t|"), st.booleans(), st.sampled_from([1, 10**3, 10**9]))
def test_any_layout_of_a_table_gives_its_fix(read, place, order, delimiter, decimal_comma, per_second):
    cells = [1777887000 * per_second, *(f"{each:f}".replace(".", ".,"[decimal_comma]) for each in place), "a; b, c"]
    table = "\n".join(
        delimiter.join(f'"{row[index]}"' for index in order) for row in (["Time", "LAT", "Lon", "x"], cells)
    )
    assert read(table).fixes[0][:3] == (START_NS, *place)


@given(places, st.sampled_from(["GPS({1:f},{0:f},16)", "GPS({0:f},{1:f},2.0M)", "[latitude: {:f}] [longitude : {:f}]"]))
def test_any_layout_of_subtitles_gives_its_fix(read, place, layout):
    log = read(f"1\r\n00:01:02,500 --> 00:01:03,000\r\nHOME(5.0,6.0) {layout.format(*place)} D 2m\r\n")
    assert (log.dated, log.fixes[0][:3]) == (False, (62_500_000_000, *place))


def damaged(content, changes):
    for place, junk in changes:
        content = content[: place % len(content)] + junk + content[place % len(content) + 1 :]
    return content


junk = st.binary(max_size=3) | st.sampled_from([b'"', b"\n", b",", b"-", b":", b"E", b"9" * 30, b"nan", b"."])
changes = st.lists(st.tuples(st.integers(0, 10_000), junk), min_size=1, max_size=4)


@pytest.mark.parametrize("kind", ["table", "spelled table", "captures", "subtitles", "blackvue", "packets"])
@given(changes=changes)
def test_damage_gives_real_fixes_or_a_message(read, folder, kind, changes):
    packet = (b"G\x43\0\x10\0\0\1\xbf\0\xb2" + novatek_record(0)).ljust(188, b"\0")
    content = {
        "table": b"time,lat,lon,alt,speed_mps\n2026-05-04T09:30:00.5+02:00,48.1,11.4,5,1\n1777887000,48.1,11.4,5,1",
        "spelled table": b"date;time UTC;lat;lon\n24/05/2026;09:30:00 PM;48,1N;11,4E\n260504;093000;48,1;11,4",
        "captures": b"file,lat,lon,time UTC\n20260504-093000.jpg,48,11,4-5-2026 9:30\nb.jpg,48,11,2026-05-04 09:30:01",
        "subtitles": write_subtitles(folder / "clean", range(2), 0).read_bytes(),
        "blackvue": blackvue_lines(range(3), 0),
        "packets": packet * 5,
    }[kind]
    if kind == "packets":  # the sixth is damaged within its record
        content += (packet[:10] + damaged(packet[10:54], changes)).ljust(188, b"\0")[:188]
    with contextlib.suppress(InputError):
        log = read(content if kind == "packets" else damaged(content, changes), "20260504_093000_N.gps")
        for fix in log.fixes:
            assert flaw(fix, log.dated) is None
            assert np.isfinite([float(value) for value in fix if value is not None]).all()


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(changes)
def test_damaged_exif_gives_a_real_fix_or_none(folder, changes):
    clean = write_photo(folder / "clean.jpg", 0, 0, SubsecTimeOriginal="5", OffsetTimeOriginal="+02:00").read_bytes()
    end = 22 + int.from_bytes(clean[22:24], "big")
    (folder / "photo.jpg").write_bytes(
        clean[:30] + damaged(clean[30:end], changes)[: end - 30].ljust(end - 30) + clean[end:]
    )
    with contextlib.suppress(InputError):
        shot = read_shot(folder / "photo.jpg")
        assert isinstance(shot.fix, str) or flaw(shot.fix, dated=False) is None


@pytest.mark.parametrize(
    ("gps", "fix"),
    [
        (
            {1: "S", 2: (33, 30, 0), 3: "W", 4: (70.25, 0, 0), 5: b"\1", 6: 12.5, 31: 4.5},
            Fix(0, -33.5, -70.25, -12.5, accuracy_m=4.5),
        ),
        ({1: "N", 2: (0, 0, 0), 3: "E", 4: (0, 0, 0)}, "all-zero"),
        ({1: "N", 2: (48, 0, 0), 3: "E", 4: (11, 0, 0), 9: "V"}, "without a satellite fix"),
        ({2: (48, 0, 0), 4: (11, 0, 0)}, "damaged position"),
    ],
)
def test_exif_positions(folder, gps, fix):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = gps
    Image.new("L", (8, 8)).save(folder / "photo.webp", exif=exif.tobytes())
    found = read_shot(folder / "photo.webp").fix
    assert fix in found if isinstance(fix, str) else found == fix


@given(st.datetimes(at(-8e8).replace(tzinfo=None), at(2e9).replace(tzinfo=None)), st.sampled_from(["", "-", "_"]))
def test_any_time_in_a_name_is_found(folder, time, gap):
    name = f"cam2_{time:%Y{gap}%m{gap}%d_%H{gap}%M{gap}%S}_007F.MP4"
    assert time_in_name(folder / name) == to_ns(time.replace(microsecond=0, tzinfo=at(0).tzinfo))


values = st.lists(
    st.sampled_from(["", "3", "0", "48.1", "nan", "1e300", "2026:05:04 09:30:00.5", "0000:00:00"]),
    min_size=1,
    max_size=3,
)
TAGS = "GPSLongitude GPSDateTime GPSMeasureMode GPSDOP GPSSpeed GPSSpeed3D SampleTime SampleDuration".split()  # noqa: SIM905


@given(st.lists(st.fixed_dictionaries({"GPSLatitude": values}, optional=dict.fromkeys(TAGS, values)), max_size=3))
def test_whatever_exiftool_says_gives_only_real_fixes(read, samples):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(embedded, "_samples", lambda *_: samples)
        log = read(b"\0\0\0\x08ftyp gpmd\0\0\0\0")
    assert all(flaw(fix, log.dated) is None for fix in log.fixes)
    assert all(0 <= in_video_ns < 10**6 * SECOND_NS for in_video_ns, _ in log.ties_ns)
