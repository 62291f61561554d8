import time

import pytest

from pavecam.runtime.gps.fix import Fix, Reading
from pavecam.runtime.live.doctor import Doctor
from pavecam.runtime.live.settings import Settings

NOW_NS = 1_777_887_000 * 10**9


@pytest.mark.parametrize(
    ("delay_ms", "setting_ms", "verdict", "words"),
    [
        (120, 0, "warning", "3.3 m at 100 km/h. If the clock is set over a network, set gps_delay_ms = 120"),
        (120, 120, "ok", "fixes come 120 ms late"),
        (5, 0, "ok", "fixes come 5 ms late"),
        (-400, 0, "warning", "0.40 s apart"),
        (3000, 0, "warning", "3.00 s apart"),
    ],
)
def test_the_promptest_fix_gives_the_receivers_delay(monkeypatch, delay_ms, setting_ms, verdict, words):
    doctor = Doctor(Settings(gps_delay_ms=setting_ms))
    doctor._readings = [
        Reading(Fix(NOW_NS + second * 10**9, 48.1, 11.4), second * 10**9 + (delay_ms + jitter_ms) * 10**6)
        for second, jitter_ms in enumerate([30, 0, 12])
    ]
    with monkeypatch.context() as clocks:
        clocks.setattr(time, "monotonic_ns", lambda: 9 * 10**9)
        clocks.setattr(time, "time_ns", lambda: NOW_NS + 9 * 10**9)
        check = doctor._clock()
    assert check.verdict == verdict
    assert words in f"{check.finding} {check.remedy}"
