"""Noticing that something has gone missing, and for how long."""

import threading
from collections import Counter

from ..gaps import Gap, Kind


class Presence:
    """Any wait of more than `patience_ns` between two sightings is a gap. Safe to use from several threads."""

    def __init__(self, kind: Kind, patience_ns: int, cause: str) -> None:
        self.cause, self.seen_ns = cause, 0
        self._kind, self._patience_ns, self._lock = kind, patience_ns, threading.Lock()
        self._closed: list[Gap] = []
        self._causes: Counter[str] = Counter()  # of the open gap, counted at each look
        self._ended_ns: int | None = None

    def see(self, time_ns: int, cause_if_lost: str) -> None:
        with self._lock:
            if self._causes or self.is_lost(time_ns):
                self._closed.append(self._gap(time_ns))
                self._causes.clear()
            self.cause, self.seen_ns = cause_if_lost, time_ns

    def blame(self, cause: str) -> None:
        self.cause = cause

    def end(self, now_ns: int) -> None:
        """From now on it is not missed."""
        self._ended_ns = now_ns

    def is_lost(self, now_ns: int) -> bool:
        return min(now_ns, self._ended_ns or now_ns) - self.seen_ns > self._patience_ns

    def take_gaps(self, now_ns: int) -> list[Gap]:
        """Those closed since the last call, and the open one as far as it has come, for a drive that is killed."""
        with self._lock:
            gaps, self._closed = self._closed, []
            if self.is_lost(now_ns):
                gaps.append(self._gap(self._ended_ns or now_ns))
        return gaps

    def _gap(self, end_ns: int) -> Gap:
        self._causes[self.cause] += 1
        return Gap(self._kind, self.seen_ns, end_ns, self._causes.most_common(1)[0][0])
