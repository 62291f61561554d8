import itertools
import os
import signal
import threading
from collections import Counter
from contextlib import contextmanager
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import gga, nmea, rmc
from live_rig import PtyReceiver, at, free_port, gpsd_server, more, program, sentences, server, wait_for
from pavecam.runtime.gps.files import read_fixes
from pavecam.runtime.gps.fix import Fix, Reading
from pavecam.runtime.gps.nmea import NmeaReader
from pavecam.runtime.live.background import Background
from pavecam.runtime.live.devices import keep_reading
from pavecam.runtime.live.navigator import usable
from pavecam.runtime.live.receivers import choose_receiver
from pavecam.runtime.utc import to_datetime, to_ns


@contextmanager
def listening(gps):
    fixes, causes, stop = [], [], threading.Event()

    def take(news):
        fixes.append(news.fix) if isinstance(news, Reading) else causes.append(news.cause)

    receiver = choose_receiver(str(gps), None)
    reader = Background("gps", lambda: keep_reading(receiver.connect, take, causes.append, stop), stop)
    try:
        yield fixes, causes
    finally:
        stop.set()
        reader.finish()


def assert_true_to(drive, fixes):
    for fix in fixes:
        elapsed_s = (to_datetime(fix.time_utc_ns) - drive.start).total_seconds()
        assert fix[1:3] == pytest.approx(drive.position(drive.speed_mps * elapsed_s), abs=1e-7)
    assert len({fix.time_utc_ns for fix in fixes}) == len(fixes)


@given(st.lists(st.integers(1, 90), min_size=1))
def test_a_fix_is_stamped_by_its_first_byte_however_the_bytes_are_cut(sizes):
    first, second = gga("093000") + rmc("093000"), gga("093001") + rmc("093001")
    data, reader, readings, start = b"\xb5b$\x01" + first + second, NmeaReader(Counter()), [], 0
    starts = []
    for size in itertools.cycle(sizes):
        if start >= len(data):
            break
        readings += reader.feed(data[start : start + size], start)
        starts, start = [*starts, start], start + size
    readings += reader.pause()
    expected = [max(start for start in starts if start <= byte) for byte in (4, 4 + len(first))]
    assert [(each.arrived_ns, each.satellites, each.fix.course_deg) for each in readings] == [
        (arrived, 8, 90) for arrived in expected
    ]


def test_a_pause_waits_for_the_date_and_gives_a_fix_once():
    reader = NmeaReader(Counter())
    assert [*reader.feed(gga("093000")), *reader.pause()] == []
    assert len([*reader.feed(rmc("093000")), *reader.pause(), *reader.pause(), *reader.feed(gga("093001"))]) == 1


def test_a_date_that_rolled_over_is_moved_forward_and_zeros_are_no_fix():
    reading = Reading(Fix(to_ns(at("2006-09-18T09:30:00")), 48.1, 11.4), 0)
    assert to_datetime(usable(reading).fix.time_utc_ns) == at("2026-05-04T09:30:00")
    logged = reading._replace(fix=reading.fix._replace(time_utc_ns=1_735_689_600 * 10**9))  # 1 January 2025
    assert usable(logged) == logged
    assert usable(reading._replace(fix=reading.fix._replace(latitude=0.0, longitude=0.0))) is None


@pytest.mark.parametrize("baud", [4800, 38_400])
def test_the_baud_rate_is_found(tmp_path, baud):
    with PtyReceiver(tmp_path / "gps", hertz=4, baud=baud) as receiver, listening(receiver.path) as (fixes, causes):
        more(fixes)
    assert_true_to(receiver.drive, fixes)
    assert "sends no NMEA" in causes[0]


def test_junk_and_midnight_leave_times_and_positions_right(tmp_path):
    junk = Random(1)

    def garble(data):
        cut = junk.randrange(len(data))
        return junk.randbytes(40) + (data[:cut] + junk.randbytes(3) + data[cut:] if junk.random() < 0.5 else data)

    receiver = PtyReceiver(tmp_path / "gps", start=at("2026-12-31T23:59:59"))
    receiver.garble = garble
    with receiver, listening(receiver.path) as (fixes, _):
        wait_for(lambda: len(fixes) > 3 and to_datetime(fixes[-3].time_utc_ns).year == 2027)
    assert_true_to(receiver.drive, fixes)


