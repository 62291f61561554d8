"""Measures how far live frames' positions are from the simulator's, at 100 km/h with a 1 Hz receiver."""

import argparse
import random
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from pavecam.runtime.gps.track import distance_m

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from live_rig import BenchCamera, PtyReceiver, free_port, gpsd_server, placed_frames, surveying

LIMIT_M = 0.5
JITTER_MS = 40
CASES = (("serial", 0, 0), ("gpsd", 0, 0), ("serial", 80, 80), ("serial", 80, 0))
"""The way in, the receiver's constant delay, and the gps_delay_ms that is set."""


def errors_m(way: str, delay_ms: int, setting_ms: int, seconds: int) -> np.ndarray:
    jitter = random.Random(0)
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        receiver = PtyReceiver(
            folder / "gps", hertz=1, baud=None, delay_s=lambda: (delay_ms + jitter.uniform(0, JITTER_MS)) / 1000
        )
        gps = str(cleanup.enter_context(receiver).path)
        if way == "gpsd":
            cleanup.enter_context(gpsd_server(port := free_port(), receiver))
            gps = f"gpsd://127.0.0.1:{port}"
        with surveying(folder / "out", BenchCamera(), gps=gps, gps_delay_ms=setting_ms) as survey:
            time.sleep(seconds)
        times_ns, _, places = placed_frames(survey.folder)
    truth = np.array([receiver.place_at(survey.origin_ns + time_ns) for time_ns in times_ns.tolist()])
    return distance_m(places, truth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60)
    seconds, missed = parser.parse_args().seconds, False
    print("| GPS | Constant delay, ms | `gps_delay_ms` | Frames placed | Median error, m | Largest, m |")
    print("|---|---|---|---|---|---|")
    for way, delay_ms, setting_ms in CASES:
        errors = errors_m(way, delay_ms, setting_ms, seconds)
        placed = f"{np.count_nonzero(np.isfinite(errors))} of {len(errors)}"
        figures = f"{np.nanmedian(errors):.2f} | {np.nanmax(errors):.2f}"
        print(f"| {way} | {delay_ms} | {setting_ms} | {placed} | {figures} |", flush=True)
        missed |= delay_ms == setting_ms and np.nanmax(errors) >= LIMIT_M
    if missed:
        sys.exit(f"A position was {LIMIT_M} m off, though the receiver's delay was known.")


if __name__ == "__main__":
    main()
