"""Times pavecam beside Ultralytics YOLO26n, decoding alone and the paper's APAGE loop, and then each other command."""

import argparse
import json
import shutil
import statistics
import sys
import timeit
from pathlib import Path

import cv2
import numpy as np
from commands import time_commands
from footage import make_footage, make_photos
from measure import measure

from pavecam.runtime.apage import apage
from pavecam.simulator.road import paint_road
from pavecam.training.datasets.reader import read_labelled
from pavecam.training.labelled import RDD_CLASSES

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "tests"))
from paper_apage import paper_apage  # noqa: E402

OURS = [sys.executable, HERE / "ours.py"]
PAVECAM = Path(sys.executable).with_name("pavecam")
FASTEST_EXPORT = "peer_int8_openvino_model"
EXPORTS = {"torch": "peer.pt", "ONNX Runtime": "peer.onnx", "OpenVINO": "peer_openvino_model"}
VIDEOS = {"1080p": (20, (1920, 1080)), "720p": (10, (1280, 720)), "4K": (4, (3840, 2160))}
TRAINING_SIDE_PX = 480


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.work, self.rounds, self.data = options.work.resolve(), options.rounds, options.data.resolve()
        self.peer = [options.peer_python.absolute(), HERE / "peer.py"]
        for name, (seconds, size) in VIDEOS.items():
            make_footage(self.work / name, seconds, size)
        for name in ("720p", "4K"):
            make_photos(self.video(name), self.work / name / "photos")
        if not (self.work / FASTEST_EXPORT).exists():
            measure([*self.peer, "export", self.video("1080p")], self.work)

    def video(self, name: str) -> Path:
        return self.work / name / "dashcam.mp4"

    def race(self, *commands: list, timed_inside: bool = True) -> list[tuple[float, float, float]]:
        """They take turns. For each, the medians of its frames, seconds and peak megabytes."""
        runs = [[] for _ in commands]
        for _ in range(self.rounds):
            for command, done in zip(commands, runs, strict=True):
                shutil.rmtree(self.work / "out", ignore_errors=True)
                run = measure(command, self.work)
                timed = json.loads(run.last_line) if timed_inside else {"frames": 1, "seconds": run.seconds}
                done.append((timed["frames"], timed["seconds"], run.peak_mb))
        return [tuple(map(statistics.median, zip(*done, strict=True))) for done in runs]


def row(work: str, unit: str, ours: float, beside: str, theirs: float, more_is_better: bool = False) -> None:
    lead = ours / theirs if more_is_better else theirs / ours
    print(f"| {work} | {ours:.4g} {unit} | {beside} | {theirs:.4g} {unit} | {lead:.2f}x |", flush=True)


def every_frame(bench: Bench) -> None:
    sources = {name: bench.video(name) for name in VIDEOS}
    sources |= {f"{name} photos": bench.work / name / "photos" for name in ("720p", "4K")}
    for name, source in sources.items():
        commands = [*OURS, "replay", source, "every-frame"], [*bench.peer, "run", FASTEST_EXPORT, source]
        (frames, ours_s, ours_mb), (peer_frames, peer_s, peer_mb), (all_frames, decoding_s, _) = bench.race(
            *commands, [*OURS, "decode", source]
        )
        if not frames == peer_frames == all_frames:
            sys.exit(f"Of the {all_frames} frames of {source}, pavecam analysed {frames} and the peer {peer_frames}.")
        row(f"Every frame, {name}", "fps", frames / ours_s, "YOLO26n, OpenVINO INT8", frames / peer_s, True)
        row("", "fps", frames / ours_s, "Decoding alone", frames / decoding_s, True)
        if name == "1080p":
            row("Peak memory, 1080p", "MB", ours_mb, "YOLO26n, OpenVINO INT8", peer_mb)


def other_exports(bench: Bench) -> None:
    theirs = ([*bench.peer, "run", model, bench.video("1080p")] for model in EXPORTS.values())
    (frames, ours_s, _), *peers = bench.race([*OURS, "replay", bench.video("1080p"), "every-frame"], *theirs)
    for name, (_, peer_s, _) in zip(EXPORTS, peers, strict=True):
        row("Every frame, 1080p", "fps", frames / ours_s, f"YOLO26n, {name}", frames / peer_s, True)


