"""A receiver behind gpsd, through gpsd-py3, which sets no timeout and repeats its last fix for ever."""

import json
import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import gpsd
from dateutil.parser import isoparse

from ..gps.fix import Fix, Reading
from ..utc import SECOND_NS, to_ns
from .devices import NO_SKY, Connection, DeviceLost, Trouble

logging.getLogger("gpsd").addHandler(logging.NullHandler())

_POLL_S, _TIMEOUT_S, _SILENCE_S = 0.01, 2.0, 3.0
_MEAN_WAIT_NS = round(_POLL_S / 2 * SECOND_NS)  # of a change, for the next poll
_SETTLE_NS = 250_000_000
_NO_FIX, _MOVING_MPS = 1, 1.0
_UNMEASURED = (5, 8)  # the statuses of dead reckoning and of a simulator


class GpsdReceiver:
    """gpsd-py3 holds one connection, so a process can have one of these open."""

    raw_suffix = ".jsonl"

    def __init__(self, host: str, port: int, keep_raw: Callable[[bytes], None]) -> None:
        self._host, self._port, self._keep_raw = host, port, keep_raw
        self.name = f"gpsd at {host}:{port}"

    def connect(self, stop: threading.Event) -> Connection[Reading | Trouble]:
        try:
            self._open()
            yield from self._poll(stop)
        finally:
            _hang_up()
            for handle in filter(None, (gpsd.gpsd_stream, gpsd.gpsd_socket)):
                with suppress(OSError):
                    handle.close()

    def _open(self) -> None:
        timeout = threading.Timer(_TIMEOUT_S, _hang_up)
        timeout.daemon = True
        timeout.start()
        try:
            self._ask(lambda: gpsd.connect(self._host, self._port))
        finally:
            timeout.cancel()
        gpsd.gpsd_socket.settimeout(_TIMEOUT_S)

    def _ask(self, question: Callable[[], Any]) -> Any:
        try:
            return question()
        except Exception as error:  # gpsd-py3 raises bare Exceptions
            raise DeviceLost(f"{self.name} does not answer", "Start it: sudo systemctl start gpsd.") from error

    def _poll(self, stop: threading.Event) -> Connection[Reading | Trouble]:
        """A fix is new when its time changes, so the first answer never is.

        gpsd's answer changes with each sentence, and the time may come before the position. So a fix is left to
        settle, and while the vehicle moves, to wait for its own position or the next fix.
        """
        before = last = self._ask(_current)
        changed_s = time.monotonic()
        arrived_ns: int | None = None
        while not stop.wait(_POLL_S):
            answer = self._ask(_current)
            now_ns = time.monotonic_ns() - _MEAN_WAIT_NS
            changed = answer.time != last.time
            placed = (last.lat, last.lon) != (before.lat, before.lon) or last.hspeed < _MOVING_MPS
            followed = changed and answer.time
            if arrived_ns is not None and (followed or (placed and (changed or now_ns - arrived_ns > _SETTLE_NS))):
                self._keep_raw(json.dumps(vars(last)).encode() + b"\n")
                if reading := _reading(last, arrived_ns):
                    yield reading
                arrived_ns = None
            if changed or answer.mode == _NO_FIX:
                before, arrived_ns, changed_s = last, now_ns if answer.time else None, time.monotonic()
            elif time.monotonic() - changed_s > _SILENCE_S:  # gpsd looks for a lost receiver when a client connects
                raise DeviceLost(f"{self.name} hears no receiver", "Check its cable, and DEVICES in /etc/default/gpsd.")
            if answer.mode == _NO_FIX:
                yield NO_SKY
            last = answer


def _current() -> Any:
    """`gpsd.get_current`, but with the HDOP, and with no fix for a position that was not measured."""
    gpsd.gpsd_stream.write("?POLL;\n")
    gpsd.gpsd_stream.flush()
    poll = json.loads(gpsd.gpsd_stream.readline())
    if not poll["active"]:  # no receiver, or none that has spoken yet
        return gpsd.GpsResponse()
    report, sky = poll["tpv"][-1], (poll["sky"] or [{}])[-1]
    if report.get("status") in _UNMEASURED:
        report["mode"] = _NO_FIX
    answer = gpsd.GpsResponse.from_json(poll | {"sky": [sky]})
    answer.hdop = sky.get("hdop")
    return answer


def _hang_up() -> None:
    if gpsd.gpsd_socket:
        with suppress(OSError):
            gpsd.gpsd_socket.shutdown(socket.SHUT_RDWR)


def _reading(answer: Any, arrived_ns: int) -> Reading | None:
    """gpsd-py3 gives 0 for whatever is missing: for speed and course the integer, while gpsd's own zero has decimals.

    gpsd 3.22 calls a void sentence a 3D fix if it repeats a position, as many do in a tunnel. Only those lack a speed.
    """
    if not isinstance(answer.hspeed, float):
        return None
    try:
        time_ns = to_ns(isoparse(answer.time))
    except ValueError:  # a leap second
        return None
    course_deg = answer.track if isinstance(answer.track, float) else None
    fix = Fix(time_ns, answer.lat, answer.lon, answer.alt or None, answer.hspeed, course_deg, answer.hdop)
    return Reading(fix, arrived_ns, answer.sats_valid or None)
