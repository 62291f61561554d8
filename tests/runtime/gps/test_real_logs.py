import json
from datetime import datetime

import pytest

from cameras import needs_exiftool
from helpers import shared
from pavecam.runtime.errors import InputError
from pavecam.runtime.gps.files import read_fixes, read_log
from pavecam.runtime.utc import to_datetime

LOGS = """bt451.log bu353-glonass.log ch-4711.log drive-midnight-nevada.nmea garmin-10x.log
gp-320fw-2019-04-07-coldboot.log haicom-305N.log magellan-ec10.log neo-m8n.log nmea-rtk.log
rst39.log tr737A+.log ublox-8.log"""
TRACKS = "around-visnjan-with-car korita-zbevnica sf_30km_h track-with-empty-segment track-with-less-sec-time"


@pytest.mark.parametrize(
    "name", [f"nmea/{name}" for name in LOGS.split()] + [f"gpx/{name}.gpx" for name in TRACKS.split()]
)
def test_fixes_agree_with_gpsbabel(name):
    expected = json.loads(shared("gps/expected.json").read_text())[name]["gpsbabel"]
    fixes = read_fixes(shared(f"gps/{name}"))
    assert len(fixes) == pytest.approx(expected["n_timed"], abs=2)
    for fix, reference in ((fixes[0], expected["first"]), (fixes[-1], expected["last"])):
        if reference["time"]:
            assert (fix.latitude, fix.longitude) == pytest.approx((reference["lat"], reference["lon"]), abs=5e-4)
            time = to_datetime(fix.time_utc_ns).replace(tzinfo=None)
            assert abs((time - datetime.fromisoformat(reference["time"][:19])).total_seconds()) < 2


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("nmea/garmin-geko201.log", "without a satellite fix"),
        ("gpx/Mojstrovka.gpx", "impossible date"),
        ("srt/mavic_air.SRT", "2 subtitles without a position"),
        ("roads/streets.shp", "is not NMEA, GPX"),
        pytest.param("video/hero8-trimmed.mp4", "36 points without a satellite fix", marks=needs_exiftool),
        ("gpx/route.gpx", "route points"),
        ("gpx/unicode_with_bom.gpx", "waypoints"),
    ],
)
def test_a_file_without_fixes_names_the_cause(name, cause):
    with pytest.raises(InputError, match=cause):
        read_fixes(shared(f"gps/{name}"))


@pytest.mark.parametrize(
    "name",
    [
        *(f"srt/{name}" for name in ("air2s.srt", "matrice_300.srt", "mavic_mini.SRT", "mavic_pro.SRT")),
        *(pytest.param(f"video/{name}.mp4", marks=needs_exiftool) for name in ("hero5-trimmed", "camm-generated")),
    ],
)
def test_cameras_give_their_reference_fixes(name):
    (expected,) = json.loads(shared("gps/expected.json").read_text())[name].values()
    log = read_log(shared(f"gps/{name}"))
    assert len(log.fixes) == expected["n"]
    assert [log.fixes[0][1:3], log.fixes[-1][1:3]] == [tuple(expected[end].values()) for end in ("first", "last")]
    if stamp := expected.get("first_time") or expected["first_camera_time"]:
        time = to_datetime(log.fixes[0].time_utc_ns + (log.camera_start_ns or 0))
        assert f"{time:%Y%m%d%H%M%S}" == "".join(filter(str.isdigit, stamp[:19]))


@needs_exiftool
@pytest.mark.parametrize(("tag", "heights_m"), [(b"", (None, -20.184)), (b"GPSAF\4\0\1MSLV", (-20.184, None))])
def test_a_gopro_measures_from_the_ellipsoid_unless_it_says_otherwise(tmp_path, tag, heights_m):
    content, precision = shared("gps/video/hero5-trimmed.mp4").read_bytes(), b"GPSPS\2\0\1\2^\0\0"
    (tmp_path / "a.mp4").write_bytes(content.replace(precision, tag or precision))
    fix = read_fixes(tmp_path / "a.mp4")[0]
    assert (fix.altitude_m, fix.elevation_m, fix.altitude_ellipsoid_m) == (-20.184, *heights_m)
