"""Times what a live survey loses when it is killed, how soon it stops, and how soon it resumes."""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from pavecam.runtime.live.survey import LiveSurvey

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from helpers import PAVECAM
from live_rig import (
    NOISE,
    BenchCamera,
    PtyReceiver,
    alarms,
    free_port,
    gpsd_server,
    query,
    rtsp_server,
    surveying,
    wait_for,
)

_chance = random.Random(0)


def lost_to_a_kill_s(folder: Path) -> float:
    """From the last stored frame's capture to the kill."""
    origins, origin = os.pipe()
    if not (pid := os.fork()):
        with surveying(folder, BenchCamera(), record=True, every_frame=True) as survey:
            os.write(origin, str(survey.origin_ns).encode())
            threading.Event().wait()
    origin_ns = int(os.read(origins, 99))
    time.sleep(_chance.uniform(0, 1.5))
    os.kill(pid, signal.SIGKILL)
    killed_ns = time.monotonic_ns()
    os.waitpid(pid, 0)
    os.close(origins)
    os.close(origin)
    return (killed_ns - origin_ns - (query(folder / "drive-0001", "SELECT max(time_ns) FROM frames")[0][0] or 0)) / 1e9


def stopping_s(folder: Path) -> float:
    """From SIGTERM to the end of the process, with the shipped model, recording and a fix a second."""
    with PtyReceiver(folder / "gps", hertz=1) as receiver:
        options = ["--source", NOISE, "--gps", receiver.path, "--out", folder, "--record", "--status-port", "0"]
        with subprocess.Popen(
            [*PAVECAM, "live", *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as run:
            drive = folder / "drive-0001"
            wait_for(lambda: drive.exists() and query(drive, "SELECT * FROM fixes"))
            time.sleep(_chance.uniform(1, 2))
            run.terminate()
            started_s = time.monotonic()
    assert run.returncode == 0
    return time.monotonic() - started_s


def resuming_s(survey: LiveSurvey, alarm: str, device: Callable[[], AbstractContextManager[object]]) -> float:
    """From the device's return to the end of its alarm: first after it was absent at the start, then after a loss."""
    times_s = []
    for _ in range(3):
        wait_for(lambda: alarm in alarms(survey))
        time.sleep(_chance.uniform(0, 1))
        with device():
            started_s = time.monotonic()
            wait_for(lambda: alarm not in alarms(survey))
            times_s.append(time.monotonic() - started_s)
    return max(times_s)


def resumptions(folder: Path) -> Iterator[tuple[str, float]]:
    for baud in (9600, 115_200):
        with surveying(folder, BenchCamera(), gps=str(folder / "gps")) as survey:
            plug = lambda baud=baud: PtyReceiver(folder / "gps", hertz=1, baud=baud)  # noqa: E731
            yield f"a serial receiver at {baud} baud", resuming_s(survey, "GPS LOST", plug)
    with ExitStack() as cleanup:
        receiver, port = cleanup.enter_context(PtyReceiver(folder / "gps", hertz=1, baud=None)), free_port()
        survey = cleanup.enter_context(surveying(folder, BenchCamera(), gps=f"gpsd://127.0.0.1:{port}"))
        yield "gpsd", resuming_s(survey, "GPS LOST", lambda: gpsd_server(port, receiver))
    with surveying(folder, source=f"rtsp://127.0.0.1:{port}/road") as survey:
        yield "an RTSP camera", resuming_s(survey, "CAMERA LOST", lambda: rtsp_server(port))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--stops", type=int, default=10)
    options, missed = parser.parse_args(), []
    print("| Measure | Worst, s | Limit, s |\n|---|---|---|")

    def report(name: str, worst_s: float, limit_s: float) -> None:
        print(f"| {name} | {worst_s:.2f} | {limit_s} |", flush=True)
        missed.extend([name] if worst_s > limit_s else [])

    with tempfile.TemporaryDirectory() as work:

        def worst_s(measure: Callable[[Path], float], times: int) -> float:
            return max((measure(Path(tempfile.mkdtemp(dir=work))) for _ in range(times)), default=0)

        report(f"Lost to SIGKILL, in {options.kills} kills", worst_s(lost_to_a_kill_s, options.kills), 1)
        report(f"From SIGTERM to exit, in {options.stops} stops", worst_s(stopping_s, options.stops), 2)
        for device, seconds in resumptions(Path(work)):
            report(f"Resuming after the return of {device}", seconds, 5)
    if missed:
        sys.exit(f"Over the limit: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
