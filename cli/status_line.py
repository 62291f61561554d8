"""A live survey's status in the terminal, or in a service's log."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.live import Live
from rich.text import Text

from .console import messages, say

if TYPE_CHECKING:
    from ..runtime.live.status import Status

_LOGGED_LINE_EVERY_S = 60


@contextmanager
def status_line() -> Iterator[Callable[["Status"], None]]:
    """A terminal's line is rewritten; a log gets one a minute. Both keep each urgent alarm and its end."""
    raised: set[str] = set()
    logged_s = time.monotonic()

    @_bearing_a_lost_terminal()
    def show(status: "Status") -> None:
        nonlocal raised, logged_s
        alarms = {alarm.title: alarm.cause for alarm in status.alarms if alarm.urgent}
        for title in sorted(alarms.keys() - raised):
            say(f"warning: {title}: {alarms[title]}.")
        for title in sorted(raised - alarms.keys()):
            say(f"{title} is over.")
        raised = set(alarms)
        if messages.is_terminal:
            style = "bold white on red" if alarms else ""
            line.update(Text(status.line(), style, no_wrap=True, overflow="ellipsis"), refresh=True)
        elif time.monotonic() - logged_s >= _LOGGED_LINE_EVERY_S:
            logged_s = time.monotonic()
            say(status.line())

    with Live(console=messages, auto_refresh=False, transient=True) as line:
        yield show


@contextmanager
def _bearing_a_lost_terminal() -> Iterator[None]:
    """Nobody need be watching, so the survey goes on."""
    try:
        yield
    except (OSError, SystemExit):  # Rich exits on a broken pipe
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
