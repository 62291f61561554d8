"""The threaded pipeline: one thread reads, one for each core analyses, and one writes, in order."""

import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Generic, TypeVar

import cv2

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_WORKERS = 8
_SIGNAL_CHECK_S = 0.1  # a signal that comes just as a wait begins, or to another thread, does not end it
_MAX_PIXELS_IN_WORK = 3 * 3840 * 2160
_STOP_CHECK_S = 0.05


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def worker_count(frame: tuple[int, int] = (1, 1)) -> int:
    """One for each core, but fewer for large frames, as each holds one in memory."""
    return min(usable_cores(), MAX_WORKERS, max(2, _MAX_PIXELS_IN_WORK // (frame[0] * frame[1])))


@contextmanager
def single_threaded_opencv() -> Iterator[None]:
    """For when every core has a frame of its own."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(threads)


def read_ahead(
    read: Callable[[Item], Result], items: Iterable[Item], count: int
) -> Generator[Future[Result], None, None]:
    """For a source that one thread cannot keep up with: `count` items are under way, and come in order."""
    with ThreadPoolExecutor(count, "read") as readers:
        under_way: deque[Future[Result]] = deque()
        for item in items:
            under_way.append(readers.submit(read, item))
            if len(under_way) == count:
                yield under_way.popleft()
        yield from under_way


class Newest(Generic[Item]):
    """A source for what cannot wait, such as a camera: it keeps one item, and a newer one drops that."""

    def __init__(self, ended: threading.Event) -> None:
        self._ended, self._offered = ended, threading.Condition()
        self._item: Item | None = None

    def offer(self, item: Item) -> Item | None:
        """Returns the item that was dropped for this one."""
        with self._offered:
            dropped, self._item = self._item, item
            self._offered.notify()
        return dropped

    def __iter__(self) -> Iterator[Item | None]:
        while not self._ended.is_set():
            yield self._take(_STOP_CHECK_S)
        yield self._take(0)

    def _take(self, timeout_s: float) -> Item | None:
        with self._offered:
            self._offered.wait_for(lambda: self._item is not None, timeout_s)
            item, self._item = self._item, None
        return item


def run_pipeline(
    items: Iterable[Item | None],
    analyse: Callable[[Item], Result],
    write: Callable[[Result], None],
    workers: int | None = None,
) -> None:
    """Overlap reading, analysing and writing, with a bounded number of items under way.

    The first error in any thread is raised here, after all before it is written. On Ctrl-C,
    reading stops and what was read is finished. The calling thread only waits, so that an
    interrupt never lands inside `write`. A source yields None for what it skips, so that it can be
    stopped while it skips. `Newest` is read only when a worker is free, so that nothing ages in a queue.
    """
    workers = workers or worker_count()
    under_way: queue.Queue[Future[Result] | None] = queue.Queue(maxsize=workers + 2)
    stop, spare_workers = threading.Event(), threading.Semaphore(workers - 1)

    def read() -> None:
        try:
            for item in items:
                if item is not None:
                    result = analysers.submit(analyse, item)
                    under_way.put(result)
                    if isinstance(items, Newest):
                        result.add_done_callback(lambda _: spare_workers.release())
                        spare_workers.acquire()
                if stop.is_set():
                    break
        finally:
            under_way.put(None)

    def write_in_order() -> None:
        try:
            while (result := under_way.get()) is not None:
                write(result.result())
        except BaseException:
            stop.set()
            while under_way.get() is not None:  # frees the reader, which may be waiting for room
                pass
            raise

    with (
        single_threaded_opencv(),
        ThreadPoolExecutor(workers, "analyse") as analysers,
        ThreadPoolExecutor(2, "pipeline") as ends,
    ):
        try:
            for end in [ends.submit(write_in_order), ends.submit(read)]:
                while not wait([end], _SIGNAL_CHECK_S).done:
                    pass
                end.result()
        finally:
            stop.set()
