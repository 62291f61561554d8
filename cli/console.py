"""Messages and progress bars. They go to standard error; results go to standard output."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import rich.progress
from rich.console import Console

from ..runtime.progress import Progress

messages = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
results = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    messages.print(message)


class ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    with rich.progress.Progress(
        console=messages, transient=True, disable=not messages.is_terminal, refresh_per_second=4
    ) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