@pytest.mark.usefixtures("impatient")
def test_a_serial_receiver_may_be_absent_lose_the_sky_fall_silent_and_be_unplugged(tmp_path):
    with listening(tmp_path / "gps") as (fixes, causes):
        wait_for(lambda: causes and "does not exist" in causes[-1])
        with PtyReceiver(tmp_path / "gps") as receiver:
            for garble, cause in (
                (lambda _: nmea("GPRMC,,V,,,,,,,,,,N"), "too few satellites"),
                (lambda _: b"", "silent"),
            ):
                more(fixes)
                sound, receiver.garble = receiver.garble, garble
                wait_for(lambda cause=cause: cause in causes[-1])
                receiver.garble = sound
            more(fixes)
            receiver.unplug()
            wait_for(lambda: "does not exist" in causes[-1])
            receiver.plug()
            more(fixes)
    assert_true_to(receiver.drive, fixes)


@pytest.mark.usefixtures("impatient")
def test_gpsd_may_be_absent_freeze_restart_and_repeat_a_stale_fix(tmp_path):
    port = free_port()
    with (
        PtyReceiver(tmp_path / "gps", hertz=2, baud=None) as receiver,
        listening(f"gpsd://127.0.0.1:{port}") as (fixes, causes),
    ):
        wait_for(lambda: causes and "does not answer" in causes[-1])
        with gpsd_server(port, receiver) as daemon:
            more(fixes, 2)
            causes.clear()
            os.kill(daemon.pid, signal.SIGSTOP)
            wait_for(lambda: sum("does not answer" in cause for cause in causes) > 1)  # in a poll, then in connecting
        with gpsd_server(port, receiver):
            more(fixes, 2)
            causes.clear()
            receiver.garble = lambda _: b""
            wait_for(lambda: any("hears no receiver" in cause for cause in causes))
    assert_true_to(receiver.drive, fixes)
    assert fixes[-1].speed_mps == pytest.approx(100 / 3.6, abs=0.01)


def test_gpsd_gives_no_fix_whose_time_came_before_its_position(tmp_path):
    held, port = [], free_port()

    def time_first(data):
        if held:
            return held.pop()
        held.append(data)
        return nmea(f"GPZDA,{data.split(b',')[1].decode()},04,05,2026,00,00")

    receiver = PtyReceiver(tmp_path / "gps", hertz=2.5, baud=None)
    receiver.garble = time_first
    with receiver, gpsd_server(port, receiver), listening(f"gpsd://127.0.0.1:{port}") as (fixes, _):
        more(fixes)
    assert_true_to(receiver.drive, fixes)


def test_gpsfake_gives_its_logs_fixes_and_none_without_the_sky_or_by_dead_reckoning(tmp_path):
    def cycle(second):
        time = at(f"2026-05-04T09:30:{second:02}")
        void = rmc(f"{time:%H%M%S}", status="V", mode="N") + gga(f"{time:%H%M%S}", quality=0)
        reckoned = rmc(f"{time:%H%M%S}", mode="E") + gga(f"{time:%H%M%S}", quality=6)
        return {4: reckoned, 5: void}.get(second % 6) or sentences(time, 48 + second / 1e4, 11.5, 11, 0)

    log, port = tmp_path / "drive.nmea", free_port()
    log.write_bytes(b"".join(map(cycle, range(60))))
    command = ["/usr/bin/python3", program("gpsfake"), "-q", "-n", "-P", port, "-c", 0.1, log]
    with server(command, port), listening(f"gpsd://127.0.0.1:{port}") as (fixes, causes):
        wait_for(lambda: len(fixes) > 6 and any("too few satellites" in cause for cause in causes))
    logged = {fix.time_utc_ns: fix.latitude for fix in read_fixes(log)}
    assert [fix.latitude for fix in fixes] == pytest.approx([logged.get(fix.time_utc_ns) for fix in fixes], abs=1e-7)
    assert 0.9 in {fix.hdop for fix in fixes}
