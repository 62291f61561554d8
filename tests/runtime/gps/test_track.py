import numpy as np
import pytest

from pavecam.runtime.gps.fix import Fix
from pavecam.runtime.gps.track import Track, distance_m

START_NS = 1_777_887_000 * 10**9


def track(seconds, degrees_per_s=1e-4):
    return Track([Fix(START_NS + second * 10**9, 48 + second * degrees_per_s, 11.0) for second in seconds])


def latitude(track, second):
    return track.positions(START_NS + round(second * 1e9))[0]


def test_distance_matches_known_lengths():
    assert distance_m(np.array([60.0, 10.0]), np.array([60.001, 10.0])) == pytest.approx(111.2, abs=0.1)
    assert distance_m(np.array([60.0, 179.9995]), np.array([60.0, -179.9995])) == pytest.approx(55.6, abs=0.1)


def test_positions_are_interpolated_in_any_order_of_fixes():
    assert latitude(track([2, 0, 1, 1]), 1.25) == pytest.approx(48.000125, abs=1e-10)


@pytest.mark.parametrize(
    ("second", "known"), [(-0.001, False), (0, True), (29, True), (33, False), (37, True), (39, True), (39.001, False)]
)
def test_there_is_no_position_outside_the_log_or_in_a_tunnel(second, known):
    assert np.isfinite(latitude(track([*range(30), 37, 38, 39]), second)) == known


def test_a_logger_that_always_writes_slowly_is_followed():
    assert latitude(track(range(0, 100, 10)), 15) == pytest.approx(48.0015)


def test_a_logger_that_pauses_at_a_standstill_is_followed():
    assert latitude(track([0, 1, 2, 90], degrees_per_s=0), 50) == 48


def test_a_jump_is_not_bridged():
    assert np.isnan(latitude(track([0, 1], degrees_per_s=0.1), 0.5))


def test_the_date_line_is_crossed_the_short_way():
    crossing = Track([Fix(START_NS, -16.8, 179.9999), Fix(START_NS + 10**9, -16.8, -179.9999)])
    assert crossing.positions(START_NS + 750_000_000)[1] == pytest.approx(-179.99995, abs=1e-9)
