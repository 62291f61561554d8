"""Telling systemd that the survey is alive."""

import os
import socket
from contextlib import suppress


def notify(state: str) -> None:
    """Does nothing outside a unit, and never waits."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
            channel.sendto(state.encode(), socket.MSG_DONTWAIT, f"\0{address[1:]}" if address[0] == "@" else address)
