"""Telling from a setting's text which kind of GPS receiver it is."""

import re
from collections.abc import Callable
from pathlib import Path

from ..errors import InputError
from .gpsd_receiver import GpsdReceiver
from .serial_receiver import SerialReceiver

Receiver = SerialReceiver | GpsdReceiver

_GPSD_PORT = 2947
_RECEIVERS = "Give a serial device such as /dev/ttyACM0, or gpsd://HOST:PORT."


def choose_receiver(gps: str, baud: int | None, keep_raw: Callable[[bytes], None] = lambda _: None) -> Receiver:
    """Nothing is opened yet. `keep_raw` is given all that the receiver says."""
    address = re.fullmatch(r"gpsd(?:://([A-Za-z0-9.-]*)(?::([0-9]{1,5}))?/?)?", gps)
    if address and 0 < (port := int(address[2] or _GPSD_PORT)) < 65_536:
        return GpsdReceiver(address[1] or "127.0.0.1", port, keep_raw)
    device = Path(gps)
    if device.is_file():
        raise InputError(f"{gps} is a file, not a receiver. {_RECEIVERS} For a GPS log, use pavecam replay.")
    if not (device.is_char_device() or (device.is_absolute() and not device.exists())):
        named = "The GPS address" if "@" in gps else gps
        raise InputError(f"{named} is not a GPS receiver. {_RECEIVERS}")
    return SerialReceiver(device, baud, keep_raw)