def default_replay(bench: Bench) -> None:
    ours, decoding = bench.race([*OURS, "replay", bench.video("1080p")], [*OURS, "decode", bench.video("1080p")])
    row("Default replay, 1080p at 50 km/h", "s", ours[1], "Decoding alone", decoding[1])


def first_result(bench: Bench) -> None:
    photo, yolo = bench.work / "720p" / "photos" / "0000.jpg", bench.peer[0].with_name("yolo")
    peers = (
        [yolo, "detect", "predict", f"model={model}", f"source={photo}", "imgsz=384,640", "save=False"]
        for model in ("peer.pt", "peer.onnx", FASTEST_EXPORT)
    )
    ours, *theirs = bench.race([PAVECAM, "detect", photo, "--out", "found.csv"], *peers, timed_inside=False)
    row("From command to one photo's result", "s", ours[1], "yolo predict, quickest format", min(t[1] for t in theirs))


def enhancement(bench: Bench) -> None:
    grey = np.ascontiguousarray(paint_road(12, [], np.random.default_rng(1))[:900, :1200, 1])
    for threads, cores in ((cv2.getNumThreads(), "all cores"), (1, "one core")):
        cv2.setNumThreads(threads)
        ours_s, loop_s = (min(timeit.repeat(lambda f=f: f(grey), number=1, repeat=15)) for f in (apage, paper_apage))
        row(f"APAGE, 1200×900, {cores}", "ms", 1000 * ours_s, "The paper's loop", 1000 * loop_s)


def training(bench: Bench) -> None:
    folder, classes = bench.work / "yolo", list(RDD_CLASSES.values())
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for photo in read_labelled(bench.data / "Czech" / "train", classes):
        corners = photo.boxes_px.reshape(-1, 2, 2) / cv2.imread(str(photo.path)).shape[1::-1]
        lines = np.column_stack([photo.class_ids, corners.mean(axis=1), corners[:, 1] - corners[:, 0]])
        np.savetxt(folder / "labels" / f"{photo.path.stem}.txt", lines, ["%d"] + 4 * ["%.5f"])
        shutil.copyfile(photo.path, folder / "images" / photo.path.name)
    (folder / "data.yaml").write_text(
        json.dumps({"path": str(folder), "train": "images", "val": "images", "names": classes})
    )
    ours, peer = bench.race(
        [*OURS, "train", folder, TRAINING_SIDE_PX], [*bench.peer, "train", folder / "data.yaml", TRAINING_SIDE_PX]
    )
    row(f"Training at {TRAINING_SIDE_PX} px", "images/s", ours[0] / ours[1], "YOLO26n", peer[0] / peer[1], True)


def install(bench: Bench) -> None:
    (ours_mb, _), (peer_mb, without_cuda_mb) = (
        json.loads(measure([python, HERE / "install_size.py", name], bench.work).last_line)
        for python, name in ((sys.executable, "pavecam"), (bench.peer[0], "ultralytics"))
    )
    row("Base install", "MB", ours_mb, "pip install ultralytics", peer_mb)
    row("", "MB", ours_mb, "The same without NVIDIA's libraries", without_cuda_mb)


def commands(bench: Bench) -> None:
    time_commands(PAVECAM, bench.work, bench.data)


PARTS = {
    part.__name__: part
    for part in (every_frame, other_exports, default_replay, first_result, enhancement, training, install, commands)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="RDD photos, as SUBSET/train and SUBSET/val")
    parser.add_argument("--peer-python", type=Path, required=True, help="a Python with peer-requirements.txt installed")
    parser.add_argument("--work", type=Path, default=Path("build/benchmark"), help="keeps the footage and the exports")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    bench = Bench(options)
    print("| Work | pavecam | Beside | | Lead |\n|---|---|---|---|---|")
    for name in options.only:
        PARTS[name](bench)


if __name__ == "__main__":
    main()
