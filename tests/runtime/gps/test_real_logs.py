import json
from datetime import datetime

import pytest

from helpers import shared
from pavecam.runtime.errors import InputError
from pavecam.runtime.gps.files import read_fixes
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
        ("gpx/route.gpx", "route points"),
        ("gpx/unicode_with_bom.gpx", "waypoints"),
    ],
)
def test_a_file_without_fixes_names_the_cause(name, cause):
    with pytest.raises(InputError, match=cause):
        read_fixes(shared(f"gps/{name}"))
