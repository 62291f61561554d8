"""Surveys 1080p H.264 at 30 frames a second and 100 km/h, and counts drops and the time from capture to detection."""

import argparse
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from footage import loop, make_footage

from pavecam.runtime.drive_log import AnalysedFrame
from pavecam.runtime.live.settings import Settings
from pavecam.runtime.live.survey import LiveSurvey
from pavecam.simulator.drive import VIDEO_NAME

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from live_rig import PtyReceiver, free_port, rtsp_server

LIMIT_MS = 50
CASES = {
    "file": {},
    "file-every-frame": {"every_frame": True},
    "file-record": {"record": True},
    "rtsp": {},
    "rtsp-every-frame": {"every_frame": True},
    "rtsp-b-frames": {},
    "gstreamer": {},
}
_CLIP_S = 4


def measure(case: str, video: Path, seconds: int) -> tuple[int, int, list[float], float]:
    with ExitStack() as cleanup:
        folder, source = Path(cleanup.enter_context(tempfile.TemporaryDirectory())), str(video)
        receiver = cleanup.enter_context(PtyReceiver(folder / "gps", hertz=1))
        stream = f"filesrc location={video} ! qtdemux ! h264parse"
        if case.startswith("rtsp"):
            cleanup.enter_context(rtsp_server(port := free_port(), stream))
            source = f"rtsp://127.0.0.1:{port}/road"
        elif case.startswith("gstreamer"):
            source = f"{stream} ! avdec_h264 max-threads=1"
        survey = LiveSurvey(Settings(source=source, gps=str(receiver.path), out=folder, status_port=0, **CASES[case]))
        latencies_ms: list[float] = []

        def on_analysed(analysed: AnalysedFrame) -> None:
            latencies_ms.append((time.monotonic_ns() - survey.origin_ns - analysed.frame.time_ns) / 1e6)

        threading.Timer(seconds, survey.stop.set).start()
        started_s = time.process_time()
        survey.run(on_analysed=on_analysed)
        cores = (time.process_time() - started_s) / seconds
        return len(latencies_ms), survey.status.dropped, np.percentile(latencies_ms, [50, 99]).tolist(), cores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--work", type=Path, default=Path("build/benchmark"), help="keeps the videos")
    parser.add_argument("--seconds", type=int, default=30)
    options = parser.parse_args()
    folder, missed = options.work.resolve() / "live", []
    make_footage(folder, _CLIP_S)
    for name in ("dashcam.mp4", VIDEO_NAME):
        loop(folder / name, options.seconds // _CLIP_S + 2, folder / f"looped-{name}")
    print("| Case | Analysed | Dropped | Median, ms | 99th percentile, ms | Cores used |\n|---|---|---|---|---|---|")
    for case in options.cases:
        # The simulator's own video has no B-frames, like most network cameras' streams.
        name = VIDEO_NAME if case in ("rtsp", "rtsp-every-frame") else "dashcam.mp4"
        analysed, dropped, (median_ms, late_ms), cores = measure(case, folder / f"looped-{name}", options.seconds)
        print(f"| {case} | {analysed} | {dropped} | {median_ms:.0f} | {late_ms:.0f} | {cores:.2f} |", flush=True)
        missed += [case] if dropped or late_ms >= LIMIT_MS else []
    if missed:
        sys.exit(f"Frames were dropped, or took {LIMIT_MS} ms, in: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
