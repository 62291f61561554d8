"""A thread that ends the survey when it ends."""

import threading
from collections.abc import Callable


class Background(threading.Thread):
    """A daemon, so that a driver that hangs cannot hold up the shutdown."""

    def __init__(self, name: str, work: Callable[[], None], ended: threading.Event) -> None:
        super().__init__(name=name, daemon=True)
        self._work, self._ended = work, ended
        self._error: BaseException | None = None
        self.start()

    def run(self) -> None:
        try:
            self._work()
        except BaseException as error:
            self._error = error
        finally:
            self._ended.set()

    def finish(self, timeout_s: float | None = None) -> None:
        """Wait for the work, and raise its error."""
        self.join(timeout_s)
        if self._error:
            raise self._error
