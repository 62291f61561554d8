"""Follows a live survey's memory over a million frames.

The pictures are tiny and the network is left out, so that this takes minutes. All else is the real
thing: intake, sampling, boxes, photos, recording, a receiver on a pseudo-terminal, the log and a viewer.
"""

import argparse
import itertools
import os
import sys
import tempfile
import threading
import time
import urllib.request
from pathlib import Path

import numpy as np

from pavecam.runtime.detector import Detector
from pavecam.runtime.live.capture import Camera, Capture
from pavecam.runtime.live.devices import Connection
from pavecam.runtime.live.settings import Settings
from pavecam.runtime.live.survey import LiveSurvey
from pavecam.runtime.pictures import BgrPicture

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from helpers import SquareFinder
from live_rig import PtyReceiver, free_port

MAX_GROWTH_MB = 5


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1_000_000)
    frames, port = parser.parse_args().frames, free_port()
    pictures = np.random.default_rng(0).integers(20, 120, (11, 32, 32, 1), np.uint8).repeat(3, axis=3)
    pictures[0, 8:16, 8:16] = 255
    room, done, sizes_mb = threading.Semaphore(2), itertools.count(1), []

    def connect(stop: threading.Event) -> Connection[Capture]:
        for bgr in itertools.cycle(pictures):
            room.acquire(timeout=0.05)  # as fast as they are analysed
            if stop.is_set():
                return
            yield Capture(BgrPicture(bgr.copy()), time.monotonic_ns())

    def on_analysed(_: object) -> None:
        room.release()
        if (count := next(done)) % (frames // 10) == 0:
            sizes_mb.append(resident_mb())
            print(f"| {count} | {sizes_mb[-1]:.1f} |", flush=True)
        if count >= frames:
            survey.stop.set()

    def view(_: object) -> None:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/picture.jpg").read()

    backend = SquareFinder()
    backend.info = backend.info.model_copy(update={"side_px": 32})
    print("| Frames analysed | Resident memory, MB |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder, PtyReceiver(Path(folder) / "gps") as receiver:
        settings = Settings(gps=str(receiver.path), out=Path(folder), record=True, every_frame=True, status_port=port)
        survey = LiveSurvey(settings, Detector(backend), camera=Camera("noise", connect))
        survey.run(view, on_analysed)
    if max(sizes_mb) - sizes_mb[0] > MAX_GROWTH_MB:
        sys.exit(f"Memory grew by more than {MAX_GROWTH_MB} MB.")


if __name__ == "__main__":
    main()
