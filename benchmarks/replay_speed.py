"""Replays every frame of a 1080p, 12 Mbit/s H.264 video beside each of Ultralytics' exports."""

import argparse
import json
import shutil
import statistics
import sys
from pathlib import Path

from footage import FRAMES_PER_S, make_footage
from measure import measure

PEER = Path(__file__).resolve().with_name("peer.py")
PEER_MODELS = {
    "YOLO26n, torch": "peer.pt",
    "YOLO26n, ONNX Runtime": "peer.onnx",
    "YOLO26n, OpenVINO": "peer_openvino_model",
    "YOLO26n, OpenVINO INT8": "peer_int8_openvino_model",
}
_OURS = """
import json, time
from pathlib import Path
from pavecam.runtime.replay import replay
from pavecam.survey.report import report
started_s = time.perf_counter()
replay(Path("dashcam.mp4"), Path("out"), gps=Path("drive.nmea"), spacing_m=None)
frames = report([Path("out")], Path("out")).frames
print(json.dumps({"frames": frames, "seconds": time.perf_counter() - started_s}))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", type=Path, required=True, help="a Python with peer-requirements.txt installed")
    parser.add_argument("--work", type=Path, default=Path("build/benchmark"), help="keeps the video and the exports")
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    folder, peer = options.work.resolve() / f"{options.seconds}s", [options.peer_python.absolute(), PEER]
    make_footage(folder, options.seconds)
    if not all((folder / name).exists() for name in PEER_MODELS.values()):
        measure([*peer, "export", "dashcam.mp4"], folder)

    frames = options.seconds * FRAMES_PER_S
    commands = {"pavecam": [sys.executable, "-c", _OURS]}
    commands |= {name: [*peer, "run", model, "dashcam.mp4"] for name, model in PEER_MODELS.items()}
    runs = {name: [] for name in commands}
    for _ in range(options.rounds):
        for name, command in commands.items():
            shutil.rmtree(folder / "out", ignore_errors=True)
            run = measure(command, folder)
            timed = json.loads(run.last_line)
            if timed["frames"] != frames:
                sys.exit(f"{name} analysed {timed['frames']} of {frames} frames.")
            runs[name].append((frames / timed["seconds"], run.seconds, run.peak_mb))

    print(
        f"{frames} frames, {(folder / 'dashcam.mp4').stat().st_size * 8e-6 / options.seconds:.1f} "
        f"Mbit/s, medians of {options.rounds}"
    )
    print("| | Frames a second | Whole process, s | Peak memory, MB |\n|---|---|---|---|")
    medians = {name: [statistics.median(column) for column in zip(*rows, strict=True)] for name, rows in runs.items()}
    for name, (rate, seconds, peak_mb) in medians.items():
        print(f"| {name} | {rate:.1f} | {seconds:.1f} | {peak_mb:.0f} |")
    print(f"pavecam is {medians['pavecam'][0] / max(medians[name][0] for name in PEER_MODELS):.2f}x the peer's best.")


if __name__ == "__main__":
    main()
