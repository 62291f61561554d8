"""Ultralytics' side of speed.py. It runs in the peer's own environment.

peer.py export VIDEO       writes each export into the working folder
peer.py run MODEL SOURCE   prints the frames and seconds of one predict(stream=True)
peer.py train DATA SIDE    prints the pictures and seconds of a training's steps, but for the first few
"""

import json
import os
import sys
import time
from pathlib import Path

import cv2
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel

SIZE = (384, 640)
CLASSES = ["longitudinal_crack", "transverse_crack", "alligator_crack", "pothole"]
CALIBRATION_FRAMES = 16
WARM_UP_STEPS, TIMED_STEPS = 3, 12


def export(video: str) -> None:
    model = YOLO("yolo26n.yaml")
    model.model = DetectionModel("yolo26n.yaml", nc=len(CLASSES), verbose=False)
    model.model.args, model.model.task = {}, "detect"
    model.save("peer.pt")
    Path("images").mkdir(exist_ok=True)
    capture = cv2.VideoCapture(video)
    for index in range(CALIBRATION_FRAMES):
        cv2.imwrite(f"images/{index}.jpg", capture.read()[1])
    data = {"path": str(Path.cwd()), "train": "images", "val": "images", "names": CLASSES}
    Path("data.yaml").write_text(json.dumps(data))
    YOLO("peer.pt").export(format="onnx", imgsz=SIZE)
    YOLO("peer.pt").export(format="openvino", imgsz=SIZE)
    YOLO("peer.pt").export(format="openvino", imgsz=SIZE, int8=True, data="data.yaml")


def run(model_path: str, video: str) -> None:
    model = YOLO(model_path, task="detect")
    model.predict("images/0.jpg", imgsz=SIZE, device="cpu", verbose=False)
    started_s = time.perf_counter()
    frames = sum(1 for _ in model.predict(video, stream=True, imgsz=SIZE, device="cpu", verbose=False))
    print(json.dumps({"frames": frames, "seconds": time.perf_counter() - started_s}))


def train(data: str, side_px: str) -> None:
    model, ends_s = YOLO("peer.pt"), []

    def step_done(trainer) -> None:
        ends_s.append(time.perf_counter())
        if len(ends_s) == WARM_UP_STEPS + TIMED_STEPS:
            print("\n" + json.dumps({"frames": 16 * TIMED_STEPS, "seconds": ends_s[-1] - ends_s[WARM_UP_STEPS - 1]}))
            sys.stdout.flush()
            os._exit(0)  # before its progress bar writes another line

    model.add_callback("on_train_batch_end", step_done)
    model.train(
        data=data, imgsz=int(side_px), batch=16, device="cpu", plots=False, val=False, project=Path.cwd() / "runs"
    )


if __name__ == "__main__":
    {"export": export, "run": run, "train": train}[sys.argv[1]](*sys.argv[2:])
