"""Devices that may be absent, unplugged or frozen, and are opened again until they work."""

import os
import threading
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, TypeVar

Item = TypeVar("Item")

Connection = Generator[Item, None, None]
"""What a device gives from its opening until it is lost, or is told to stop."""

_RETRY_S = 0.5


class Trouble(NamedTuple):
    """Why a device that is connected gives nothing of use."""

    cause: str
    remedy: str


NO_SKY = Trouble("the receiver sees too few satellites", "Give its antenna a view of the sky, and a minute.")


class DeviceLost(Exception):
    """The message is the cause, fit for the log and the screen: it holds no password."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause)
        self.remedy = remedy


def require_device(device: Path, group: str, listing: str) -> None:
    if not device.exists():
        raise DeviceLost(f"{device} does not exist", f"Plug it in, or find its name with: ls {listing}")
    if not os.access(device, os.R_OK | os.W_OK):
        raise DeviceLost(f"{device} may not be opened", f"Run sudo usermod -aG {group} $USER, and log in again.")


def keep_reading(
    connect: Callable[[threading.Event], Connection[Item]],
    take: Callable[[Item], None],
    on_loss: Callable[[str], None],
    stop: threading.Event,
) -> None:
    """Until `stop`, or until a connection ends of itself, as a file's does. `take` may declare the device lost."""
    while not stop.is_set():
        try:
            with closing(connect(stop)) as items:
                for item in items:
                    take(item)
            return
        except DeviceLost as error:
            on_loss(str(error))
        stop.wait(_RETRY_S)
