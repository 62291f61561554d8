import itertools
import os
import random
import signal
import threading
import time

import pytest

from pavecam.runtime.pipeline import Newest, run_pipeline


def test_results_are_written_in_order():
    delays_s, written = random.Random(0), []
    run_pipeline(range(60), lambda item: time.sleep(delays_s.random() / 500) or item, written.append, workers=4)
    assert written == list(range(60))


def test_reading_analysing_and_writing_overlap():
    all_three = threading.Barrier(3, timeout=20)

    def items():
        yield from (0, 1)
        all_three.wait()

    run_pipeline(
        items(),
        lambda item: (item == 1 and all_three.wait(), item)[1],
        lambda item: item == 0 and all_three.wait(),
        workers=2,
    )
    assert not all_three.broken


def test_a_slow_writer_holds_the_reader_back():
    read, leads = [], []

    def write(item):
        time.sleep(0.002)
        leads.append(len(read) - item)

    run_pipeline((read.append(item) or item for item in range(50)), lambda item: item, write, workers=2)
    assert max(leads) <= 6


@pytest.mark.parametrize("stage", ["read", "analyse", "write"])
def test_an_error_in_any_thread_ends_an_endless_run(stage):
    written, threads = [], threading.active_count()

    def passing(name, item):
        if name == stage and item == 20:
            raise RuntimeError(f"{name} broke")
        return item

    items = (passing("read", item) for item in itertools.count())
    with pytest.raises(RuntimeError, match=f"{stage} broke"):
        run_pipeline(items, lambda item: passing("analyse", item), lambda item: written.append(passing("write", item)))
    assert written == list(range(20))
    assert threading.active_count() == threads


def test_ctrl_c_finishes_what_was_read():
    read, written = [], []

    def write(item):
        if item == 10:
            os.kill(os.getpid(), signal.SIGINT)
        written.append(item)

    with pytest.raises(KeyboardInterrupt):
        run_pipeline((read.append(item) or item for item in itertools.count()), lambda item: item, write)
    assert written == read


def test_an_error_ends_a_source_that_only_skips():
    with pytest.raises(ZeroDivisionError):
        run_pipeline(itertools.chain([0], itertools.repeat(None)), lambda item: 1 / item, print)


def test_a_source_that_cannot_wait_loses_its_oldest_while_the_workers_are_busy():
    ended, busy, free, written, dropped = threading.Event(), threading.Semaphore(0), threading.Event(), [], []
    newest = Newest(ended)

    def camera():
        for item in range(10):
            dropped.append(newest.offer(item))
            assert item > 1 or busy.acquire(timeout=60)
        free.set()
        ended.set()

    threading.Thread(target=camera).start()
    run_pipeline(newest, lambda item: (busy.release(), free.wait(60), item)[2], written.append, workers=2)
    assert (written, dropped) == ([0, 1, 9], [None, None, None, *range(2, 9)])
