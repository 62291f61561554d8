"""Ultralytics' side of the replay benchmark. It runs in the peer's own environment.

peer.py export VIDEO       writes each export into the working folder
peer.py run MODEL VIDEO    prints the frames and seconds of one predict(stream=True)
"""

import json
import sys
import time
from pathlib import Path

import cv2
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel

SIZE = (384, 640)
CLASSES = ["longitudinal_crack", "transverse_crack", "alligator_crack", "pothole"]
CALIBRATION_FRAMES = 16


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


if __name__ == "__main__":
    {"export": export, "run": run}[sys.argv[1]](*sys.argv[2:])
