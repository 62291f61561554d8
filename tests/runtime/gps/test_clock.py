import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pavecam.runtime.gps.clock import GpsClock
from pavecam.runtime.gps.fix import Fix, Reading
from pavecam.runtime.gps.track import Track

START_NS = 1_777_887_000 * 10**9
DEGREES_PER_S, METRES_PER_DEGREE = 2.5e-4, 111_195  # 100 km/h


def readings(seconds, late_s=0.0, drift=0.0, misdated_s=0):
    seconds = np.array(seconds)
    arrivals_s, stamps_s = seconds * (1 + drift) + late_s, seconds + misdated_s
    return [
        Reading(Fix(START_NS + round(stamp_s * 1e9), 40 + second * DEGREES_PER_S, 11.0), round(arrived_s * 1e9))
        for second, stamp_s, arrived_s in zip(seconds.tolist(), stamps_s.tolist(), arrivals_s.tolist(), strict=True)
    ]


def errors_m(clock, seconds, drift=0.0):
    seconds = np.array(seconds)
    places = Track(clock.fixes).positions(clock.utc_ns(np.rint(seconds * (1 + drift) * 1e9).astype(np.int64)))
    return np.abs(places[:, 0] - 40 - seconds * DEGREES_PER_S) * METRES_PER_DEGREE


@pytest.mark.parametrize("drift", [-100e-6, 100e-6])
def test_ten_hours_of_drift_jitter_and_a_tunnel_move_no_frame_half_a_metre(drift):
    seconds = [*range(20_000), *range(20_600, 36_000)]
    clock = GpsClock(readings(seconds, np.random.default_rng(0).exponential(0.02, len(seconds)), drift))
    errors = errors_m(clock, np.arange(0.5, 35_999), drift)
    assert np.isnan(errors[19_999:20_600]).all()
    assert np.count_nonzero(errors < 0.5) == len(errors) - 601


def test_a_known_delay_is_taken_off():
    late = readings(range(20), late_s=0.08)
    assert errors_m(GpsClock(late), [9.5]) == pytest.approx(2.22, abs=0.01)
    assert errors_m(GpsClock(late, delay_ms=80), [9.5]) < 0.001


def test_frames_before_the_first_fix_have_a_time_but_no_position():
    clock = GpsClock(readings(range(100, 110)))
    assert clock.utc_ns(np.array([5 * 10**9])) == START_NS + 5 * 10**9
    assert np.isnan(errors_m(clock, [5, 109.5])).all()


def test_one_fix_is_enough_for_a_time():
    assert GpsClock(readings([7])).utc_ns(np.array([0])) == START_NS


def test_fixes_that_queued_behind_a_stall_move_no_frame():
    late_s = np.zeros(40)
    late_s[20:23] = 3, 2, 1
    assert (errors_m(GpsClock(readings(range(40), late_s)), np.arange(0.5, 39)) < 0.001).all()


@given(st.integers(0, 39), st.integers(-(10**8), 10**8).filter(bool))
def test_a_fix_with_a_junk_time_is_left_out(index, error_s):
    clock = GpsClock(readings(range(40), misdated_s=error_s * (np.arange(40) == index)))
    assert {fix.time_utc_ns for fix in clock.fixes} <= {START_NS + second * 10**9 for second in range(40)}
    assert (errors_m(clock, np.arange(3.5, 36)) < 0.001).all()


@pytest.mark.parametrize("early_error_s", [3, 1, -2])
def test_a_receiver_that_corrects_its_time_moves_no_frame(early_error_s):
    clock = GpsClock(readings(range(40), misdated_s=early_error_s * (np.arange(40) < 20)))
    assert (errors_m(clock, np.arange(0.25, 39, 0.5)) < 0.001).all()
    assert clock.utc_ns(np.array([30 * 10**9])) == START_NS + 30 * 10**9


def test_a_computer_that_slept_has_the_right_time_on_both_sides():
    clock = GpsClock(readings(range(10)) + readings(range(1000, 1010), late_s=-990))
    assert (clock.utc_ns(np.array([5, 15]) * 10**9) - START_NS).tolist() == [5 * 10**9, 1005 * 10**9]
