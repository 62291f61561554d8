import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import gga, nmea, rmc
from pavecam.runtime.errors import InputError
from pavecam.runtime.gps.files import read_fixes
from pavecam.runtime.utc import iso_times


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("gps") / "log"

    def read_bytes(*parts):
        path.write_bytes(b"".join(parts))
        return read_fixes(path)

    return read_bytes


def times(fixes):
    return [time[8:-5] for time in iso_times(np.array([fix.time_utc_ns for fix in fixes]))]


def gpx(*point_times, encoding="utf-8", head=""):
    points = "".join(f'<trkpt lat="48.1" lon="11.4"><time>{time}</time></trkpt>' for time in point_times)
    body = (
        f'<gpx xmlns="http://www.topografix.com/GPX/1/1"><trk><name>Straße</name><trkseg>{points}</trkseg></trk></gpx>'
    )
    return f'<?xml version="1.0" encoding="{encoding}"?>{head}{body}'.encode(encoding)


def test_the_sentences_of_one_instant_make_one_fix(read):
    (fix,) = read(gga("093000.25"), rmc("093000.25"))
    assert fix.time_utc_ns == 1_777_887_000_250_000_000
    assert fix[1:] == pytest.approx((48.1, 11.4, 520.5, 5.14444, 90, 0.9, 567.5, None), abs=1e-5)


def test_south_and_west_are_negative(read):
    assert read(rmc("093000", latitude="0030.0000,S", longitude="12015.0000,W"))[0][1:3] == (-0.5, -120.25)


@pytest.mark.parametrize(
    "sentences",
    [
        [rmc("235959"), gga("000000"), gga("000001")],
        [gga("235959"), gga("000000"), rmc("000001", "050526")],
        [rmc("235959"), rmc("000000"), rmc("000001", "050526")],
        [gga("235959"), nmea("GPZDA,235959,04,05,2026,,"), gga("000000"), gga("000001")],
    ],
)
def test_midnight_moves_the_date_on_once(read, sentences):
    assert times(read(*sentences)) == ["04T23:59:59", "05T00:00:00", "05T00:00:01"]


@pytest.mark.parametrize(
    "bad",
    [
        rmc("093001", status="V"),
        rmc("093001", mode="E"),
        gga("093001", quality=6),
        rmc("093001", latitude="0000.0000,N", longitude="00000.0000,E"),
        rmc("093001", latitude=",", longitude=","),
        rmc("093001", latitude="9506.0000,N"),
        rmc("093001", latitude="4906.0000,N"),
        rmc("093001").replace(b"4806.0000", b"4806.0001"),
        rmc("093001")[:40] + b"\r\n",
        rmc("253001"),
    ],
)
def test_what_is_no_fix_is_dropped_and_counted(read, caplog, bad):
    fixes = read(rmc("092959"), rmc("093000"), bad, rmc("093002"), rmc("093003"))
    assert times(fixes) == ["04T09:29:59", "04T09:30:00", "04T09:30:02", "04T09:30:03"]
    assert "left out 1 " in caplog.text


def test_a_log_without_checksums_is_read(read):
    assert len(read(rmc("093000")[:-5], b"\n", rmc("093001")[:-5], b"\n")) == 2


def test_no_sentence_is_lost_in_a_long_log(read):
    seconds = range(20_000)
    assert len(read(*(rmc(f"{each // 3600:02}{each // 60 % 60:02}{each % 60:02}") for each in seconds))) == len(seconds)


@given(st.lists(st.binary(max_size=40), min_size=3, max_size=3))
def test_junk_between_sentences_changes_nothing(read, junk):
    assert read(junk[0], rmc("093000"), junk[1], rmc("093001"), junk[2]) == read(rmc("093000"), rmc("093001"))


@given(
    st.sampled_from(["GPRMC", "GNGGA", "GPZDA"]),
    st.lists(
        st.sampled_from(["", "A", "N", "E", "1", "-1", "nan", "inf", "1e999", "093001", "4806.0", "040526"]),
        max_size=15,
    ),
)
def test_any_fields_give_only_real_fixes(read, kind, fields):
    for fix in read(rmc("093000"), nmea(",".join([kind, *fields])), rmc("093002"), rmc("093003")):
        assert np.isfinite([value for value in fix if value is not None]).all()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_gpx_times_become_utc(read, encoding):
    spellings = (
        "2026-05-04T09:30:00Z",
        "2026-05-04T12:30:01+03:00",
        "2026-05-04 09:30:02",
        " 2026-05-04t09:30:03.0000001z ",
    )
    assert times(read(gpx(*spellings, encoding=encoding))) == [f"04T09:30:0{second}" for second in range(4)]


@pytest.mark.parametrize(("geoid", "ellipsoid_m"), [("-20.5", 500), ("0.0", None), ("", None)])
def test_the_geoids_height_gives_the_altitude_above_the_ellipsoid(read, geoid, ellipsoid_m):
    sentences = rmc("093000") + nmea(f"GPGGA,093000,4806.0,N,01124.0,E,1,08,0.9,520.5,M,{geoid},M,,")
    heights = f"<ele>520.5</ele><geoidheight>{geoid}</geoidheight><time>".encode()
    for (fix,) in (read(sentences), read(gpx("2026-05-04T09:30:00Z").replace(b"<time>", heights))):
        assert (fix.elevation_m, fix.altitude_ellipsoid_m) == (520.5, ellipsoid_m)


def test_a_cut_off_gpx_gives_its_points_and_says_so(read, caplog):
    assert len(read(gpx("2026-05-04T09:30:00Z", "2026-05-04T09:30:01Z")[:-40])) == 1
    assert "cut off" in caplog.text


def test_xml_entities_are_refused(read):
    with pytest.raises(InputError, match="entities"):
        read(gpx("&when;", head='<!DOCTYPE gpx [<!ENTITY when "2026-05-04T09:30:00Z">]>'))


@given(st.integers(0, 250), st.binary(max_size=4))
def test_a_damaged_gpx_never_crashes(read, place, junk):
    clean = gpx("2026-05-04T09:30:00Z", "2026-05-04T09:30:01Z")
    with contextlib.suppress(InputError):
        assert len(read(clean[:place], junk, clean[place + 1 :])) in (1, 2)
