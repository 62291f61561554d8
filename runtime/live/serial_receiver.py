"""A receiver that speaks NMEA on a serial port, at a baud rate that is found by listening."""

import itertools
import termios
import threading
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import serial

from ..gps.fix import Reading
from ..gps.nmea import NmeaReader
from .devices import NO_SKY, Connection, DeviceLost, Trouble, require_device

BAUD_RATES = (9600, 4800, 38_400, 115_200, 57_600, 19_200, 230_400, 460_800)
"""The commonest first."""

_QUIET_S, _SILENCE_S, _JUNK_S = 0.1, 3.0, 1.1
_KEPT_JUNK_BYTES = 2048
_NO_DATE = Trouble("the receiver sends no date", "Switch on its RMC sentence.")
_NO_NMEA = Trouble("the receiver sends no NMEA at the baud rates tried", "Set it to NMEA, give gps_baud, or use gpsd.")


class SerialReceiver:
    raw_suffix = ".nmea"

    def __init__(self, device: Path, baud: int | None, keep_raw: Callable[[bytes], None]) -> None:
        self._device, self._keep_raw = device, keep_raw
        self._baud = baud
        self._untried = itertools.cycle([baud] if baud else BAUD_RATES)
        self._trying = next(self._untried)

    @property
    def name(self) -> str:
        return f"{self._device} at {self._trying} baud"

    def connect(self, stop: threading.Event) -> Connection[Reading | Trouble]:
        require_device(self._device, "dialout", "/dev/serial/by-id")
        try:
            with serial.Serial(str(self._device), self._trying, timeout=_QUIET_S, exclusive=True) as port:
                yield from self._listen(port, stop)
        except (OSError, termios.error, ValueError) as error:
            raise DeviceLost(
                f"{self._device} cannot be read: it is unplugged, in use or no serial port",
                "Check its cable. If gpsd holds it, use --gps gpsd://127.0.0.1.",
            ) from error

    def _listen(self, port: serial.Serial, stop: threading.Event) -> Connection[Reading | Trouble]:
        reader = NmeaReader(Counter(), require_checksums=True)
        heard_s = junk_since_s = time.monotonic()
        junk = b""  # what has come since the last sound sentence
        while not stop.is_set():
            chunk, sentences = port.read(max(1, port.in_waiting)), reader.sound_sentences
            arrived_ns, now_s = time.monotonic_ns(), time.monotonic()
            if chunk:
                self._keep_raw(chunk)
                heard_s, junk_since_s = now_s, junk_since_s if junk else now_s
                junk = (junk + chunk)[-_KEPT_JUNK_BYTES:]
            elif now_s - heard_s > _SILENCE_S:
                raise DeviceLost(f"{self._device} is silent", "Check its cable, and that this port is the receiver's.")
            yield from reader.feed(chunk, arrived_ns) if chunk else reader.pause()
            if reader.sound_sentences > sentences:
                self._baud, junk = self._trying, b""
                if reader.is_void or len(reader.undated) > 1:
                    yield NO_SKY if reader.is_void else _NO_DATE
            elif junk and self._is_wrong_rate(junk, now_s - junk_since_s, paused=not chunk):
                self._try_another_rate(port)
                junk = b""
                yield _NO_NMEA

    def _is_wrong_rate(self, junk: bytes, junk_s: float, paused: bool) -> bool:
        """One burst without text tells against a rate that never worked. Sound receivers send binary data too."""
        if self._trying == self._baud:
            return junk_s > 2 * _JUNK_S
        return junk_s > _JUNK_S or (paused and b"$G" not in junk and not junk.endswith(b"\r\n"))

    def _try_another_rate(self, port: serial.Serial) -> None:
        """The rate that last worked gets every other turn, so that a burst of junk costs little."""
        self._trying = self._baud if self._baud and self._trying != self._baud else next(self._untried)
        port.baudrate = self._trying
